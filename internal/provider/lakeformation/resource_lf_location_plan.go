package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func leavingHybrid(locationARN string) lfschema.Closing {
	name := lakeformation.ShortLocation(locationARN)
	return lfschema.Closing{
		Change:     "Leaving hybrid mode",
		Of:         name,
		Afterwards: "Everyone will reach " + name + " through Lake Formation's credentials, opted in or not.",
		Cure:       "Allow each lakeformation:GetDataAccess first, or list it in accept_lockout_of.",
	}
}

func planLocation(ctx context.Context, p *tfkit.Plan[locationModel]) {
	if p.Step != tfkit.Keep {
		nextLocation.Clear(ctx, p.Call)
	}
	moves := p.Changed("location") && !p.Planned.Location.IsUnknown()
	leavesHybrid := !moves && p.State.Hybrid.ValueBool() && p.Planned.Hybrid.Equal(types.BoolValue(false))
	if p.Step == tfkit.Replace && !moves {
		p.Consequence = "AWS cannot edit a registration to or from the service-linked role, " +
			"so the location is deregistered for a moment. Until it is registered again, queries that rely on " +
			"Lake Formation's credentials fail, and grants on the location itself may be lost." + regrantAdvice
	}
	if !p.TryConnect(ctx) {
		if leavesHybrid {
			leavingHybrid(tfkit.Trimmed(p.State.Location)).WarnOfUnknown(p.On("hybrid"), errors.New("AWS cannot be asked yet"))
		}
		return
	}
	expectRegistration(p)
	if clash := p.Overlap(registeredBy); len(clash.Parts) > 0 {
		p.RefuseOverlap(clash, "Without it, engines read the location with their callers' own IAM rights, "+
			"and the grants on the location may be lost.")
		return
	}
	switch {
	case p.Step == tfkit.Create:
		if !p.Planned.Location.IsUnknown() {
			nextLocation.Set(ctx, p.Call, p.Planned.registration(p.Call).ARN)
		}
	case p.Step == tfkit.Destroy || moves:
		warnOfDeregistering(ctx, p.Call, p.State.registration(p.Call).ARN)
	case p.Step == tfkit.Replace:
		checkRegistrationGap(ctx, p)
	}
	switch {
	case p.Failed():
	case leavesHybrid:
		checkLeavingHybrid(ctx, p)
	case p.Step != tfkit.Create && !moves && p.Changed("hybrid") && p.Planned.Hybrid.ValueBool():
		warnOfEnteringHybrid(ctx, p.Call, p.State.registration(p.Call).ARN)
	}
}

// expectRegistration tells the shares that are planned later.
func expectRegistration(p *tfkit.Plan[locationModel]) {
	switch m := p.Planned; {
	case p.Step == tfkit.Keep || p.Step == tfkit.Destroy:
	case !tfkit.Known(m.Location, m.Hybrid):
		p.AWS.Sharing.Expected.AddUnknown()
	case m.Hybrid.ValueBool():
		p.AWS.Sharing.Expected.Add(access.Register{LocationARN: m.registration(p.Call).ARN, Mode: access.Hybrid})
	default:
		p.AWS.Sharing.Expected.Add(access.Register{LocationARN: m.registration(p.Call).ARN, Mode: access.Registered})
	}
}

// warnOfEnteringHybrid says who gains. The configuration asks for that, so it is no matter if AWS will not tell.
func warnOfEnteringHybrid(ctx context.Context, call *tfkit.Call, locationARN string) {
	effects, _ := call.AWS.Enforcement.PreviewLocation(ctx, access.Register{LocationARN: locationARN, Mode: access.Hybrid})
	if len(effects) > 0 {
		call.On("hybrid").Warnf("Hybrid mode changes who has access to "+lakeformation.ShortLocation(locationARN),
			"Whoever is not opted in will use their own IAM rights.\n\n%s", access.Summarize(effects))
	}
}

