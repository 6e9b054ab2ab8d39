package glue

import (
	"encoding/json"
	"net/http"
	"strings"

	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/wire"
)

// maxRESTMetadataBytes is documented: https://docs.amazonaws.cn/en_us/glue/latest/dg/limitation-glue-iceberg-rest-api.html
const maxRESTMetadataBytes = 20 << 20

var switchMissingNamespace = wire.ChoiceSwitch("glue_rest_missing_namespace",
	"The status with which Glue's Iceberg REST endpoint loads a table of a missing database. Both have been seen on AWS.",
	"404", "500")

// routeIceberg adds the Iceberg REST endpoint, with the IAM actions and Lake Formation permissions of
// https://docs.aws.amazon.com/glue/latest/dg/iceberg-rest-apis.html. The texts of its refusals are observed.
func (s *Service) routeIceberg() {
	const (
		prefix      = " /iceberg/v1/catalogs/{catalog}"
		namespace   = prefix + "/namespaces/{namespace}"
		table       = namespace + "/tables/{name}"
		read, write = wire.Read, wire.Write
	)
	addREST(s, "GetConfig", "GET /iceberg/v1/config", read, s.restConfig)
	addREST(s, "ListNamespaces", "GET"+prefix+"/namespaces", read, s.restListNamespaces)
	addREST(s, "CreateNamespace", "POST"+prefix+"/namespaces", write, s.restCreateNamespace)
	addREST(s, "LoadNamespaceMetadata", "GET"+namespace, read, s.restLoadNamespace)
	addREST(s, "DropNamespace", "DELETE"+namespace, write, s.restDropNamespace)
	addREST(s, "ListTables", "GET"+namespace+"/tables", read, s.restListTables)
	addREST(s, "CreateTable", "POST"+namespace+"/tables", write, s.restCreateTable)
	addREST(s, "LoadTable", "GET"+table, read, s.restLoadTable)
	addREST(s, "TableExists", "HEAD"+table, read, func(c *wire.Call, _ *wire.Empty) (*wire.NoContent, error) {
		_, err := s.restTable(c, "GetTable", lakeformation.Describe, "GetTable")
		return nil, err
	})
	addREST(s, "UpdateTable", "POST"+table, write, s.restUpdateTable)
	addREST(s, "DropTable", "DELETE"+table, write, s.restDropTable)

	for _, refused := range [][2]string{
		{"RenameTable", "POST" + prefix + "/tables/rename"},
		{"ListViews", "GET" + namespace + "/views"},
		{"CreateView", "POST" + namespace + "/views"},
		{"LoadView", "GET" + namespace + "/views/{name}"},
	} {
		addREST(s, refused[0], refused[1], read, func(*wire.Call, *wire.Empty) (*wire.Empty, error) {
			return nil, wire.Errorf(http.StatusNotAcceptable, "NotAcceptableException", "%s endpoint is not supported for Glue Catalog.", refused[0])
		})
	}
	for _, unrouted := range [][2]string{
		{"CommitTransaction", "POST" + prefix + "/transactions/commit"},
		{"PlanTableScan", "POST" + table + "/plan"},
		{"ReportMetrics", "POST" + table + "/metrics"},
	} {
		addREST(s, unrouted[0], unrouted[1], read, func(*wire.Call, *wire.Empty) (*json.RawMessage, error) {
			return new(json.RawMessage(`{"Output":{"__type":"com.amazon.coral.service#UnknownOperationException"},"Version":"1.0"}`)), nil
		})
	}
}

// addREST checks glue:GetCatalog, which every call takes, and gives errors the names of the REST specification.
func addREST[In, Out any](s *Service, name, route string, effect wire.Effect, h wire.Handler[In, Out]) {
	wire.REST(s.env.Router, wire.GlueIceberg, name, route, effect, func(c *wire.Call, body *json.RawMessage) (*Out, error) {
		in := new(In)
		if len(*body) > 0 {
			if err := json.Unmarshal(*body, in); err != nil {
				return nil, restError(invalid("Malformed request: %v", err))
			}
		}
		if err := s.AuthorizeIAM(c.Caller, "GetCatalog", Name{Catalog: restName(c).Catalog}); err != nil {
			return nil, restError(err)
		}
		out, err := h(c, in)
		if err != nil {
			return nil, restError(err)
		}
		return out, nil
	})
}

