package lakeformation

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/sharing"
)

type shareModel struct {
	shareProgress
	Target      types.Object `tfsdk:"target"`
	Recipients  types.List   `tfsdk:"recipients"`
	Permissions types.Set    `tfsdk:"permissions"`
	ShareARNs   types.List   `tfsdk:"resource_share_arns"`
}

func newShareModel(scope catalog.Scope, share sharing.Share) shareModel {
	return shareModel{
		shareProgress: newShareProgress(scope, "", sharing.Holdings{}),
		Target:        lfschema.TargetValue(share.Target.Spec(scope)),
		Recipients:    tfkit.ListValue(share.Recipients),
		Permissions:   tfkit.SetOrNull(share.Permissions),
		ShareARNs:     tfkit.ListValue[string](nil),
	}
}

// share needs a target that is known.
func (m shareModel) share(report tfkit.Report, scope catalog.Scope) sharing.Share {
	return sharing.Share{
		Target:      lfschema.Resolve(report.On("target"), scope, m.Target),
		Recipients:  lfschema.Principals(m.Recipients),
		Permissions: lfschema.Permissions(m.Permissions),
	}
}

func (m shareModel) with(scope catalog.Scope, sent sharing.Sent) shareModel {
	m.shareProgress, m.ShareARNs = newShareProgress(scope, sent.Status, sent.Holdings), tfkit.ListValue(sent.ShareARNs)
	return m
}

func shareResource() tfkit.Resource[shareModel] {
	permissions := lfschema.PermissionsAttribute()
	permissions.Required, permissions.Optional = false, true
	permissions.MarkdownDescription = "What the recipients may do. Left out, those of `SELECT` and `DESCRIBE` that fit the target."
	return tfkit.Resource[shareModel]{
		Name: "lakehouse_share",
		Description: "Shares a database, tables, columns, a data filter or a tag policy with other accounts. " +
			"The plan catches what would keep them from reading it.",
		Attributes: withShareProgress("`ACTIVE`; `PENDING` until every invitation is accepted; `UNCONFIRMED` if RAM does not say. "+
			"The next apply mends `INCOMPLETE`, `EXPIRED` and `FAILED`.", map[string]schema.Attribute{
			"target": targetArgument("What to share. A database comes with all its tables, present and future.", sharing.Kinds...),
			"recipients": principalList(true, tfkit.Parses(sharing.ParseRecipient), "Who gets it. Each is another account's id or `:root` ARN, "+
				"or the ARN of an organization, an organizational unit, or another account's role or user."),
			"permissions":         tfkit.Argument{Attribute: permissions, Same: samePermissions},
			"resource_share_arns": computedTexts("The RAM shares that carry it. Lake Formation may use them for other grants too."),
		}),
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[shareModel]{
			Attributes: map[string]identityschema.Attribute{
				"target":      targetID,
				"recipients":  identityschema.ListAttribute{RequiredForImport: true, ElementType: types.StringType, Description: "The recipients."},
				"permissions": optionalIDList("The permissions. Left out, the default ones."),
			},
			Scoped:  true,
			Mutable: true,
			Of: func(call *tfkit.Call, m shareModel) tfkit.Identity {
				share := m.share(call.Report, call.Scope())
				return tfkit.Identity{
					"target":      types.StringValue(share.Target.Spec(call.Scope()).ID()),
					"recipients":  tfkit.ListValue(share.Recipients),
					"permissions": tfkit.ListValue(share.Permissions),
				}
			},
			ImportID: setImportID("recipients", "permissions"),
		},
		Validate: validateShare,
		Plan:     planShare,
		Create:   sendShare,
		Read:     readShare,
		Update:   sendShare,
		Delete:   deleteShare,
		Import:   importShare,
	}
}

func validateShare(_ context.Context, report tfkit.Report, config shareModel) {
	target, valid := lfschema.CheckTarget(report.On("target"), config.Target, sharing.Kinds...)
	if err := sharing.CheckWritten(target, lfschema.Principals(config.Recipients), lfschema.Permissions(config.Permissions)); valid && err != nil {
		report.Error("Invalid share", err)
	}
}

// nextShare is where the plan for a new share leaves its arguments, for the Delete of one that it replaces.
// Revoking the last grants would delete RAM's share, and the recipients would have to accept again.
const nextShare tfkit.Private[*sharing.Share] = "successor"

func planShare(ctx context.Context, p *tfkit.Plan[shareModel]) {
	m := &p.Planned
	mends := p.Step == tfkit.Keep && p.State.status().NeedsApply()
	if mends {
		m.shareProgress, m.ShareARNs = unknownShareProgress, types.ListUnknown(types.StringType)
	}
	if p.Step != tfkit.Keep {
		nextShare.Clear(ctx, p.Call)
	}
	if !p.TryConnect(ctx) {
		return
	}
	if clash := p.Overlap(sharedBy); len(clash.Parts) > 0 {
		p.WarnOfOverlap("grant", clash, "")
	}
	if p.Step == tfkit.Destroy || p.Step == tfkit.Keep && !mends || !tfkit.Known(m.Target) {
		return
	}
	share := m.share(p.Report, p.Scope())
	if err := share.Check(p.Scope().Account); err != nil && !p.Failed() {
		p.Error("Invalid share", err)
	}
	if p.Failed() || !tfkit.Known(m.Recipients, m.Permissions) {
		return
	}
	m.Grants = grantIDs(p.Scope(), share.Grants())
	if p.Step == tfkit.Create {
		nextShare.Set(ctx, p.Call, &share)
	}
	if p.Step == tfkit.Update && share.ChangesCarrier(p.State.share(p.Report, p.Scope())) {
		p.On("target").Warnf("The recipients may have to accept a new invitation", "RAM keeps all tables, single tables and tag policies "+
			"in separate shares. Their readers have no access from this apply until their next apply of lakehouse_shared_database.")
	}
	if share.Target.ResourceType == lakeformation.KindTable {
		judgeEdit(ctx, p, session.AccessEdit{Adds: []access.Change{access.Grant(share.OwnGrants())}}, false)
	}
	// During apply, the write itself checks, and gives AWS's listings time to catch up.
	if !p.AWS.Overlap.Closed() && len(share.Recipients) > 0 {
		survey := p.AWS.Sharing.Survey(ctx, share, sharing.AfterPlan)
		reportObstacles(p.Report, share, survey, share.Adds(p.State.held(p.Report, p.Scope())))
	}
}

