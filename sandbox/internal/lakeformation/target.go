package lakeformation

import (
	"slices"
	"strings"

	"lakehouse-sandbox/internal/wire"
)

// kind tells apart the things that take permissions.
type kind uint8

const (
	kindObject kind = iota // a catalog, database or table
	kindAllTables
	kindFilter
	kindLocation
	kindTag
	kindPolicy
	kindExpression
)

// The resource types of a tag policy.
const (
	policyDatabase = "DATABASE"
	policyTable    = "TABLE"
)

// anchor is what grants and opt-ins are indexed by. The name is that of a
// filter or named expression, a location's ARN, a tag's key or a policy's
// resource type.
type anchor struct {
	kind kind
	Object
	name string
}

func anchorOf(o Object) anchor { return anchor{Object: o} }

func allTablesOf(o Object) anchor { return anchor{kind: kindAllTables, Object: o.database()} }

// onTables reports whether the anchor is a table or a table wildcard.
func (a anchor) onTables() bool {
	return a.kind == kindAllTables || a.kind == kindObject && a.Table != ""
}

// target is a resource in canonical form: an anchor, and what narrows it.
type target struct {
	anchor
	// columns or excluded narrow a table; values narrow a tag. All are sorted.
	columns, excluded, values []string
	// expression or expressionName says what a tag policy matches.
	expression     expression
	expressionName string
}

func (t target) partial() bool { return len(t.columns)+len(t.excluded) > 0 }

func (t target) same(o target) bool {
	return t.anchor == o.anchor && t.expressionName == o.expressionName && t.expression.equal(o.expression) &&
		slices.Equal(t.columns, o.columns) && slices.Equal(t.excluded, o.excluded) && slices.Equal(t.values, o.values)
}

// fits returns the permissions that the target takes.
func (t target) fits() permSet {
	switch t.kind {
	case kindAllTables:
		return tablePerms
	case kindFilter:
		return filterPerms
	case kindLocation:
		return locationPerms
	case kindTag:
		return tagPerms
	case kindExpression:
		return expressionPerms
	case kindPolicy:
		if t.name == policyDatabase {
			return databasePerms
		}
		return tablePerms
	}
	if t.partial() {
		return selectOnly
	}
	return t.Object.fits()
}

// lowerSet returns the distinct lower-case forms of names, sorted.
func lowerSet(names []string) []string {
	var out []string
	for _, n := range names {
		out = append(out, strings.ToLower(n))
	}
	slices.Sort(out)
	return slices.Compact(out)
}

// members counts the parts of the union that are set.
func (r *resource) members() int {
	if r == nil {
		return 0
	}
	n := 0
	for _, set := range []bool{
		r.Catalog != nil, r.Database != nil, r.Table != nil, r.TableWithColumns != nil, r.DataLocation != nil,
		r.DataCellsFilter != nil, r.LFTag != nil, r.LFTagPolicy != nil, r.LFTagExpression != nil, r.RLSPolicy != nil,
	} {
		if set {
			n++
		}
	}
	return n
}

// parseResource checks a resource's shape, not that it exists.
func (s *Service) parseResource(r *resource) (target, error) {
	if r.members() != 1 {
		return target{}, invalid("Resource must specify exactly one resource type.")
	}
	switch {
	case r.Catalog != nil:
		return target{anchor: anchorOf(Object{Catalog: CatalogID(s.account, r.Catalog.ID)})}, nil
	case r.Database != nil:
		o, err := s.parseObject(r.Database.CatalogID, r.Database.Name, "")
		return target{anchor: anchorOf(o)}, err
	case r.Table != nil:
		return s.parseTable(r.Table)
	case r.TableWithColumns != nil:
		return s.parseColumns(r.TableWithColumns)
	case r.DataCellsFilter != nil:
		a, err := s.parseFilter(r.DataCellsFilter)
		return target{anchor: a}, err
	case r.DataLocation != nil:
		a, err := s.accountAnchor(kindLocation, r.DataLocation.CatalogID, trimLocation(r.DataLocation.ResourceArn))
		return target{anchor: a}, err
	case r.LFTag != nil:
		if len(r.LFTag.TagValues) == 0 || len(r.LFTag.TagValues) > maxValuesPerCall {
			return target{}, lengthError("resource.lFTag.tagValues", 1, maxValuesPerCall)
		}
		a, err := s.accountAnchor(kindTag, r.LFTag.CatalogID, s.tagKey(r.LFTag.TagKey))
		return target{anchor: a, values: lowerSet(r.LFTag.TagValues)}, err
	case r.LFTagPolicy != nil:
		return s.parsePolicy(r.LFTagPolicy)
	case r.LFTagExpression != nil:
		a, err := s.accountAnchor(kindExpression, r.LFTagExpression.CatalogID, r.LFTagExpression.Name)
		return target{anchor: a}, err
	}
	return target{}, wire.Unsupportedf("RLSPolicy resources")
}

