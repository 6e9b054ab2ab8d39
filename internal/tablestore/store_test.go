package tablestore_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/tablestore"
)

// lake has the namespace or database sales.
type lake struct {
	*accesstest.Lake
	sales lakeformation.Target
	store tablestore.Store
}

func eachKind(t *testing.T, test func(*testing.T, *lake)) {
	for _, kind := range []string{"S3 Tables", "database"} {
		t.Run(kind, func(t *testing.T) {
			l := &lake{Lake: accesstest.New(t, acctest.Sandbox(t))}
			in := l.Default()
			if kind == "S3 Tables" {
				in = l.Bucket("lake")
			}
			l.sales = l.Database(in, "sales")
			l.store = l.S.Tables.Of(l.sales.TableName())
			test(t, l)
		})
	}
}

func (l *lake) newTable(name string, shape iceberg.Definition) tablestore.NewTable {
	return tablestore.NewTable{
		Table:    catalog.Table{Catalog: l.sales.Catalog, Database: "sales", Name: name},
		Shape:    shape,
		Location: catalog.Location{Bucket: "lake-data", Prefix: name},
	}
}

func (l *lake) shape(fields string) iceberg.Definition {
	kind, err := iceberg.ParseType("struct<" + fields + ">")
	l.Must(err)
	return iceberg.Definition{Columns: kind.Fields}
}

// Every writer plans from the same metadata, so all but one find the table changed under them.
func TestConcurrentWritersAllKeepTheirColumns(t *testing.T) {
	eachKind(t, func(t *testing.T, l *lake) {
		table, err := l.store.Create(t.Context(), l.newTable("t", l.shape("id int")))
		l.Must(err)
		l.Inject(acctest.Fault{Kind: acctest.Latency, WritesOnly: true, LatencyMS: 20})
		const writers = 4
		l.Must(consistency.Each(t.Context(), writers, func(ctx context.Context, i int) error {
			_, err := accesstest.Services(l.Clients()).Tables.Of(table.Table).Update(ctx, table.Ref,
				tablestore.Edit{Planned: table.Metadata, Shape: l.shape(fmt.Sprintf("id int, c%d int", i))})
			return err
		}))
		now, err := l.store.Read(t.Context(), table.Ref, table.Metadata, tablestore.Parts{})
		l.Must(err)
		ids := iceberg.FieldIDs(now.Metadata.Schema().Fields)
		if !slices.Equal(slices.Sorted(maps.Values(ids)), []int{1, 2, 3, 4, 5}) || now.Metadata.File == table.Metadata.File {
			t.Errorf("the table has the ids %v, in %s", ids, now.Metadata.File)
		}
	})
}

func TestLostRepliesRepeatNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, l *lake) {
		lose := func() { l.Inject(acctest.Fault{Kind: acctest.LostReply, WritesOnly: true, Times: 1}) }
		lose()
		table, err := l.store.Create(t.Context(), l.newTable("t", l.shape("id int")))
		l.Must(err)
		lose()
		table, err = l.store.Update(t.Context(), table.Ref, tablestore.Edit{Planned: table.Metadata, Shape: l.shape("id int, a int")})
		if l.Must(err); table.Metadata.LastColumnID != 2 {
			t.Errorf("the last id is %d", table.Metadata.LastColumnID)
		}
		if _, err := l.store.Create(t.Context(), l.newTable("t", l.shape("id int"))); !errors.Is(err, fault.ErrExists) {
			t.Errorf("a second create gave %v", err)
		}
		lose()
		l.Must(l.store.Delete(t.Context(), table.Ref))
		if fired := l.ClearFaults(); fired != 3 {
			t.Errorf("%d replies were lost", fired)
		}
	})
}

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can still choose others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	acctest.Main(m)
}
