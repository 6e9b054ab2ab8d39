package daytwo

import (
	"cmp"
	"fmt"
	"slices"
)

// rule is a resource that has a say in who reads what.
type rule interface {
	// needs lists the ids of what it names.
	needs() []string
	resource(s stack) resource
	// govern tells the oracle what it means.
	govern(g *governance)
}

// ruleKind makes the rules of one kind.
type ruleKind struct {
	// edit is the edit that adds, changes and removes them.
	edit string
	// share is how many of the candidates a new stack has.
	share float64
	// candidates returns a random rule for each id that the stack has room for.
	candidates func(s stack, d dice) map[string]rule
}

// ruleKinds is in the order of building: a kind may name those above it.
var ruleKinds = []ruleKind{
	{"retag", 0.7, columnTags},
	{"retag", 0.3, tableTags},
	{"retag", 0.65, namespaceTags},
	{"refilter", 0.45, filters},
	{"regrant", 0.55, tagGrants},
	{"regrant", 0.5, tableGrants},
	{"regrant", 0.5, viewGrants},
	{"regrant", 0.06, namespaceGrants},
	{"opt in or out", 0.5, optIns},
	{"enforce or release", 0.25, enforcements},
	{"change a policy", 0.3, bucketPolicies},
	{"share or withdraw", 0.15, shares},
	{"keep to the listed grants", 0.15, exclusives},
}

// target is a namespace, or a table or view, or some of a table's columns.
type target struct {
	namespace, table string
	columns          []string
}

func (t target) needs() []string { return append([]string{cmp.Or(t.table, t.namespace)}, t.columns...) }

func (t target) covers(c cell) bool {
	return (t.namespace == c.namespace || t.table == c.table) && (t.columns == nil || slices.Contains(t.columns, c.column))
}

// hcl writes the target, with further members.
func (t target) hcl(s stack, more ...string) string {
	members := []string{fmt.Sprintf("catalog = @%s.catalog, database = @%[1]s.name", t.namespace)}
	switch {
	case t.table == viewID:
		members[0] = fmt.Sprintf("catalog = @%s.catalog, database = @%[1]s.database, table = @%[1]s.name", t.table)
	case t.table != "":
		members[0] = fmt.Sprintf("catalog = @%s.catalog, database = @%[1]s.%s, table = @%[1]s.name", t.table, s.parent())
	}
	if t.columns != nil {
		members = append(members, "columns = "+quoted(s.namesOf(t.columns)...))
	}
	return object(append(members, more...)...)
}

// tablesHCL is hcl for where a namespace stands for its tables.
func (t target) tablesHCL(s stack) string {
	if t.namespace != "" {
		return t.hcl(s, "all_tables = true")
	}
	return t.hcl(s)
}

var tagValues = []string{"public", "internal", "secret"}

// assignment puts a value of the stack's one LF-tag on a target.
type assignment struct {
	target
	value string
}

func columnTags(s stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for id, t := range s.tables {
		d := d.about("column tag").about(id)
		rules["tag_columns_"+id] = assignment{target{table: id, columns: d.some("columns", t.columns...)}, d.pick("value", tagValues[1:]...)}
	}
	return rules
}

func tableTags(s stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for id := range s.tables {
		rules["tag_"+id] = assignment{target{table: id}, d.about("tag").pick(id, tagValues...)}
	}
	return rules
}

func namespaceTags(_ stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for _, id := range namespaces {
		rules["tag_"+id] = assignment{target{namespace: id}, d.about("tag").pick(id, tagValues[:2]...)}
	}
	return rules
}

// depth is higher for the assignment whose value wins.
func (a assignment) depth() int {
	switch {
	case a.columns != nil:
		return 3
	case a.table != "":
		return 2
	}
	return 1
}

// assignmentsBelow lists the assignments that limit what a tag of that depth would open.
func (s stack) assignmentsBelow(depth int) (ids []string) {
	for _, id := range keys(s.rules) {
		if a, ok := s.rules[id].(assignment); ok && a.depth() > depth {
			ids = append(ids, id)
		}
	}
	return ids
}

func (a assignment) resource(s stack) resource {
	return resource{kind: "lf_tag_assignment", dependsOn: s.assignmentsBelow(a.depth()), arguments: arguments{
		"target": a.hcl(s),
		"tags":   fmt.Sprintf("{ (@class.key) = %q }", a.value),
	}}
}

func (a assignment) govern(g *governance) { g.assignments = append(g.assignments, a) }

// tagGrant lets a role read whatever has one of the values.
type tagGrant struct {
	role   string
	values []string
}

