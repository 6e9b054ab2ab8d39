package sandboxtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	ice "github.com/apache/iceberg-go"

	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/server"
	"lakehouse-sandbox/internal/wire"
)

// Names in the test account.
const (
	Account      = server.DefaultAccount
	Admin        = "arn:aws:iam::" + Account + ":role/admin"
	Analyst      = "arn:aws:iam::" + Account + ":role/analyst"
	ETL          = "arn:aws:iam::" + Account + ":role/etl"
	IAP          = lakeformation.IAMAllowedPrincipals
	Bucket       = Account + ":s3tablescatalog/lake"
	AllBuckets   = "arn:aws:s3tables:us-east-1:" + Account + ":bucket/*"
	OpenDefaults = `[{"Principal":{"DataLakePrincipalIdentifier":"` + IAP + `"},"Permissions":["ALL"]}]`
)

// Lake is a new account, used as one caller.
type Lake struct {
	*server.Region
	Caller wire.Caller
	// Catalog is that of Athena's query context.
	Catalog string
	t       testing.TB
	server  *server.Server
}

// New returns a new account used as role admin, in which queries and jobs take no time.
// Switches are written name=value.
func New(t testing.TB, switches ...string) *Lake {
	t.Helper()
	s := newServer(t, append([]string{"query_duration=0s", "job_duration=0s", "refresh_duration=0s"}, switches...))
	t.Cleanup(s.Close)
	return lakeOf(t, s, Account)
}

func lakeOf(t testing.TB, s *server.Server, account string) *Lake {
	l := &Lake{t: t, server: s}
	s.WithRegion(account, server.DefaultRegion, func(r *server.Region) { l.Region, l.Caller = r, r.IAM.Admin() })
	return l
}

// Switch sets switches, written name=value.
func (l *Lake) Switch(switches ...string) {
	l.t.Helper()
	l.Env.Do(func() { l.Check(l.Env.SetSwitches(parseSwitches(switches))) })
}

// Advance moves the account's clock.
func (l *Lake) Advance(d time.Duration) {
	l.t.Helper()
	l.Env.Do(func() { l.Check(l.Env.Advance(d)) })
}

// Check ends the test on an error.
func (l *Lake) Check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// As returns the same account, used as another role.
func (l *Lake) As(role string) *Lake {
	return &Lake{l.Region, l.IAM.Caller(role), l.Catalog, l.t, l.server}
}

// Role makes or changes a role that trusts Lake Formation and may take the actions on the resources.
func (l *Lake) Role(name string, actions, resources []string) *Lake {
	l.t.Helper()
	_, err := l.IAM.PutRole(name, iam.Trusting("lakeformation.amazonaws.com"))
	l.Check(err)
	name = name[strings.LastIndex(name, "/")+1:]
	l.Check(l.IAM.PutRolePolicy(name, "test", fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":%s,"Resource":%s}]}`, JSON(actions), JSON(resources))))
	return l.As(name)
}

// PowerUser makes a role that IAM lets do anything, and that Lake Formation has never heard of.
func (l *Lake) PowerUser(name string) *Lake { return l.Role(name, []string{"*"}, []string{"*"}) }

// DeleteRole deletes a role that Role made.
func (l *Lake) DeleteRole(name string) {
	l.t.Helper()
	l.Check(l.IAM.PutRolePolicy(name, "test", ""))
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("Action=DeleteRole&RoleName="+name))
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+l.Env.Account+"/20260101/us-east-1/iam/aws4_request")
	l.serve(request)
}

// serve sends the server a request that must succeed.
func (l *Lake) serve(request *http.Request) {
	l.t.Helper()
	reply := httptest.NewRecorder()
	if l.server.ServeHTTP(reply, request); reply.Code != http.StatusOK {
		l.t.Fatalf("%s %s: %s", request.Method, request.URL, reply.Body)
	}
}

// JSON encodes a value made of strings, slices and maps.
func JSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Reply is a decoded reply.
type Reply struct{ value any }

// At follows a dotted path of member names. At a list it gathers the rest of the path from each item.
func (r Reply) At(path string) Reply {
	if path == "" {
		return r
	}
	if items, ok := r.value.([]any); ok {
		gathered := []any{}
		for _, item := range items {
			gathered = append(gathered, Reply{item}.At(path).value)
		}
		return Reply{gathered}
	}
	member, rest, _ := strings.Cut(path, ".")
	object, _ := r.value.(map[string]any)
	return Reply{object[member]}.At(rest)
}

// Items returns the items of a list.
func (r Reply) Items() (items []Reply) {
	list, _ := r.value.([]any)
	for _, item := range list {
		items = append(items, Reply{item})
	}
	return items
}

