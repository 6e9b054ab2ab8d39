package mv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// ErrNoScratch means that a job is needed, and has nowhere to keep its script.
var ErrNoScratch = fault.At(fault.Argument("scratch_location"),
	errors.New("changing a materialized view takes a Glue job, which needs an S3 folder for its script"))

// Outcome is how far a change got. It is meaningful beside an error too.
type Outcome struct {
	// View is the view as last seen, and nil if none that belongs to the caller is known.
	View *View
	// AccessOwed means that a new view has yet to be opened to IAM, or closed.
	// Pass it to the next Update.
	AccessOwed bool
	Warnings   []Warning
}

// phase is how far a change has got. In every phase but idle the job's record is
// all that can finish the work, so a change that ends there leaves the job behind.
type phase int

const (
	// idle: the record holds nothing that a later apply needs.
	idle phase = iota
	// resuming: an earlier apply left a record, which has yet to be dealt with.
	resuming
	// building: the job may drop the old view and create the new one, or may have.
	building
	// dropped: the old view is gone, and its access waits for a new one.
	dropped
	// settingAccess: the new view stands, and its access has yet to be set.
	settingAccess
	// removingJob: the view is deleted for good, and failing to remove its job is an error.
	removingJob
)

// change is one create, update or delete of a view.
type change struct {
	*Service
	Outcome
	job   *job
	phase phase
	// resumed means that an earlier apply built the view whose access is being set.
	resumed bool
	// roleChanged is the last time that the definer is known to have changed.
	roleChanged time.Time
}

func (c *change) warn(summary, format string, args ...any) {
	c.warnNeeding(0, summary, format, args...)
}

// warnNeeding adds to needs those of the errors among args.
func (c *change) warnNeeding(needs fault.Need, summary, format string, args ...any) {
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			needs |= fault.NeedsOf(err)
		}
	}
	w := Warning{Summary: summary, Detail: fmt.Sprintf(format, args...), Needs: needs}
	if !slices.Contains(c.Warnings, w) {
		c.Warnings = append(c.Warnings, w)
	}
}

// Create builds a view, or takes over the one that an interrupted Create built.
// Any other view of that name gives fault.ErrExists.
func (s *Service) Create(ctx context.Context, spec Spec) (Outcome, error) {
	return s.withJob(ctx, spec.View, func(c *change) error { return c.create(ctx, spec) })
}

// Update takes a view from one spec to another, and finishes what an
// interrupted change left. from may lack its Query.
func (s *Service) Update(ctx context.Context, from, to Spec, accessOwed bool) (Outcome, error) {
	return s.withJob(ctx, to.View, func(c *change) error { return c.update(ctx, from, to, accessOwed) })
}

// LastSeen is what an earlier Outcome said of a view.
type LastSeen struct {
	Location   string
	AccessOwed bool
}

// Delete drops a view and its data. spec needs no Query. If the same process
// then creates the view again, it gets its access back, as after a rebuild.
func (s *Service) Delete(ctx context.Context, spec Spec, last LastSeen) ([]Warning, error) {
	outcome, err := s.withJob(ctx, spec.View, func(c *change) error {
		if err := c.drop(ctx, spec, last); err != nil {
			return err
		}
		if err := c.dropUnmounted(ctx, spec.View, last.Location); err != nil {
			return err
		}
		// Nothing would come back for a job that a destroy left.
		c.phase = removingJob
		return c.job.remove(ctx)
	})
	return outcome.Warnings, err
}

func (s *Service) withJob(ctx context.Context, view catalog.Table, do func(*change) error) (Outcome, error) {
	unlock, err := s.locks.Lock(ctx, view)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	s.setBusy(view, true)
	defer s.setBusy(view, false)
	c := &change{Service: s}
	c.job, err = c.openJob(ctx, view)
	if err != nil {
		return Outcome{}, err
	}
	if c.job.record.builds() {
		c.phase = resuming
	}
	err = do(c)
	switch {
	case c.phase != idle || errors.Is(err, errMayBeRunning):
		if err != nil && c.job.definition != nil {
			err = fmt.Errorf("%w\n\nGlue job %s stays for now, since it records what is left to do. "+
				"The next apply finishes that and removes the job", err, c.job.name)
		}
	default:
		if removeErr := c.job.remove(ctx); removeErr != nil {
			c.warn("Glue job was not removed",
				"%v\n\nThe next apply tries again. It needs glue:DeleteJob, "+
					"and s3:DeleteObject in the scratch location.", removeErr)
		}
	}
	return c.Outcome, err
}

func (c *change) create(ctx context.Context, spec Spec) error {
	return c.converge(ctx, Spec{}, spec, func(View, record) error {
		c.phase = idle
		return fault.Exists(errors.New("the materialized view already exists"))
	})
}

