package review

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/principal"
)

// governor reads the grants, opt-ins, tags or filter that a resource stands for.
type governor func(*translator, planfile.Value) (lakeformation.Governance, error)

func governs[T any](read func(*translator, T) (lakeformation.Governance, error)) governor {
	return func(t *translator, value planfile.Value) (lakeformation.Governance, error) {
		var attributes T
		if err := value.Decode(&attributes); err != nil {
			return lakeformation.Governance{}, err
		}
		return read(t, attributes)
	}
}

var governors = map[string]governor{
	"lakehouse_lf_grant":          governs((*translator).grant),
	"lakehouse_lf_optin":          governs((*translator).optIn),
	"lakehouse_lf_tag_assignment": governs((*translator).assignment),
	"lakehouse_lf_data_filter":    governs((*translator).filter),
	"lakehouse_share":             (*translator).share,

	"aws_lakeformation_permissions":       governs((*translator).awsGrant),
	"aws_lakeformation_opt_in":            governs((*translator).awsOptIn),
	"aws_lakeformation_resource_lf_tag":   governs((*translator).awsAssignment),
	"aws_lakeformation_resource_lf_tags":  governs((*translator).awsAssignment),
	"aws_lakeformation_data_cells_filter": governs((*translator).awsFilter),
}

func (e edit) governance() (err error) {
	var before, after lakeformation.Governance
	if e.Updates() || e.Deletes() {
		before, err = governors[e.Type](e.translator, e.Before())
	}
	if err == nil && (e.Updates() || e.Creates()) {
		after, err = governors[e.Type](e.translator, e.After(e.follow))
	}
	if err != nil {
		return err
	}
	// This provider edits a replaced resource in place. hashicorp/aws takes away all that the old one had, even after the new one is made.
	gone := removing
	if e.isHashicorps() && e.CreatesFirst() {
		gone = last
	}
	if len(before.Grants)+len(before.OptIns)+len(before.Tags) > 0 {
		e.step(gone, slices.DeleteFunc([]access.Change{
			access.Revoke(before.Grants), access.OptOut(before.OptIns), access.Unassign(before.Tags),
		}, isEmpty)...)
	}
	for _, f := range before.Filters {
		stays := len(after.Filters) > 0 && e.renamed().Target(f.Target()).Equal(after.Filters[0].Target())
		if !stays || e.Deletes() && e.isHashicorps() {
			e.step(dropping, access.DropFilter{Target: f.Target()})
			e.ends(f.Target())
		}
	}
	for _, f := range after.Filters {
		e.step(adding, access.SetFilter(f))
	}
	e.step(adding, slices.DeleteFunc([]access.Change{access.Assign(after.Tags), access.OptIn(after.OptIns), access.Grant(after.Grants)}, isEmpty)...)
	return nil
}

func isEmpty(change access.Change) bool { return reflect.ValueOf(change).Len() == 0 }

func (e edit) isHashicorps() bool { return strings.HasPrefix(e.Type, "aws_") }

// target is a target as this provider's types have it.
type target struct {
	Catalog, Database, Table, Location string
	AllTables                          bool `json:"all_tables"`
	Columns                            []string
	ExcludedColumns                    []string `json:"excluded_columns"`
	DataFilter                         string   `json:"data_filter"`
	Tag                                *lakeformation.TagSpec
	TagPolicy                          *struct {
		ResourceType string `json:"resource_type"`
		Tags         lakeformation.Expression
		Expression   string
	} `json:"tag_policy"`
	TagExpression string `json:"tag_expression"`
}

func (t *translator) target(written target) (lakeformation.Target, error) {
	return t.resolve(written.spec())
}

func (written target) spec() lakeformation.Spec {
	return lakeformation.Spec{
		Catalog: catalog.Trim(written.Catalog), Database: written.Database, Table: written.Table, AllTables: written.AllTables,
		Columns: written.Columns, ExcludedColumns: written.ExcludedColumns, DataFilter: written.DataFilter, Location: written.Location,
		Tag: written.Tag, TagPolicy: (*lakeformation.TagPolicySpec)(written.TagPolicy), TagExpression: written.TagExpression,
	}
}

// grantArguments is also an element of initial_grants, and of lf_grants_exclusive's grants.
type grantArguments struct {
	Target                                        target
	Principals, Permissions, Grantable, Leftovers []string
}

