package mv_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/access/accesstest"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/session"
)

// lateGlue stands before Glue. Once a job has started, it answers with the old view for so many
// reads after the drop, or until the job's record is corrected. Until then the job seems to run.
type lateGlue struct {
	sync.Mutex
	next     http.Handler
	reads    int
	started  bool
	old      *httptest.ResponseRecorder
	caughtUp chan struct{}
}

func (g *lateGlue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if operation == "GetJobRun" {
		select {
		case <-g.caughtUp:
		case <-r.Context().Done():
		}
	}
	g.Lock()
	defer g.Unlock()
	reply := httptest.NewRecorder()
	g.next.ServeHTTP(reply, r)
	switch aboutView := operation == "GetTable" && bytes.Contains(body, []byte(`"totals"`)); {
	case g.reads == 0:
	case operation == "StartJobRun":
		g.started = true
	case operation == "UpdateJob" && g.started:
		g.reads = 0
		close(g.caughtUp)
	case aboutView && !g.started:
		g.old = reply
	case aboutView && reply.Body.String() != g.old.Body.String():
		reply = g.old
		if g.reads--; g.reads == 0 {
			close(g.caughtUp)
		}
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// rebuildBehind rebuilds the view through a Glue that is so many reads late.
func (l *lake) rebuildBehind(reads int) []mv.Warning {
	l.t.Helper()
	sandbox, err := url.Parse(l.URL)
	l.must(err)
	server := httptest.NewServer(&lateGlue{next: httputil.NewSingleHostReverseProxy(sandbox), reads: reads, caughtUp: make(chan struct{})})
	defer server.Close()
	settings := l.Settings()
	settings.Endpoints.Glue = server.URL
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Minute)
	defer cancel()
	outcome, err := accesstest.Services(l.Connect(settings)).MaterializedViews.Update(ctx, l.spec(totalsQuery), l.spec(countsQuery), false)
	l.must(err)
	return outcome.Warnings
}

func TestDropThatGlueShowsLateIsNoRevoke(t *testing.T) {
	t.Parallel()
	l := newSharedView(t)
	expectWarnings(t, l.rebuildBehind(2))
	l.expectRows("analyst", countsRows)
	l.expectRows("etl", countsRows)
}

func TestRevokeByAResourceDuringARebuildGivesNoWarning(t *testing.T) {
	t.Parallel()
	l := newSharedView(t, "lf_all_readback=expanded")
	all := lf.GrantSet{
		Principals: []principal.ID{principal.ID(l.Role("analyst"))}, Target: l.target("totals"), Permissions: lf.Permissions{lf.All},
	}.Grants()
	l.must(l.formation().Revoke(t.Context(), l.selectOn("totals", "analyst")))
	l.must(l.formation().Grant(t.Context(), all))
	l.Switch("job_duration", "6s")
	views := l.once("StartJobRun", func(s *session.Session) {
		_, err := s.LakeFormation.ReconcileGrants(t.Context(), all, nil)
		l.must(err)
	}).MaterializedViews
	outcome, err := views.Update(t.Context(), l.spec(totalsQuery), l.spec(countsQuery), false)
	l.must(err)
	expectWarnings(t, outcome.Warnings)
	l.expectRows("analyst", "denied")
	l.expectRows("etl", countsRows)
}

func TestDropThatGlueShowsVeryLateNamesTheLostGrants(t *testing.T) {
	t.Parallel()
	l := newSharedView(t)
	warnings := l.rebuildBehind(1000)
	expectWarnings(t, warnings, "disappeared during the rebuild")
	for _, role := range []string{"analyst", "etl"} {
		l.expectRows(role, "denied")
		if len(warnings) > 0 && !strings.Contains(warnings[0].Detail, l.Role(role)) {
			t.Errorf("the warning does not name %s: %s", role, warnings[0].Detail)
		}
	}
	if tags := l.Inventory()["lakeformation:tag_assignment"]; len(tags) != 1 {
		t.Errorf("the tags are %q", tags)
	}
}
