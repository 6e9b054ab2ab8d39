package daytwo

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

// arguments holds HCL expressions by name. In them, @ID stands for the address of the resource with that id.
type arguments map[string]string

type resource struct {
	// kind is the type, less its prefix.
	kind      string
	arguments arguments
	dependsOn []string
}

// config is a stack as the user writes it, coming from another.
type config struct {
	from, to stack
	// moved says that each change of address has its moved block.
	moved bool
	// acceptExposure sets accept_exposure_to wherever there is one.
	acceptExposure bool
	// createFirst is the id of a resource with create_before_destroy.
	createFirst string
	// unknown is an argument whose value is not known until apply.
	unknown struct{ id, argument string }
	// imports has import ids by address.
	imports map[string]string
}

// resources returns the resources by id.
func (c config) resources() map[string]resource {
	s := c.to
	all := foundation(s)
	if s.general {
		all = generalFoundation(s)
	}
	for id := range s.tables {
		all[id], all["rows_"+id] = c.table(id), rows(s, id)
	}
	if s.has(viewID) {
		all[viewID] = view(s)
	}
	for id, r := range s.rules {
		all[id] = r.resource(s)
	}
	var grants []string
	for _, id := range keys(all) {
		switch all[id].kind {
		case "lf_grant":
			grants = append(grants, "@"+id)
		case "share":
			all["settings"] = resource{kind: "lf_settings", arguments: arguments{"cross_account_version": "4"}}
		}
	}
	for _, r := range all {
		if r.kind == "lf_grants_exclusive" {
			r.arguments["grants"] = list(grants...)
		}
		if c.acceptExposure && (r.kind == "table" || strings.HasSuffix(r.kind, "view")) {
			r.arguments["accept_exposure_to"] = quoted("*")
		}
	}
	return all
}

// foundation is what the tables stand on, and the grants of those who write to them.
func foundation(s stack) map[string]resource {
	all := map[string]resource{
		"catalog": {kind: "s3tables_iam_catalog", arguments: arguments{}},
		"lake":    {kind: "table_bucket", arguments: arguments{"name": `"lake"`}, dependsOn: []string{"catalog"}},
		"class":   {kind: "lf_tag", arguments: arguments{"key": `"class"`, "values": quoted(tagValues...)}},
	}
	if s.lakeFormation {
		all["vendor"] = serviceRole("vendor", "lakeformation")
		maps.Copy(all["catalog"].arguments, arguments{"access_mode": `"lake_formation"`, "lake_formation_role_arn": "@vendor.arn"})
	}
	for _, id := range namespaces {
		all[id] = resource{kind: "namespace", arguments: arguments{"bucket": "@lake.name", "name": strconv.Quote(s.name(id))}}
		all["load_"+id] = grant(principals("admin"), target{namespace: id}.tablesHCL(s), "SELECT", "INSERT")
	}
	if s.has(viewID) {
		all["definer"] = serviceRole("definer", "glue")
		all["define"] = grant("[@definer.arn]", target{namespace: viewNamespace}.hcl(s), "CREATE_TABLE")
		for _, id := range namespaces {
			all["define_"+id] = grant("[@definer.arn]", target{namespace: id}.tablesHCL(s), "SELECT")
		}
	}
	return all
}

// generalFoundation is foundation for tables in a general bucket.
func generalFoundation(s stack) map[string]resource {
	all := map[string]resource{
		"class":  foundation(s)["class"],
		"vendor": serviceRole("vendor", "lakeformation"),
		"lake": {kind: "lf_location", arguments: arguments{
			"location": `"s3://lake-data/lake"`,
			"role_arn": "@vendor.arn",
			"hybrid":   fmt.Sprint(!s.lakeFormation),
		}},
	}
	for _, id := range namespaces {
		all[id] = resource{kind: "database", dependsOn: []string{"lake"}, arguments: arguments{
			"name":        strconv.Quote(s.name(id)),
			"location":    strconv.Quote("s3://lake-data/lake/" + id),
			"description": strconv.Quote(s.descriptions[id]),
		}}
		all["load_"+id] = grant(principals("admin"), target{namespace: id}.tablesHCL(s), "SELECT", "INSERT")
		if s.lakeFormation {
			all[id].arguments["grant_iam_access"] = "false"
		}
	}
	if s.has(viewID) && s.lakeFormation {
		all["definer"] = serviceRole("definer", "view_definer")
		all["define"] = grant("[@definer.arn]", target{namespace: viewNamespace}.tablesHCL(s), "SELECT")
		all["define"].arguments["grantable"] = quoted("SELECT")
	}
	return all
}

func serviceRole(name, service string) resource {
	actions := quoted("s3tables:*", "s3:*", "glue:*", "athena:*", "lakeformation:GetDataAccess", "iam:PassRole", "logs:*", "cloudwatch:PutMetricData")
	statement := object(`Effect = "Allow"`, `Resource = "*"`, "Action = "+actions)
	return resource{kind: "service_role", arguments: arguments{
		"name":    strconv.Quote(name),
		"service": strconv.Quote(service),
		"policy":  policy(statement),
	}}
}

func grant(principals, target string, permissions ...string) resource {
	return resource{kind: "lf_grant", arguments: arguments{
		"principals":  principals,
		"target":      target,
		"permissions": quoted(permissions...),
	}}
}

