package mv

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// custody is what this process knows of changes to a view's access since it was saved.
// Other processes learn of them from the job's record.
type custody struct {
	// Mutex guards the rest, and is held while the job's record is written or the saved access is put back.
	sync.Mutex
	later lakeformation.Amendment
	// amendments counts what has gone into later.
	amendments int
	// busy means that this process is changing the view.
	busy bool
}

// lockCustody returns a view's custody, for the caller to unlock.
func (s *Service) lockCustody(view catalog.Table) *custody {
	stored, _ := s.custodies.LoadOrStore(view, &custody{})
	k, _ := stored.(*custody)
	k.Lock()
	return k
}

func (s *Service) setBusy(view catalog.Table, busy bool) {
	k := s.lockCustody(view)
	defer k.Unlock()
	k.busy = busy
}

// forgetLater precedes a fresh reading of the view's access, which has it all but a revoke that is still under way.
func (s *Service) forgetLater(view catalog.Table) {
	k := s.lockCustody(view)
	defer k.Unlock()
	k.later = lakeformation.Amendment{Removed: lakeformation.Governance{Grants: k.later.Removed.Grants}}
}

// Amend implements [lakeformation.Custodian].
func (s *Service) Amend(ctx context.Context, view catalog.Table, a lakeformation.Amendment) error {
	busy, err := s.amend(ctx, view, a)
	if err != nil || !busy || a.Added.Empty() {
		return err
	}
	// Between the drop and the create there is nothing to grant on or to tag.
	if _, err := s.Get(ctx, view); errors.Is(err, fault.ErrNotFound) {
		unlock, err := s.locks.Lock(ctx, view)
		if err != nil {
			return fmt.Errorf("waiting for materialized view %s to be built: %w", view, err)
		}
		unlock()
	}
	return nil
}

func (s *Service) amend(ctx context.Context, view catalog.Table, a lakeformation.Amendment) (busy bool, err error) {
	k := s.lockCustody(view)
	defer k.Unlock()
	k.later = k.later.Then(a)
	k.amendments++
	// A new grant that another process's rebuild loses exposes nothing, and its owner's next plan shows it.
	if a.Removed.Empty() && len(a.Added.Tags)+len(a.Added.OptIns)+len(a.Added.Filters) == 0 && !k.busy {
		return false, nil
	}
	j, err := s.jobWithSavedAccess(ctx, view)
	if j == nil {
		return k.busy, err
	}
	rec := j.record
	rec.Saved = rec.Saved.amended(a)
	if err := j.rewrite(ctx, rec); err != nil && !fault.Is(err, "EntityNotFoundException") {
		err = fmt.Errorf("materialized view %s is being rebuilt, and Glue job %s would undo this change: %w", view, j.name, err)
		return k.busy, fault.WithCure(err, fault.Cure{
			Text: "Finish the view's apply first, or allow the caller glue:UpdateJob, and iam:PassRole on the view's definer.",
		})
	}
	return k.busy, nil
}

// jobWithSavedAccess returns nil if there is none, or if the caller may not read jobs.
func (s *Service) jobWithSavedAccess(ctx context.Context, view catalog.Table) (*job, error) {
	j, err := s.readJob(ctx, view)
	switch {
	case fault.AccessDenied(err), errors.Is(err, errForeignJob), err == nil && j.record.Saved == nil:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return j, nil
}

// Owed implements [lakeformation.Custodian].
func (s *Service) Owed(ctx context.Context, view catalog.Table) ([]lakeformation.Grant, error) {
	saved, err := s.awaitingRestore(ctx, view)
	if saved == nil {
		return nil, err
	}
	return saved.Grants, nil
}

// awaitingRestore returns the access of a view that has been dropped, as it is to be put back, or nil.
func (s *Service) awaitingRestore(ctx context.Context, view catalog.Table) (*savedAccess, error) {
	k := s.lockCustody(view)
	defer k.Unlock()
	if saved := s.deleted.Peek(view); saved != nil {
		return saved.amended(k.later), nil
	}
	j, err := s.jobWithSavedAccess(ctx, view)
	if j == nil {
		return nil, err
	}
	if current, err := s.Get(ctx, view); err == nil && !j.record.built(current) {
		return nil, nil
	}
	return j.record.Saved.amended(k.later), nil
}

// latest is rec's saved access after every change that this process knows of, or that another has recorded.
func (c *change) latest(ctx context.Context, view catalog.Table, k *custody, rec record) (*savedAccess, error) {
	j, err := c.jobWithSavedAccess(ctx, view)
	if err != nil {
		return nil, err
	}
	saved := rec.Saved
	// A late read can show the job as it was for an earlier build.
	if j != nil && j.record.Definition == rec.Definition && j.record.Replaces == rec.Replaces {
		saved = j.record.Saved
	}
	return saved.amended(k.later), nil
}
