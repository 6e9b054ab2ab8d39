package s3tables_test

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// lake is a sandbox account with the bucket lake and its namespaces sales and archive.
type lake struct {
	*acctest.Env
	*s3tables.Tables
	t      *testing.T
	aws    *client.Clients
	bucket catalog.ID
}

func newLake(t *testing.T) *lake {
	t.Helper()
	l := &lake{Env: acctest.Sandbox(t), t: t}
	l.aws = l.Clients()
	l.Tables, l.bucket = accesstest.Services(l.aws).S3Tables, l.addBucket("lake", "sales", "archive")
	return l
}

func (l *lake) addBucket(name string, namespaces ...string) catalog.ID {
	l.t.Helper()
	bucket, err := l.aws.S3Tables.CreateTableBucket(l.t.Context(), &sdk.CreateTableBucketInput{Name: &name})
	l.must(err)
	for _, namespace := range namespaces {
		_, err := l.aws.S3Tables.CreateNamespace(l.t.Context(), &sdk.CreateNamespaceInput{TableBucketARN: bucket.Arn, Namespace: []string{namespace}})
		l.must(err)
	}
	return catalog.ID{Account: l.Account, Bucket: name}
}

func (l *lake) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lake) columns(fields string) []iceberg.Field {
	l.t.Helper()
	kind, err := iceberg.ParseType("struct<" + fields + ">")
	l.must(err)
	return kind.Fields
}

func (l *lake) newTable(name, columns string) tablestore.NewTable {
	return tablestore.NewTable{Table: catalog.Table{Catalog: l.bucket, Database: "sales", Name: name}, Shape: iceberg.Definition{Columns: l.columns(columns)}}
}

func (l *lake) create(name, columns string) *tablestore.Table {
	l.t.Helper()
	table, err := l.Create(l.t.Context(), l.newTable(name, columns))
	l.must(err)
	return table
}

func (l *lake) read(ref tablestore.Ref) *tablestore.Table {
	l.t.Helper()
	table, err := l.Read(l.t.Context(), ref, nil, tablestore.Parts{Tags: true, Maintenance: true, Storage: true})
	l.must(err)
	return table
}

func (l *lake) reshape(table *tablestore.Table, columns string) tablestore.Edit {
	return tablestore.Edit{Planned: table.Metadata.Current(), Shape: iceberg.Definition{Columns: l.columns(columns)}}
}

func (l *lake) expectColumns(ref tablestore.Ref, want string) {
	l.t.Helper()
	if got := l.read(ref).Metadata.Schema().Fields; !slices.EqualFunc(got, l.columns(want), iceberg.Field.Equal) {
		l.t.Errorf("the table has %s, want %s", iceberg.Type{Kind: iceberg.Struct, Fields: got}, want)
	}
}

func (l *lake) expectTables(want ...string) {
	l.t.Helper()
	if got := l.Inventory()["s3tables:table"]; !slices.Equal(got, want) {
		l.t.Errorf("the account has the tables %v, want %v", got, want)
	}
}

// racing returns a Service that lets rival run just before its first request
// with the method whose path holds part.
func (l *lake) racing(method, part string, rival func()) *s3tables.Tables {
	c := l.Clients()
	inner := c.Config.HTTPClient
	c.Config.HTTPClient = doFunc(func(r *http.Request) (*http.Response, error) {
		if run := rival; r.Method == method && strings.Contains(r.URL.Path, part) && run != nil {
			rival = nil
			run()
		}
		return inner.Do(r)
	})
	c.S3Tables = sdk.New(c.S3Tables.Options(), func(o *sdk.Options) { o.HTTPClient = c.Config.HTTPClient })
	return accesstest.Services(c).S3Tables
}

type doFunc func(*http.Request) (*http.Response, error)

func (f doFunc) Do(r *http.Request) (*http.Response, error) { return f(r) }