func registeredBy(scope catalog.Scope, m locationModel) []string {
	arn, err := lakeformation.LocationARN(scope, m.Location.ValueString())
	if err != nil {
		return nil
	}
	return []string{lfschema.Registered(arn)}
}

func checkLeavingHybrid(ctx context.Context, p *tfkit.Plan[locationModel]) {
	arn, accepted, report := p.State.registration(p.Call).ARN, p.Planned.AcceptLockoutOf, p.On("hybrid")
	closing := leavingHybrid(arn)
	lockout, err := p.AWS.Enforcement.LeavingHybrid(ctx, arn, lfschema.Consent(p.Call, accepted), true)
	if accepted.IsNull() {
		report.About(lakeformation.ShortLocation(arn)).Warnf("Leaving hybrid mode can lock principals out", "%s%s\n\n"+
			"Set accept_lockout_of, even to an empty list, to stop the change if it locks out anybody else.",
			closing.Afterwards, lfschema.Paragraph(access.Summarize(lockout.ShutOut)))
		lockout.ShutOut = nil
	}
	if err != nil {
		closing.WarnOfUnknown(report, err)
		return
	}
	closing.WarnOrStop(report, lockout, accepted)
}

func checkRegistrationGap(ctx context.Context, p *tfkit.Plan[locationModel]) {
	if !tfkit.Known(p.Planned.AcceptExposureTo) {
		return
	}
	// An unknown role stands for another one than the service-linked role, which the apply then checks.
	planned := p.Planned
	planned.Location = p.State.Location
	if planned.RoleARN.IsUnknown() {
		planned.RoleARN = types.StringValue("unknown")
	}
	edit := planned.edit(p.Call, p.State.registration(p.Call))
	if err := p.AWS.Enforcement.CheckGap(ctx, edit, true); err != nil && !refusedGap(p.Report, edit, err) {
		lfschema.WarnOfUnknownExposure(p.Report, lfschema.Registered(edit.From.ARN), err)
	}
}

// refusedGap reports err if it is an enforcement.ExposureError, and says whether it is.
func refusedGap(report tfkit.Report, edit enforcement.LocationEdit, err error) bool {
	refusal, refused := errors.AsType[*enforcement.ExposureError](err)
	if refused {
		lfschema.RefuseExposure(report, "Replacing "+lfschema.Registered(edit.From.ARN), refusal.Exposed,
			"AWS cannot edit a registration to or from the service-linked role. "+
				"While the location is deregistered, engines read it with their callers' own IAM rights.",
			"First take away their IAM rights on the location's files.")
	}
	return refused
}

// warnOfDeregistering names what goes with a registration.
func warnOfDeregistering(ctx context.Context, call *tfkit.Call, locationARN string) {
	name := lakeformation.ShortLocation(locationARN)
	effects, err := call.AWS.Enforcement.PreviewLocation(ctx, access.Register{LocationARN: locationARN, Mode: access.Unregistered})
	var grants []lakeformation.Grant
	if err == nil {
		grants, err = call.AWS.LakeFormation.GrantsOnLocation(ctx, locationARN)
	}
	if err != nil {
		call.Warn("Cannot tell what goes with the registration of "+name, err,
			"Engines will read the location with their callers' own IAM rights, and the grants on it may be lost.")
		return
	}
	if len(effects) > 0 {
		call.Warnf("Deregistering "+name+" changes who has access",
			"Engines will read the location with their callers' own IAM rights.\n\n%s", access.Summarize(effects))
	}
	var holders []string
	for _, g := range grants {
		holders = append(holders, fmt.Sprint(access.ShortName(string(g.Principal)), " holds ", g.Permissions))
	}
	if len(holders) > 0 {
		call.Warnf("Deregistering "+name+" ends the grants on it", "Those that this plan does not revoke go too:%s",
			lfschema.ListSome(slices.Compact(slices.Sorted(slices.Values(holders)))))
	}
}