func (c *change) update(ctx context.Context, from, to Spec, accessOwed bool) error {
	return c.converge(ctx, from, to, func(current View, rec record) error {
		c.View = &current
		if err := c.revokeLoan(ctx, c.job.record); err != nil {
			return err
		}
		if accessOwed {
			if err := c.setOwedAccess(ctx, current, from, to); err != nil {
				return err
			}
		}
		if NeedsRebuild(from, to) {
			return c.rebuild(ctx, oldView{View: current, openOver: from.openOver(current), spec: from}, to, rec)
		}
		if !sameChoice(from.IAMAccess, to.IAMAccess) {
			if err := c.changeIAMAccess(ctx, current, from.IAMAccess, rec); err != nil {
				return fmt.Errorf("setting who may read the view: %w", err)
			}
		}
		return c.reschedule(ctx, to, current)
	})
}

// converge makes the view what to says if there is none, or if it is the one that
// an interrupted change built. Any other view it leaves to standing, with the record of to.
func (c *change) converge(ctx context.Context, from, to Spec, standing func(current View, rec record) error) error {
	rec, err := newRecord(to)
	if err != nil {
		return err
	}
	switch current, err := c.Get(ctx, to.View); {
	case errors.Is(err, fault.ErrNotFound):
		return c.buildMissing(ctx, from, to, rec)
	case errors.Is(err, ErrNotAView) && c.job.record.Saved == nil:
		c.phase = idle
		return err
	case err != nil:
		return err
	case c.job.record.built(current):
		return c.resume(ctx, current, to, rec)
	default:
		return standing(current, rec)
	}
}

// buildMissing gives the new view the access of the one that an interrupted rebuild, or a Delete, dropped.
func (c *change) buildMissing(ctx context.Context, from, to Spec, rec record) error {
	saved, err := c.awaitingRestore(ctx, to.View)
	if err != nil {
		return err
	}
	// The handover stays to the end, so that the owners of grants find them before there is a job.
	defer c.deleted.Take(to.View)
	old := oldView{spec: from}
	c.phase = idle
	if saved = cmp.Or(saved, c.job.record.Saved); saved != nil {
		rec.Saved, c.phase = saved.forAnotherView(), dropped
		old = saved.droppedOr(old)
	}
	return c.build(ctx, to, rec, old)
}

// resume finishes the view that an interrupted change built, and goes on from there.
func (c *change) resume(ctx context.Context, current View, to Spec, rec record) error {
	if failure, removed := c.removeIfUnfilled(ctx, current); removed {
		return c.buildMissing(ctx, Spec{}, to, rec)
	} else if failure != nil {
		return failure
	}
	earlier := c.job.record
	earlier.IAMAccess = to.IAMAccess
	c.resumed = true
	if err := c.finish(ctx, current, earlier); err != nil {
		return err
	}
	c.resumed = false
	if earlier.Definition == rec.Definition {
		return c.reschedule(ctx, to, current)
	}
	// The caller's idea of the view is older than this one, so only AWS can say what to go back to.
	return c.rebuild(ctx, oldView{View: current, openOver: slices.Concat(earlier.Sources, current.Sources)}, to, rec)
}

// setOwedAccess does what the Create of a view could not.
func (c *change) setOwedAccess(ctx context.Context, current View, from, to Spec) error {
	rec, _ := newRecord(from) // AWS's list of sources stands in if these do not resolve
	rec.IAMAccess = to.IAMAccess
	if err := c.setAccess(ctx, current, rec); err != nil {
		c.AccessOwed = true
		return fmt.Errorf("setting who may read the view: %w", err)
	}
	return nil
}

func sameChoice(a, b *bool) bool { return a == b || a != nil && b != nil && *a == *b }

func (c *change) reschedule(ctx context.Context, spec Spec, current View) error {
	if current.Schedule == spec.Schedule {
		return nil
	}
	statements := []string{spec.rescheduleSQL()}
	if err := c.checkDefiner(ctx, spec); err != nil {
		return err
	}
	if err := c.define(ctx, spec, record{}, statements); err != nil {
		return err
	}
	takeBack := c.lend(ctx, current, lakeformation.Alter)
	err := c.runAsDefiner(ctx, func() ([]string, error) {
		view, err := c.Get(ctx, spec.View)
		if err != nil || view.Schedule == spec.Schedule {
			return nil, err
		}
		return statements, nil
	})
	if err := errors.Join(err, takeBack()); err != nil {
		return err
	}
	rescheduled := func(view View, err error) bool { return err == nil && view.Schedule == spec.Schedule }
	if view, err := c.await(ctx, spec.View, consistency.GlueTableLag, rescheduled); err == nil {
		c.View = &view
	}
	return nil
}

// await reads the view until done accepts the reply or timeout runs out, and returns the last reply.
func (c *change) await(
	ctx context.Context, name catalog.Table, timeout time.Duration, done func(View, error) bool,
) (view View, err error) {
	// The last reply says more than the end of the wait does.
	_, _ = consistency.Await(ctx, timeout, func(ctx context.Context) (bool, error) {
		view, err = c.Get(ctx, name)
		return done(view, err), nil
	})
	return view, err
}
