package athena

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/sqltext"
)

const databaseDescription = "The database, or S3 Tables namespace, in which names without one are looked up."

var sameSQL = tfkit.SameText(func(a, b string) bool { return sqltext.Equal(sqltext.Athena, a, b) })

// glueName is a name as the Data Catalog keeps it.
func glueName(name types.String) string { return strings.ToLower(tfkit.Trimmed(name)) }

// sqlModel is the arguments that the statement and the query share.
type sqlModel struct {
	SQL      types.String `tfsdk:"sql"`
	Catalog  types.String `tfsdk:"catalog"`
	Database types.String `tfsdk:"database"`
}

func (m sqlModel) statement(call *tfkit.Call) athena.Statement {
	return athena.Statement{Catalog: call.Catalog(m.Catalog), Database: glueName(m.Database), SQL: m.SQL.ValueString()}
}

type statementModel struct {
	sqlModel
	DestroySQL     types.String `tfsdk:"destroy_sql"`
	Triggers       types.Map    `tfsdk:"triggers"`
	QueryID        types.String `tfsdk:"query_id"`
	UnconfirmedRun types.String `tfsdk:"unconfirmed_run"`
}

func (m statementModel) statement(call *tfkit.Call) athena.Statement {
	triggers := map[string]*string{}
	for key, element := range m.Triggers.Elements() {
		value, _ := element.(types.String)
		triggers[key] = value.ValueStringPointer()
	}
	statement := m.sqlModel.statement(call)
	statement.Occasion = athena.TriggersOccasion(triggers)
	return statement
}

func (m statementModel) unconfirmed() athena.RunToken {
	return athena.ParseRunToken(m.UnconfirmedRun.ValueString())
}

// statementResource has no Read: a statement leaves no object that stands for it.
func statementResource() tfkit.Resource[statementModel] {
	return tfkit.Resource[statementModel]{
		Name: "lakehouse_athena_statement",
		Description: "Runs one SQL statement in Athena, on create and again whenever the statement or its " +
			"`triggers` change.",
		Attributes: map[string]schema.Attribute{
			"sql": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Required:   true,
					Validators: tfkit.Parsed(athena.Check),
					MarkdownDescription: "One statement. " +
						"A change runs it again, unless only white space, comments or the case of unquoted words changed.",
				},
				Same: sameSQL,
			},
			"catalog": tfkit.Argument{Attribute: tfkit.CatalogAttribute(), Same: tfkit.SameCatalog},
			"database": tfkit.Argument{
				Attribute: schema.StringAttribute{Optional: true, MarkdownDescription: databaseDescription},
				Same:      tfkit.SameFolded,
			},
			"destroy_sql": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional:            true,
					Validators:          tfkit.Parsed(athena.Check),
					MarkdownDescription: "One statement to run when the resource is destroyed. No edit runs it.",
				},
				Same: sameSQL,
			},
			"triggers": tfkit.Triggers("Any values. A change runs `sql` again."),
			"query_id": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "Athena's id for the latest run of `sql`.",
			},
			"unconfirmed_run": schema.StringAttribute{
				Computed: true,
				MarkdownDescription: "Null, unless an apply started a statement and could not learn how it ended. " +
					"The next apply then follows that run instead of starting another.",
			},
		},
		Timeouts: tfkit.WriteTimeouts(time.Hour),
		Offline:  true,
		Plan:     planStatement,
		Create:   createStatement,
		Update:   updateStatement,
		Delete:   deleteStatement,
	}
}

func planStatement(_ context.Context, p *tfkit.Plan[statementModel]) {
	p.Planned.QueryID, p.Planned.UnconfirmedRun = p.State.QueryID, types.StringNull()
	if p.Changed("sql", "catalog", "database", "triggers") || tfkit.IsSet(p.State.UnconfirmedRun) {
		p.Planned.QueryID = types.StringUnknown()
	}
}

func createStatement(ctx context.Context, op *tfkit.Operation[statementModel]) {
	if !op.Connect(ctx) {
		return
	}
	m, statement := op.Plan, op.Plan.statement(op.Call)
	if op.Failed() {
		return
	}
	earlier := op.AWS.Handover.AthenaRuns.Take(statement.Digest())
	m.QueryID, m.UnconfirmedRun = runStatement(ctx, op.Call, "sql", statement, earlier)
	if !op.Failed() || tfkit.IsSet(m.UnconfirmedRun) {
		op.Save(m)
	}
}

func updateStatement(ctx context.Context, op *tfkit.Operation[statementModel]) {
	if !op.Connect(ctx) {
		return
	}
	state, plan, token := op.State, op.Plan, op.State.unconfirmed()
	before, statement := state.statement(op.With(tfkit.Aside())), plan.statement(op.Call)
	if op.Failed() {
		return
	}
	if plan.QueryID.IsUnknown() && (statement.Digest() != before.Digest() || token.IsFor(statement)) {
		plan.QueryID, state.UnconfirmedRun = runStatement(ctx, op.Call, "sql", statement, token)
	} else {
		plan.QueryID = state.QueryID
	}
	if op.Failed() {
		op.Save(state)
		return
	}
	op.Save(plan)
}

func deleteStatement(ctx context.Context, op *tfkit.Operation[statementModel]) {
	m := op.State
	if m.DestroySQL.IsNull() && m.UnconfirmedRun.IsNull() || !op.Connect(ctx) {
		return
	}
	statement, token := m.statement(op.Call), m.unconfirmed()
	if op.Failed() {
		return
	}
	if m.DestroySQL.IsNull() {
		if token.IsFor(statement) {
			op.AWS.Handover.AthenaRuns.Leave(statement.Digest(), token)
		}
		return
	}
	if token.IsFor(statement) {
		// destroy_sql undoes sql, so it must neither race it nor follow its failure.
		succeeded, err := op.AWS.Athena.Succeeded(ctx, statement, token)
		if err != nil {
			op.Error("Cannot confirm Athena statement", err,
				"It is not known whether sql succeeded, so destroy_sql was not run. Fix that error and destroy again.")
		}
		if !succeeded {
			return
		}
	}
	statement.SQL, statement.Occasion = m.DestroySQL.ValueString(), athena.DestroyOccasion
	_, m.UnconfirmedRun = runStatement(ctx, op.Call, "destroy_sql", statement, token)
	if op.Failed() {
		op.Save(m)
	}
}

// runStatement runs the statement in an argument, or follows its earlier run if token is for it.
func runStatement(
	ctx context.Context, call *tfkit.Call, argument string, statement athena.Statement, token athena.RunToken,
) (queryID, unconfirmedRun types.String) {
	execution, err := call.AWS.Athena.Resume(ctx, statement, token)
	if unconfirmed, ok := errors.AsType[*athena.Unconfirmed](err); ok {
		call.Error("Cannot confirm Athena statement", err,
			"The statement may have run. Fix that error and apply again: "+
				"the provider will follow the same run, and starts another only if that one failed.")
		return tfkit.StringOrNull(execution.ID), types.StringValue(unconfirmed.Token.String())
	}
	if err != nil {
		call.On(argument).Error("Athena statement failed", err)
	}
	return tfkit.StringOrNull(execution.ID), types.StringNull()
}
