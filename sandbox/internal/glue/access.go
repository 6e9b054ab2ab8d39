package glue

import (
	"cmp"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

// ARN returns the ARN of a catalog, database or table.
func (s *Service) ARN(n Name) string {
	n = s.canonical(n)
	account, path, federated := strings.Cut(n.Catalog, ":")
	scope := wire.Scope{Partition: s.env.Partition, Region: s.env.Region, Account: account}
	if federated {
		path = "/" + path
	}
	switch {
	case n.Table != "":
		return scope.ARN("glue", "table"+path+"/"+n.Database+"/"+n.Table)
	case n.Database != "":
		return scope.ARN("glue", "database"+path+"/"+n.Database)
	}
	return scope.ARN("glue", "catalog"+path)
}

// ParseARN is the inverse of ARN.
func ParseARN(arn string) (Name, bool) {
	a, ok := wire.ParseARN(arn)
	parts := strings.Split(a.Resource, "/")
	depth, known := map[string]int{"catalog": 0, "database": 1, "table": 2}[parts[0]]
	if !ok || !known || a.Service != "glue" || len(parts) <= depth || slices.Contains(parts, "") {
		return Name{}, false
	}
	n := Name{Catalog: a.Account}
	if path := parts[1 : len(parts)-depth]; len(path) > 0 {
		n.Catalog += ":" + strings.Join(path, "/")
	}
	names := append(parts[len(parts)-depth:], "", "")
	n.Database, n.Table = names[0], names[1]
	return n, true
}

// AuthorizeIAM authorises a Glue action, named without its prefix, on an object
// and on every one of its ancestors (documented). It asks IAM alone.
// https://docs.aws.amazon.com/glue/latest/dg/glue-specifying-resource-arns.html
func (s *Service) AuthorizeIAM(caller wire.Caller, action string, n Name) error {
	n = s.canonical(n)
	s = s.home(n)
	account, _, federated := strings.Cut(n.Catalog, ":")
	if account != s.env.Account {
		return wire.Deniedf("User: %s is not authorized to perform: glue:%s on resource: %s because no resource-based policy allows the glue:%s action",
			caller.SessionARN(), action, s.ARN(Name{Catalog: account}), action)
	}
	var chain []Name
	for at, ok := n, true; ok; at, ok = at.Parent() {
		chain = append(chain, at)
	}
	if federated {
		chain = append(chain, Name{})
	}
	for _, at := range slices.Backward(chain) {
		if err := s.authorizeAt(caller, action, n, at); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) authorizeOne(caller wire.Caller, action string, n Name) error {
	return s.authorizeAt(caller, action, n, n)
}

// authorizeAt authorises an action about an object, on the object itself or on one of its ancestors.
func (s *Service) authorizeAt(caller wire.Caller, action string, object, at Name) error {
	return s.iam.AuthorizeWith(s.policiesFor(caller, object, at), caller, "glue:"+action, s.ARN(at), s.tagKeys(at)...)
}

// storageCaller returns the identity with which a caller reaches a location.
// Documented: at a registered location Lake Formation vends its role's
// credentials, except in hybrid mode to those whom IAM alone lets in.
func (s *Service) storageCaller(caller wire.Caller, locationARN string, byIAM bool) (wire.Caller, bool, error) {
	r, ok := s.lf.Registration(locationARN)
	if !ok || r.HybridAccessEnabled && byIAM {
		return caller, false, nil
	}
	role, err := s.lf.Vend(caller, r)
	return role, true, err
}

// atSource runs the S3 Tables check behind a Glue call on a table bucket's
// catalog, as whoever reaches the bucket. It does nothing for other catalogs.
func (s *Service) atSource(caller wire.Caller, c *catalog, byIAM bool, check func(wire.Caller) error) error {
	if c.bucketARN == "" {
		return nil
	}
	as, _, err := s.storageCaller(caller, c.bucketARN, byIAM)
	if err != nil {
		return err
	}
	return fromSource(check(as))
}

// atBucket is atSource for an action on the bucket or one of its namespaces.
func (s *Service) atBucket(caller wire.Caller, c *catalog, byIAM bool, namespace, action string) error {
	return s.atSource(caller, c, byIAM, func(as wire.Caller) error {
		return s.s3tables.AuthorizeBucket(as, c.name, namespace, action)
	})
}

// fromSource turns an error of S3 Tables into Glue's.
func fromSource(err error) error {
	if err == nil {
		return nil
	}
	e := wire.AsError(err)
	if e.Code == wire.CodeAccessDenied {
		return wire.Deniedf("From federation source: %s", e.Message)
	}
	return invalid("From federation source: %s", e.Message)
}

// Access is what a caller may do with a table's data.
type Access struct {
	// Decision says whether IAM alone decided and, for SELECT, which cells may be read.
	lakeformation.Decision
	// Storage is the identity with which the table's files are reached: the
	// caller, or the role that the location is registered with.
	Storage wire.Caller
	// Vended reports that Storage is the registered role.
	Vended bool
}

// Authorize decides whether a caller may use a table's data with Select, Insert,
// Delete or Alter. It checks glue:GetTable, and glue:UpdateTable for a write, on
// the whole chain; Lake Formation; credential vending; and, for an S3 table,
// the s3tables actions of Access.Storage. For a table in a general bucket the
// engine checks S3 as Access.Storage, key by key. For a view it covers the view alone.
func (s *Service) Authorize(caller wire.Caller, t *Table, p lakeformation.Permission) (Access, error) {
	n, write := t.FullName(), p != lakeformation.Select
	s = s.home(n)
	if err := s.AuthorizeIAM(caller, "GetTable", n); err != nil {
		return Access{}, err
	}
	if write {
		if err := s.AuthorizeIAM(caller, "UpdateTable", n); err != nil {
			return Access{}, err
		}
	}
	if err := s.lf.RequireCatalog(caller.ARN, n.Catalog); err != nil {
		return Access{}, err
	}
	decision, err := s.lf.Require(caller.ARN, n, p)
	if err = cmp.Or(err, s.checkGuestReads(caller, p)); err != nil {
		return Access{}, err
	}
	a := Access{Decision: decision, Storage: caller}
	if t.IsView() {
		return a, nil
	}
	if a.Storage, a.Vended, err = s.storageCaller(caller, s.storageARN(t.database.catalog, t.Location()), a.ByIAM); err != nil {
		return Access{}, err
	}
	if t.S3Table != nil {
		err = s.authorizeTableData(a.Storage, t, write)
	}
	return a, err
}

// authorizeTableData holds the documented S3 Tables actions of a reader and a writer.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-sql.html
func (s *Service) authorizeTableData(as wire.Caller, t *Table, write bool) error {
	bucket := t.database.catalog.name
	if err := s.s3tables.AuthorizeBucket(as, bucket, "", "GetTableBucket"); err != nil {
		return err
	}
	if err := s.s3tables.AuthorizeBucket(as, bucket, t.DatabaseName, "GetNamespace"); err != nil {
		return err
	}
	actions := []string{"GetTable", "GetTableMetadataLocation", "GetTableData"}
	if write {
		actions = append(actions, "PutTableData", "UpdateTableMetadataLocation")
	}
	return s.s3tables.AuthorizeTable(as, t.S3Table, actions...)
}

// enter authorises an action in IAM and finds the catalog that it happens in. The name must be canonical.
func (s *Service) enter(caller wire.Caller, action string, n Name) (*catalog, error) {
	if err := s.AuthorizeIAM(caller, action, n); err != nil {
		return nil, err
	}
	c := s.catalog(n.Catalog)
	if c == nil {
		return nil, notFound("Catalog %s not found.", n.Catalog)
	}
	return c, s.lf.RequireCatalog(caller.ARN, n.Catalog)
}

// enterDatabase is enter, and finds the database too.
func (s *Service) enterDatabase(caller wire.Caller, action string, n Name) (*Database, error) {
	if err := checkName("databaseName", n.Database); err != nil {
		return nil, err
	}
	c, err := s.enter(caller, action, n)
	if err != nil {
		return nil, err
	}
	if d := c.databases.get(n.Database); d != nil {
		return d, nil
	}
	return nil, notFound("Database %s not found.", n.Database)
}

func (s *Service) visible(caller wire.Caller, action string, n Name) bool {
	return s.lf.Decide(caller.ARN, n, lakeformation.Describe).Allowed && s.authorizeOne(caller, action, n) == nil
}
