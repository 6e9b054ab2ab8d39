package governance_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/governance"
	"terraform-provider-lakehouse/internal/iceberg"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/s3tablescatalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// lake has one closed table with the columns id, region and secret. Its namespace is
// level=low and secret is level=high. The analyst may read what is low, and etl what is high.
type lake struct {
	*accesstest.Lake
	t      *testing.T
	orders lf.Target
}

func newLake(t *testing.T, env *acctest.Env) lake {
	l, ctx := lake{Lake: accesstest.New(t, env), t: t}, t.Context()
	_, err := l.S.S3TablesCatalog.CreateOrAdopt(ctx, s3tablescatalog.Request{Setup: s3tablescatalog.Setup{Mode: s3tablescatalog.IAM}}, false)
	l.Must(err)
	sales := l.Database(l.Bucket("shop"), "sales")
	l.orders = l.Table(sales, "orders")
	l.Must(l.LF.Revoke(ctx, []lf.Grant{access.Opening(l.orders.TableName(), lf.Permissions{lf.All})}))
	l.Must(l.LF.CreateTag(ctx, "level", []string{"low", "high"}))
	secret := l.orders
	secret.Kind, secret.Columns = lf.KindColumns, []string{"secret"}
	l.Must(l.LF.Assign(ctx, []lf.Assignment{
		{Target: sales, Tags: map[string]string{"level": "low"}},
		{Target: secret, Tags: map[string]string{"level": "high"}},
	}))
	for role, level := range map[string]string{"analyst": "low", "etl": "high"} {
		l.Grant(l.Principal(role), lf.Target{
			Kind:         lf.KindTagPolicy,
			Catalog:      l.C.Scope.Default(),
			ResourceType: lf.KindTable,
			Tags:         lf.Expression{"level": {level}},
		}, lf.Select)
	}
	return l
}

// renameColumns runs as a new process would, and takes the table to these names of its columns.
func (l lake) renameColumns(owed governance.Owed, names ...string) (governance.Outcome, error) {
	return l.renameColumnsAs(accesstest.Services(l.C), owed, names...)
}

func (l lake) renameColumnsAs(s *session.Session, owed governance.Owed, names ...string) (governance.Outcome, error) {
	table, err := s.S3Tables.Read(l.t.Context(), tablestore.Ref{Table: l.orders.TableName()}, nil, tablestore.Parts{})
	l.Must(err)
	edit := tablestore.Edit{Planned: table.Metadata}
	for i, f := range table.Metadata.Schema().Fields {
		if f.Name != names[i] {
			edit.Shape.Renames = append(edit.Shape.Renames, iceberg.Rename{From: f.Name, To: names[i]})
		}
		edit.Shape.Columns = append(edit.Shape.Columns, iceberg.Field{Name: names[i], Type: f.Type})
	}
	_, outcome, err := s.Governance.Update(l.t.Context(), table.Ref, edit, access.Consent{}, owed)
	return outcome, err
}

func (l lake) reads(role string) string {
	result, _ := l.Read(l.Principal(role), l.orders)
	return strings.Join(result.Columns, " ")
}

func TestRenamingATaggedColumnExposesNothingWhereverItStops(t *testing.T) {
	acctest.Exhaustive(t)
	t.Parallel()
	for writes, done := 0, false; !done; writes++ {
		l := newLake(t, acctest.Account(t))
		l.Inject(acctest.Fault{Kind: acctest.AccessDenied, WritesOnly: true, Skip: writes})
		outcome, err := l.renameColumns(governance.Owed{}, "id", "region", "code")
		done = l.ClearFaults() == 0
		if done != (err == nil) {
			t.Fatalf("after %d writes: %v", writes, err)
		}
		analyst, etl := l.reads("analyst"), l.reads("etl")
		if analyst != "id region" || !slices.Contains([]string{"secret", "code"}, etl) {
			t.Errorf("after %d writes the analyst reads %q, and etl %q", writes, analyst, etl)
		}

		outcome, err = l.renameColumns(outcome.Owed, "id", "region", "code")
		l.Must(err)
		tags := l.Inventory()["lakeformation:tag_assignment"]
		if !outcome.Owed.IsZero() || len(tags) != 2 || l.reads("analyst") != "id region" || l.reads("etl") != "code" {
			t.Errorf("the run after %d writes left %q, and owes %+v", writes, tags, outcome.Owed)
		}
	}
}

func TestRenamingDifferentlyTaggedColumnsAtOnceIsRefused(t *testing.T) {
	l := newLake(t, acctest.Sandbox(t))
	l.ResetRequests()
	_, err := l.renameColumns(governance.Owed{}, "id", "area", "code")
	if _, refused := errors.AsType[*governance.ExposureError](err); !refused || len(l.Requests().Writes()) > 0 {
		t.Fatalf("error %v, writes %v", err, l.Requests().Writes())
	}
	acctest.Says(t, err.Error(), "role/etl", "sales.orders")
}

func TestACallerWhoCannotSeeLakeFormationCanStillRename(t *testing.T) {
	l := newLake(t, acctest.Sandbox(t))
	role := l.NewRole("builder", accesstest.Allow("*", "s3tables:*"))
	builder := accesstest.Services(l.ClientsAs(string(role)))
	from := l.orders.TableName()
	to := catalog.Table{Catalog: from.Catalog, Database: from.Database, Name: "sold"}
	verdict, err := builder.Governance.Preview(t.Context(), governance.MoveOf(from, to), access.Consent{})
	if err != nil || verdict.Unseen == nil {
		t.Errorf("verdict %+v, error %v", verdict, err)
	}
	_, err = l.renameColumnsAs(builder, governance.Owed{}, "key", "region", "secret")
	l.Must(err)
	table, _, err := builder.Governance.Update(t.Context(), tablestore.Ref{Table: from},
		tablestore.Edit{Namespace: to.Database, Name: to.Name}, access.Consent{}, governance.Owed{})
	if err != nil || table.Table != to {
		t.Errorf("table %v, error %v", table, err)
	}
}