// fullTable uses every part of NewTable that takes a request.
func (l *lake) fullTable(name string) tablestore.NewTable {
	n := l.newTable(name, "id int not null comment 'key', at timestamptz, s struct<x list<string>, y map<int, decimal(9,2)>>")
	n.Shape.PartitionBy = []iceberg.Term{{Transform: "hour", Column: "at"}}
	n.Shape.SortBy = []iceberg.SortTerm{{Term: iceberg.Term{Transform: "identity", Column: "id"}, Descending: true}}
	n.Shape.Properties = map[string]string{"owner": "sales", iceberg.FormatVersionProperty: "3"}
	n.Maintenance = tablestore.Maintenance{tablestore.CompactionStrategy: "z-order", tablestore.SnapshotsMinToKeep: "9"}
	n.Storage.Class, n.Tags = "INTELLIGENT_TIERING", map[string]string{"team": "sales"}
	return n
}

func (l *lake) expectAsAsked(n tablestore.NewTable) {
	l.t.Helper()
	table := l.read(tablestore.Ref{Table: n.Table})
	change, err := iceberg.Diff(table.Metadata, n.Shape)
	if l.must(err); len(change.Steps) > 0 {
		l.t.Errorf("still to do: %v", change.Steps)
	}
	if !maps.Equal(table.Tags, n.Tags) || table.Storage != n.Storage || !maps.Equal(table.Maintenance, s3tables.DefaultMaintenance().With(n.Maintenance)) {
		l.t.Errorf("got %+v, asked for %+v", table, n)
	}
}

// Every table that is created can be loaded, unlike in
// https://github.com/hashicorp/terraform-provider-aws/issues/42556.
func TestCreateGivesALoadableTable(t *testing.T) {
	l := newLake(t)
	l.expectColumns(l.create("minimal", "id int").Ref, "id int")

	n := l.fullTable("orders")
	n.Storage.KMSKeyARN = l.ARN("kms", "key/1234abcd-12ab-34cd-56ef-1234567890ab")
	_, err := l.Create(t.Context(), n)
	l.must(err)
	l.expectAsAsked(n)

	if _, err := l.Create(t.Context(), n); !errors.Is(err, fault.ErrExists) {
		t.Errorf("a second create gave %v", err)
	}
	n.Database = "nowhere"
	if _, err := l.Create(t.Context(), n); !errors.Is(err, tablestore.ErrNoNamespace) {
		t.Errorf("a create in no namespace gave %v", err)
	}
}

// eachFault runs try with each kind of fault at each request in turn, until the
// fault no longer fires. Without retries, every failure reaches the caller.
func eachFault(t *testing.T, try func(l *lake, faulty *s3tables.Tables, inject func()) (fired bool)) {
	for _, kind := range []string{acctest.Throttle, acctest.ServerError, acctest.LostReply, acctest.AccessDenied} {
		for name, retries := range map[string]int{"retried": 3, "final": 0} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				l := newLake(t)
				settings := l.Settings()
				settings.MaxRetries = &retries
				faulty := accesstest.Services(l.Connect(settings)).S3Tables
				skip := 0
				for try(l, faulty, func() { l.Inject(acctest.Fault{Kind: kind, Skip: skip, Times: 1}) }) && !t.Failed() {
					skip++
				}
				if skip < 2 || t.Failed() {
					t.Errorf("stopped at request %d", skip)
				}
			})
		}
	}
}

func TestCreateConvergesAfterAnyFault(t *testing.T) {
	acctest.Exhaustive(t)
	eachFault(t, func(l *lake, faulty *s3tables.Tables, inject func()) bool {
		n := l.fullTable("orders")
		inject()
		table, err := faulty.Create(l.t.Context(), n)
		fired := l.ClearFaults() > 0
		switch {
		case table == nil:
			l.expectTables()
			table, err = l.Create(l.t.Context(), n)
		case err != nil:
			_, err = l.Update(l.t.Context(), table.Ref, tablestore.Edit{Shape: n.Shape, Planned: l.read(table.Ref).Metadata, Maintenance: n.Maintenance})
		}
		l.must(err)
		l.expectAsAsked(n)
		l.must(l.Delete(l.t.Context(), table.Ref))
		return fired
	})
}