func tagGrants(_ stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for _, role := range roles {
		values := d.about("tag grant").some(role, tagValues...)
		if !slices.Contains(values, "public") && d.about("public").chance(role, 0.7) {
			values = []string{"public"}
		}
		rules["grant_tagged_"+role] = tagGrant{role, values}
	}
	return rules
}

func (tagGrant) needs() []string { return nil }

func (t tagGrant) resource(s stack) resource {
	tags := object("(@class.key) = " + quoted(t.values...))
	r := selectGrant(t.role, object("tag_policy = "+object(`resource_type = "table"`, "tags = "+tags)))
	r.dependsOn = s.assignmentsBelow(0)
	return r
}

func (t tagGrant) govern(g *governance) {
	g.tagGrants.add(t.role, func(c cell) bool { return slices.Contains(t.values, g.tagOf(c).value) })
}

func selectGrant(role, target string) resource { return grant(principals(role), target, "SELECT") }

// namedGrant lets a role read a target, less some columns or through a filter.
type namedGrant struct {
	role string
	target
	excluded []string
	filter   string
}

// tableGrants has one grant for each role and table, since Lake Formation would merge or refuse a second.
func tableGrants(s stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for table, t := range s.tables {
		for _, role := range roles {
			id := "grant_" + table + "_" + role
			grant, d := namedGrant{role: role, target: target{table: table}}, d.about(id)
			switch shape := d.pick("shape", "whole", "columns", "excluded"); {
			case s.has(filterID(table)) && d.chance("filter", 0.6):
				grant.filter = filterID(table)
			case shape == "columns":
				grant.columns = d.some("columns", t.columns...)
			case shape == "excluded":
				grant.excluded = d.some("columns", t.columns...)
			}
			rules[id] = grant
		}
	}
	return rules
}

func viewGrants(s stack, _ dice) map[string]rule {
	rules := map[string]rule{}
	if s.has(viewID) {
		for _, role := range roles {
			rules["grant_"+viewID+"_"+role] = namedGrant{role: role, target: target{table: viewID}}
		}
	}
	return rules
}

func namespaceGrants(stack, dice) map[string]rule {
	rules := map[string]rule{}
	for _, id := range namespaces {
		rules["grant_"+id+"_etl"] = namedGrant{role: "etl", target: target{namespace: id}}
	}
	return rules
}

func (n namedGrant) needs() []string {
	return without(slices.Concat(n.target.needs(), n.excluded, []string{n.filter}), "")
}

func (n namedGrant) resource(s stack) resource {
	switch {
	case n.filter != "":
		return selectGrant(n.role, n.hcl(s, "data_filter = @"+n.filter+".name"))
	case n.excluded != nil:
		return selectGrant(n.role, n.hcl(s, "excluded_columns = "+quoted(s.namesOf(n.excluded)...)))
	}
	return selectGrant(n.role, n.tablesHCL(s))
}

func (n namedGrant) govern(g *governance) {
	g.namedGrants.add(n.role, func(c cell) bool {
		return n.covers(c) && !slices.Contains(n.excluded, c.column) && (n.filter == "" || g.filters[n.filter](c))
	})
}

// filter shows some columns of a table, in one row or in all.
type filter struct {
	table   string
	columns []string
	// excluding says that the columns are those that it hides.
	excluding bool
	// oneRow names the column by whose value it keeps the first row. It is empty for all rows.
	oneRow string
}

func filterID(table string) string { return "filter_" + table }

func filters(s stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for id, t := range s.tables {
		d := d.about(filterID(id))
		f := filter{table: id, columns: d.some("columns", t.columns...), excluding: d.chance("excluding", 0.5)}
		if d.chance("rows", 0.7) {
			f.oneRow = d.pick("by", t.columns...)
		}
		rules[filterID(id)] = f
	}
	return rules
}

func (f filter) needs() []string {
	return without(append([]string{f.table, f.oneRow}, f.columns...), "")
}

func (f filter) resource(s stack) resource {
	r := resource{kind: "lf_data_filter", arguments: arguments{
		"catalog":  "@" + f.table + ".catalog",
		"database": "@" + f.table + "." + s.parent(),
		"table":    "@" + f.table + ".name",
		"name":     `"some"`,
	}}
	list := "columns"
	if f.excluding {
		list = "excluded_columns"
	}
	r.arguments[list] = quoted(s.namesOf(f.columns)...)
	if f.oneRow != "" {
		r.arguments["row_filter"] = fmt.Sprintf(`"%s = '%s'"`, s.name(f.oneRow), valueOf(f.oneRow, 0))
	}
	return r
}

func (f filter) govern(g *governance) {
	g.filters[filterID(f.table)] = func(c cell) bool {
		return slices.Contains(f.columns, c.column) != f.excluding && (f.oneRow == "" || c.row == 0)
	}
}

