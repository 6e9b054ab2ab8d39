package lakeformation

import (
	"context"
	"errors"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// largeReport is the number of entries in access above which a report slows every plan.
const largeReport = 10_000

type accessModel struct {
	Target       types.Object `tfsdk:"target"`
	Principals   types.Set    `tfsdk:"principals"`
	Access       types.List   `tfsdk:"access"`
	Findings     types.List   `tfsdk:"findings"`
	DirectAccess types.List   `tfsdk:"direct_access"`
	Gaps         types.List   `tfsdk:"gaps"`
	Complete     types.Bool   `tfsdk:"complete"`
	Mermaid      types.String `tfsdk:"mermaid"`
}

func accessDataSource() tfkit.DataSource[accessModel] {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	texts := func(description string) schema.Attribute {
		return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	rows := func(description string, fields map[string]schema.Attribute) schema.Attribute {
		fields["principal"] = text("The principal's ARN or other identifier.")
		return schema.ListNestedAttribute{
			Computed:            true,
			MarkdownDescription: description,
			NestedObject:        schema.NestedAttributeObject{Attributes: fields},
		}
	}
	attributes := map[string]schema.Attribute{
		"target": lfschema.TargetDataSourceAttribute("The table, database or catalog whose tables to evaluate.",
			access.TargetKinds...),
		"principals": schema.SetAttribute{
			Optional:    true,
			ElementType: types.StringType,
			MarkdownDescription: "Whom to evaluate. Left out, it is every role and user of the account, " +
				"and everybody else who holds a grant on the tables. An empty set means nobody.",
			Validators: []validator.Set{tfkit.Each{Check: lfschema.CheckGrantee}},
		},
		"access": rows("One entry for each principal, table and way of reaching it. Where IAM's answer is not known, "+
			"it is the most that the principal may have, and `gaps` says so.", map[string]schema.Attribute{
			"catalog":  text("The table's catalog: `s3tablescatalog/BUCKET`, or an account's id for its default catalog."),
			"database": text("The table's database."),
			"because":  texts("The grants, tag policies and opt-ins behind it, in words."),
			"table":    text("The table's or view's name."),
			"permissions": texts("Those of `ALTER`, `DELETE`, `DESCRIBE`, `DROP`, `INSERT` and `SELECT` " +
				"that the principal holds and IAM lets it use. `ALL` is spelled out."),
			"columns":    texts("The columns that `SELECT` covers, in the table's order. Empty without `SELECT`."),
			"row_filter": text("The predicate that limits `SELECT` to some rows. Empty for all rows."),
			"via":        text("`iam` (through `IAM_ALLOWED_PRINCIPALS`), `grant`, `tag` or `admin`."),
		}),
		"findings": rows("What is unlikely to be meant.", map[string]schema.Attribute{
			"code": text("`bypasses_lake_formation`, `would_lose_access`, `opted_in_without_grant`, " +
				"`tag_grants_add_up` or `view_without_base_access`."),
			"database": text("The table's database. Empty for `tag_grants_add_up`."),
			"table": text("The table's or view's name. " +
				"Empty for `tag_grants_add_up`, which is about all of a principal's tag grants."),
			"message": text("The finding in words."),
		}),
		"direct_access": rows("Principals whose IAM policies let them read a table's files from S3 or S3 Tables, "+
			"although the catalog gives them only a part of the table, or nothing.", map[string]schema.Attribute{
			"tables": texts("Those tables, as `DATABASE.TABLE`."),
		}),
		"gaps": texts("What could not be seen or evaluated, in sentences."),
		"complete": schema.BoolAttribute{
			Computed:            true,
			MarkdownDescription: "Whether `gaps` is empty. Assert it beside any check that somebody has no access.",
		},
		"mermaid": text("`access` as a Mermaid flowchart. A dotted arrow is access through IAM alone."),
	}
	return tfkit.DataSource[accessModel]{
		Name: "lakehouse_lf_access",
		Schema: schema.Schema{
			MarkdownDescription: "Who can really read or change which tables, and why. " +
				"It combines IAM, `IAM_ALLOWED_PRINCIPALS`, opt-ins, grants, LF-tags, data filters and administrators.",
			Attributes: attributes,
		},
		Read: readAccess,
	}
}

func readAccess(ctx context.Context, call *tfkit.Call, m *accessModel) {
	target := lfschema.Resolve(call.On("target"), call.Scope(), m.Target)
	if target.Catalog.Parent {
		call.On("target", "catalog").Errorf("Invalid target", "Table buckets can share namespace and table names, "+
			`so a report covers one bucket. Write "s3tablescatalog/BUCKET", with for_each for several.`)
	}
	if call.Failed() {
		return
	}
	report, err := m.evaluate(ctx, call, target)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		call.On("target").Error("Cannot evaluate access to "+target.String(), err,
			"If this configuration makes it, name that resource in depends_on.")
		return
	case err != nil:
		call.Error("Cannot evaluate access to "+target.String(), err)
		return
	}
	warnAboutAccessReport(call.Report, target.String(), report)

	m.Access = objectList(ctx, m.Access, report.Access, accessFields(call.Scope()))
	m.Findings = objectList(ctx, m.Findings, report.Findings, findingFields)
	m.DirectAccess = objectList(ctx, m.DirectAccess, report.Direct, directAccessFields)
	m.Gaps, m.Complete = tfkit.ListValue(report.Gaps), types.BoolValue(len(report.Gaps) == 0)
	m.Mermaid = types.StringValue(report.Mermaid())
}

func (m *accessModel) evaluate(ctx context.Context, call *tfkit.Call, target lakeformation.Target) (access.Report, error) {
	principals := lfschema.Principals(m.Principals)
	if !m.Principals.IsNull() && len(principals) == 0 {
		// A query with no principals would be about everybody.
		return access.Report{}, nil
	}
	snapshot, err := call.AWS.Access.Gather(ctx, access.Query{Target: target, Principals: principals})
	if err != nil {
		return access.Report{}, err
	}
	return access.Evaluate(snapshot), nil
}

func warnAboutAccessReport(to tfkit.Report, target string, report access.Report) {
	if len(report.Gaps) > 0 {
		to.Warnf("The access report on "+target+" is incomplete",
			"%s", tfkit.WithAdvice(access.Lines(report.Gaps), report.Needs))
	}
	if len(report.Access) > largeReport {
		to.On("target").Warnf("The access report on "+target+" is large",
			"It has %d entries, and Terraform handles them all in every plan. "+
				"A narrower target keeps plans quick: name one database or table, or set principals.", len(report.Access))
	}
}

// objectList makes a list of the same type as like. It avoids the framework's reflection, which is slow for so many.
func objectList[T any](ctx context.Context, like types.List, items []T, fields func(T) map[string]attr.Value) types.List {
	object, _ := like.ElementType(ctx).(types.ObjectType)
	elements := make([]attr.Value, len(items))
	for i, item := range items {
		elements[i] = types.ObjectValueMust(object.AttrTypes, fields(item))
	}
	return types.ListValueMust(object, elements)
}

// accessFields shares equal lists between entries, since most repeat a table's columns and a few sets of permissions.
func accessFields(scope catalog.Scope) func(access.Entry) map[string]attr.Value {
	var key []byte
	lists := map[string]types.List{}
	shared := func(texts []string) types.List {
		key = key[:0]
		for _, text := range texts {
			key = strconv.AppendQuote(key, text)
		}
		list, made := lists[string(key)]
		if !made {
			list = tfkit.ListValue(texts)
			lists[string(key)] = list
		}
		return list
	}
	return func(e access.Entry) map[string]attr.Value {
		return map[string]attr.Value{
			"principal":   types.StringValue(e.Principal),
			"catalog":     types.StringValue(scope.Reported(e.Table.Catalog)),
			"because":     shared(e.Because),
			"database":    types.StringValue(e.Table.Database),
			"table":       types.StringValue(e.Table.Name),
			"permissions": shared(e.Permissions.Names()),
			"columns":     shared(e.Columns),
			"row_filter":  types.StringValue(e.RowFilter),
			"via":         types.StringValue(string(e.Via)),
		}
	}
}

func findingFields(f access.Finding) map[string]attr.Value {
	var database, table string
	if f.Table != nil {
		database, table = f.Table.Database, f.Table.Name
	}
	return map[string]attr.Value{
		"code":      types.StringValue(string(f.Code)),
		"principal": types.StringValue(f.Principal),
		"database":  types.StringValue(database),
		"table":     types.StringValue(table),
		"message":   types.StringValue(f.Message),
	}
}

func directAccessFields(direct access.DirectAccess) map[string]attr.Value {
	tables := make([]string, len(direct.Tables))
	for i, t := range direct.Tables {
		tables[i] = t.Database + "." + t.Name
	}
	return map[string]attr.Value{"principal": types.StringValue(direct.Principal), "tables": tfkit.ListValue(tables)}
}