func TestUpdateAndDeleteConvergeAfterAnyFault(t *testing.T) {
	acctest.Exhaustive(t)
	eachFault(t, func(l *lake, faulty *s3tables.Tables, inject func()) bool {
		table := l.create("orders", "id int, a string")
		edit := l.reshape(table, "id long, a date, b string")
		edit.Shape.Renames = []iceberg.Rename{{From: "a", To: "b"}}
		edit.Namespace, edit.Name = "archive", "old_orders"
		edit.Maintenance, edit.SetTags = tablestore.Maintenance{tablestore.CompactionSizeMB: "64"}, map[string]string{"k": "v"}
		inject()
		_, err := faulty.Update(l.t.Context(), table.Ref, edit)
		fired := l.ClearFaults() > 0
		if err != nil {
			_, err = l.Update(l.t.Context(), table.Ref, edit)
		}
		l.must(err)
		now := l.read(table.Ref)
		ids := iceberg.FieldIDs(now.Metadata.Schema().Fields)
		if !maps.Equal(ids, map[string]int{"id": 1, "b": 2, "a": 3}) || len(now.Metadata.Schemas) != 2 ||
			now.Name != "old_orders" || now.Tags["k"] != "v" || now.Maintenance[tablestore.CompactionSizeMB] != "64" {
			l.t.Errorf("got %+v with the ids %v", now, ids)
		}

		inject()
		err = faulty.Delete(l.t.Context(), table.Ref)
		if l.ClearFaults(); err != nil {
			l.must(l.Delete(l.t.Context(), table.Ref))
		}
		l.expectTables()
		return fired
	})
}

func TestCreateNeverTakesSomeoneElsesTable(t *testing.T) {
	l := newLake(t)
	for name, lostReply := range map[string]bool{"same_shape": false, "other_shape": true} {
		s := l.racing(http.MethodPut, "/tables/", func() {
			if !lostReply {
				l.create(name, "id int")
				return
			}
			l.create(name, "theirs date")
			l.Inject(acctest.Fault{Kind: acctest.LostReply, Operation: "s3tables:CreateTable", Times: 1})
		})
		if _, err := s.Create(t.Context(), l.newTable(name, "id int")); !errors.Is(err, fault.ErrExists) {
			t.Errorf("%s: %v", name, err)
		}
	}
	l.expectTables("lake/sales/other_shape", "lake/sales/same_shape")
}

func TestRollBackSparesATableThatWasWrittenTo(t *testing.T) {
	l := newLake(t)
	n := l.fullTable("orders")
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "s3tables:PutTableMaintenanceConfiguration"})
	table, err := l.racing(http.MethodPut, "/maintenance/", func() {
		_, err := l.Update(t.Context(), tablestore.Ref{Table: n.Table}, tablestore.Edit{
			Planned: l.read(tablestore.Ref{Table: n.Table}).Metadata, Shape: iceberg.Definition{Properties: map[string]string{"writer": "quick"}},
		})
		l.must(err)
	}).Create(t.Context(), n)
	if table == nil || err == nil {
		t.Errorf("got %v, %v; want the table and the reason why it is unfinished", table, err)
	}
	l.expectTables("lake/sales/orders")
}

func TestWriterCommitsDuringUpdate(t *testing.T) {
	l := newLake(t)
	for _, c := range []struct {
		table, theirs, result string
		stale                 bool
	}{
		{table: "adds", theirs: "id int, x float, theirs date", result: "id long, note string, x float, theirs date"},
		{table: "widens", theirs: "id int, x double", result: "id int, x double", stale: true},
	} {
		table := l.create(c.table, "id int, x float")
		s := l.racing(http.MethodPost, "/iceberg/", func() {
			theirs := l.reshape(table, c.theirs)
			theirs.Shape.Properties = map[string]string{"theirs": "1"}
			_, err := l.Update(t.Context(), table.Ref, theirs)
			l.must(err)
			l.ResetRequests()
		})
		_, err := s.Update(t.Context(), table.Ref, l.reshape(table, "id long, note string, x float"))
		if _, stale := errors.AsType[*iceberg.StaleError](err); stale != c.stale || !stale && err != nil {
			t.Errorf("%s: %v", c.table, err)
		}
		if first := l.Requests().Log[0]; first.Status != http.StatusConflict {
			t.Errorf("%s: the commit on stale metadata got %+v", c.table, first)
		}
		l.expectColumns(table.Ref, c.result)
		now := l.read(table.Ref).Metadata
		if ids := iceberg.FieldIDs(now.Schema().Fields); now.Properties["theirs"] != "1" || !c.stale && (ids["theirs"] != 3 || ids["note"] != 4) {
			t.Errorf("%s: ids %v, properties %v", c.table, ids, now.Properties)
		}
	}
}

