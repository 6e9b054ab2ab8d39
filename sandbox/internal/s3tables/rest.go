package s3tables

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/wire"
)

// routeIceberg adds the operations of the Iceberg REST endpoint, with the IAM actions and limits of
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-integrating-open-source.html.
func (s *Service) routeIceberg() {
	const (
		prefix    = " /iceberg/v1/{tableBucketARN}"
		namespace = prefix + "/namespaces/{namespace}"
		table     = namespace + "/tables/{name}"
	)
	addREST(s, "GetConfig", "GET /iceberg/v1/config", s.restConfig)
	addREST(s, "ListNamespaces", "GET"+prefix+"/namespaces", s.restListNamespaces)
	addREST(s, "CreateNamespace", "POST"+prefix+"/namespaces", s.restCreateNamespace)
	addREST(s, "LoadNamespaceMetadata", "GET"+namespace, s.restLoadNamespace)
	addREST(s, "NamespaceExists", "HEAD"+namespace, func(c *wire.Call, in *wire.Empty) (*wire.NoContent, error) {
		_, err := s.getNamespace(c, in)
		return nil, err
	})
	addREST(s, "DropNamespace", "DELETE"+namespace, s.deleteNamespace)
	addREST(s, "ListTables", "GET"+namespace+"/tables", s.restListTables)
	addREST(s, "CreateTable", "POST"+namespace+"/tables", s.restCreateTable)
	addREST(s, "LoadTable", "GET"+table, s.restLoadTable)
	addREST(s, "TableExists", "HEAD"+table, func(c *wire.Call, _ *wire.Empty) (*wire.NoContent, error) {
		_, err := s.restTable(c, "GetTable")
		return nil, err
	})
	addREST(s, "UpdateTable", "POST"+table, s.restUpdateTable)
	addREST(s, "DropTable", "DELETE"+table, s.restDropTable)
	addREST(s, "RenameTable", "POST"+prefix+"/tables/rename", s.restRenameTable)
}

// addREST gives errors the type names of the REST specification. The body is decoded here so that its faults get one too.
func addREST[In, Out any](s *Service, name, route string, h wire.Handler[In, Out]) {
	wire.REST(s.env.Router, wire.S3TablesIceberg, name, route, effectOf(route), func(c *wire.Call, body *json.RawMessage) (*Out, error) {
		in := new(In)
		if len(*body) > 0 {
			if err := json.Unmarshal(*body, in); err != nil {
				return nil, badRequestf("Malformed request: %v", err)
			}
		}
		out, err := h(c, in)
		if err == nil {
			return out, nil
		}
		e := *wire.AsError(err)
		switch {
		case e.Status == http.StatusForbidden:
			e.Code = "ForbiddenException"
		case e.Code == CodeNotFound && strings.Contains(e.Message, "namespace"):
			e.Code = "NoSuchNamespaceException"
		case e.Code == CodeNotFound && strings.Contains(e.Message, "table"):
			e.Code = "NoSuchTableException"
		case e.Code == CodeConflict && name == "UpdateTable":
			e.Code = "CommitFailedException"
		case e.Code == CodeConflict:
			e.Code = "AlreadyExistsException"
		}
		return nil, &e
	})
}

func (s *Service) restConfig(c *wire.Call, _ *wire.Empty) (*iceberg.Config, error) {
	b, err := s.findBucket(c, c.Param("warehouse"), "", "GetTableBucket")
	if err != nil {
		return nil, err
	}
	return iceberg.NewConfig(url.QueryEscape(b.ARN)), nil
}

// restPaging reads pageToken and pageSize. The specification has a server return
// everything to a client that sends no pageToken, since such a client cannot page.
func restPaging[T any](c *wire.Call, page func(listing, *int) ([]T, string, error)) ([]T, string, error) {
	var size *int
	if text := c.Param("pageSize"); text != "" && json.Unmarshal([]byte(text), &size) != nil {
		return nil, "", badRequestf("pageSize must be a whole number.")
	}
	if c.Request.URL.Query().Has("pageToken") {
		return page(listing{Token: c.Param("pageToken")}, size)
	}
	var all []T
	for at := (listing{}); ; {
		items, token, err := page(at, nil)
		if all, at.Token = append(all, items...), token; token == "" {
			return all, "", err
		}
	}
}

func (s *Service) restListNamespaces(c *wire.Call, _ *wire.Empty) (*iceberg.Namespaces, error) {
	b, err := s.findBucket(c, c.Param("tableBucketARN"), "", "ListNamespaces")
	if err != nil {
		return nil, err
	}
	if c.Param("parent") != "" {
		return nil, badRequestf("Multipart namespaces are not supported.")
	}
	all := b.Namespaces()
	page, token, err := restPaging(c, func(at listing, size *int) ([]*Namespace, string, error) {
		return list(c, at, size, all, func(n *Namespace) string { return n.Name })
	})
	return &iceberg.Namespaces{Namespaces: each(page, func(n *Namespace) []string { return []string{n.Name} }), Token: token}, err
}

