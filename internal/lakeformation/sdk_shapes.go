package lakeformation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
)

// allTablesName is how AWS lists a table wildcard. It refuses the name as input:
// https://github.com/hashicorp/terraform-provider-aws/issues/46245.
const allTablesName = "ALL_TABLES"

// resource is t as AWS takes it. It is nil for KindOther.
func (t Target) resource(scope catalog.Scope) *types.Resource {
	id, database, table := aws.String(t.Catalog.Glue()), aws.String(t.Database), aws.String(t.Table)
	switch t.Kind {
	case KindCatalog:
		if t.Catalog == scope.Default() {
			id = nil
		}
		return &types.Resource{Catalog: &types.CatalogResource{Id: id}}
	case KindDatabase:
		return &types.Resource{Database: &types.DatabaseResource{CatalogId: id, Name: database}}
	case KindTable:
		return &types.Resource{Table: &types.TableResource{CatalogId: id, DatabaseName: database, Name: table}}
	case KindAllTables:
		return &types.Resource{
			Table: &types.TableResource{CatalogId: id, DatabaseName: database, TableWildcard: &types.TableWildcard{}},
		}
	case KindColumns:
		columns := &types.TableWithColumnsResource{
			CatalogId:    id,
			DatabaseName: database,
			Name:         table,
			ColumnNames:  t.Columns,
		}
		if len(t.Columns) == 0 {
			columns.ColumnWildcard = &types.ColumnWildcard{ExcludedColumnNames: t.ExcludedColumns}
		}
		return &types.Resource{TableWithColumns: columns}
	case KindDataFilter:
		return &types.Resource{
			DataCellsFilter: &types.DataCellsFilterResource{
				TableCatalogId: id,
				DatabaseName:   database,
				TableName:      table,
				Name:           aws.String(t.DataFilter),
			},
		}
	case KindLocation:
		return &types.Resource{
			DataLocation: &types.DataLocationResource{CatalogId: id, ResourceArn: aws.String(t.Location)},
		}
	case KindTag:
		return &types.Resource{
			LFTag: &types.LFTagKeyResource{CatalogId: id, TagKey: aws.String(t.TagKey), TagValues: t.TagValues},
		}
	case KindTagPolicy:
		return &types.Resource{LFTagPolicy: &types.LFTagPolicyResource{
			CatalogId:      id,
			ResourceType:   types.ResourceType(strings.ToUpper(string(t.ResourceType))),
			Expression:     t.Tags.toAWS(),
			ExpressionName: client.Optional(t.ExpressionName),
		}}
	case KindTagExpression:
		return &types.Resource{
			LFTagExpression: &types.LFTagExpressionResource{CatalogId: id, Name: aws.String(t.ExpressionName)},
		}
	default:
		return nil
	}
}

// TargetFromAWS reads the SDK's shape. Every form in which AWS lists one thing gives the same Target.
func TargetFromAWS(scope catalog.Scope, r *types.Resource) Target {
	t, catalogID := readResource(scope, cmp.Or(r, &types.Resource{}))
	ref, err := catalog.ParseWithParent(aws.ToString(catalogID))
	if err != nil || t.Kind == KindOther {
		// The SDK's shapes hold only strings, lists and structs, which always encode.
		text, _ := json.Marshal(r)
		return Target{Kind: KindOther, Other: string(text)}
	}
	t.Catalog = catalog.ID{Account: cmp.Or(ref.Account, scope.Account)}
	if t.Kind == KindCatalog || t.Database != "" {
		t.Catalog.Bucket, t.Catalog.Parent = ref.Bucket, ref.Parent
	}
	return t
}

// Unrecognized reports whether AWS listed t as a kind that the SDK lacks, and so reads as empty.
func (t Target) Unrecognized() bool {
	return t.Kind == KindOther && t.Other == TargetFromAWS(catalog.Scope{}, &types.Resource{}).Other
}

func readResource(scope catalog.Scope, r *types.Resource) (t Target, catalogID *string) {
	fold := func(s *string) string { return Fold(aws.ToString(s)) }
	table := func(database, name *string, wildcard bool) Target {
		if wildcard || aws.ToString(name) == allTablesName {
			return Target{Kind: KindAllTables, Database: fold(database)}
		}
		return Target{Kind: KindTable, Database: fold(database), Table: fold(name)}
	}
	switch {
	case r.Database != nil:
		return Target{Kind: KindDatabase, Database: fold(r.Database.Name)}, r.Database.CatalogId
	case r.Table != nil:
		return table(r.Table.DatabaseName, r.Table.Name, r.Table.TableWildcard != nil), r.Table.CatalogId
	case r.TableWithColumns != nil:
		// SELECT on a whole table comes back as a column wildcard that excludes nothing:
		// https://github.com/hashicorp/terraform-provider-aws/pull/20108.
		c := r.TableWithColumns
		t = table(c.DatabaseName, c.Name, false)
		if c.ColumnWildcard != nil {
			t.ExcludedColumns = FoldAll(c.ColumnWildcard.ExcludedColumnNames)
		} else {
			t.Columns = FoldAll(c.ColumnNames)
		}
		if len(t.Columns)+len(t.ExcludedColumns) > 0 {
			t.Kind = KindColumns
		}
		return t, c.CatalogId
	case r.DataCellsFilter != nil:
		f := r.DataCellsFilter
		return Target{
			Kind:       KindDataFilter,
			Database:   fold(f.DatabaseName),
			Table:      fold(f.TableName),
			DataFilter: aws.ToString(f.Name),
		}, f.TableCatalogId
	case r.DataLocation != nil:
		location, err := LocationARN(scope, aws.ToString(r.DataLocation.ResourceArn))
		if err == nil {
			return Target{Kind: KindLocation, Location: location}, r.DataLocation.CatalogId
		}
	case r.LFTag != nil:
		return Target{Kind: KindTag, TagKey: fold(r.LFTag.TagKey), TagValues: FoldAll(r.LFTag.TagValues)}, r.LFTag.CatalogId
	case r.LFTagPolicy != nil:
		p := r.LFTagPolicy
		t = Target{
			Kind:           KindTagPolicy,
			ResourceType:   Kind(Fold(string(p.ResourceType))),
			ExpressionName: aws.ToString(p.ExpressionName),
		}
		if t.ExpressionName == "" {
			t.Tags = expressionFromAWS(p.Expression)
		}
		return t, p.CatalogId
	case r.LFTagExpression != nil:
		return Target{
			Kind:           KindTagExpression,
			ExpressionName: aws.ToString(r.LFTagExpression.Name),
		}, r.LFTagExpression.CatalogId
	case r.Catalog != nil:
		return Target{Kind: KindCatalog}, r.Catalog.Id
	}
	return Target{Kind: KindOther}, nil
}

func (e Expression) toAWS() []types.LFTag {
	var tags []types.LFTag
	for _, key := range slices.Sorted(maps.Keys(e)) {
		tags = append(tags, types.LFTag{TagKey: aws.String(key), TagValues: e[key]})
	}
	return tags
}

func expressionFromAWS(tags []types.LFTag) Expression {
	e := Expression{}
	for _, tag := range tags {
		key := aws.ToString(tag.TagKey)
		e[key] = append(e[key], tag.TagValues...)
	}
	return e.Fold()
}

func conditionToAWS(expression string) *types.Condition {
	if expression == "" {
		return nil
	}
	return &types.Condition{Expression: aws.String(expression)}
}

func conditionFromAWS(c *types.Condition) string {
	if c == nil {
		return ""
	}
	return aws.ToString(c.Expression)
}
