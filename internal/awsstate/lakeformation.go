// Package awsstate reads Lake Formation resources as hashicorp/aws has them in a state or a plan.
package awsstate

import (
	"cmp"
	"errors"
	"slices"

	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Target is a target in the state of hashicorp/aws. Its resources spell the
// same blocks in slightly different ways, and this takes them all.
type Target struct {
	CatalogID        string  `json:"catalog_id"`
	CatalogResource  bool    `json:"catalog_resource"`
	Catalog          []Block `json:"catalog"`
	Database         []Block `json:"database"`
	Table            []Block `json:"table"`
	TableWithColumns []Block `json:"table_with_columns"`
	DataCellsFilter  []Block `json:"data_cells_filter"`
	DataLocation     []Block `json:"data_location"`
	Tag              []Tag   `json:"lf_tag"`
	TagPolicy        []struct {
		CatalogID    string `json:"catalog_id"`
		ResourceType string `json:"resource_type"`
		Expression   []Tag  `json:"expression"`
	} `json:"lf_tag_policy"`
}

// Block is any of the blocks that name an object.
type Block struct {
	ID                  string   `json:"id"`
	ARN                 string   `json:"arn"`
	CatalogID           string   `json:"catalog_id"`
	TableCatalogID      string   `json:"table_catalog_id"`
	DatabaseName        string   `json:"database_name"`
	TableName           string   `json:"table_name"`
	Name                string   `json:"name"`
	ColumnNames         []string `json:"column_names"`
	ExcludedColumnNames []string `json:"excluded_column_names"`
	ColumnWildcard      []struct {
		ExcludedColumnNames []string `json:"excluded_column_names"`
	} `json:"column_wildcard"`
}

// Tag is an LF-tag with one value or several.
type Tag struct {
	CatalogID string   `json:"catalog_id"`
	Key       string   `json:"key"`
	Value     string   `json:"value"`
	Values    []string `json:"values"`
}

func (b Block) filterSpec() lakeformation.Spec {
	return lakeformation.Spec{Catalog: b.TableCatalogID, Database: b.DatabaseName, Table: b.TableName, DataFilter: b.Name}
}

func (b Block) tableSpec() lakeformation.Spec {
	spec := lakeformation.Spec{Catalog: b.CatalogID, Database: b.DatabaseName, Table: b.Name}
	if b.Name == "ALL_TABLES" || b.Name == "" {
		spec.Table, spec.AllTables = "", true
	}
	// State has empty lists for what was left out.
	if len(b.ColumnNames) > 0 {
		spec.Columns = b.ColumnNames
	}
	spec.ExcludedColumns = slices.Concat(b.ExcludedColumnNames)
	for _, wildcard := range b.ColumnWildcard {
		spec.ExcludedColumns = append(spec.ExcludedColumns, wildcard.ExcludedColumnNames...)
	}
	if len(spec.ExcludedColumns) == 0 {
		spec.ExcludedColumns = nil
	}
	return spec
}

// defaultCatalogName is a way to write the default catalog that needs no account id, which a move does not have.
const defaultCatalogName = "AwsDataCatalog"

// Spec is the target as this provider writes it.
func (t Target) Spec() (lakeformation.Spec, error) {
	var spec lakeformation.Spec
	switch {
	case len(t.Database) > 0:
		spec = lakeformation.Spec{Catalog: t.Database[0].CatalogID, Database: t.Database[0].Name}
	case len(t.Table) > 0:
		spec = t.Table[0].tableSpec()
	case len(t.TableWithColumns) > 0:
		spec = t.TableWithColumns[0].tableSpec()
	case len(t.DataCellsFilter) > 0:
		spec = t.DataCellsFilter[0].filterSpec()
	case len(t.DataLocation) > 0:
		spec = lakeformation.Spec{Catalog: t.DataLocation[0].CatalogID, Location: t.DataLocation[0].ARN}
	case len(t.TagPolicy) > 0:
		p := t.TagPolicy[0]
		spec = lakeformation.Spec{
			Catalog: p.CatalogID,
			TagPolicy: &lakeformation.TagPolicySpec{
				ResourceType: lakeformation.Fold(p.ResourceType),
				Tags:         lakeformation.Expression{},
			},
		}
		for _, tag := range p.Expression {
			spec.TagPolicy.Tags[tag.Key] = tag.Values
		}
	case len(t.Tag) > 0:
		spec = lakeformation.Spec{
			Catalog: t.Tag[0].CatalogID,
			Tag:     &lakeformation.TagSpec{Key: t.Tag[0].Key, Values: t.Tag[0].Values},
		}
	case len(t.Catalog) > 0:
		spec.Catalog = cmp.Or(t.Catalog[0].ID, defaultCatalogName)
	case t.CatalogResource:
		spec.Catalog = cmp.Or(t.CatalogID, defaultCatalogName)
	default:
		return spec, errors.New("its target is of a kind that this provider does not have")
	}
	spec.Catalog = cmp.Or(spec.Catalog, t.CatalogID)
	if problem := spec.Check(); problem != nil {
		return spec, problem
	}
	return spec, nil
}

// Permissions is aws_lakeformation_permissions.
type Permissions struct {
	Target
	Principal   string   `json:"principal"`
	Permissions []string `json:"permissions"`
	Grantable   []string `json:"permissions_with_grant_option"`
}

// Parse returns the grant with its target beside it, which only an account can resolve.
func (p Permissions) Parse() (lakeformation.Spec, lakeformation.GrantSet, error) {
	target, targetErr := p.Spec()
	principals, principalErr := principal.ParseAll([]string{p.Principal})
	permissions, permissionsErr := lakeformation.ParsePermissions(p.Permissions)
	grantable, grantableErr := lakeformation.ParsePermissions(p.Grantable)
	set := lakeformation.GrantSet{Principals: principals, Permissions: permissions, Grantable: grantable}
	return target, set, errors.Join(targetErr, principalErr, permissionsErr, grantableErr)
}

// OptIn is aws_lakeformation_opt_in.
type OptIn struct {
	Condition []struct {
		Expression string `json:"expression"`
	} `json:"condition"`
	Principal []struct {
		Identifier string `json:"data_lake_principal_identifier"`
	} `json:"principal"`
	ResourceData []struct {
		Catalog  []Block `json:"catalog"`
		Database []Block `json:"database"`
		Table    []Block `json:"table"`
	} `json:"resource_data"`
}

// Parse refuses an opt-in with a condition.
func (o OptIn) Parse() (lakeformation.Spec, []principal.ID, error) {
	if len(o.Principal) != 1 || len(o.ResourceData) != 1 {
		return lakeformation.Spec{}, nil, errors.New("it does not have exactly one principal and one resource")
	}
	if len(o.Condition) > 0 && o.Condition[0].Expression != "" {
		return lakeformation.Spec{}, nil, errors.New("it has a condition, which this provider's opt-ins do not")
	}
	data := o.ResourceData[0]
	target, targetErr := Target{Catalog: data.Catalog, Database: data.Database, Table: data.Table}.Spec()
	principals, principalErr := principal.ParseAll([]string{o.Principal[0].Identifier})
	return target, principals, errors.Join(targetErr, principalErr)
}

// Assignment is aws_lakeformation_resource_lf_tag or aws_lakeformation_resource_lf_tags.
type Assignment Target

// Parse refuses tags on a wildcard.
func (a Assignment) Parse() (lakeformation.Spec, map[string]string, error) {
	// In these two types lf_tag is what is assigned, not a target.
	tags := map[string]string{}
	for _, tag := range a.Tag {
		tags[tag.Key] = tag.Value
	}
	a.Tag = nil
	target, err := Target(a).Spec()
	if err == nil && (target.AllTables || len(a.TableWithColumns) > 0 && len(target.Columns) == 0) {
		err = errors.New("it tags a wildcard, and this provider tags a database, a table or named columns")
	}
	return target, tags, err
}

// Filter is aws_lakeformation_data_cells_filter.
type Filter struct {
	TableData []struct {
		Block
		RowFilter []struct {
			Expression string `json:"filter_expression"`
		} `json:"row_filter"`
	} `json:"table_data"`
}

// Parse returns the filter's target, and its rows and columns.
func (f Filter) Parse() (target lakeformation.Spec, cells lakeformation.Filter, err error) {
	if len(f.TableData) != 1 {
		return target, cells, errors.New("it does not have exactly one table_data")
	}
	data := f.TableData[0]
	columns := data.tableSpec()
	cells.Columns, cells.ExcludedColumns = columns.Columns, columns.ExcludedColumns
	for _, rows := range data.RowFilter {
		cells.Rows = rows.Expression
	}
	target, err = Target{DataCellsFilter: []Block{data.Block}}.Spec()
	return target, cells, err
}

// Expression is aws_lakeformation_lf_tag_expression.
type Expression struct {
	Name       string `json:"name"`
	Expression []struct {
		Key    string   `json:"tag_key"`
		Values []string `json:"tag_values"`
	} `json:"expression"`
}

// Tags is what the expression matches.
func (e Expression) Tags() lakeformation.Expression {
	tags := lakeformation.Expression{}
	for _, tag := range e.Expression {
		tags[tag.Key] = tag.Values
	}
	return tags
}