func (s *Service) restCreateNamespace(c *wire.Call, in *iceberg.Namespace) (*iceberg.Namespace, error) {
	b, err := s.findBucket(c, c.Param("tableBucketARN"), "", "CreateNamespace")
	if err != nil {
		return nil, err
	}
	for name := range in.Properties {
		if name != "owner" {
			return nil, badRequestf("The namespace property %s is not supported.", name)
		}
	}
	_, err = s.createNamespace(c, b, &namespaceName{Namespace: in.Namespace})
	return &iceberg.Namespace{Namespace: in.Namespace, Properties: map[string]string{}}, err
}

func (s *Service) restLoadNamespace(c *wire.Call, in *wire.Empty) (*iceberg.Namespace, error) {
	n, err := s.getNamespace(c, in)
	if err != nil {
		return nil, err
	}
	return &iceberg.Namespace{Namespace: n.Namespace, Properties: map[string]string{}}, nil
}

func (s *Service) restListTables(c *wire.Call, _ *wire.Empty) (*iceberg.Tables, error) {
	page, token, err := restPaging(c, func(at listing, size *int) ([]*Table, string, error) { return s.pageOfTables(c, at, size) })
	return &iceberg.Tables{Token: token, Identifiers: each(page, func(t *Table) iceberg.Identifier {
		return iceberg.Identifier{Namespace: []string{t.Namespace.Name}, Name: t.Name}
	})}, err
}

func (s *Service) restCreateTable(c *wire.Call, in *iceberg.CreateRequest) (*iceberg.LoadResult, error) {
	switch {
	case in.StageCreate:
		return nil, badRequestf("Stage-create is currently not supported.")
	case in.Location != "":
		return nil, badRequestf("Specifying a table location is not supported.")
	case in.Schema == nil:
		return nil, badRequestf("Invalid schema: null")
	}
	def, err := in.Definition()
	if err != nil {
		return nil, invalidDefinition(err)
	}
	t, err := s.createAuthorized(c, in.Name, def, &initialSettings{})
	if err != nil {
		return nil, err
	}
	return &iceberg.LoadResult{Location: t.MetadataLocation, Metadata: t.Metadata, Config: map[string]string{}}, nil
}

func (s *Service) restTable(c *wire.Call, actions ...string) (*Table, error) {
	return s.findTable(c, c.Param("tableBucketARN"), c.Param("namespace"), c.Param("name"), actions...)
}

func (s *Service) restLoadTable(c *wire.Call, _ *wire.Empty) (*iceberg.LoadResult, error) {
	t, err := s.restTable(c, "GetTableMetadataLocation", "GetTableData")
	if err != nil {
		return nil, err
	}
	return &iceberg.LoadResult{Location: t.MetadataLocation, Metadata: t.Metadata, Config: map[string]string{}}, t.checkLoadable()
}

func (s *Service) restUpdateTable(c *wire.Call, in *iceberg.Commit) (*iceberg.LoadResult, error) {
	t, err := s.restTable(c, "UpdateTableMetadataLocation", "PutTableData", "GetTableData")
	if err != nil {
		return nil, err
	}
	err = s.Commit(c.Caller, t, *in)
	return &iceberg.LoadResult{Location: t.MetadataLocation, Metadata: t.Metadata}, err
}

func (s *Service) restDropTable(c *wire.Call, _ *wire.Empty) (*wire.NoContent, error) {
	t, err := s.restTable(c, "DeleteTable")
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(c.Param("purgeRequested"), "true") {
		return nil, badRequestf("DropTable operation failed: S3 Tables only supports dropping tables with purge enabled.")
	}
	s.DeleteTable(c.Caller, t)
	return nil, nil
}

type restRenameInput struct {
	Source      iceberg.Identifier `json:"source"`
	Destination iceberg.Identifier `json:"destination"`
}

func (s *Service) restRenameTable(c *wire.Call, in *restRenameInput) (*wire.NoContent, error) {
	if len(in.Source.Namespace) != 1 || len(in.Destination.Namespace) != 1 {
		return nil, badRequestf("Multipart namespaces are not supported.")
	}
	t, err := s.findTable(c, c.Param("tableBucketARN"), in.Source.Namespace[0], in.Source.Name, "RenameTable")
	if err != nil {
		return nil, err
	}
	return s.renameTable(c, t, &renameInput{Namespace: in.Destination.Namespace[0], Name: in.Destination.Name})
}
