package lakeformation

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type optInModel struct {
	setAttributes
	Principals types.List `tfsdk:"principals"`
}

func newOptInModel(target lakeformation.Spec, principals []principal.ID) optInModel {
	return optInModel{setAttributes: newSetAttributes(target), Principals: tfkit.ListValue(principals)}
}

func (m optInModel) Known() bool { return tfkit.Known(m.Target, m.Principals) }

func (m optInModel) Declared(target lakeformation.Target) []lakeformation.OptIn {
	return lakeformation.OptInSet{Principals: lfschema.Principals(m.Principals), Target: target}.OptIns()
}

func (m optInModel) Holding(scope catalog.Scope, target lakeformation.Target, held []lakeformation.OptIn) optInModel {
	var principals []principal.ID
	var ids []string
	for _, set := range lakeformation.OptInSets(held) {
		if set.Target.Equal(target) {
			principals = set.Principals
		} else {
			ids = append(ids, set.ID(scope))
		}
	}
	m.Principals, m.Leftovers = principalsValue(principals, m.Principals), tfkit.ListValue(ids)
	return m
}

func (m optInModel) identity(target lakeformation.Spec) tfkit.Identity {
	return tfkit.Identity{
		"target":     types.StringValue(target.ID()),
		"principals": tfkit.ListValue(lfschema.Principals(m.Principals)),
	}
}

var ownedOptIns = &ownedSet[optInModel, lakeformation.OptIn]{
	noun:         "opt-in",
	cannotCreate: "Cannot opt the principals in",
	cannotChange: "Cannot change the opt-ins",
	cannotDelete: "Cannot delete the opt-ins",
	parseLeftover: func(scope catalog.Scope, id string) ([]lakeformation.OptIn, error) {
		set, err := lakeformation.ParseOptInSet(scope, id)
		return set.OptIns(), err
	},
	refresh:   (*lakeformation.Service).RefreshOptIns,
	recheck:   (*lakeformation.Service).RecheckOptIns,
	reconcile: reconcileOptIns,
	keep:      keepOptIns,
	targetOf:  func(o *lakeformation.OptIn) *lakeformation.Target { return &o.Target },
	common:    lakeformation.CommonOptIns,
	parts:     lakeformation.OptInParts,
	protection: &protection[optInModel, lakeformation.OptIn]{
		plural: "opt-ins",
		split:  slices.Clone[[]lakeformation.OptIn],
		target: func(o lakeformation.OptIn) lakeformation.Target { return o.Target },
		add:    func(set []lakeformation.OptIn) access.Change { return access.OptIn(set) },
		remove: func(set []lakeformation.OptIn) access.Change { return access.OptOut(set) },
		claim:  (*lakeformation.Service).ClaimOptIns,
		mayDeclare: func(m optInModel, removal access.Change) []lakeformation.OptIn {
			removed, _ := removal.(access.OptOut)
			return slices.DeleteFunc(slices.Clone(removed), func(o lakeformation.OptIn) bool {
				return !mayCover(m.Target, o.Target) ||
					tfkit.Known(m.Principals) && !slices.Contains(lfschema.Principals(m.Principals), o.Principal)
			})
		},
		doubt: func(o lakeformation.OptIn) string {
			if onTables(o.Target) {
				return ""
			}
			return "AWS does not say whether an opt-in on a " + o.Target.Kind.String() + " reaches the tables in it."
		},
	},
}

func onTables(t lakeformation.Target) bool {
	return t.Kind == lakeformation.KindTable || t.Kind == lakeformation.KindAllTables
}