// hybridTargets returns the namespaces and tables by id, while IAM still has a say in them.
func hybridTargets(s stack) map[string]target {
	targets := map[string]target{}
	if s.lakeFormation {
		return targets
	}
	for _, id := range namespaces {
		targets[id] = target{namespace: id}
	}
	for id := range s.tables {
		targets[id] = target{table: id}
	}
	return targets
}

// optIn holds some roles to their grants on a target.
type optIn struct {
	target
	roles []string
}

func optIns(s stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for id, t := range hybridTargets(s) {
		d := d.about("opt-in").about(id)
		o := optIn{t, d.some("roles", roles...)}
		if d.chance("all", 0.4) {
			o.roles = roles
		}
		if t.table != "" || d.chance("wide", 0.3) {
			rules["optin_"+id] = o
		}
	}
	return rules
}

func (o optIn) resource(s stack) resource {
	return resource{kind: "lf_optin", arguments: arguments{"principals": principals(o.roles...), "target": o.tablesHCL(s)}}
}

func (o optIn) govern(g *governance) {
	for _, role := range o.roles {
		g.heldToGrants.add(role, o.covers)
	}
}

// enforcement holds everybody to their grants on a target.
type enforcement struct {
	target
	restore bool
}

func enforcements(s stack, d dice) map[string]rule {
	rules := map[string]rule{}
	for id, t := range hybridTargets(s) {
		rules["enforce_"+id] = enforcement{t, d.about("restore").chance(id, 0.6)}
	}
	return rules
}

func (e enforcement) resource(s stack) resource {
	return resource{kind: "lf_enforcement", arguments: arguments{
		"target":             e.hcl(s),
		"accept_lockout_of":  quoted("*"),
		"restore_on_destroy": fmt.Sprint(e.restore),
	}}
}

func (e enforcement) govern(g *governance) {
	for _, role := range roles {
		g.heldToGrants.add(role, e.covers)
	}
}

// bucketPolicy denies a role the data of every table.
type bucketPolicy struct{ role string }

// bucketPolicies has none in Lake Formation mode, where readers reach the bucket as the registered role.
func bucketPolicies(s stack, d dice) map[string]rule {
	if s.lakeFormation || s.general {
		return nil
	}
	return map[string]rule{"policy": bucketPolicy{d.pick("denied", roles...)}}
}

func (bucketPolicy) needs() []string { return nil }

func (p bucketPolicy) resource(stack) resource {
	statement := object(`Effect = "Deny"`, "Principal = { AWS = "+principals(p.role)+" }",
		`Action = "s3tables:GetTableData"`, `Resource = "${@lake.arn}/table/*"`)
	return resource{kind: "table_bucket_policy", arguments: arguments{
		"bucket": "@lake.name",
		"policy": policy(statement),
	}}
}

func (p bucketPolicy) govern(g *governance) { g.denied.add(p.role, func(cell) bool { return true }) }

// share gives the partner's account what a named grant would give a role.
type share struct{ namedGrant }

// shares has none where no location is registered. A namespace with the view is not shared whole.
func shares(s stack, d dice) map[string]rule {
	if !s.lakeFormation && !s.general {
		return nil
	}
	rules := map[string]rule{}
	for table, t := range s.tables {
		given, d := namedGrant{role: partner, target: target{table: table}}, d.about("share").about(table)
		switch shape := d.pick("shape", "whole", "columns"); {
		case s.has(filterID(table)) && d.chance("filter", 0.5):
			given.filter = filterID(table)
		case shape == "columns":
			given.columns = d.some("columns", t.columns...)
		}
		rules["share_"+table] = share{given}
	}
	if !s.has(viewID) {
		rules["share_"+viewNamespace] = share{namedGrant{role: partner, target: target{namespace: viewNamespace}}}
	}
	return rules
}

func (sh share) resource(s stack) resource {
	on := sh.hcl(s)
	if sh.filter != "" {
		on = sh.hcl(s, "data_filter = @"+sh.filter+".name")
	}
	return resource{kind: "share", dependsOn: []string{"settings"}, arguments: arguments{"recipients": "[local.partner]", "target": on}}
}

// exclusive revokes what no resource grants in a namespace.
type exclusive struct{ target }

func exclusives(stack, dice) map[string]rule {
	rules := map[string]rule{}
	for _, id := range namespaces {
		rules["only_"+id] = exclusive{target{namespace: id}}
	}
	return rules
}

// resource leaves grants to the config, which knows them all.
func (e exclusive) resource(s stack) resource {
	return resource{kind: "lf_grants_exclusive", arguments: arguments{
		"target":            e.hcl(s),
		"ignore_principals": `[local.partner, "role/definer"]`,
	}}
}

func (exclusive) govern(*governance) {}