// String gives a string as it is, and anything else as JSON with sorted keys and no quotes.
func (r Reply) String() string {
	if text, ok := r.value.(string); ok {
		return text
	}
	return strings.NewReplacer(`"`, "", `\u003c`, "<", `\u003e`, ">").Replace(JSON(r.value))
}

// Try calls an operation of Glue or Lake Formation with a JSON body, formatted as by fmt.Sprintf.
// One of RAM is written ram:Name.
func (l *Lake) Try(operation, format string, args ...any) (Reply, error) {
	service := "glue"
	if slices.Contains(l.Env.Router.Operations(), "lakeformation:"+operation) {
		service = "lakeformation"
	}
	if name, ok := strings.CutPrefix(operation, "ram:"); ok {
		service, operation = "ram", strings.ToLower(name)
	}
	var out Reply
	err := l.send(&out.value, service, operation, fmt.Appendf(nil, format, args...))
	return out, err
}

// send calls an operation that takes JSON, and decodes its reply into out unless that is nil.
func (l *Lake) send(out any, service, operation string, body []byte) error {
	c := l.Env.NewCall(l.Caller)
	c.Request, c.Body = httptest.NewRequest(http.MethodPost, "/"+operation, nil), body
	c.Request.Header.Set("X-Amz-Target", operation)
	var reply *wire.Reply
	var err error
	l.Env.Do(func() { reply, err = l.Env.Router.Resolve(service, c).Handle(c) })
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(reply.Body, out)
}

// Call is Try for a call that must succeed.
func (l *Lake) Call(operation, format string, args ...any) Reply {
	l.t.Helper()
	out, err := l.Try(operation, format, args...)
	if err != nil {
		l.t.Fatalf("%s %s: %v", operation, fmt.Sprintf(format, args...), err)
	}
	return out
}

// Fails is Try for a call that must fail with an error whose "Code: message" contains want.
func (l *Lake) Fails(want, operation, format string, args ...any) {
	l.t.Helper()
	if _, err := l.Try(operation, format, args...); err == nil || !strings.Contains(err.Error(), want) {
		l.t.Errorf("%s %s: got error %v, want %q", operation, fmt.Sprintf(format, args...), err, want)
	}
}

// Pages follows NextToken, and returns the items of a list and the number of requests. members is a JSON object's inside.
func (l *Lake) Pages(operation, list, members string) (all Reply, requests int) {
	l.t.Helper()
	items := []any{}
	if members != "" {
		members += ","
	}
	for token := ""; token != "null"; requests++ {
		page := l.Call(operation, `{%s"NextToken":%q}`, members, token)
		for _, item := range page.At(list).Items() {
			items = append(items, item.value)
		}
		token = page.At("NextToken").String()
		if strings.HasPrefix(operation, "ram:") {
			token = page.At("nextToken").String()
		}
	}
	return Reply{items}, requests
}

// Equal checks how a value prints.
func (l *Lake) Equal(got any, want string) {
	l.t.Helper()
	if text := fmt.Sprint(got); text != want {
		l.t.Errorf("\n got %s\nwant %s", text, want)
	}
}

// Inventory returns the names of one kind of object, without the account's id and the front of its roles' ARNs.
func (l *Lake) Inventory(kind string) []string {
	var names []string
	l.Env.Do(func() { names = l.Env.Inventory()[kind] })
	for i, name := range names {
		names[i] = Short(name)
	}
	return names
}

var shortener = strings.NewReplacer("arn:aws:iam::"+Account+":role/", "", Account+".", "", Account+":s3tablescatalog/", "", IAP, "IAP")

// Short takes the test account's boilerplate out of a text.
func Short(text string) string { return shortener.Replace(text) }

// Database makes a database in the default catalog, with tables that have the
// columns id, region and secret. Unless open, the tables are closed to IAM_ALLOWED_PRINCIPALS, and so is the database.
func (l *Lake) Database(name string, open bool, tables ...string) {
	l.t.Helper()
	if open {
		l.Call("CreateDatabase", `{"DatabaseInput":{"Name":%q}}`, name)
	} else {
		l.Call("CreateDatabase", `{"DatabaseInput":{"Name":%q,"CreateTableDefaultPermissions":[]}}`, name)
		l.Revoke(IAP, Database(name), "ALL")
	}
	for _, table := range tables {
		l.Call("CreateTable", `{"DatabaseName":%q,"TableInput":{"Name":%q,"StorageDescriptor":{"Location":"s3://lake-data/%[1]s/%[2]s",
			"Columns":[{"Name":"id","Type":"int"},{"Name":"region","Type":"string"},{"Name":"secret","Type":"string"}]}}}`, name, table)
	}
}