func optInResource() tfkit.Resource[optInModel] {
	return tfkit.Resource[optInModel]{
		Name: "lakehouse_lf_optin",
		Description: "Hybrid access mode opt-ins: Lake Formation's grants decide what these principals may do " +
			"on the target, while everyone else stays on IAM alone.",
		Attributes: map[string]schema.Attribute{
			"principals": principalsArgument("Who is opted in."),
			"target": targetArgument("A catalog, a database, a table, or all tables of a database.",
				lakeformation.OptInKinds...),
			"leftovers": leftoversAttribute("Opt-ins that remain on an earlier target after a failed apply."),
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[optInModel]{
			Attributes: map[string]identityschema.Attribute{
				"target":     targetID,
				"principals": optionalIDList("The principals. Left out, all who are opted in."),
			},
			Scoped:   true,
			Mutable:  true,
			Of:       ownedOptIns.identity,
			ImportID: setImportID("principals"),
		},
		Validate: validateOptIn,
		Plan:     planOptIn,
		Create:   ownedOptIns.create,
		Read:     ownedOptIns.read,
		Update:   ownedOptIns.update,
		Delete:   ownedOptIns.delete,
		Import:   importOptIn,
		Moves:    []tfkit.Mover[optInModel]{tfkit.MoveFrom(moveOptIn, "aws_lakeformation_opt_in")},
	}
}

func validateOptIn(_ context.Context, report tfkit.Report, config optInModel) {
	lfschema.CheckTarget(report.On("target"), config.Target, lakeformation.OptInKinds...)
	if slices.Contains(lfschema.Principals(config.Principals), principal.IAMAllowed) {
		report.On("principals").Errorf("Invalid principals", "IAM_ALLOWED_PRINCIPALS cannot be opted in. "+
			"To make Lake Formation decide for everyone, use lakehouse_lf_enforcement.")
	}
}

func planOptIn(ctx context.Context, p *tfkit.Plan[optInModel]) {
	ownedOptIns.plan(ctx, p)
	// Terraform plans again during apply, when what was unknown is known and the grants it depends on are made.
	if !p.Changed("principals", "target") || !tfkit.Known(p.Planned.Target) || p.Failed() || !p.TryConnect(ctx) {
		return
	}
	joining := lfschema.Principals(p.Planned.Principals)
	if !p.Changed("target") {
		joining = lakeformation.Without(joining, lfschema.Principals(p.State.Principals))
	}
	if len(joining) > 0 {
		warnOfShutOut(ctx, p.Call, p.Planned.target(p.Report, p.Scope()), joining)
	}
}

func warnOfShutOut(ctx context.Context, call *tfkit.Call, target lakeformation.Target, joining []principal.ID) {
	if err := call.AWS.LakeFormation.RequireAdmin(ctx); err != nil {
		call.Warn("Only a data lake administrator can opt principals in", err)
		return
	}
	switch losses, err := describeLockouts(ctx, call.AWS.Access, target, joining); {
	case err != nil:
		call.About(target.String()).Warn("Cannot tell whom the opt-in will shut out", err,
			"Once opted in, a principal has only what Lake Formation grants it. Check that each has a grant before you apply.")
	case losses != "":
		call.On("principals").Warnf("The opt-in will shut principals out of "+target.String(),
			"Once opted in, a principal has only what Lake Formation grants it. With the grants that exist now:\n\n%s\n\n"+
				"Where a grant is missing, add a lakehouse_lf_grant and name it in this resource's depends_on, "+
				"so that it is made first. If this plan makes that grant already, depends_on is all that is needed.", losses)
	}
}

func describeLockouts(
	ctx context.Context, model *access.Reader, target lakeformation.Target, joining []principal.ID,
) (string, error) {
	if onTables(target) {
		losses, unusable, err := model.Lockouts(ctx, lakeformation.OptInSet{Principals: joining, Target: target})
		text := access.Summarize(losses)
		if len(unusable) > 0 {
			text += "\n- A grant will not be enough for " + access.ShortNames(unusable) +
				": IAM must also allow lakeformation:GetDataAccess."
		}
		return text, err
	}
	without, err := model.WithoutGrantsIn(ctx, target, joining)
	if len(without) == 0 {
		return "", err
	}
	return fmt.Sprintf("- %s would have no grant on %s or on anything in it.", access.ShortNames(without), target), nil
}

func reconcileOptIns(ctx context.Context, call *tfkit.Call, from, to []lakeformation.OptIn) ([]lakeformation.OptIn, error) {
	outcome, err := call.AWS.LakeFormation.ReconcileOptIns(ctx, from, to)
	if err == nil && outcome.Unconfirmed != nil {
		call.Warn("Cannot read the opt-in back", outcome.Unconfirmed,
			"AWS accepted the opt-in, so it is recorded in state.")
	}
	return outcome.Held, err
}

func keepOptIns(ctx context.Context, call *tfkit.Call, from, to []lakeformation.OptIn) []lakeformation.OptIn {
	kept := call.AWS.Governance.OptInsToKeep(ctx, from, to)
	if len(kept) > 0 {
		call.On("target").Warnf("The opt-ins on "+kept[0].Target.String()+" stay in force",
			"The new target has no tables of its own, so the provider assumes that the namespace is being renamed. "+
				"Its tables would be open to IAM until they have moved.\n\n"+
				"If the old namespace is to stay, import these opt-ins afterwards and destroy them.")
	}
	return kept
}

func importOptIn(ctx context.Context, op *tfkit.Operation[optInModel], id string) {
	asked, err := lakeformation.ParseOptInSet(op.Scope(), id)
	if err != nil {
		invalidImportID(op.Report, err, "database=sales;table=orders;principals=ARN,ARN")
		return
	}
	set, err := op.AWS.LakeFormation.FindOptInSet(ctx, asked)
	if err != nil {
		op.Error("Cannot import the opt-in", fmt.Errorf("importing %q: %w", id, err))
		return
	}
	op.Save(newOptInModel(set.Target.Spec(op.Scope()), set.Principals))
}

func moveOptIn(_ context.Context, source awsstate.OptIn, to *tfkit.Moved[optInModel]) error {
	target, principals, err := source.Parse()
	to.State = newOptInModel(target, principals)
	to.Identity = to.State.identity(target)
	return err
}

func optInList() tfkit.List[listFilter, optInModel] {
	return tfkit.List[listFilter, optInModel]{
		Resource:    optInResource(),
		Description: "Lists hybrid access mode opt-ins, one result for each target. Opt-ins with a condition are left out.",
		Attributes:  listFilterAttributes(),
		Find:        findOptIns,
	}
}

func findOptIns(ctx context.Context, q *tfkit.Query[optInModel], config listFilter) {
	optIns := listRows(ctx, q.Call, config, "opt-ins", q.AWS.LakeFormation.AllOptIns)
	for _, set := range lakeformation.OptInSets(optIns) {
		name := fmt.Sprintf("%s on %s", namePrincipals(set.Principals), set.Target)
		if !q.Emit(name, newOptInModel(set.Target.Spec(q.Scope()), set.Principals)) {
			return
		}
	}
}
