package mv

import (
	"context"
	"slices"
	"sync"
	"time"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

const (
	firstLookPause   = 250 * time.Millisecond
	longestLookPause = time.Second
	// Lake Formation may show the drop before Glue does, so a removal counts once Glue has shown the old view
	// this many times more. That is far less than consistency.ListingLag, as a true revoke this near the drop is undone.
	confirmations     = 4
	confirmationPause = 125 * time.Millisecond
)

// watcher follows the access of the view that a job is about to drop.
// Glue takes a minute to start a job, and a change made by hand in that time shows nowhere else.
type watcher struct {
	*Service
	view catalog.Table
	rec  record
	last lakeformation.Governance
	// vanished is the saved grants that went with no word from a resource of this process.
	vanished []lakeformation.Grant
}

// watch follows the view until stop, which returns the grants that vanished meanwhile.
func (s *Service) watch(ctx context.Context, view catalog.Table, rec record) (stop func() []lakeformation.Grant) {
	if rec.Saved == nil || rec.Replaces == "" {
		return func() []lakeformation.Grant { return nil }
	}
	w := &watcher{Service: s, view: view, rec: rec, last: rec.Saved.Governance}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if w.look(ctx) {
		watching.Go(func() {
			pause := firstLookPause
			for consistency.Sleep(ctx, pause) == nil && w.look(ctx) {
				pause = min(2*pause, longestLookPause)
			}
		})
	}
	return func() []lakeformation.Grant {
		cancel()
		watching.Wait()
		return w.vanished
	}
}

// look amends the saved access by what has changed since the last look, and reports whether the old view may still stand.
func (w *watcher) look(ctx context.Context) bool {
	_, before := w.heard()
	now, readErr := w.lake.GovernanceOf(ctx, w.view)
	a := lakeformation.Difference(w.last, now)
	// The view is read second, so that the reading is known to be from before the drop.
	dropped, err := w.dropped(ctx)
	for n := 0; n < confirmations && readErr == nil && !a.Removed.Empty() && !dropped && err == nil; n++ {
		if err = consistency.Sleep(ctx, confirmationPause); err == nil {
			dropped, err = w.dropped(ctx)
		}
	}
	// What a resource has said since the reading began is newer than the reading.
	later, after := w.heard()
	if dropped || err != nil || readErr != nil || after != before {
		return !dropped
	}
	// These two may be the next view's defaults, and a loan.
	a.Added.Grants = slices.DeleteFunc(a.Added.Grants, func(g lakeformation.Grant) bool { return isIAM(g) || w.isDefiners(g) })
	if len(a.Removed.Grants) > 0 && len(now.Tags)+len(now.OptIns)+len(now.Filters) == 0 {
		// This may still be the drop itself, with Glue very late to show it.
		a.Removed = lakeformation.Governance{Grants: a.Removed.Grants}
	}
	w.last = now
	unheard := lakeformation.Governance{Grants: a.Removed.Grants}.Amended(lakeformation.Amendment{Removed: later.Removed})
	w.vanished = slices.Concat(lakeformation.Subtract(w.vanished, a.Added.Grants), slices.DeleteFunc(unheard.Grants, w.isDefiners))
	if !a.Removed.Empty() || !a.Added.Empty() {
		// The record only serves a later apply: this one remembers the change anyway.
		_, _ = w.amend(ctx, w.view, a)
	}
	return true
}

func (w *watcher) dropped(ctx context.Context) (bool, error) {
	current, err := w.Get(ctx, w.view)
	if gone(err) {
		return true, nil
	}
	return err == nil && current.incarnation() != w.rec.Replaces, err
}

func (w *watcher) isDefiners(g lakeformation.Grant) bool {
	return g.Principal.SameIdentity(principal.ID(w.rec.Definer))
}

// heard returns the changes that this process knows of, and how many there have been.
func (w *watcher) heard() (lakeformation.Amendment, int) {
	k := w.lockCustody(w.view)
	defer k.Unlock()
	return k.later, k.amendments
}
