package mv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// minOvertime is the least that a roll-back is given: the default time-out, under which the old view may have been built.
const minOvertime = time.Hour

// oldView is the view that a rebuild drops.
type oldView struct {
	View
	// openOver becomes savedAccess.Sources.
	openOver []catalog.Table
	// spec builds it again if the new one fails. It has no Query if that is not possible.
	spec Spec
}

// definedBy is the old view's spec as far as that is known. With no query
// to go by, its columns are taken to show what their namesakes in next do.
func (old oldView) definedBy(next Spec) Spec {
	if old.spec.Query.Text() != "" {
		return old.spec
	}
	if query, err := scanQuery(old.Query); err == nil {
		next.Query, next.Aliases = query, old.Aliases()
	}
	return next
}

// withSpec fills in a spec that is missing from AWS's copy of the view, and what that lacks from next.
func (old oldView) withSpec(next Spec) oldView {
	if _, err := ParseQuery(old.Query); err == nil && old.spec.Query.Text() == "" {
		old.spec = old.definedBy(next)
		old.spec.Definer, old.spec.Schedule, old.spec.IAMAccess = cmp.Or(old.Definer, next.Definer), old.Schedule, nil
		old.spec.Layout = Layout{Managed: old.Managed}
	}
	return old
}

// rebuild saves the old view's access in rec, and builds the new one in its place.
func (c *change) rebuild(ctx context.Context, old oldView, to Spec, rec record) error {
	saved, err := c.saveAccess(ctx, old.View)
	if err != nil {
		return fmt.Errorf("the view is unchanged, because its grants, "+
			"tags and opt-ins could not be saved for the rebuild: %w", err)
	}
	saved.Sources = old.openOver
	rec.Replaces, rec.Saved, rec.Lent = old.incarnation(), saved, c.loanForRebuild(ctx, old.View, saved, to.Definer)
	return c.build(ctx, to, rec, old.withSpec(to))
}

// build creates the view, in place of rec.Replaces if there is one. If the old
// view is dropped by it and the new one then fails, the old one is built again, if its spec has a Query.
func (c *change) build(ctx context.Context, spec Spec, rec record, old oldView) error {
	allowed := timeLeft(ctx)
	if err := c.checkDefiner(ctx, spec); err != nil {
		return err
	}
	if err := c.checkTables(ctx, spec.View, rec.Sources); err != nil {
		return err
	}
	if err := c.checkExposure(ctx, spec, rec, old); err != nil {
		return err
	}
	statements, err := c.buildSQL(ctx, spec, rec, old)
	if err != nil {
		return err
	}
	if err := c.define(ctx, spec, rec, statements); err != nil {
		return err
	}
	if rec.Replaces != "" {
		if err := c.proveRebuild(ctx, spec, old.View); err != nil {
			return fmt.Errorf("nothing was dropped, and the view is unchanged: %w", err)
		}
	}

	c.phase = building
	if err := c.grantLoan(ctx, rec); err != nil {
		return err
	}
	stopWatching := c.watch(ctx, spec.View, rec)
	runErr := c.runBuild(ctx, spec, rec, statements)
	if vanished := stopWatching(); len(vanished) > 0 {
		c.warn("Grants that disappeared during the rebuild are not restored",
			"Lake Formation stopped listing these while Glue still showed the old %s: %s. If nobody revoked them, "+
				"apply again for those that the configuration declares, and grant the others again.",
			spec.View, lakeformation.List(vanished))
	}
	if errors.Is(runErr, errMayBeRunning) {
		return runErr
	}

	// What the job did has to be recorded and finished even after Ctrl-C.
	after, cancel := consistency.Outlast(ctx)
	defer cancel()
	view, readErr := c.awaitBuilt(after, spec.View, rec, readBackTimeout(rec, runErr))
	if readErr == nil && rec.built(view) {
		if failure, removed := c.removeIfUnfilled(ctx, view); removed {
			runErr, readErr = failure, errNoView
		} else if failure != nil {
			return failure
		}
	}
	switch judgeBuild(rec, runErr, view, readErr) {
	case newViewStands:
		if runErr != nil {
			c.warn("The Glue job failed after it created the view", "%v", runErr)
		}
		c.warnOfScratch(view, spec)
		return c.finish(after, view, rec)
	case newViewUnread:
		c.View, c.AccessOwed, c.phase = &View{Table: spec.View, Schedule: spec.Schedule}, true, idle
		c.warn("Materialized view was created but cannot be read back",
			"%v\n\nThe next apply reads it and sets who may read it.", readErr)
		return nil
	case oldViewStands:
		return errors.Join(fmt.Errorf("nothing was dropped, and the view is unchanged: %w", runErr),
			c.revokeLoan(after, rec))
	case nothingBuilt:
		c.phase = idle
		return runErr
	case oldViewLost:
		c.View, c.phase = nil, dropped
		c.lake.Forget()
		overtime, cancel := withOvertime(ctx, allowed)
		defer cancel()
		return c.rollBack(overtime, spec, rec, old, runErr)
	default:
		return errors.Join(runErr, fmt.Errorf("reading the view after its job: %w", readErr))
	}
}