func TestTheARNDecidesWhichTableIsMeant(t *testing.T) {
	l := newLake(t)
	ours := l.create("orders", "id int")
	l.ResetRequests()
	_, err := l.Read(t.Context(), ours.Ref, ours.Metadata, tablestore.Parts{})
	if l.must(err); l.Requests().Total != 1 {
		t.Errorf("a plain read took %v", l.Requests().Operations)
	}

	_, err = l.Update(t.Context(), ours.Ref, tablestore.Edit{Namespace: "archive", Name: "orders"})
	l.must(err)
	l.create("orders", "theirs date")
	if now, err := l.Read(t.Context(), ours.Ref, ours.Metadata, tablestore.Parts{}); err != nil || now.Database != "archive" || now.Metadata.UUID != ours.Metadata.UUID {
		t.Errorf("after a move, read gave %+v, %v", now, err)
	}
	if _, err := l.Update(t.Context(), ours.Ref, tablestore.Edit{Namespace: "sales", Name: "orders"}); !errors.Is(err, fault.ErrExists) {
		t.Errorf("a rename onto another table gave %v", err)
	}

	l.Inject(acctest.Fault{Kind: acctest.AccessDenied})
	if _, err := l.Read(t.Context(), ours.Ref, ours.Metadata, tablestore.Parts{}); err == nil || errors.Is(err, fault.ErrNotFound) {
		t.Errorf("a denied read gave %v", err)
	}
	l.ClearFaults()

	l.must(l.Delete(t.Context(), ours.Ref))
	l.must(l.Delete(t.Context(), ours.Ref))
	l.expectTables("lake/sales/orders")
	if _, err := l.Read(t.Context(), ours.Ref, ours.Metadata, tablestore.Parts{Tags: true}); !errors.Is(err, fault.ErrNotFound) {
		t.Errorf("after deletion, read gave %v", err)
	}
}

func TestTableWithoutMetadataGetsASchemaInPlace(t *testing.T) {
	l := newLake(t)
	n := l.fullTable("bare")
	created, err := l.aws.S3Tables.CreateTable(t.Context(), &sdk.CreateTableInput{
		TableBucketARN: aws.String(l.BucketARN(l.bucket)), Namespace: &n.Database, Name: &n.Name, Format: "ICEBERG",
	})
	l.must(err)
	table := l.read(tablestore.Ref{Table: n.Table})
	if table.Metadata != nil {
		t.Fatalf("read %+v", table.Metadata)
	}
	l.Inject(acctest.Fault{Kind: acctest.LostReply, Operation: "s3tables:UpdateTableMetadataLocation", Times: 1})
	table, err = l.Update(t.Context(), table.Ref, tablestore.Edit{Shape: n.Shape, Maintenance: n.Maintenance, SetTags: n.Tags})
	if l.must(err); table.ARN != *created.TableARN {
		t.Errorf("the ARN became %s", table.ARN)
	}
	n.Storage.Class = "STANDARD"
	l.expectAsAsked(n)
}

func TestListReadsEveryPageAndBucket(t *testing.T) {
	l := newLake(t)
	l.create("a", "id int")
	l.create("b", "id int")
	other := l.newTable("c", "id int")
	other.Catalog, other.Database = l.addBucket("another", "hr"), "hr"
	_, err := l.Create(t.Context(), other)
	l.must(err)
	l.Switch("page_size", "1")
	l.Switch("empty_pages", "true")

	for _, c := range []struct {
		bucket          catalog.ID
		namespace, want string
	}{
		{catalog.ID{}, "", "another/hr/c lake/sales/a lake/sales/b"},
		{catalog.ID{}, "sales", "lake/sales/a lake/sales/b"},
		{other.Catalog, "", "another/hr/c"},
		{l.bucket, "archive", ""},
	} {
		var ids []string
		for ref, err := range l.List(t.Context(), c.bucket, c.namespace) {
			l.must(err)
			ids = append(ids, s3tables.ImportID(l.Scope, ref.Table))
		}
		if slices.Sort(ids); strings.Join(ids, " ") != c.want {
			t.Errorf("%v %q: %v", c.bucket, c.namespace, ids)
		}
	}
}
