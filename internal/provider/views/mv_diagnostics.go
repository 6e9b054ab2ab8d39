package views

import (
	"errors"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

const scratchCure = `Set scratch_location = "s3://BUCKET/PREFIX" here or on the provider, ` +
	"in a bucket that the definer may read and write."

// warn reports the warnings about a view, which is named as in "sales.totals".
func warn(report tfkit.Report, view string, warnings []mv.Warning) {
	report = report.About(view)
	for _, w := range warnings {
		report.Warnf(w.Summary, "%s", tfkit.WithAdvice(tfkit.Sentence(w.Detail), w.Needs))
	}
}

// fail reports that the provider cannot do something to a view, such as "create" it.
func fail(report tfkit.Report, verb string, view catalog.Table, err error) {
	if refuseExposure(report, view, err) {
		return
	}
	var cure []string
	if errors.Is(err, mv.ErrNoScratch) {
		cure = append(cure, scratchCure)
	}
	report.Error("Cannot "+verb+" materialized view "+view.String(), err, cure...)
}

// refuseExposure reports err if it is an exposure, and says whether it was.
func refuseExposure(report tfkit.Report, view catalog.Table, err error) bool {
	refusal, refused := errors.AsType[*access.ExposureError](err)
	if !refused {
		return false
	}
	why := "A view has its own grants and LF-tags, and those that hide a column of a source do not carry over."
	cure := "Leave the column out of the query, or first take their access to the view away, in an apply of its own."
	if !refusal.Lasts {
		why = "AWS creates a view with its rows, and with only the default permissions and LF-tags of its database. " +
			"Its own access can be set only once its Glue job has ended."
		cure = "Leave the column out of the query."
	}
	cure += " If they read it through its database, keep the view in one that has a lakehouse_lf_enforcement " +
		"and LF-tags as strict as the column's, made in an earlier apply."
	lfschema.RefuseExposure(report.On("query"), "Building materialized view "+view.Database+"."+view.Name,
		refusal.Exposed, why, cure)
	return true
}
