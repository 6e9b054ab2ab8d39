package review

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

const (
	rowsGone   = "the table is deleted with all of its rows"
	unfinished = "%s: it finishes the work of an earlier apply, and the plan does not say which grants and tags that puts back."
	filesStay  = "the table leaves the catalog; its files stay"
)

type tableName struct{ Bucket, Namespace, Database, Name string }

func (t *translator) tableNamed(a tableName) (name catalog.Table, err error) {
	name = catalog.Table{Catalog: t.scope.Default(), Database: cmp.Or(a.Namespace, a.Database), Name: a.Name}
	if a.Bucket != "" {
		name.Catalog, err = t.bucket(a.Bucket)
	}
	return name, err
}

type tableArguments struct {
	tableName
	Location string
	Columns  []struct {
		Name, Type string
		Required   bool
	}
	Renames   []iceberg.Rename
	AllowDrop []string `json:"allow_column_drop"`
	// FieldIDs is wholly unknown in an update only if that puts back what an earlier apply could not.
	FieldIDs *struct{} `json:"field_ids"`
}

func (a tableArguments) fields() (fields []iceberg.Field) {
	for _, c := range a.Columns {
		kind, _ := iceberg.ParseType(c.Type)
		fields = append(fields, iceberg.Field{Name: c.Name, Type: kind, Required: c.Required})
	}
	return fields
}

func (a tableArguments) names() (names []string) {
	for _, c := range a.Columns {
		names = append(names, lakeformation.Fold(c.Name))
	}
	return names
}

func (e edit) table() error {
	// That the rows go is known even if nothing of the successor is.
	var old struct {
		tableName
		Purge bool `json:"purge_on_destroy"`
	}
	if e.Deletes() && e.Before().Decode(&old) == nil {
		if name, _ := e.tableNamed(old.tableName); old.Bucket != "" || old.Purge {
			e.loses(e.name(name), rowsGone)
		} else {
			e.loses(e.name(name), filesStay)
		}
	}
	before, after, err := sides[tableArguments](e)
	if err != nil {
		return err
	}
	from, fromErr := e.tableNamed(cmp.Or(before, after).tableName)
	to, toErr := e.tableNamed(cmp.Or(after, before).tableName)
	location, _ := catalog.ParseLocation(cmp.Or(after, before).Location)
	switch {
	case fromErr != nil || toErr != nil:
		return cmp.Or(fromErr, toErr)
	case before == nil:
		e.step(makingTables, access.CreateTable{Name: to, Columns: after.names(), Location: location})
		return nil
	case after == nil:
		e.dropTable(from)
		return nil
	}
	c := access.Evolve{Rename: lakeformation.Rename{From: from, To: to, Columns: map[string]string{}}, Location: location}
	if old, _ := catalog.ParseLocation(before.Location); from == to && from.Catalog.IsDefault() && location.Bucket != "" && old != location {
		e.gap("%s: it gets another location, and who can read the files there is not evaluated.", e.Address)
	}
	if err := e.reshape(&c, *before, *after); err != nil {
		return err
	}
	if from != to || len(c.Columns) > 0 {
		e.renames = append(e.renames, rename{c.Rename, e.Address})
	}
	if from != to || len(c.Columns)+len(c.Added)+len(c.Dropped)+len(c.Retyped) > 0 {
		e.step(shapingTables, c)
	}
	if e.Updates() {
		if after.FieldIDs == nil {
			e.gap(unfinished, e.Address)
		}
		return e.history(from)
	}
	return nil
}

func (e edit) dropTable(name catalog.Table) {
	e.step(dropping, access.DropTable{Name: name})
	e.ends(lakeformation.TableTarget(name))
}

