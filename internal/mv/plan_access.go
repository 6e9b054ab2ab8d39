package mv

import (
	"context"
	"errors"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
)

// PlanAccess says what building a view would do to access, without changing anything.
// from is nil in the plan of a create, which may also be that of a replacement.
// The error is an *access.ExposureError, or says why that cannot be told. What does not
// exist yet exposes nothing here: the build itself checks again.
func (s *Service) PlanAccess(ctx context.Context, from *Spec, to Spec) ([]Warning, error) {
	c := &change{Service: s}
	rec, err := newRecord(to)
	if err != nil {
		return nil, nil //nolint:nilerr // validation reports a query that does not resolve
	}
	switch notAdmin := s.lake.RequireAdmin(ctx); {
	case notAdmin == nil:
	case from != nil:
		c.warn("Rebuilding a materialized view takes a data lake administrator",
			"Nobody else can save all the grants of %s, so an apply by this caller will leave the view as it is, "+
				"and fail. %v", to.View, notAdmin)
	case to.View.Catalog.IsS3Tables() || to.IAMAccess != nil:
		c.warn("Opening a materialized view takes a data lake administrator",
			"This caller can create %s, but may be unable to set who reads it. %v", to.View, notAdmin)
	}
	if !s.seesAllGrants(ctx) {
		return c.Warnings, access.ErrSeesTooLittle
	}
	var old oldView
	old, rec.Saved, err = s.predecessor(ctx, from, to)
	if err != nil {
		return c.Warnings, err
	}
	r, err := s.judge(ctx, to, rec, old, true)
	if r == nil || err != nil {
		return c.Warnings, err
	}
	if rec.Saved != nil {
		rec.Sources = existing(r.forecast.Snapshot, rec.Sources)
		c.warnOfGovernedSources(ctx, to, rec)
	}
	window, err := r.window(ctx)
	if len(window) > 0 {
		c.warn("Materialized view can be open while it is built",
			"Until its Glue job has ended, or until the next apply if this one is cut off, %s has only the default "+
				"permissions and the LF-tags of its database.\n\n%s\n\nIt shows them nothing that Lake Formation hides "+
				"from them in its sources. To rule this out, keep the view in a database that is as closed as the view.",
			to.View, access.Summarize(window))
	}
	if err == nil && len(r.forecast.Blind) > 0 {
		err = errors.New(r.forecast.Blind[0])
	}
	if err == nil && len(rec.Unresolved) > 0 {
		err = errors.New("the query reads a table through IDENTIFIER, which is not followed")
	}
	return c.Warnings, err
}

// predecessor returns the view that the build would follow, with its access, or no access if there is none.
func (s *Service) predecessor(ctx context.Context, from *Spec, to Spec) (old oldView, saved *savedAccess, err error) {
	if from != nil {
		old.spec = *from
	}
	old.View, err = s.Get(ctx, to.View)
	if err != nil && !gone(err) {
		return old, nil, err
	}
	stands := err == nil
	saved, err = s.awaitingRestore(ctx, to.View)
	if err != nil || !stands {
		if saved != nil {
			old = saved.droppedOr(old)
		}
		return old, saved, err
	}
	present, err := s.readAccess(ctx, old.View)
	switch {
	case err != nil:
		return old, nil, err
	case saved != nil:
		// The view is the one that an interrupted apply built, whatever the caller has on record.
		return oldView{View: old.View}, saved.beside(present), nil
	}
	present.Sources = old.spec.openOver(old.View)
	return old, present, nil
}

func (c *change) warnOfGovernedSources(ctx context.Context, to Spec, rec record) {
	view := View{Table: to.View}
	rec.Unresolved = nil
	open, added, err := c.shouldOpen(ctx, view, rec)
	if err != nil {
		return
	}
	if len(added) > 0 {
		c.warnNeeding(fault.NeedsGrant, "Materialized view will no longer be open to IAM",
			"%s will read %s, which Lake Formation governs, so those who read it through IAM alone will be shut out. "+
				"Grant SELECT, or set grant_iam_access = true.",
			to.View, strings.Join(added, ", "))
	}
	if !open {
		return
	}
	rec.Saved = nil
	if _, governed, _ := c.shouldOpen(ctx, view, rec); len(governed) > 0 && !to.Consent.Anybody {
		c.warn("Materialized view stays open over a governed source",
			"%s is open to IAM and will be again, although Lake Formation governs %s: "+
				"anyone whose IAM policy reaches the view can read what the new query selects. "+
				"Set grant_iam_access = false to close it, or true if that is meant.",
			to.View, strings.Join(governed, ", "))
	}
}