// table says, as a user must, which columns are renamed and which may be dropped.
func (c config) table(id string) resource {
	t := c.to.tables[id]
	var columns, renames []string
	for _, column := range t.columns {
		columns = append(columns, fmt.Sprintf(`{ name = %q, type = "string" }`, c.to.name(column)))
		if from, to := c.from.name(column), c.to.name(column); from != to {
			renames = append(renames, fmt.Sprintf("{ from = %q, to = %q }", from, to))
		}
	}
	r := resource{kind: "table", arguments: arguments{
		"bucket":              "@lake.name",
		"namespace":           "@" + t.namespace + ".name",
		"name":                strconv.Quote(c.to.name(id)),
		"columns":             list(columns...),
		"deletion_protection": fmt.Sprint(t.protected),
	}}
	if c.to.general {
		delete(r.arguments, "bucket")
		r.arguments["database"], r.arguments["purge_on_destroy"] = r.arguments["namespace"], "true"
		delete(r.arguments, "namespace")
	}
	if renames != nil {
		r.arguments["renames"] = list(renames...)
	}
	if dropped := without(c.from.tables[id].columns, t.columns...); len(dropped) > 0 {
		r.arguments["allow_column_drop"] = quoted(c.from.namesOf(dropped)...)
	}
	return r
}

// rows loads a table, and again whenever the table is new.
func rows(s stack, id string) resource {
	var tuples []string
	for row := range rowsPerTable {
		var values []string
		for _, column := range s.tables[id].columns {
			values = append(values, "'"+valueOf(column, row)+"'")
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	return resource{kind: "athena_statement", dependsOn: []string{"load_" + s.tables[id].namespace}, arguments: arguments{
		"catalog":  "@" + id + ".catalog",
		"database": "@" + id + "." + s.parent(),
		"sql":      fmt.Sprintf(`"INSERT INTO ${@%s.name} VALUES %s"`, id, strings.Join(tuples, ", ")),
		"triggers": "{ table = @" + id + ".uuid }",
	}}
}

func plainView(s stack) resource {
	query := fmt.Sprintf(`"SELECT %s FROM ${@%s.database}.${@%[2]s.name}"`, strings.Join(s.namesOf(s.view), ", "), viewSource)
	r := resource{kind: "view", arguments: arguments{
		"database": "@" + viewNamespace + ".name",
		"name":     strconv.Quote(s.name(viewID)),
		"query":    query,
	}}
	r.dependsOn = []string{"load_" + viewNamespace}
	if s.lakeFormation {
		r.arguments["security"], r.arguments["definer_role_arn"], r.dependsOn = `"definer"`, "@definer.arn", []string{"define"}
	}
	return r
}

func view(s stack) resource {
	if s.general {
		return plainView(s)
	}
	return resource{
		kind:      "materialized_view",
		dependsOn: []string{"define", "define_" + s.tables[viewSource].namespace, "rows_" + viewSource},
		arguments: arguments{
			"catalog":          "@" + viewNamespace + ".catalog",
			"database":         "@" + viewNamespace + ".name",
			"name":             strconv.Quote(s.name(viewID)),
			"definer_role_arn": "@definer.arn",
			"grant_iam_access": "false",
			"query":            fmt.Sprintf(`"SELECT %s FROM ${@%s.spark_name}"`, strings.Join(s.namesOf(s.view), ", "), viewSource),
		},
	}
}

func (s stack) address(id string, r resource) string {
	address := "lakehouse_" + r.kind + "." + id
	if moves := s.moves[id]; moves > 0 {
		address += fmt.Sprint("_", moves+1)
	}
	return address
}

// address returns the address of one of the resources.
func (c config) address(id string) string { return c.to.address(id, c.resources()[id]) }

var reference = regexp.MustCompile(`@\w+`)

// blocks writes the configuration, less the provider and the locals.
func (c config) blocks() (blocks []string) {
	all := c.resources()
	for _, id := range keys(all) {
		blocks = append(blocks, reference.ReplaceAllStringFunc(c.block(id, all[id]), func(ref string) string {
			return c.to.address(ref[1:], all[ref[1:]])
		}))
		if from, to := c.from.address(id, all[id]), c.to.address(id, all[id]); c.moved && from != to {
			blocks = append(blocks, fmt.Sprintf("moved {\n  from = %s\n  to = %s\n}\n", from, to))
		}
	}
	if c.unknown.id != "" {
		blocks = append(blocks, fmt.Sprintf("resource \"terraform_data\" \"late\" {\n  triggers_replace = %q\n}\n", c.unknown.id))
	}
	for _, address := range keys(c.imports) {
		blocks = append(blocks, fmt.Sprintf("import {\n  to = %s\n  id = %s\n}\n", address, c.imports[address]))
	}
	return blocks
}

func (c config) block(id string, r resource) string {
	var b strings.Builder
	kind, label, _ := strings.Cut(c.to.address(id, r), ".")
	fmt.Fprintf(&b, "resource %q %q {\n", kind, label)
	for _, name := range keys(r.arguments) {
		value := r.arguments[name]
		if c.unknown.id == id && c.unknown.argument == name {
			value = `terraform_data.late.id == "" ? null : ` + value
		}
		fmt.Fprintf(&b, "  %s = %s\n", name, value)
	}
	if r.dependsOn != nil {
		fmt.Fprintf(&b, "  depends_on = [@%s]\n", strings.Join(r.dependsOn, ", @"))
	}
	// The documented way to rename a namespace is to make the new one first, and move the tables to it.
	if c.createFirst == id || r.kind == "namespace" && c.from.name(id) != c.to.name(id) {
		b.WriteString("  lifecycle { create_before_destroy = true }\n")
	}
	return b.String() + "}\n"
}

func object(members ...string) string { return "{ " + strings.Join(members, ", ") + " }" }

func list(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

func quoted(texts ...string) string { return `["` + strings.Join(texts, `", "`) + `"]` }

func policy(statement string) string {
	return `jsonencode({ Version = "2012-10-17", Statement = [` + statement + "] })"
}

func principals(roles ...string) string {
	return `["${local.role}/` + strings.Join(roles, `", "${local.role}/`) + `"]`
}
