package lfschema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// mostListed and mostGaps keep a diagnostic short enough to be read.
const (
	mostListed = 5
	mostGaps   = 3
)

// Closing is a change that can take access away, as its diagnostics name it.
type Closing struct {
	// Change starts a sentence, as in "The enforcement", and Of is what it bears on.
	Change, Of string
	// Afterwards says in a sentence who has access after it.
	Afterwards string
	// Cure says in sentences how to keep those in who would be shut out.
	Cure string
}

// Warn tells a plan's reader who would lose access.
func (c Closing) Warn(report tfkit.Report, l access.Lockout) {
	if len(l.ShutOut) > 0 {
		report.Warnf(c.Change+" would lock principals out of "+c.Of, "%s\n\n%s", access.Summarize(l.ShutOut), c.Cure)
	}
	if len(l.Reduced) > 0 {
		report.Warnf(c.Change+" would reduce access to "+c.Of, "%s", access.Summarize(l.Reduced))
	}
	if len(l.Gaps) > 0 {
		report.Warnf("Not everybody's access could be evaluated on "+c.Of,
			"%s", tfkit.WithAdvice(listFirst(l.Gaps, mostGaps), l.Needs))
	}
}

// WarnOrStop is Warn, but stops the plan for a lock-out if accept_lockout_of is set and known.
// What cannot be seen is left to the apply, by when the caller may have been made an administrator.
func (c Closing) WarnOrStop(report tfkit.Report, l access.Lockout, acceptLockoutOf types.Set) {
	if len(l.ShutOut) > 0 && !acceptLockoutOf.IsNull() && tfkit.Known(acceptLockoutOf) {
		c.Refused(report, l.Err())
		return
	}
	c.Warn(report, l)
}

// WarnOfUnknown tells a plan's reader why it is not known who would lose access.
func (c Closing) WarnOfUnknown(report tfkit.Report, why error) {
	report.Warn("Cannot tell who would lose access to "+c.Of, why, c.Afterwards)
}

// Refused reports err if it is an access.LockoutError, and says whether it is.
func (c Closing) Refused(report tfkit.Report, err error) bool {
	l, refused := errors.AsType[*access.LockoutError](err)
	switch {
	case !refused:
	case len(l.ShutOut) > 0:
		var gaps string
		if len(l.Gaps) > 0 {
			gaps = "\n\nNot everything could be evaluated:\n" + listFirst(l.Gaps, mostGaps)
		}
		report.Errorf(c.Change+" would lock principals out", "%s\n\nNothing was changed. %s%s",
			access.Summarize(l.ShutOut), c.Cure, tfkit.WithAdvice(gaps, l.Needs))
	default:
		report.Errorf("Cannot tell who would lose access to "+c.Of,
			"%s\n\nNothing was changed. "+`To go ahead without knowing, set accept_lockout_of = ["*"].`,
			tfkit.WithAdvice(access.Lines(l.Blind), l.Needs))
	}
	return refused
}

// OptionalConsent is [Consent] for an accept_lockout_of without which a lock-out stops nothing. It is nil then.
func OptionalConsent(call *tfkit.Call, value types.Set) *access.Consent {
	if value.IsNull() {
		return nil
	}
	return new(Consent(call, value))
}

// Enforced names, for [session.Overlap], the absence of IAM_ALLOWED_PRINCIPALS from each of the targets.
func Enforced(targets ...lakeformation.Target) []string {
	parts := make([]string, len(targets))
	for i, target := range targets {
		parts[i] = "the enforcement of " + target.String()
	}
	return parts
}

// Registered names, for [session.Overlap], the registration of a location.
func Registered(locationARN string) string {
	return "the registration of " + lakeformation.ShortLocation(locationARN)
}

// WarnOfRefusedDefaults passes on AWS's refusals to close the new tables of a namespace.
func WarnOfRefusedDefaults(report tfkit.Report, refusals []error) {
	if len(refusals) > 0 {
		report.Warnf("New tables may be open to IAM", "%s\n\n"+
			"The tables that exist are closed. AWS may grant later ones to IAM_ALLOWED_PRINCIPALS; "+
			"a lakehouse_lf_enforcement on the namespace closes those at the next apply.", listFirst(refusals, mostGaps))
	}
}

// ListSome is a paragraph that lists the first few items, or nothing if there are none.
func ListSome[T any](items []T) string { return Paragraph(listFirst(items, mostListed)) }

// Paragraph sets text off from what goes before it, unless it is empty.
func Paragraph(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "\n\n" + text
}

func listFirst[T any](items []T, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s\n- and %d more", access.Lines(items[:most]), len(items)-most)
	}
	return access.Lines(items)
}
