package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// Database is a database as Glue has it, with those of its tables that a walk covers.
type Database struct {
	Catalog catalog.ID
	Glue    gluetypes.Database
	Tables  []gluetypes.Table
}

// Name is the database's name.
func (d Database) Name() string { return lakeformation.Fold(aws.ToString(d.Glue.Name)) }

// TableName is the full name of one of the database's tables.
func (d Database) TableName(t gluetypes.Table) catalog.Table {
	return catalog.Table{Catalog: d.Catalog, Database: d.Name(), Name: lakeformation.Fold(aws.ToString(t.Name))}
}

// Walk reads the databases and tables of a catalog, a database or one table, in
// the order of their names. If the target does not exist, the error is fault.ErrNotFound.
func (r *Reader) Walk(ctx context.Context, target lakeformation.Target) ([]Database, error) {
	databases, err := r.listDatabases(ctx, target)
	if err == nil {
		slices.SortFunc(databases, func(a, b Database) int {
			return cmp.Or(strings.Compare(a.Catalog.Bucket, b.Catalog.Bucket), strings.Compare(a.Name(), b.Name()))
		})
		err = consistency.Each(ctx, len(databases), func(ctx context.Context, i int) error {
			err := databases[i].readTables(ctx, r.glue, target.Table)
			if target.Database == "" && errors.Is(err, fault.ErrNotFound) {
				// The database was dropped after it was listed.
				return nil
			}
			return err
		})
	}
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return nil, fmt.Errorf("%s: %w: %w", target, fault.ErrNotFound, err)
	case err != nil:
		return nil, fmt.Errorf("reading %s from Glue: %w", target, err)
	}
	return databases, nil
}

func (r *Reader) listDatabases(ctx context.Context, target lakeformation.Target) ([]Database, error) {
	if target.Database != "" {
		database, err := r.glue.Database(ctx, target.Catalog, target.Database)
		if err != nil {
			return nil, err
		}
		return []Database{{Catalog: target.Catalog, Glue: *database}}, nil
	}
	catalogs, err := r.glue.Catalogs(ctx, target.Catalog)
	if err != nil {
		return nil, err
	}
	var databases []Database
	for _, id := range catalogs {
		listed, err := r.glue.Databases(ctx, id)
		bucketDeleted := target.Catalog.Parent && errors.Is(err, fault.ErrNotFound)
		if err != nil && !bucketDeleted {
			return nil, err
		}
		for _, database := range listed {
			databases = append(databases, Database{Catalog: id, Glue: database})
		}
	}
	return databases, nil
}

func (d *Database) readTables(ctx context.Context, dataCatalog *glue.Service, only string) (err error) {
	name := aws.ToString(d.Glue.Name)
	switch {
	case d.Glue.TargetDatabase != nil:
		// The tables seen through a resource link belong to the link's target.
		return nil
	case only != "":
		table, err := dataCatalog.Table(ctx, catalog.Table{Catalog: d.Catalog, Database: name, Name: only})
		if err == nil {
			d.Tables = []gluetypes.Table{*table}
		}
		return err
	}
	d.Tables, err = dataCatalog.Tables(ctx, d.Catalog, name)
	slices.SortFunc(d.Tables, func(a, b gluetypes.Table) int {
		return strings.Compare(aws.ToString(a.Name), aws.ToString(b.Name))
	})
	return err
}

// Objects lists the databases and tables of a walk that lie beneath its target.
func Objects(databases []Database, target lakeformation.Target) []lakeformation.Target {
	var objects []lakeformation.Target
	for _, d := range databases {
		if database := lakeformation.DatabaseTarget(d.Catalog, d.Name()); Beneath(database, target) {
			objects = append(objects, database)
		}
		for _, t := range d.Tables {
			objects = append(objects, lakeformation.TableTarget(d.TableName(t)))
		}
	}
	return objects
}

// WalkDefault is Walk for one database of the account's default catalog or, if database is empty, for all of them.
func (r *Reader) WalkDefault(ctx context.Context, database string) ([]Database, error) {
	if database == "" {
		return r.Walk(ctx, lakeformation.CatalogTarget(r.clients.Scope.Default()))
	}
	return r.Walk(ctx, lakeformation.DatabaseTarget(r.clients.Scope.Default(), database))
}

// Entries yields the tables and views of a walk, with their names.
func Entries(databases []Database) iter.Seq2[catalog.Table, *gluetypes.Table] {
	return func(yield func(catalog.Table, *gluetypes.Table) bool) {
		for _, d := range databases {
			for i, t := range d.Tables {
				if !yield(d.TableName(t), &d.Tables[i]) {
					return
				}
			}
		}
	}
}