// buildSQL computes the view once, unless there would be no way back from a failure after the drop.
func (c *change) buildSQL(ctx context.Context, spec Spec, rec record, old oldView) ([]string, error) {
	if rec.Replaces == "" {
		return []string{spec.createSQL()}, nil
	}
	checks := append([]string{spec.Query.CheckSQL()}, spec.Query.sourceTrialsSQL()...)
	if !c.canRemake(ctx, old.spec, spec) {
		if risksLayout(old.spec, spec) {
			return nil, errRiskyLayout
		}
		checks = []string{spec.Query.TrialSQL()}
	}
	if spec.Schedule.inMinutes() && spec.Schedule != old.Schedule {
		checks = append(checks, spec.rescheduleSQL())
	}
	return append(checks, spec.dropSQL(), spec.createSQL()), nil
}

// timeLeft is zero if ctx has no deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return 0
}

// withOvertime returns a context with a time limit of its own in place of ctx's: keeping to a time-out is not
// worth leaving the readers without a view. Ctrl-C ends it, unless ctx has timed out before.
func withOvertime(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	overtime, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(limit, minOvertime))
	interrupt := func() {
		if errors.Is(context.Cause(ctx), context.Canceled) {
			cancel()
		}
	}
	stop := context.AfterFunc(ctx, interrupt)
	interrupt()
	return overtime, func() {
		stop()
		cancel()
	}
}

// runBuild runs the job. A run that is repeated leaves out what the one before it did.
func (c *change) runBuild(ctx context.Context, spec Spec, rec record, statements []string) error {
	first := true
	return c.runAsDefiner(ctx, func() ([]string, error) {
		if first {
			first = false
			return statements, nil
		}
		switch view, err := c.awaitBuilt(ctx, spec.View, rec, 0); {
		case errors.Is(err, fault.ErrNotFound):
			return []string{spec.createSQL()}, nil
		case err != nil, rec.built(view):
			return nil, err
		}
		return statements, nil
	})
}

// readBackTimeout is how long the new view is given to show after its job has ended.
func readBackTimeout(rec record, runErr error) time.Duration {
	switch {
	case runErr == nil:
		return consistency.GlueTableLag
	case rec.Replaces != "":
		// Believing a late read, that the old view stands, would lose its grants.
		return consistency.ListingLag
	}
	return time.Second
}

// buildResult is what a job that has ended did to the view.
type buildResult int

const (
	// resultUnknown: the view cannot be read, so the job stays for the next apply.
	resultUnknown buildResult = iota
	newViewStands
	// newViewUnread: the job succeeded, and there is no saved access to lose by trusting it.
	newViewUnread
	oldViewStands
	// nothingBuilt: the job failed, and there is no saved access.
	nothingBuilt
	// oldViewLost: the job failed after the old view was dropped.
	oldViewLost
)