// S3Table makes a table in the table bucket lake through S3 Tables, with its bucket and namespace if they are missing.
func (l *Lake) S3Table(namespace, name string, columns ...string) {
	l.t.Helper()
	if l.S3Tables.Bucket("lake") == nil {
		_, err := l.S3Tables.CreateBucket(l.Caller, "lake")
		l.Check(err)
	}
	bucket := l.S3Tables.Bucket("lake")
	if bucket.Namespace(namespace) == nil {
		_, err := l.S3Tables.CreateNamespace(l.Caller, bucket, namespace)
		l.Check(err)
	}
	_, err := l.S3Tables.CreateTable(l.Caller, bucket.Namespace(namespace), name, Definition(columns...))
	l.Check(err)
}

// Definition returns an Iceberg table with columns of type long, or nil for no columns.
func Definition(columns ...string) *iceberg.Definition {
	if len(columns) == 0 {
		return nil
	}
	def := &iceberg.Definition{}
	for i, column := range columns {
		def.Columns = append(def.Columns, ice.NestedField{ID: i + 1, Name: column, Type: ice.Int64Type{}})
	}
	return def
}

// CatalogInput returns the input of s3tablescatalog. more is further members, each after a comma.
func CatalogInput(defaults, more string) string {
	return fmt.Sprintf(`{"FederatedCatalog":{"Identifier":%q,"ConnectionName":"aws:s3tables"},
		"CreateDatabaseDefaultPermissions":%s,"CreateTableDefaultPermissions":%[2]s%s}`, AllBuckets, defaults, more)
}

// Mount creates s3tablescatalog.
func (l *Lake) Mount(defaults string) {
	l.t.Helper()
	l.Call("CreateCatalog", `{"Name":"s3tablescatalog","CatalogInput":%s}`, CatalogInput(defaults, ""))
}

// Register registers a location with a new role, vendor, that may do anything.
func (l *Lake) Register(arn string, hybrid bool) {
	l.t.Helper()
	l.Call("RegisterResource", `{"ResourceArn":%q,"RoleArn":%q,"HybridAccessEnabled":%t,"WithPrivilegedAccess":true}`, arn, l.PowerUser("vendor").Caller.ARN, hybrid)
}

// Database returns a database of the default catalog as a Lake Formation resource.
func Database(name string) string { return fmt.Sprintf(`{"Database":{"Name":%q}}`, name) }

// Table returns a table as a Lake Formation resource. The name * is the wildcard.
func Table(catalog, database, name string) string {
	if name == "*" {
		return fmt.Sprintf(`{"Table":{"CatalogId":%q,"DatabaseName":%q,"TableWildcard":{}}}`, catalog, database)
	}
	return fmt.Sprintf(`{"Table":{"CatalogId":%q,"DatabaseName":%q,"Name":%q}}`, catalog, database, name)
}

// Columns returns columns of a table in the default catalog as a Lake Formation resource.
func Columns(database, table string, columns ...string) string {
	return fmt.Sprintf(`{"TableWithColumns":{"DatabaseName":%q,"Name":%q,"ColumnNames":%s}}`, database, table, JSON(columns))
}

// On returns the members that name a principal and a resource.
func On(principal, resource string) string {
	return fmt.Sprintf(`"Principal":{"DataLakePrincipalIdentifier":%q},"Resource":%s`, principal, resource)
}

// Change returns the body of a grant or revoke. A permission that ends in + comes with the grant option.
func Change(principal, resource string, permissions ...string) string {
	held, grantable := []string{}, []string{}
	for _, p := range permissions {
		p, option := strings.CutSuffix(p, "+")
		if held = append(held, p); option {
			grantable = append(grantable, p)
		}
	}
	return fmt.Sprintf(`{%s,"Permissions":%s,"PermissionsWithGrantOption":%s}`, On(principal, resource), JSON(held), JSON(grantable))
}

// Grant makes a grant that must succeed.
func (l *Lake) Grant(principal, resource string, permissions ...string) {
	l.t.Helper()
	l.Call("GrantPermissions", "%s", Change(principal, resource, permissions...))
}

// Revoke makes a revoke that must succeed.
func (l *Lake) Revoke(principal, resource string, permissions ...string) {
	l.t.Helper()
	l.Call("RevokePermissions", "%s", Change(principal, resource, permissions...))
}

// Reads says what the caller may select from a table: "iam", "all", its blocks of cells, or "denied".
func (l *Lake) Reads(catalog, database, table string) string {
	l.t.Helper()
	t := l.Glue.Table(glue.Name{Catalog: catalog, Database: database, Table: table})
	if t == nil {
		l.t.Fatalf("there is no table %s.%s", database, table)
	}
	switch a, err := l.Glue.Authorize(l.Caller, t, lakeformation.Select); {
	case wire.IsCode(err, wire.CodeAccessDenied):
		return "denied"
	case err != nil:
		return err.Error()
	case a.ByIAM:
		return "iam"
	case a.Cells == nil:
		return "all"
	default:
		return fmt.Sprint(a.Cells)
	}
}