func (s *Service) parseObject(catalog, database, table string) (Object, error) {
	if database == "" {
		return Object{}, invalid("Database name cannot be empty.")
	}
	return Object{CatalogID(s.account, catalog), strings.ToLower(database), strings.ToLower(table)}, nil
}

// accountAnchor names something that belongs to an account and to none of its
// catalogs. Assumed: the long form of a catalog id is refused here.
func (s *Service) accountAnchor(k kind, catalog, name string) (anchor, error) {
	switch {
	case catalog != "" && !wire.IsAccountID(catalog):
		return anchor{}, errCatalogID()
	case name == "":
		return anchor{}, invalid("Resource name cannot be empty.")
	}
	return anchor{k, Object{Catalog: CatalogID(s.account, catalog)}, name}, nil
}

// parseTable gives observed texts. ALL_TABLES is no table's name, so sending
// back a wildcard as it was listed fails.
// https://github.com/hashicorp/terraform-provider-aws/issues/41916
func (s *Service) parseTable(r *tableResource) (target, error) {
	switch {
	case r.Name != "" && r.TableWildcard != nil:
		return target{}, invalid("Table name and table wildcard cannot both be present.")
	case r.Name == "" && r.TableWildcard == nil:
		return target{}, invalid("Table name and table wildcard cannot both be empty.")
	}
	o, err := s.parseObject(r.CatalogID, r.DatabaseName, r.Name)
	if r.TableWildcard != nil {
		return target{anchor: allTablesOf(o)}, err
	}
	return target{anchor: anchorOf(o)}, err
}

// parseColumns treats a column wildcard that excludes nothing as the table (observed).
func (s *Service) parseColumns(r *columnsResource) (target, error) {
	switch {
	case r.Name == "":
		return target{}, invalid("Table name cannot be empty.")
	case (len(r.ColumnNames) > 0) == (r.ColumnWildcard != nil):
		return target{}, invalid("Exactly one of column names and column wildcard must be present.")
	}
	o, err := s.parseObject(r.CatalogID, r.DatabaseName, r.Name)
	t := target{anchor: anchorOf(o), columns: lowerSet(r.ColumnNames)}
	if r.ColumnWildcard != nil {
		t.excluded = lowerSet(r.ColumnWildcard.ExcludedColumnNames)
	}
	return t, err
}

func (s *Service) parseFilter(r *filterResource) (anchor, error) {
	if r.TableName == "" || r.Name == "" {
		return anchor{}, invalid("A data cells filter needs a database name, a table name and a name.")
	}
	o, err := s.parseObject(r.TableCatalogID, r.DatabaseName, r.TableName)
	return anchor{kindFilter, o, r.Name}, err
}

func (s *Service) parsePolicy(r *policyResource) (target, error) {
	switch {
	case r.ResourceType != policyDatabase && r.ResourceType != policyTable:
		return target{}, validation("Value '%s' at 'resource.lFTagPolicy.resourceType' failed to satisfy constraint: Member must satisfy enum value set: [DATABASE, TABLE]", r.ResourceType)
	case (len(r.Expression) > 0) == (r.ExpressionName != ""):
		return target{}, invalid("Exactly one of Expression and ExpressionName must be present.")
	}
	a, err := s.accountAnchor(kindPolicy, r.CatalogID, r.ResourceType)
	if err != nil || r.ExpressionName != "" {
		return target{anchor: a, expressionName: r.ExpressionName}, err
	}
	e, err := s.parseExpression(r.Expression)
	if err == nil && e.size() > maxInlineExpression {
		err = invalid("The size of an inline LF-Tag expression cannot exceed %d bytes.", maxInlineExpression)
	}
	return target{anchor: a, expression: e}, err
}