// judgeBuild goes by how the job ended, and by what a read of the view then gave.
func judgeBuild(rec record, runErr error, view View, readErr error) buildResult {
	switch {
	case readErr == nil && (runErr == nil || rec.built(view)):
		return newViewStands
	case runErr == nil && rec.Saved == nil:
		return newViewUnread
	case runErr == nil, readErr != nil && !gone(readErr):
		return resultUnknown
	case readErr == nil && rec.Replaces != "":
		return oldViewStands
	case rec.Saved == nil:
		return nothingBuilt
	}
	return oldViewLost
}

// rollBack builds old again, with the access that rec saved, after the build of failed.
func (c *change) rollBack(ctx context.Context, failed Spec, rec record, lost oldView, cause error) error {
	old := lost.spec
	if rec.Replaces == "" || old.Query.Text() == "" || ctx.Err() != nil {
		return fmt.Errorf("the old view was dropped, and the new one was not created: %w", cause)
	}
	old.Scratch, old.JobTags, old.Consent = failed.Scratch, failed.JobTags, failed.Consent
	// The failed job has just started with these, while the old ones may be gone. The old size is known to suffice.
	old.Job.Connections, old.Job.SecurityConfiguration = failed.Job.Connections, failed.Job.SecurityConfiguration
	oldRec, err := newRecord(old)
	if err == nil {
		k := c.lockCustody(old.View)
		oldRec.Saved, err = c.latest(ctx, old.View, k, rec)
		k.Unlock()
	}
	if err == nil {
		err = c.build(ctx, old, oldRec, lost)
	}
	if err != nil {
		// Only its text is kept, since a refusal to expose the old view is not about the new query.
		return fault.Needing(fmt.Errorf("the new view could not be created: %w\n\nPutting the old one back failed too: %s",
			cause, err.Error()), fault.NeedsOf(err))
	}
	return fmt.Errorf("the new view could not be created, so the old one was built again, with its grants, "+
		"tags and opt-ins: %w", cause)
}

func (c *change) define(ctx context.Context, spec Spec, rec record, statements []string) error {
	governed, err := c.governedCatalogs(ctx, spec, append([]catalog.Table{spec.View}, rec.Sources...))
	if err == nil && rec.builds() && governed[c.clients.Scope.Default()] {
		err = c.checkFullTableAccess(ctx)
	}
	if err != nil {
		return err
	}
	k := c.lockCustody(spec.View)
	defer k.Unlock()
	if rec.Saved != nil {
		rec.Saved = rec.Saved.amended(k.later)
	}
	return c.job.define(ctx, spec, spec.sparkConf(c.clients.Scope.Region, governed), rec, statements)
}

// awaitBuilt reads the view, for up to timeout if the one that rec describes does not show.
func (c *change) awaitBuilt(ctx context.Context, name catalog.Table, rec record, timeout time.Duration) (View, error) {
	began := time.Now()
	return c.await(ctx, name, timeout, func(view View, err error) bool {
		return err == nil && rec.built(view) || fault.AccessDenied(err) && time.Since(began) > consistency.ListingLag
	})
}

// finish sets the access of a view that the job built, after which the job can go.
func (c *change) finish(ctx context.Context, view View, rec record) error {
	c.View, c.phase = &view, settingAccess
	set := c.setAccess
	if rec.Saved != nil {
		set = c.restore
	}
	err := set(ctx, view, rec)
	if err != nil && rec.Saved != nil {
		return fmt.Errorf("the view was rebuilt, but not all of its grants, "+
			"tags and opt-ins are back (to give them up, delete Glue job %s): %w", c.job.name, err)
	}
	c.phase = idle
	if err != nil {
		// An error would taint the view, and have the next apply pay to drop and build it.
		c.AccessOwed = true
		c.warn("Materialized view was created but its access was not set",
			"%v\n\nUntil the next apply sets it, %s may be unreadable, or open through its database's defaults.",
			err, view.Table)
	}
	return nil
}

func (c *change) warnOfScratch(view View, spec Spec) {
	if data, err := catalog.ParseLocation(view.Location); err == nil && spec.Scratch.Contains(data) {
		c.warn("Materialized view keeps its data in the scratch location",
			"Database %s has no location, so AWS put the view's data in %s. Keep lifecycle rules away from it, "+
				"or give the database a location and replace the view.", view.Database, view.Location)
	}
}
