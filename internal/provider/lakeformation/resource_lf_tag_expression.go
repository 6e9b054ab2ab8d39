package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type expressionModel struct {
	Name        types.String `tfsdk:"name"`
	Tags        types.Map    `tfsdk:"tags"`
	Description types.String `tfsdk:"description"`
}

// unreadExpression names an expression; the refresh that follows an import or a move reads the rest.
func unreadExpression(name string) expressionModel {
	return expressionModel{Name: types.StringValue(name), Tags: lfschema.ExpressionValue(nil)}
}

func (m expressionModel) name() string { return tfkit.Trimmed(m.Name) }

// expression has no Tags while any of them is unknown.
func (m expressionModel) expression() lakeformation.NamedExpression {
	return lakeformation.NamedExpression{
		Name:        m.name(),
		Description: m.Description.ValueString(),
		Tags:        lfschema.Expression(m.Tags),
	}
}

func (m expressionModel) identity() tfkit.Identity {
	return tfkit.Identity{"name": types.StringValue(m.name())}
}

func (m expressionModel) describe() string { return "tag expression " + m.name() }

func expressionResource() tfkit.Resource[expressionModel] {
	return tfkit.Resource[expressionModel]{
		Name:        "lakehouse_lf_tag_expression",
		Description: "A named LF-tag expression, which grants refer to through `tag_policy.expression`.",
		Attributes: map[string]schema.Attribute{
			"name": nameArgument("The name. Another name is another expression.", tfkit.SameTrimmed, expressionUsage.ifUnused()),
			"tags": tfkit.Argument{
				Attribute: schema.MapAttribute{
					Required:    true,
					ElementType: tfkit.StringSetType,
					MarkdownDescription: "Values by key. An object matches if, for every key, it has one of the values. " +
						"`[\"*\"]` is any value.",
				},
				Same: tfkit.SameValue(func(a, b types.Map) bool {
					return lfschema.Expression(a).Equal(lfschema.Expression(b))
				}),
			},
			"description": schema.StringAttribute{Optional: true, MarkdownDescription: "What the expression is for."},
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[expressionModel]{
			Attributes: map[string]identityschema.Attribute{"name": tfkit.RequiredID("The expression's name.")},
			Scoped:     true,
			Mutable:    true,
			Of:         func(_ *tfkit.Call, m expressionModel) tfkit.Identity { return m.identity() },
			ImportID:   func(id tfkit.Identity) string { return id.Text("name") },
		},
		Describe: expressionModel.describe,
		Validate: validateExpression,
		Plan:     planExpression,
		Create:   createExpression,
		Read:     readExpression,
		Update:   updateExpression,
		Delete:   expressionUsage.guard(deleteExpression),
		Import:   importExpression,
		Moves:    []tfkit.Mover[expressionModel]{tfkit.MoveFrom(moveExpression, "aws_lakeformation_lf_tag_expression")},
	}
}

func validateExpression(_ context.Context, report tfkit.Report, config expressionModel) {
	if tags := lfschema.Expression(config.Tags); tags != nil {
		if err := tags.Check(); err != nil {
			report.On("tags").Invalid(err)
		}
	}
}

func expressionParts(_ catalog.Scope, m expressionModel) []string {
	if !tfkit.IsSet(m.Name) {
		return nil
	}
	return []string{m.describe()}
}

func planExpression(ctx context.Context, p *tfkit.Plan[expressionModel]) {
	planNamesake(ctx, p, strings.Join(expressionParts(catalog.Scope{}, p.Planned), ""))
	redefined := p.Changed("tags") && tfkit.Known(p.Planned.Name, p.Planned.Tags)
	subject, deleted := p.Planned, ""
	switch {
	case p.Step == tfkit.Replace:
		p.Consequence = "Deleting the expression deletes every grant on it." + regrantAdvice
		fallthrough
	case p.Step == tfkit.Destroy:
		subject, deleted = p.State, p.State.describe()
	case p.Step == tfkit.Update && p.Changed("tags") && tfkit.Known(p.Planned.Tags):
		p.About(p.State.describe()).On("tags").Warnf("Every grant on this expression changes with it",
			"Whoever holds a grant on %q will at once reach what is tagged %s, in place of %s.",
			p.State.name(), p.Planned.expression().Tags.Fold(), p.State.expression().Tags.Fold())
	}
	if !p.TryConnect(ctx) {
		return
	}
	planDeletion(p, "tag expression", p.Overlap(expressionParts), deleted, func() (dependents, error) {
		return expressionUsage(ctx, p.Call, subject)
	})
	if !redefined || deleted != "" || p.Failed() {
		return
	}
	change := access.SetExpression{Name: p.Planned.name(), Tags: p.Planned.expression().Tags}
	judgeEdit(ctx, p, session.AccessEdit{Adds: []access.Change{change}}, false)
	if p.Step == tfkit.Update {
		everywhere := []lakeformation.Target{
			lakeformation.CatalogTarget(p.Scope().Default()),
			lakeformation.CatalogTarget(p.Scope().Parent()),
		}
		warnOfGains(ctx, p.Call, "Changing "+p.State.describe(), everywhere, change)
	}
}

func createExpression(ctx context.Context, op *tfkit.Operation[expressionModel]) {
	switch err := op.AWS.LakeFormation.CreateExpression(ctx, op.Plan.expression()); {
	case succeedsNamesake(op, op.Plan.describe(), err):
		updateExpression(ctx, op)
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("Tag expression %q", op.Plan.name()), op.Plan.name())
	case err != nil:
		op.Error("Cannot create the tag expression", fmt.Errorf("%s: %w", op.Plan.describe(), err))
	default:
		op.Save(op.Plan)
	}
}

func readExpression(ctx context.Context, op *tfkit.Operation[expressionModel]) {
	m, recorded := op.State, op.State.expression()
	actual, err := op.AWS.LakeFormation.Expression(ctx, recorded.Name)
	if !found(op, op.State.describe(), err) {
		return
	}
	if !actual.Tags.Equal(recorded.Tags) {
		m.Tags = lfschema.ExpressionValue(actual.Tags)
	}
	if actual.Description != recorded.Description {
		m.Description = tfkit.StringOrNull(actual.Description)
	}
	op.Save(m)
}

func updateExpression(ctx context.Context, op *tfkit.Operation[expressionModel]) {
	if e := op.Plan.expression(); !e.Equal(op.State.expression()) {
		if err := op.AWS.LakeFormation.UpdateExpression(ctx, e); err != nil {
			op.Error("Cannot change the tag expression", fmt.Errorf("%s: %w", op.Plan.describe(), err))
			return
		}
	}
	op.Save(op.Plan)
}

func deleteExpression(ctx context.Context, op *tfkit.Operation[expressionModel]) {
	if leaveToNamesake(ctx, op, op.State.describe()) {
		return
	}
	if err := op.AWS.LakeFormation.DeleteExpression(ctx, op.State.name()); err != nil {
		op.Error("Cannot delete the tag expression", fmt.Errorf("%s: %w", op.State.describe(), err))
	}
}

func importExpression(_ context.Context, op *tfkit.Operation[expressionModel], name string) {
	op.Save(unreadExpression(name))
}

func moveExpression(_ context.Context, source awsstate.Block, to *tfkit.Moved[expressionModel]) error {
	to.State = unreadExpression(source.Name)
	to.Identity = to.State.identity()
	return nil
}
