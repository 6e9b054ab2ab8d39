package sharing_test

import (
	"errors"
	"slices"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/sharing"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func TestOnlyAnAdministratorShares(t *testing.T) {
	l, ctx := accesstest.New(t, acctest.Sandbox(t)), t.Context()
	deploy := l.NewRole("deploy", accesstest.Allow("*", "*"))
	s := accesstest.Services(l.ClientsAs(string(deploy))).Sharing
	share := sharing.Share{
		Target:     lakeformation.DatabaseTarget(l.C.Scope.Default(), "sales"),
		Recipients: []principal.ID{"444455556666"},
	}
	expect := func(what string, survey sharing.Survey, want bool) {
		t.Helper()
		got := slices.ContainsFunc(survey.Obstacles, func(o sharing.Obstacle) bool { return o.Summary == "Only an administrator can share" })
		if got != want {
			t.Errorf("%s: the obstacles are %v", what, survey.Obstacles)
		}
	}
	expect("a refresh", s.Survey(ctx, share, sharing.AtRefresh), false)
	expect("a plain grant", s.SurveyGrant(ctx, share), false)
	expect("a plan", s.Survey(ctx, share, sharing.AfterPlan), true)
	s.ExpectedAdmin.Store(true)
	expect("a plan that may make the caller one", s.Survey(ctx, share, sharing.AfterPlan), false)

	l.ResetRequests()
	sent, err := s.Send(ctx, share, sharing.Holdings{})
	expect("its apply, which did not", sent.Survey, true)
	if writes := l.Requests().Writes(); !errors.Is(err, sharing.ErrObstructed) || len(writes) > 0 {
		t.Errorf("error %v, writes %v", err, writes)
	}

	_, err = l.LF.SetAdmin(ctx, deploy, lakeformation.Admin, false)
	l.Must(err)
	l.Settle()
	expect("an apply in which another process did", s.Survey(ctx, share, sharing.AtApply), false)
}
