package glue

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/catalog"
)

// Column is a column with its type, as Glue spells that.
type Column struct{ Name, Type string }

// Columns lists a table's columns and partition keys, with their names in lower case.
func Columns(table *types.Table) (columns []Column) {
	listed := table.PartitionKeys
	if table.StorageDescriptor != nil {
		listed = slices.Concat(table.StorageDescriptor.Columns, listed)
	}
	for _, column := range listed {
		// Glue goes on listing the columns that an Iceberg table has dropped.
		if column.Parameters["iceberg.field.current"] != "false" {
			columns = append(columns, Column{strings.ToLower(catalog.Trim(aws.ToString(column.Name))), aws.ToString(column.Type)})
		}
	}
	return columns
}

// Names lists the names of columns, in lower case.
func Names(columns []Column) (names []string) {
	for _, column := range columns {
		names = append(names, strings.ToLower(column.Name))
	}
	return names
}

// ColumnNames is the Names of a table's Columns.
func ColumnNames(table *types.Table) []string { return Names(Columns(table)) }

// LocationOf is the folder of a table's files in a general bucket, if it has one.
func LocationOf(table *types.Table) (catalog.Location, bool) {
	if table.StorageDescriptor == nil {
		return catalog.Location{}, false
	}
	location, err := catalog.ParseLocation(aws.ToString(table.StorageDescriptor.Location))
	return location, err == nil
}

// InternalPrefix starts the bookkeeping columns that AWS adds to a materialized view.
const InternalPrefix = "__ivm"
