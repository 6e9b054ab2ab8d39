package mv

import "fmt"

const rebuildSteps = "The new query is checked first; then the view is dropped and computed again, " +
	"and its grants, tags and opt-ins are put back. Its readers fail in between."

// UpdatePlan is what Update will do.
type UpdatePlan struct {
	// Rebuilds means that the view will be dropped and built again, or may be.
	Rebuilds bool
	// ReadsBack means that the view's columns and location are known only afterwards.
	ReadsBack bool
	Warnings  []Warning
}

// PlanUpdate says what going from one spec to another will do. known is false
// while the query, the definer, the layout or the aliases of to are still to be filled in.
func PlanUpdate(from, to Spec, known bool, notes Notes) UpdatePlan {
	rebuilds := !known || NeedsRebuild(from, to)
	plan := UpdatePlan{Rebuilds: rebuilds, ReadsBack: rebuilds || notes.Interrupted || notes.AccessOwed}
	warn := func(summary, format string) {
		plan.Warnings = []Warning{{Summary: summary, Detail: fmt.Sprintf(format, from.View.Database+"."+from.View.Name)}}
	}
	switch {
	case notes.Interrupted:
		warn("Materialized view has unfinished work", "An earlier apply left the Glue job of %s behind. "+
			"This apply will wait for it, finish the change, put back any grants, tags and opt-ins that it saved, "+
			"and remove the job.")
	case !known:
		warn("Materialized view may be rebuilt",
			"The definition of %s is not known until apply. If it changes, the view is rebuilt. "+rebuildSteps)
	case rebuilds:
		warn("Materialized view will be rebuilt", "The query, the definer or the layout of %s changes. "+rebuildSteps)
	}
	return plan
}