// resource writes the target as AWS lists it.
func (t target) resource() *resource {
	switch {
	case t.kind == kindAllTables:
		return &resource{Table: &tableResource{t.Catalog, t.Database, allTablesName, &struct{}{}}}
	case t.kind == kindFilter:
		return &resource{DataCellsFilter: &filterResource{t.Catalog, t.Database, t.Table, t.name}}
	case t.kind == kindLocation:
		return &resource{DataLocation: &locationResource{t.Catalog, t.name}}
	case t.kind == kindTag:
		return &resource{LFTag: &tagPair{t.Catalog, t.name, t.values}}
	case t.kind == kindPolicy:
		return &resource{LFTagPolicy: &policyResource{t.Catalog, t.name, t.expression, t.expressionName}}
	case t.kind == kindExpression:
		return &resource{LFTagExpression: &namedResource{t.Catalog, t.name}}
	case t.partial():
		return t.columnsResource()
	case t.Table != "":
		return &resource{Table: &tableResource{CatalogID: t.Catalog, DatabaseName: t.Database, Name: t.Table}}
	case t.Database != "":
		return &resource{Database: &databaseResource{t.Catalog, t.Database}}
	case t.federated():
		return &resource{Catalog: &catalogResource{t.Catalog}}
	}
	return &resource{Catalog: &catalogResource{}}
}

// columnsResource writes a table, or the table wildcard, as a TableWithColumns.
// Observed: https://github.com/hashicorp/terraform-provider-aws/issues/46245
func (t target) columnsResource() *resource {
	r := &columnsResource{CatalogID: t.Catalog, DatabaseName: t.Database, Name: t.Table, ColumnNames: t.columns}
	if t.kind == kindAllTables {
		r.Name = allTablesName
	}
	if len(t.columns) == 0 {
		r.ColumnWildcard = &columnWildcard{t.excluded}
	}
	return &resource{TableWithColumns: r}
}

// String names the target in the inventory, as one word.
func (t target) String() string {
	switch {
	case t.kind == kindAllTables:
		return "table:" + t.Object.String() + ".*"
	case t.kind == kindFilter:
		return "filter:" + t.Object.String() + "." + t.name
	case t.kind == kindLocation:
		return "location:" + t.name
	case t.kind == kindTag:
		return "tag:" + t.name + "=" + strings.Join(t.values, ",")
	case t.kind == kindPolicy:
		return "tag_policy:" + t.name + ":" + t.expressionName + t.expression.String()
	case t.kind == kindExpression:
		return "tag_expression:" + t.name
	case len(t.columns) > 0:
		return "table:" + t.Object.String() + "(" + strings.Join(t.columns, ",") + ")"
	case len(t.excluded) > 0:
		return "table:" + t.Object.String() + "(-" + strings.Join(t.excluded, ",-") + ")"
	case t.Table != "":
		return "table:" + t.Object.String()
	case t.Database != "":
		return "database:" + t.Object.String()
	}
	return "catalog:" + t.Catalog
}

// checkExists refuses a target that names something absent.
func (s *Service) checkExists(t target) error {
	if t.account() != s.account {
		return s.checkReceived(t)
	}
	switch t.kind {
	case kindLocation:
		if _, ok := s.Registration(t.name); !ok {
			// Observed in part: only "register the S3 path" is known of this text.
			return invalid("Resource is not registered. Please register the S3 path %s with Lake Formation first.", t.name)
		}
		return nil
	case kindTag:
		return s.checkExpression(expression{{TagKey: t.name, TagValues: t.values}})
	case kindPolicy:
		if t.expressionName == "" {
			return s.checkExpression(t.expression)
		}
		_, err := s.namedExpression(t.expressionName)
		return err
	case kindExpression:
		_, err := s.namedExpression(t.name)
		return err
	}
	entry, ok := s.directory.Entry(t.Object)
	if !ok {
		return s.errMissing(t.Object)
	}
	if t.kind == kindFilter && s.filters[t.Object][t.name] == nil {
		return invalid("Cell Filter not found")
	}
	for _, column := range slices.Concat(t.columns, t.excluded) {
		if !slices.Contains(entry.Columns, column) {
			return invalid("Resource modification is invalid: cannot grant/revoke permission on non-existent column %s", column)
		}
	}
	return nil
}

// underLink reports whether the target is a table, or all tables, of a resource-link database.
func (s *Service) underLink(t target) bool {
	if !t.onTables() {
		return false
	}
	entry, _ := s.directory.Entry(t.database())
	return entry.Link
}

// errMissing is observed by default: the text for "not authorized" also means "absent".
func (s *Service) errMissing(o Object) error {
	if switchMissingResource.Get(s.env) == "access_denied" {
		return errHidden()
	}
	return errAbsent(o)
}
