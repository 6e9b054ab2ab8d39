package mv_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/enforcement"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/session"
)

// newSharedView is a closed view that the analyst and etl may read, and that is gold.
func newSharedView(t *testing.T, switches ...string) *lake {
	t.Helper()
	l := newLake(t, governedS3Tables, switches...)
	l.create(totalsQuery)
	l.createTag("tier", "gold", "pii")
	l.must(l.formation().Grant(t.Context(), slices.Concat(l.selectOn("totals", "analyst"), l.selectOn("totals", "etl"))))
	l.must(l.formation().Assign(t.Context(), l.tier("gold", "totals")))
	return l
}

// tightenAsOwner takes the analyst off the view and makes it pii, as resources would after a refresh.
func (l *lake) tightenAsOwner(lake *lf.Service) {
	l.t.Helper()
	held, _, err := lake.RefreshGrants(l.t.Context(), l.selectOn("totals", "analyst"))
	l.must(err)
	_, err = lake.ReconcileGrants(l.t.Context(), held, nil)
	l.must(err)
	// This fails while there is no view, and must count even then.
	_, _ = lake.ReconcileTags(l.t.Context(), l.tier("gold", "totals"), l.tier("pii", "totals"))
}

// tightenByHand does the same and tells nobody.
func (l *lake) tightenByHand() {
	l.t.Helper()
	l.must(l.formation().Revoke(l.t.Context(), l.selectOn("totals", "analyst")))
	l.must(l.formation().Assign(l.t.Context(), l.tier("pii", "totals")))
}

func (l *lake) expectTightened(rows string) {
	l.t.Helper()
	l.expectRows("analyst", "denied")
	l.expectRows("etl", rows)
	if tags := l.Inventory()["lakeformation:tag_assignment"]; len(tags) != 1 || !strings.Contains(tags[0], "pii") {
		l.t.Errorf("the tags are %q", tags)
	}
	l.expectTidy()
}

func (l *lake) awaitRun() {
	for len(l.Inventory()["glue:active_run"]) > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

// once returns a process that calls do after it has first sent the operation.
func (l *lake) once(operation string, do func(*session.Session)) (process *session.Session) {
	var first sync.Once
	settings := l.Settings()
	settings.Observe = func(_ context.Context, a client.Attempt) {
		if strings.HasSuffix(a.Operation, " "+operation) {
			first.Do(func() { do(process) })
		}
	}
	process = accesstest.Services(l.Connect(settings))
	return process
}

func TestChangeDuringARebuildWins(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		duration string
		replace  bool
		tighten  func(*lake, *session.Session)
	}{
		// The watch may miss the last two seconds before the drop.
		"by hand":                       {"6s", false, func(l *lake, _ *session.Session) { l.tightenByHand() }},
		"by hand, during a replacement": {"6s", true, func(l *lake, _ *session.Session) { l.tightenByHand() }},
		"in another state": {"0s", false, func(l *lake, _ *session.Session) {
			l.awaitRun()
			l.tightenAsOwner(l.formation())
		}},
		"in the same apply": {"0s", false, func(l *lake, s *session.Session) {
			l.awaitRun()
			l.tightenAsOwner(s.LakeFormation)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newSharedView(t)
			l.Switch("job_duration", c.duration)
			views := l.once("StartJobRun", func(s *session.Session) { c.tighten(l, s) }).MaterializedViews
			var err error
			if c.replace {
				_, err = views.Delete(t.Context(), l.spec(totalsQuery), mv.LastSeen{})
				l.must(err)
				_, err = views.Create(t.Context(), l.spec(countsQuery))
			} else {
				_, err = views.Update(t.Context(), l.spec(totalsQuery), l.spec(countsQuery), false)
			}
			l.must(err)
			l.expectTightened(countsRows)
		})
	}
}

func TestChangeBetweenDeleteAndCreateWins(t *testing.T) {
	t.Parallel()
	l := newSharedView(t)
	process := accesstest.Services(l.Clients())
	_, err := process.MaterializedViews.Delete(t.Context(), l.spec(totalsQuery), mv.LastSeen{})
	l.must(err)
	l.tightenAsOwner(process.LakeFormation)
	_, err = process.MaterializedViews.Create(t.Context(), l.spec(totalsQuery))
	l.must(err)
	l.expectTightened(totalsRows)
}

func TestChangeAfterAKillWins(t *testing.T) {
	acctest.Exhaustive(t)
	t.Parallel()
	for _, how := range []string{"as owner", "by hand"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			for n := int32(1); ; n++ {
				l := newSharedView(t, "job_duration=0s")
				from, to := l.spec(totalsQuery), l.spec(countsQuery)
				if !l.killedAt(n, func(s *mv.Service) { _, _ = s.Update(t.Context(), from, to, false) }) {
					return
				}
				l.awaitRun()
				// By hand, only a grant that is there can be revoked.
				if how == "as owner" || l.rows("analyst") == "denied" {
					l.tightenAsOwner(l.formation())
				} else {
					l.tightenByHand()
				}
				if len(l.Inventory()["glue:job"]) == 0 {
					from = to
				}
				l.update(from, to)
				if l.expectTightened(countsRows); t.Failed() {
					t.Fatalf("killed after write %d", n)
				}
			}
		})
	}
}

func TestTagSetByHandAfterAFailedRestoreStays(t *testing.T) {
	t.Parallel()
	for _, hides := range []string{"true", "false"} {
		l := newSharedView(t, "lf_show_assigned_hides_inherited="+hides)
		l.must(l.formation().Assign(t.Context(), slices.Concat(l.tier("gold", ""), l.tier("pii", "totals", "customer"))))
		views := l.faultyOnceJobStarts(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:AddLFTagsToResource"})
		_, err := views.Update(t.Context(), l.spec(totalsQuery), l.spec(countsQuery), false)
		expectError(t, err, "not all of its grants")
		l.ClearFaults()
		l.must(l.formation().Assign(t.Context(), l.tier("pii", "totals")))
		l.update(l.spec(countsQuery), l.spec(countsQuery))
		tags, err := l.formation().AssignedTags(t.Context(), l.target("totals"))
		if l.must(err); tags.Table["tier"] != "pii" || tags.Columns["customer"]["tier"] != "pii" {
			t.Errorf("with inherited tags hidden = %s, the tags are %v", hides, tags)
		}
	}
}

func TestEnforcementAfterAFailedRestoreStays(t *testing.T) {
	t.Parallel()
	for _, wholeDatabase := range []bool{false, true} {
		l := newLake(t, s3Tables)
		l.create(totalsQuery)
		views := l.faultyOnceJobStarts(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:*GrantPermissions"})
		_, err := views.Update(t.Context(), l.spec(totalsQuery), l.spec(countsQuery), false)
		expectError(t, err, "not all of its grants")
		l.ClearFaults()
		closing := enforcement.Enforcement{Target: l.target("totals")}
		if wholeDatabase {
			closing.Target = lf.DatabaseTarget(l.view.Catalog, "sales")
		}
		closing.Consent.Anybody = true
		_, err = accesstest.Services(l.Clients()).Enforcement.Enforce(t.Context(), closing)
		l.must(err)
		l.update(l.spec(countsQuery), l.spec(countsQuery))
		l.expectRows("etl", "denied")
	}
}