func sharedBy(scope catalog.Scope, m shareModel) []string {
	if !tfkit.Known(m.Target) {
		return nil
	}
	return lakeformation.GrantParts(m.share(tfkit.Aside(), scope).OwnGrants())
}

// reportObstacles makes them errors if stop is set, and otherwise warnings.
func reportObstacles(report tfkit.Report, share sharing.Share, survey sharing.Survey, stop bool) {
	at := report.On("target")
	for _, obstacle := range survey.Obstacles {
		if err := fmt.Errorf("sharing %s: %w", share.Target, obstacle.Err); stop {
			at.Error(obstacle.Summary, err, "If another provider mends this in the same plan, apply that first, with -target.")
		} else {
			at.Warn(obstacle.Summary, err)
		}
	}
	if survey.Unchecked != nil {
		at.Warn("Cannot check all that a share needs", fmt.Errorf("sharing %s: %w", share.Target, survey.Unchecked))
	}
}

func warnOfDelivery(report tfkit.Report, share sharing.Share, d sharing.Delivery) {
	switch {
	case d.Why == nil:
	case d.Status == sharing.Unconfirmed:
		report.Warn("Cannot confirm the share of "+share.Target.String(), d.Why, "The next plan looks again.")
	default:
		report.Warn("The share of "+share.Target.String()+" has not arrived", d.Why, "The next apply sends it again.")
	}
}

func sendShare(ctx context.Context, op *tfkit.Operation[shareModel]) {
	share, held := op.Plan.share(op.Report, op.Scope()), op.State.held(op.Report, op.Scope())
	if op.Failed() {
		return
	}
	if op.State.Target.IsNull() {
		held = op.AWS.Sharing.Inherit(share)
	}
	sent, err := op.AWS.Sharing.Send(ctx, share, held)
	stopped := errors.Is(err, sharing.ErrObstructed)
	reportObstacles(op.Report, share, sent.Survey, stopped)
	switch {
	case stopped:
	case err == nil:
		warnOfDelivery(op.Report, share, sent.Delivery)
		sent.Grants = share.Grants()
	default:
		op.Error("Cannot share "+share.Target.String(), err, "State records what is in force, and the next apply does the rest.")
	}
	if err == nil || !sent.Empty() {
		op.Save(op.Plan.with(op.Scope(), sent))
	}
}

func readShare(ctx context.Context, op *tfkit.Operation[shareModel]) {
	share, owned := op.State.share(op.Report, op.Scope()), op.State.held(op.Report, op.Scope())
	if op.Failed() {
		return
	}
	switch sent, err := op.AWS.Sharing.Inspect(ctx, share, owned); {
	case !found(op, "share of "+share.Target.String(), err):
	case sent.Empty() && len(share.Recipients) > 0:
		op.Remove()
	default:
		reportObstacles(op.Report, share, sent.Survey, false)
		warnOfDelivery(op.Report, share, sent.Delivery)
		op.Save(op.State.with(op.Scope(), sent))
	}
}

func deleteShare(ctx context.Context, op *tfkit.Operation[shareModel]) {
	held := op.State.held(op.Report, op.Scope())
	if op.Failed() {
		return
	}
	if left, err := op.AWS.Sharing.Withdraw(ctx, held, *cmp.Or(nextShare.Get(ctx, op.Call), &sharing.Share{})); err != nil {
		op.Error("Cannot withdraw the share", err, "State records what is in force, and the next apply does the rest.")
		op.State.shareProgress = newShareProgress(op.Scope(), sharing.Incomplete, left)
		op.Save(op.State)
	}
}

func importShare(_ context.Context, op *tfkit.Operation[shareModel], id string) {
	share, err := sharing.ParseShare(op.Scope(), id)
	if err != nil {
		invalidImportID(op.Report, err, "database=sales;recipients=444455556666")
		return
	}
	op.Save(newShareModel(op.Scope(), share))
}

func shareList() tfkit.List[listFilter, shareModel] {
	return tfkit.List[listFilter, shareModel]{
		Resource: shareResource(),
		Description: "Lists what the account shares with others. Recipients who hold the same permissions on a target make one result. " +
			"A grant on a database without one on its tables is no share; `lakehouse_lf_grant` lists it.",
		Attributes: listFilterAttributes(),
		Find:       findShares,
	}
}

func findShares(ctx context.Context, q *tfkit.Query[shareModel], config listFilter) {
	grants := listRows(ctx, q.Call, config, "shares", q.AWS.LakeFormation.AllGrants)
	for _, share := range sharing.SharesAmong(q.Scope().Account, grants) {
		if !q.Emit(fmt.Sprintf("%s with %s", share.Target, namePrincipals(share.Recipients)), newShareModel(q.Scope(), share)) {
			return
		}
	}
}
