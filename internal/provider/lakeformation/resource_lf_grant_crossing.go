package lakeformation

import (
	"context"
	"slices"

	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/sharing"
)

// checkCrossing judges a grant to another account as a share would be, with warnings, and refuses what no resource link takes.
func checkCrossing(ctx context.Context, p *tfkit.Plan[grantModel]) {
	// The plan that Terraform makes during apply would only repeat it.
	if p.AWS.Overlap.Closed() {
		return
	}
	m, account := p.Planned, p.Scope().Account
	share := sharing.Share{
		Target:      m.target(p.Report, p.Scope()),
		Recipients:  lakeformation.Outsiders(account, lfschema.Principals(m.Principals)),
		Permissions: lfschema.Permissions(m.Permissions),
	}
	if err := p.AWS.Sharing.CheckLinkGrant(ctx, share.Target, share.Permissions); err != nil {
		p.On("permissions").Error("Permission does not fit the target", err)
		return
	}
	if len(share.Recipients) == 0 || !slices.Contains(sharing.Kinds, share.Target.Kind) {
		return
	}
	survey := p.AWS.Sharing.SurveyGrant(ctx, share)
	reportObstacles(p.Report, share, survey, false)
	if survey.NeedsOptIns() && share.Target.Kind != lakeformation.KindTagPolicy {
		p.On("principals").Warnf("Another account needs opt-ins in hybrid mode", "Where %s is open to IAM, this grant counts only beside a "+
			"lakehouse_lf_optin on the table and one on its database. lakehouse_share makes them all.", share.Target)
	}
	kept := share.Permissions.Minus(lfschema.Permissions(m.Grantable))
	if len(kept) > 0 && slices.ContainsFunc(share.Recipients, principal.ID.IsAccounts) {
		p.On("grantable").Warnf("The other account cannot pass this grant on", "Without the grant option, its administrators cannot give %s "+
			"to any of its roles. Add that to grantable, or use lakehouse_share.", kept)
	}
}