func restError(err error) error {
	e := *wire.AsError(err)
	switch {
	case e.Code == wire.CodeAccessDenied:
		e.Code = "ForbiddenException"
	case e.Code == CodeNotFound && strings.HasPrefix(e.Message, "Table"):
		e.Status, e.Code = http.StatusNotFound, "NoSuchTableException"
	case e.Code == CodeNotFound:
		e.Status, e.Code = http.StatusNotFound, "NoSuchNamespaceException"
	case e.Code == CodeAlreadyExists:
		e.Status = http.StatusConflict
	case e.Code == codeConcurrent:
		e.Status, e.Code = http.StatusConflict, "CommitFailedException"
	case e.Code == CodeInvalidInput:
		e.Code = "BadRequestException"
	}
	return &e
}

// restName reads a request's path, in which ":" stands for the caller's catalog, and a colon for each slash.
func restName(c *wire.Call) Name {
	account, path, nested := strings.Cut(strings.TrimPrefix(c.Param("catalog"), ":"), ":")
	if nested {
		account += ":" + strings.ReplaceAll(path, ":", "/")
	}
	return Name{Catalog: account, Database: c.Param("namespace"), Table: c.Param("name")}
}

func (s *Service) restConfig(c *wire.Call, _ *wire.Empty) (*iceberg.Config, error) {
	id := s.canonical(Name{Catalog: c.Param("warehouse")}).Catalog
	if s.catalog(id) == nil {
		return nil, notFound("Catalog %s not found.", id)
	}
	return iceberg.NewConfig("catalogs/" + strings.ReplaceAll(id, "/", ":")), nil
}

func (s *Service) restListNamespaces(c *wire.Call, _ *wire.Empty) (*iceberg.Namespaces, error) {
	databases, err := s.GetDatabases(c.Caller, restName(c).Catalog)
	return &iceberg.Namespaces{Namespaces: convert(databases, func(d *Database) []string { return []string{d.Name} })}, err
}

func (s *Service) restCreateNamespace(c *wire.Call, in *iceberg.Namespace) (*iceberg.Namespace, error) {
	if len(in.Namespace) != 1 {
		return nil, invalid("Only a single-level namespace is supported.")
	}
	_, err := s.CreateDatabase(c.Caller, restName(c).Catalog, DatabaseInput{Name: in.Namespace[0], Parameters: in.Properties})
	return in, err
}

func (s *Service) restLoadNamespace(c *wire.Call, _ *wire.Empty) (*iceberg.Namespace, error) {
	d, err := s.GetDatabase(c.Caller, restName(c))
	if err != nil {
		return nil, err
	}
	return &iceberg.Namespace{Namespace: []string{d.Name}, Properties: cloneTags(d.Parameters)}, nil
}

// restDropNamespace is documented: unlike DeleteDatabase, it fails if there are objects in the database.
func (s *Service) restDropNamespace(c *wire.Call, _ *wire.Empty) (*wire.NoContent, error) {
	d, _, err := s.useDatabase(c.Caller, "DeleteDatabase", s.canonical(restName(c)), lakeformation.Drop)
	switch {
	case err != nil:
		return nil, err
	case len(d.tables.names) > 0:
		return nil, wire.Errorf(http.StatusConflict, "NamespaceNotEmptyException", "Namespace %s is not empty.", d.Name)
	}
	return nil, s.DeleteDatabase(c.Caller, d.FullName())
}

// restListTables is documented to list the tables of every format.
func (s *Service) restListTables(c *wire.Call, _ *wire.Empty) (*iceberg.Tables, error) {
	tables, err := s.GetTables(c.Caller, restName(c))
	return &iceberg.Tables{Identifiers: convert(tables, func(t *Table) iceberg.Identifier {
		return iceberg.Identifier{Namespace: []string{t.DatabaseName}, Name: t.Name}
	})}, err
}