// reshape works out the change of columns as the provider does.
func (e edit) reshape(c *access.Evolve, before, after tableArguments) error {
	had, has := before.names(), after.names()
	if e.Deletes() {
		for _, r := range after.Renames {
			if from, to := lakeformation.Fold(r.From), lakeformation.Fold(r.To); slices.Contains(had, from) && slices.Contains(has, to) && !slices.Contains(had, to) {
				c.Columns[from], had[slices.Index(had, from)] = to, to
			}
		}
		c.Added, c.Dropped = missing(has, had), missing(had, has)
		return nil
	}
	built, err := iceberg.Diff(nil, iceberg.Definition{Columns: before.fields()})
	if err != nil {
		return fmt.Errorf("its columns cannot be read: %w", err)
	}
	want := iceberg.Definition{Columns: after.fields(), Renames: slices.Clone(after.Renames), AllowDrop: after.AllowDrop}
	for i, r := range want.Renames {
		want.Renames[i].Old = slices.Contains(before.Renames, r)
	}
	// The plan has passed, so a field that goes unasked is one that others added, and stays.
	want.Foreign = slices.Collect(maps.Values(iceberg.FieldIDs(built.Schema.Fields)))
	change, err := iceberg.Diff(&iceberg.Metadata{
		FormatVersion: built.FormatVersion, LastColumnID: math.MaxInt16, CurrentSchemaID: built.Schema.ID, Schemas: []iceberg.Schema{built.Schema},
		Specs: []iceberg.Spec{built.Spec}, SortOrders: []iceberg.SortOrder{built.SortOrder},
	}, want)
	if err != nil {
		return errors.New("the change of its columns cannot be worked out from the plan")
	}
	for _, step := range change.Steps {
		name, from := lakeformation.Fold(step.Name), lakeformation.Fold(step.From)
		switch column, _, _ := strings.Cut(name, "."); {
		case step.Action == iceberg.RenameField && slices.Contains(had, from):
			c.Columns[from] = lakeformation.Fold(step.To)
		case step.Action == iceberg.AddField && slices.Contains(has, name):
			c.Added = append(c.Added, name)
		case step.Action == iceberg.DropField && slices.Contains(had, name):
			c.Dropped = append(c.Dropped, name)
		case slices.Contains([]iceberg.Action{iceberg.RenameField, iceberg.AddField, iceberg.DropField, iceberg.WidenField}, step.Action):
			c.Retyped = append(c.Retyped, column)
		}
		if step.Action == iceberg.DropField {
			e.loses(e.name(c.From)+"."+name, "the column is dropped")
		}
	}
	return nil
}

// missing is those of names that others lacks, in their order.
func missing(names, others []string) []string {
	has := make(map[string]bool, len(others))
	for _, name := range others {
		has[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return has[name] })
}

// history reports snapshots that will expire sooner.
func (e edit) history(table catalog.Table) error {
	before, after, err := parsed(e, func(a struct {
		Properties  map[string]string
		Maintenance struct {
			Snapshots *struct {
				Enabled   *bool
				MaxHours  *int32 `json:"max_age_hours"`
				MinToKeep *int32 `json:"min_to_keep"`
			}
		}
	},
	) (tablestore.Maintenance, error) {
		m, set := s3tables.DefaultMaintenance(), a.Maintenance.Snapshots
		if !table.Catalog.IsS3Tables() {
			m = gluetables.DefaultMaintenance(a.Properties)
		}
		if set != nil {
			m[tablestore.SnapshotsEnabled] = strconv.FormatBool(set.Enabled == nil || *set.Enabled)
			m.SetNumber(tablestore.SnapshotsMaxHours, set.MaxHours)
			m.SetNumber(tablestore.SnapshotsMinToKeep, set.MinToKeep)
		}
		return m, nil
	})
	if err != nil {
		e.gap("%s: %v, so its snapshots may expire sooner.", e.Address, err)
	} else if before.ShortensHistory(*after) {
		e.losesHistory(table, "snapshots expire sooner, and time travel to them ends")
	}
	return nil
}

func (e edit) losesHistory(table catalog.Table, why string) {
	e.loses("history of "+e.name(table), why)
}

func (e edit) maintenance() error {
	_, after, err := sides[struct {
		Catalog, Database, Table string
		Vacuum                   *struct{}
	}](e)
	if err != nil || after == nil || after.Vacuum == nil {
		return err
	}
	in, err := e.catalog(after.Catalog)
	e.losesHistory(catalog.Table{Catalog: in, Database: after.Database, Name: after.Table}, "VACUUM expires old snapshots, and time travel to them ends")
	return err
}
