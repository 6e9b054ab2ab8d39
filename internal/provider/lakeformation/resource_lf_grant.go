package lakeformation

import (
	"context"
	"fmt"
	"slices"

	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type grantModel struct {
	setAttributes
	Principals  types.List `tfsdk:"principals"`
	Permissions types.Set  `tfsdk:"permissions"`
	Grantable   types.Set  `tfsdk:"grantable"`
}

func newGrantModel(target lakeformation.Spec, set lakeformation.GrantSet) grantModel {
	return grantModel{
		setAttributes: newSetAttributes(target),
		Principals:    tfkit.ListValue(set.Principals),
		Permissions:   tfkit.SetValue(set.Permissions),
		Grantable:     tfkit.SetOrNull(set.Grantable),
	}
}

func (m grantModel) Known() bool {
	return tfkit.Known(m.Target, m.Principals, m.Permissions, m.Grantable)
}

func (m grantModel) Declared(target lakeformation.Target) []lakeformation.Grant {
	return lakeformation.GrantSet{
		Principals:  lfschema.Principals(m.Principals),
		Target:      target,
		Permissions: lfschema.Permissions(m.Permissions),
		Grantable:   lfschema.Permissions(m.Grantable),
	}.Grants()
}

func (m grantModel) Holding(scope catalog.Scope, target lakeformation.Target, held []lakeformation.Grant) grantModel {
	permissionsValue := func(permissions lakeformation.Permissions, prior types.Set) types.Set {
		return tfkit.SetValue(tfkit.KeepSpelling(permissions, tfkit.Strings(prior), lakeformation.ParsePermission))
	}
	set, leftovers := lakeformation.SummarizeGrants(target, held)
	m.Principals = principalsValue(set.Principals, m.Principals)
	m.Permissions = permissionsValue(set.Permissions, m.Permissions)
	if len(set.Grantable) > 0 || !m.Grantable.IsNull() {
		m.Grantable = permissionsValue(set.Grantable, m.Grantable)
	}
	m.Leftovers = grantIDs(scope, leftovers)
	return m
}

func (m grantModel) identity(target lakeformation.Spec) tfkit.Identity {
	return tfkit.Identity{
		"target":      types.StringValue(target.ID()),
		"principals":  tfkit.ListValue(lfschema.Principals(m.Principals)),
		"permissions": tfkit.ListValue(lfschema.Permissions(m.Permissions)),
	}
}

var ownedGrants = &ownedSet[grantModel, lakeformation.Grant]{
	noun:         "grant",
	cannotCreate: "Cannot grant the permissions",
	cannotChange: "Cannot change the permissions",
	cannotDelete: "Cannot revoke the permissions",
	parseLeftover: func(scope catalog.Scope, id string) ([]lakeformation.Grant, error) {
		set, err := lakeformation.ParseGrantSet(scope, id)
		return set.Grants(), err
	},
	refresh:   (*lakeformation.Service).RefreshGrants,
	recheck:   (*lakeformation.Service).RecheckGrants,
	reconcile: reconcileGrants,
	targetOf:  func(g *lakeformation.Grant) *lakeformation.Target { return &g.Target },
	common:    lakeformation.CommonGrants,
	parts:     lakeformation.GrantParts,
}

var samePermissions = tfkit.SameValue(func(a, b types.Set) bool {
	return slices.Equal(lfschema.Permissions(a), lfschema.Permissions(b))
})

func grantResource() tfkit.Resource[grantModel] {
	return tfkit.Resource[grantModel]{
		Name: "lakehouse_lf_grant",
		Description: "Lake Formation permissions for many principals on one target. " +
			"Every edit is made in place and sends only the difference.",
		Attributes: map[string]schema.Attribute{
			"principals":  principalsArgument("Who gets the permissions."),
			"target":      targetArgument("What the permissions are on."),
			"permissions": tfkit.Argument{Attribute: lfschema.PermissionsAttribute(), Same: samePermissions},
			"grantable":   tfkit.Argument{Attribute: grantableAttribute(), Same: samePermissions},
			"leftovers": leftoversAttribute(
				"Grants of this resource that are in force only in part, after a failed apply or a revoke made elsewhere."),
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[grantModel]{
			Attributes: map[string]identityschema.Attribute{
				"target": targetID,
				"principals": identityschema.ListAttribute{
					RequiredForImport: true,
					ElementType:       types.StringType,
					Description:       "The principals.",
				},
				"permissions": optionalIDList("The permissions. Left out, all that the principals hold."),
			},
			Scoped:   true,
			Mutable:  true,
			Of:       ownedGrants.identity,
			ImportID: setImportID("principals", "permissions"),
		},
		Validate: validateGrant,
		Plan:     planGrant,
		Create:   ownedGrants.create,
		Read:     ownedGrants.read,
		Update:   ownedGrants.update,
		Delete:   ownedGrants.delete,
		Import:   importGrant,
		Moves:    []tfkit.Mover[grantModel]{tfkit.MoveFrom(moveGrant, "aws_lakeformation_permissions")},
	}
}

func grantableAttribute() schema.SetAttribute {
	return schema.SetAttribute{
		Optional:            true,
		ElementType:         types.StringType,
		MarkdownDescription: "Those of `permissions` that the principals may grant to others.",
		Validators:          []validator.Set{tfkit.Each{Check: tfkit.Parses(lakeformation.ParsePermission)}},
	}
}

func validateGrant(_ context.Context, report tfkit.Report, config grantModel) {
	permissions := lfschema.Permissions(config.Permissions)
	if target, valid := lfschema.CheckTarget(report.On("target"), config.Target); valid {
		lfschema.CheckFit(report, config.Principals, target, permissions)
	}
	extra := lfschema.Permissions(config.Grantable).Minus(permissions)
	if len(extra) > 0 && len(permissions) > 0 && tfkit.Known(config.Permissions) {
		report.On("grantable").Errorf("Grant option without its permission",
			"A principal can pass on only what it holds. Add %s to permissions, or take it out of grantable.", extra)
	}
}

func planGrant(ctx context.Context, p *tfkit.Plan[grantModel]) {
	ownedGrants.plan(ctx, p)
	if (p.Step == tfkit.Create || p.Step == tfkit.Update) && tfkit.Known(p.Planned.Target) && !p.Failed() && p.TryConnect(ctx) {
		if checkGrant(p.Call, p.Planned) && p.Planned.Known() {
			judgeGrant(ctx, p)
			checkCrossing(ctx, p)
		}
	}
	if p.Step != tfkit.Update || p.Changed("target") || !tfkit.Known(p.Planned.Grantable) {
		return
	}
	demoted := lfschema.Permissions(p.State.Grantable).Minus(lfschema.Permissions(p.Planned.Grantable))
	if kept := demoted.Intersect(lfschema.Permissions(p.Planned.Permissions)); len(kept) > 0 {
		p.On("grantable").Warnf("Removing a grant option may interrupt access",
			"If AWS will not revoke the option alone, %s is revoked and granted again in the next request. "+
				"Queries that need it can fail in between.", kept)
	}
}

// checkGrant reports what AWS would refuse in the known parts of a grant whose target is known, and whether it passes.
func checkGrant(call *tfkit.Call, m grantModel) bool {
	target := m.target(call.Report, call.Scope())
	if err := target.CheckGrantable(lfschema.Permissions(m.Grantable)); err != nil {
		call.On("grantable").Error("Grant option does not fit the target", err)
	}
	lfschema.CheckRecipients(call.Report, call.Scope(), lakeformation.GrantSet{
		Principals: lfschema.Principals(m.Principals), Target: target, Permissions: lfschema.Permissions(m.Permissions),
	})
	return !call.Failed()
}

// judgeGrant asks the model only about a grant that lifts a limit, or that could match an LF-tag while it lapses.
func judgeGrant(ctx context.Context, p *tfkit.Plan[grantModel]) {
	log := &p.AWS.LakeFormation.Renames
	target := log.Undo().Target(p.Planned.target(p.Report, p.Scope()))
	spec, _ := lfschema.Spec(p.Planned.Target)
	// An empty list may be a variable that came out empty.
	lifts := spec.ExcludedColumns != nil && len(spec.ExcludedColumns) == 0 && p.Changed("target", "principals")
	var old []lakeformation.Grant
	if p.Step == tfkit.Update {
		was := log.Done().Target(p.State.target(p.Report, p.Scope()))
		old, _ = ownedGrants.beforeAndAfter(p)
		lifts = lifts || !was.Equal(target) && was.Table != "" && was.Kind != lakeformation.KindTable &&
			access.Beneath(was, target.Object())
	}
	switch {
	case target.ResourceType == lakeformation.KindTable:
		judgeEdit(ctx, p, session.AccessEdit{Adds: []access.Change{access.Grant(p.Planned.Declared(target))}}, false)
	case lifts:
		warnOfGains(ctx, p.Call, "The grant on "+target.String(), []lakeformation.Target{target.Object()},
			access.Revoke(old), access.Grant(p.Planned.Declared(target)))
	}
}

func reconcileGrants(ctx context.Context, call *tfkit.Call, from, to []lakeformation.Grant) ([]lakeformation.Grant, error) {
	outcome, err := call.AWS.LakeFormation.ReconcileGrants(ctx, from, to)
	if err == nil && outcome.Unconfirmed != nil {
		call.Warn("Cannot read the grant back", outcome.Unconfirmed, "AWS accepted the grant, so it is recorded in state.")
	}
	if len(outcome.Implicit) > 0 {
		call.Warnf("Access remains without the grant",
			"AWS still lists %s, with no grant behind it that could be revoked. Data lake administrators, "+
				"an object's creator, and holders of ALL or of a wider grant have permissions implicitly. "+
				"The lakehouse_lf_access data source shows who can reach a table, and why.",
			lakeformation.List(outcome.Implicit))
	}
	return outcome.Held, err
}

func importGrant(ctx context.Context, op *tfkit.Operation[grantModel], id string) {
	asked, err := lakeformation.ParseGrantSet(op.Scope(), id)
	if err != nil {
		invalidImportID(op.Report, err, "database=sales;table=orders;principals=ARN,ARN;permissions=SELECT,DESCRIBE")
		return
	}
	set, err := op.AWS.LakeFormation.FindGrantSet(ctx, asked)
	if err != nil {
		op.Error("Cannot import the grant", err)
		return
	}
	op.Save(newGrantModel(set.Target.Spec(op.Scope()), set))
}

func moveGrant(_ context.Context, source awsstate.Permissions, to *tfkit.Moved[grantModel]) error {
	target, set, err := source.Parse()
	to.State = newGrantModel(target, set)
	to.Identity = to.State.identity(target)
	return err
}

type grantListModel struct {
	listFilter
	IncludeImplicit types.Bool `tfsdk:"include_implicit"`
}

func grantList() tfkit.List[grantListModel, grantModel] {
	attributes := listFilterAttributes()
	attributes["include_implicit"] = listschema.BoolAttribute{
		Optional: true,
		MarkdownDescription: "Also list the rows of `IAM_ALLOWED_PRINCIPALS`, and those of administrators " +
			"that they can pass on, most of which AWS made by itself. Naming such a `principal` does the same. " +
			"What is open to IAM in a table bucket in Lake Formation mode is always listed.",
	}
	return tfkit.List[grantListModel, grantModel]{
		Resource: grantResource(),
		Description: "Lists Lake Formation grants. Principals who hold the same permissions on a target " +
			"make one result. Grants with a condition are left out.",
		Attributes: attributes,
		Find:       findGrants,
	}
}

func findGrants(ctx context.Context, q *tfkit.Query[grantModel], config grantListModel) {
	grants := listRows(ctx, q.Call, config.listFilter, "grants", func(ctx context.Context) ([]lakeformation.Grant, error) {
		grants, err := q.AWS.LakeFormation.AllGrants(ctx)
		if err != nil || config.IncludeImplicit.ValueBool() || !config.Principal.IsNull() {
			return grants, err
		}
		return q.AWS.LakeFormation.WithoutImplicit(ctx, grants)
	})
	for _, set := range lakeformation.GrantSets(grants) {
		name := fmt.Sprintf("%s on %s for %s", set.Permissions, set.Target, namePrincipals(set.Principals))
		if !q.Emit(name, newGrantModel(set.Target.Spec(q.Scope()), set)) {
			return
		}
	}
}