func (s *Service) restCreateTable(c *wire.Call, in *iceberg.CreateRequest) (*iceberg.LoadResult, error) {
	if in.StageCreate {
		return nil, invalid("Stage create is not supported.")
	}
	def, err := in.Definition()
	if err != nil {
		return nil, invalid("%v", err)
	}
	t, err := s.CreateTable(c.Caller, restName(c), NewTable{
		TableInput: TableInput{Name: in.Name, StorageDescriptor: &StorageDescriptor{Location: in.Location}},
		Iceberg:    def,
	})
	if err != nil {
		return nil, err
	}
	return loaded(t), nil
}

func loaded(t *Table) *iceberg.LoadResult {
	return &iceberg.LoadResult{Location: t.Parameters[paramMetadata], Metadata: t.Iceberg, Config: map[string]string{}}
}

// restTable finds an Iceberg table.
func (s *Service) restTable(c *wire.Call, action string, p lakeformation.Permission, sourceActions ...string) (*Table, error) {
	t, err := s.useTable(c.Caller, action, restName(c), p, sourceActions...)
	switch {
	case wire.IsCode(err, CodeNotFound) && s.Database(restName(c)) == nil && switchMissingNamespace.Get(s.env) == "500":
		return nil, wire.Errorf(http.StatusInternalServerError, "InternalServerErrorException", "Internal server error")
	case err != nil:
		return nil, err
	case t.Iceberg == nil:
		return nil, wire.Errorf(http.StatusNotFound, "NoSuchIcebergTableException", "Input table is not an iceberg table: %s.%s", t.DatabaseName, t.Name)
	}
	return t, nil
}

func (s *Service) restLoadTable(c *wire.Call, _ *wire.Empty) (*iceberg.LoadResult, error) {
	t, err := s.restTable(c, "GetTable", lakeformation.Describe, "GetTable", "GetTableData")
	if err != nil {
		return nil, err
	}
	if t.S3Table != nil {
		return loaded(t), nil
	}
	s = s.home(t.FullName())
	if err := s.reachFile(c.Caller, "s3:GetObject", t.Parameters[paramMetadata]); err != nil {
		return nil, err
	}
	bucket, key, _ := s3.ParseURL(t.Parameters[paramMetadata])
	object, err := s.s3.Get(bucket, key)
	switch {
	case err != nil:
		return nil, invalid("Cannot read the metadata of table %s: %s", t.Name, wire.AsError(err).Message)
	case len(object.Data) > maxRESTMetadataBytes:
		return nil, invalid("The metadata of table %s is larger than 20 MB.", t.Name)
	}
	return loaded(t), nil
}

func (s *Service) restUpdateTable(c *wire.Call, in *iceberg.Commit) (*iceberg.LoadResult, error) {
	t, err := s.restTable(c, "UpdateTable", lakeformation.Alter, "PutTableData", "UpdateTableMetadataLocation")
	switch {
	case err != nil:
		return nil, err
	case t.IsMaterializedView && switchViewWrites.Get(s.env) != "both":
		return nil, errMaterializedView("UpdateTable")
	case t.S3Table == nil:
		if err := s.reachFile(c.Caller, "s3:PutObject", t.Parameters[paramMetadata]); err != nil {
			return nil, err
		}
	}
	err = s.commit(c.Caller, t, *in)
	return loaded(t), err
}

func (s *Service) restDropTable(c *wire.Call, _ *wire.Empty) (*wire.NoContent, error) {
	t, err := s.restTable(c, "DeleteTable", lakeformation.Drop, "DeleteTable")
	switch {
	case err != nil:
		return nil, err
	case t.S3Table == nil && strings.EqualFold(c.Param("purgeRequested"), "true"):
		return nil, invalid("PurgeRequested cannot be true for Glue iceberg tables.")
	}
	s.drop(c.Caller, t)
	return nil, nil
}