func (t *translator) grant(a grantArguments) (g lakeformation.Governance, err error) {
	on, targetErr := t.grantable(a.Target.spec())
	principals, principalErr := principal.ParseAll(a.Principals)
	permissions, permissionsErr := lakeformation.ParsePermissions(a.Permissions)
	grantable, grantableErr := lakeformation.ParsePermissions(a.Grantable)
	g.Grants = lakeformation.GrantSet{Principals: principals, Target: on, Permissions: permissions, Grantable: grantable}.Grants()
	for _, id := range a.Leftovers {
		set, problem := lakeformation.ParseGrantSet(t.scope, id)
		g.Grants, err = append(g.Grants, set.Grants()...), errors.Join(err, problem)
	}
	return g, errors.Join(err, targetErr, principalErr, permissionsErr, grantableErr)
}

func (t *translator) grants(all []grantArguments) (grants []lakeformation.Grant, err error) {
	for _, a := range all {
		g, problem := t.grant(a)
		grants, err = append(grants, g.Grants...), errors.Join(err, problem)
	}
	return grants, err
}

func (t *translator) optIn(a struct {
	Target                target
	Principals, Leftovers []string
},
) (g lakeformation.Governance, err error) {
	on, targetErr := t.target(a.Target)
	principals, principalErr := principal.ParseAll(a.Principals)
	g.OptIns = lakeformation.OptInSet{Principals: principals, Target: on}.OptIns()
	for _, id := range a.Leftovers {
		set, problem := lakeformation.ParseOptInSet(t.scope, id)
		g.OptIns, err = append(g.OptIns, set.OptIns()...), errors.Join(err, problem)
	}
	return g, errors.Join(err, targetErr, principalErr)
}

func assigning(on lakeformation.Target, tags map[string]string) []lakeformation.Assignment {
	folded := map[string]string{}
	for key, value := range tags {
		folded[lakeformation.Fold(key)] = lakeformation.Fold(value)
	}
	return []lakeformation.Assignment{{Target: on, Tags: folded}}
}

func (t *translator) assignment(a struct {
	Target    target
	Tags      map[string]string
	Leftovers []string
},
) (g lakeformation.Governance, err error) {
	on, err := t.target(a.Target)
	g.Tags = assigning(on, a.Tags)
	for _, id := range a.Leftovers {
		leftover, problem := lakeformation.ParseAssignment(t.scope, id)
		g.Tags, err = append(g.Tags, leftover), errors.Join(err, problem)
	}
	return g, err
}

func (t *translator) filtering(spec lakeformation.Spec, cells lakeformation.Filter) (lakeformation.Governance, error) {
	on, err := t.resolve(spec)
	cells.Table, cells.Name = on.TableName(), on.DataFilter
	return lakeformation.Governance{Filters: []lakeformation.Filter{cells.Fold()}}, err
}

func (t *translator) filter(a struct {
	Catalog, Database, Table, Name string
	Rows                           string `json:"row_filter"`
	Columns                        []string
	ExcludedColumns                []string `json:"excluded_columns"`
},
) (lakeformation.Governance, error) {
	return t.filtering(lakeformation.Spec{Catalog: a.Catalog, Database: a.Database, Table: a.Table, DataFilter: a.Name},
		lakeformation.Filter{Rows: a.Rows, Columns: a.Columns, ExcludedColumns: a.ExcludedColumns})
}

func (t *translator) awsGrant(a awsstate.Permissions) (lakeformation.Governance, error) {
	spec, set, err := a.Parse()
	if err == nil {
		set.Target, err = t.grantable(spec)
	}
	return lakeformation.Governance{Grants: set.Grants()}, err
}

func (t *translator) awsOptIn(a awsstate.OptIn) (lakeformation.Governance, error) {
	spec, principals, err := a.Parse()
	set := lakeformation.OptInSet{Principals: principals}
	if err == nil {
		set.Target, err = t.resolve(spec)
	}
	return lakeformation.Governance{OptIns: set.OptIns()}, err
}

func (t *translator) awsAssignment(a awsstate.Assignment) (g lakeformation.Governance, err error) {
	spec, tags, err := a.Parse()
	if err != nil {
		return g, err
	}
	on, err := t.resolve(spec)
	return lakeformation.Governance{Tags: assigning(on, tags)}, err
}

func (t *translator) awsFilter(a awsstate.Filter) (g lakeformation.Governance, err error) {
	spec, cells, err := a.Parse()
	if err != nil {
		return g, err
	}
	return t.filtering(spec, cells)
}