func TestASuccessorDoesNotGetAGrantThatWasRevokedMeanwhile(t *testing.T) {
	l, ctx := newLake(t, acctest.Sandbox(t)), t.Context()
	kept, revoked := l.NewRole("kept"), l.NewRole("revoked")
	grants := lf.GrantSet{Principals: []principal.ID{kept, revoked}, Target: l.orders, Permissions: lf.Permissions{lf.Select}}.Grants()
	l.Must(l.LF.Grant(ctx, grants))

	name := l.orders.TableName()
	next := governance.Successor{Table: name, Columns: accesstest.Columns}
	old, err := l.S.Governance.Delete(ctx, tablestore.Ref{Table: name}, next, access.Consent{Anybody: true})
	l.Must(err)
	_, err = l.LF.ReconcileGrants(ctx, grants[1:], nil)
	l.Must(err)
	l.EmptyTable(lf.DatabaseTarget(name.Catalog, name.Database), name.Name)
	_, err = l.S.Governance.Succeed(ctx, old, next)
	l.Must(err)

	held := l.Grants(l.orders)
	if !strings.Contains(held, "kept") || strings.Contains(held, "revoked") || l.reads("analyst") != "id region" {
		t.Errorf("the analyst reads %q, and the grants are %s", l.reads("analyst"), held)
	}
}

func TestALateRunPutsBackAColumnsTagAlthoughItsReadersRegainIt(t *testing.T) {
	l := newLake(t, acctest.Sandbox(t))
	ref, rename := tablestore.Ref{Table: l.orders.TableName()}, tablestore.Edit{Namespace: "sales", Name: "sold"}
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:AddLFTagsToResource"})
	_, outcome, err := l.S.Governance.Update(t.Context(), ref, rename, access.Consent{Anybody: true}, governance.Owed{})
	if err == nil || len(outcome.Owed.Tags) != 1 {
		t.Fatalf("error %v, owed %+v", err, outcome.Owed)
	}
	l.ClearFaults()
	l.orders.Table = "sold"
	_, err = l.renameColumns(outcome.Owed, accesstest.Columns...)
	l.Must(err)
	if analyst, etl := l.reads("analyst"), l.reads("etl"); analyst != "id region" || etl != "secret" {
		t.Errorf("the analyst reads %q, and etl %q", analyst, etl)
	}
}

func TestAMoveDoesNotEscapeAnOptInOnAllTables(t *testing.T) {
	l := newLake(t, acctest.Sandbox(t))
	id := l.orders.Catalog
	open := l.Table(l.Database(id, "hybrid"), "visits").TableName()
	l.Database(id, "plain")
	l.Must(l.LF.OptIn(t.Context(), []lf.OptIn{{Principal: l.Principal("analyst"), Target: lf.AllTablesTarget(id, "hybrid")}}))
	move := tablestore.Edit{Namespace: "plain", Name: open.Name}
	_, _, err := l.S.Governance.Update(t.Context(), tablestore.Ref{Table: open}, move, access.Consent{}, governance.Owed{})
	if _, refused := errors.AsType[*governance.ExposureError](err); !refused {
		t.Fatalf("error %v", err)
	}
	acctest.Says(t, err.Error(), "role/analyst", "plain.visits")
}

func TestASuccessorFollowsAChainOfRenames(t *testing.T) {
	next := governance.NewSuccessor(catalog.Table{}, iceberg.Definition{
		Columns: []iceberg.Field{{Name: "c"}, {Name: "x"}},
		Renames: []iceberg.Rename{{From: "A", To: "b"}, {From: "b", To: "c"}, {From: "x", To: "y"}},
	})
	if want := map[string]string{"a": "c", "b": "c"}; !maps.Equal(next.Renames, want) {
		t.Errorf("renames %v, want %v", next.Renames, want)
	}
}

func TestASuccessorInADatabaseTakesNoTablePolicy(t *testing.T) {
	l, ctx := newLake(t, acctest.Sandbox(t)), t.Context()
	table, err := l.S.S3Tables.Read(ctx, tablestore.Ref{Table: l.orders.TableName()}, nil, tablestore.Parts{})
	l.Must(err)
	holder := s3tables.BucketOrTable{Bucket: table.Catalog, Namespace: table.Database, Table: table.Name, ARN: table.ARN}
	l.Must(l.S.Buckets.SetPolicy(ctx, holder, "", `{"Version":"2012-10-17","Statement":[`+
		`{"Effect":"Deny","Principal":"*","Action":"s3tables:PutTableData","Resource":"`+table.ARN+`"}]}`))

	moved := l.Database(l.C.Scope.Default(), "moved")
	name := catalog.Table{Catalog: moved.Catalog, Database: moved.Database, Name: table.Name}
	next := governance.Successor{Table: name, Columns: accesstest.Columns}
	old, err := l.S.Governance.Delete(ctx, table.Ref, next, access.Consent{Anybody: true})
	l.Must(err)
	l.EmptyTable(moved, name.Name)
	if written, err := l.S.Governance.InheritPolicy(ctx, old, tablestore.Ref{Table: name}); written != "" || err != nil {
		t.Fatalf("policy %q, error %v", written, err)
	}
	outcome, err := l.S.Governance.Succeed(ctx, old, next)
	l.Must(err)
	acctest.Says(t, fmt.Sprint(outcome.Lost), "Deny", "sales.orders")
}
