package review

import (
	"cmp"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// plainTable is a table or view of hashicorp/aws, which takes no governance along.
type plainTable struct {
	access.CreateTable
	view   *access.View
	isLink bool
}

type named struct{ Name string }

func namesOf(lists ...[]named) (names []string) {
	for _, item := range slices.Concat(lists...) {
		names = append(names, lakeformation.Fold(item.Name))
	}
	return names
}

type awsTableArguments struct {
	Name     string
	Catalog  string `json:"catalog_id"`
	Database string `json:"database_name"`
	Type     string `json:"table_type"`
	Storage  []struct {
		Location string
		Columns  []named
	} `json:"storage_descriptor"`
	PartitionKeys []named    `json:"partition_keys"`
	Link          []struct{} `json:"target_table"`
	OpenFormat    []struct {
		Iceberg []struct {
			Table []struct {
				Location string
				Schema   []struct{ Fields []named }
			} `json:"iceberg_table_input"`
		} `json:"iceberg_input"`
	} `json:"open_table_format_input"`
	Text       string `json:"view_original_text"`
	Definition []struct {
		Representations []struct {
			Dialect types.ViewDialect
			Text    string `json:"view_original_text"`
		}
	} `json:"view_definition"`
}

func (t *translator) awsTableOf(a awsTableArguments) (table plainTable, err error) {
	in, err := t.catalog(a.Catalog)
	table.Name = catalog.Table{Catalog: in, Database: lakeformation.Fold(a.Database), Name: lakeformation.Fold(a.Name)}
	for _, format := range a.OpenFormat {
		for _, iceberg := range format.Iceberg {
			for _, input := range iceberg.Table {
				table.Location, _ = catalog.ParseLocation(input.Location)
				for _, schema := range input.Schema {
					table.Columns = namesOf(schema.Fields)
				}
			}
		}
	}
	for _, storage := range a.Storage {
		if table.Columns == nil {
			table.Location, _ = catalog.ParseLocation(storage.Location)
			table.Columns = namesOf(storage.Columns, a.PartitionKeys)
		}
	}
	entry := &types.Table{DatabaseName: &a.Database, TableType: &a.Type, ViewOriginalText: &a.Text}
	for _, definition := range a.Definition {
		entry.ViewDefinition, entry.IsMultiDialectView = &types.ViewDefinition{}, new(true)
		for _, r := range definition.Representations {
			entry.ViewDefinition.Representations = append(entry.ViewDefinition.Representations,
				types.ViewRepresentation{Dialect: r.Dialect, ViewOriginalText: &r.Text})
		}
	}
	switch table.view = access.ViewOf(table.Name, entry); {
	case len(a.Link) > 0:
		table.isLink = true
		err = errors.New("it is a resource link, and its target is not evaluated")
	case table.view != nil && table.view.Withheld():
		err = errors.New("it is a view whose query is not in Athena's SQL")
	}
	return table, err
}

func (e edit) awsTable() error {
	before, after, err := parsed(e, e.awsTableOf)
	if err == nil && before != nil && after != nil && after.view == nil && before.Location != after.Location {
		e.gap("%s: it gets another location, so its readers see whatever files are there.", e.Address)
	}
	return e.withPlainTable(before, after, filesStay, err)
}

func (e edit) awsS3Table() error {
	before, after, err := parsed(e, func(a struct {
		Name, Namespace string
		Bucket          string `json:"table_bucket_arn"`
		Metadata        []struct {
			Iceberg []struct{ Schema []struct{ Field []named } }
		}
	},
	) (table plainTable, err error) {
		table.Name, err = e.tableNamed(tableName{Bucket: a.Bucket, Namespace: a.Namespace, Name: a.Name})
		for _, metadata := range a.Metadata {
			for _, iceberg := range metadata.Iceberg {
				for _, schema := range iceberg.Schema {
					table.Columns = namesOf(schema.Field)
				}
			}
		}
		return table, err
	})
	if err == nil && e.Updates() && before.Name != after.Name {
		e.gap("%s: AWS does not say whether grants, tags and opt-ins survive a rename. They are taken to be lost.", e.Address)
		e.step(shapingTables, access.RenameTable{From: before.Name, To: after.Name})
		return nil
	}
	return e.withPlainTable(before, after, rowsGone, err)
}

// withPlainTable takes what becomes of the rows of a table that is deleted.
func (e edit) withPlainTable(before, after *plainTable, fate string, err error) error {
	// That the rows go is known even if nothing of the successor is.
	if e.Deletes() && before != nil && before.view == nil && !before.isLink {
		e.loses(e.name(before.Name), fate)
	}
	switch {
	case err != nil:
		return err
	case after == nil:
		e.dropTable(before.Name)
	case after.view != nil:
		c := access.DefineView{View: *after.view, Afresh: e.Deletes()}
		if before != nil {
			c.Former = *cmp.Or(before.view, &access.View{Name: before.Name})
		}
		e.defineView(c)
	case before == nil:
		e.step(makingTables, after.CreateTable)
	case e.Deletes():
		e.step(shapingTables, access.ReplaceTable{From: before.Name, To: after.Name, Columns: after.Columns})
		e.ends(lakeformation.TableTarget(before.Name))
	case !slices.Equal(before.Columns, after.Columns):
		c := access.Evolve{
			Rename: lakeformation.Rename{From: before.Name, To: after.Name},
			Added:  missing(after.Columns, before.Columns), Dropped: missing(before.Columns, after.Columns),
		}
		for _, name := range c.Dropped {
			e.loses(e.name(c.From)+"."+name, "the column is dropped")
		}
		e.step(shapingTables, c)
	}
	return nil
}
