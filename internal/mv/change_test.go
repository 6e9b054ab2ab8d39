package mv_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
)

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind     lakeKind
		switches []string
	}{
		{kind: s3Tables},
		{kind: generalBucket},
		{kind: governedS3Tables},
		{kind: governedBucket},
		{governedBucket, []string{"glue_missing_table=access_denied", "lf_creator_grants=hidden", "lf_missing_resource=not_found"}},
		{governedS3Tables, []string{"glue_missing_table=access_denied", "lf_s3tables_creator_grants=true", "lf_list_by_resource=with_admins"}},
		{s3Tables, []string{"page_size=1", "empty_pages=true", "stale_reads=2", "glue_mv_text=absent"}},
		{s3Tables, []string{"glue_mv_default_permissions=always", "job_needs_datalake_formats=false", "lf_all_readback=expanded"}},
		{generalBucket, []string{"mv_query_text=respaced", "mv_ivm_columns_selectable=true", "stale_reads=1", "lf_list_by_resource=with_admins", "lf_optin_repeat=success"}},
		{generalBucket, []string{"glue_mv_default_permissions=never", "lf_creator_grants=revocable", "lf_list_by_resource=effective"}},
	} {
		t.Run(string(c.kind)+" "+strings.Join(c.switches, " "), func(t *testing.T) {
			t.Parallel()
			l := newLake(t, c.kind, c.switches...)
			created := l.create(totalsQuery)
			if got := created.View.Columns; len(got) != 2 || got[1].Name != "total" {
				t.Errorf("columns are %v", got)
			}
			if c.kind.governed() {
				expectWarnings(t, created.Warnings, "readable only through grants")
				l.expectRows("analyst", "denied")
			} else {
				expectWarnings(t, created.Warnings)
				l.expectRows("etl", totalsRows)
			}
			l.govern()
			access := l.access()

			scheduled := l.spec(totalsQuery)
			scheduled.Schedule = mv.Schedule(6 * time.Hour)
			if view := l.update(l.spec(totalsQuery), scheduled).View; view.Schedule != scheduled.Schedule || view.Location != created.View.Location {
				t.Errorf("after the schedule change the view is %+v", view)
			}
			expectWarnings(t, l.update(scheduled, l.spec(countsQuery)).Warnings)
			l.expectAccess(access)
			l.expectRows("analyst", countsRows)
			l.expectRows("etl", "denied")

			l.sql("INSERT INTO orders VALUES ('c3', 1)")
			l.expectRows("analyst", countsRows)
			_, err := l.views().Refresh(t.Context(), mv.RefreshRequest{View: l.view})
			l.must(err)
			l.expectRows("analyst", countsRows+", c3 1")

			warnings, err := l.views().Delete(t.Context(), l.spec(countsQuery), mv.LastSeen{})
			l.must(err)
			expectWarnings(t, warnings)
			if left := l.Inventory()["glue:materialized_view"]; len(left) > 0 {
				t.Errorf("views left: %v", left)
			}
			l.expectRuns("glue_job", 7)
			l.expectTidy()
		})
	}
}

func TestNoJobStartsIfItWouldFail(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string]func(*lake, *mv.Spec){
		"is not allowed iam:PassRole on itself": func(l *lake, s *mv.Spec) { s.Definer = l.definerRole("narrow", "iam:PassRole", "iam:GetRole") },
		"role/nobody does not exist":            func(l *lake, s *mv.Spec) { s.Definer = l.Role("nobody") },
		"does not trust glue.amazonaws.com":     func(l *lake, s *mv.Spec) { s.Definer = l.Role("etl") },
		"sales.missing, which does not exist":   func(l *lake, s *mv.Spec) { *s = l.spec("SELECT a FROM CATALOG.sales.missing") },
		"database other does not exist":         func(_ *lake, s *mv.Spec) { s.View.Database = "other" },
		"existing S3 bucket":                    func(_ *lake, s *mv.Spec) { s.Scratch.Bucket = "missing" },
		"not a materialized view":               func(_ *lake, s *mv.Spec) { s.View.Name = "orders" },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			l := newLake(t, s3Tables)
			spec := l.spec(totalsQuery)
			edit(l, &spec)
			_, err := l.views().Create(t.Context(), spec)
			expectError(t, err, want)
			l.expectRuns("glue_job", 0)
			l.expectTidy()
		})
	}
}

func TestCallerWhoMayNotSimulateIsWarned(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3Tables)
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "iam:*"})
	expectWarnings(t, l.create(totalsQuery).Warnings, "Could not check iam:PassRole")
	l.expectRows("etl", totalsRows)
}

func TestAControlPolicyThatOnlyTheSimulatorFailsStopsNoView(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3Tables)
	l.Switch("scp_source_network", "true")
	expectWarnings(t, l.create(totalsQuery).Warnings, "Could not check iam:PassRole")
	l.expectRows("etl", totalsRows)
}

func TestWaitsOutANewRole(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3Tables)
	l.Switch("iam_propagation", "1500ms")
	l.definer = l.definerRole("newer")
	l.create(totalsQuery)
	l.expectRows("etl", totalsRows)
	l.expectTidy()
}

func TestSomeoneElsesViewIsLeftAlone(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3Tables)
	l.create(totalsQuery)
	if outcome, err := l.views().Create(t.Context(), l.spec(countsQuery)); !errors.Is(err, fault.ErrExists) || outcome.View != nil {
		t.Errorf("got %+v, %v", outcome, err)
	}
	l.expectRows("etl", totalsRows)
}

func TestIAMAccess(t *testing.T) {
	t.Parallel()
	t.Run("a governed source keeps the view closed until asked", func(t *testing.T) {
		t.Parallel()
		l := newLake(t, s3Tables)
		l.enforce("orders")
		l.consent.Anybody = true
		expectWarnings(t, l.create(totalsQuery).Warnings, "readable only through grants")
		l.expectRows("etl", "denied")
		opened := l.spec(totalsQuery)
		opened.IAMAccess = new(true)
		l.update(l.spec(totalsQuery), opened)
		l.expectRows("etl", totalsRows)
		l.update(opened, l.spec(totalsQuery))
		l.expectRows("etl", "denied")
		l.expectRuns("glue_job", 1)
		l.update(l.spec(totalsQuery), opened)
		l.update(opened, l.spec(countsQuery))
		l.expectRows("etl", "denied")
	})
	t.Run("AWS's defaults open it, and a rebuild keeps it closed", func(t *testing.T) {
		t.Parallel()
		l := newLake(t, generalBucket)
		l.enforce("orders")
		l.consent.Anybody = true
		expectWarnings(t, l.create(totalsQuery).Warnings, "AWS's defaults opened")
		l.enforce("totals")
		l.update(l.spec(totalsQuery), l.spec(countsQuery))
		l.expectRows("etl", "denied")
	})
	t.Run("a governed source added by a rebuild closes it", func(t *testing.T) {
		t.Parallel()
		l := newLake(t, s3Tables)
		l.enforce("secrets")
		l.consent.Anybody = true
		l.create(totalsQuery)
		wider := l.spec("SELECT customer, amount FROM CATALOG.sales.orders UNION ALL SELECT customer, amount FROM CATALOG.sales.secrets")
		expectWarnings(t, l.update(l.spec(totalsQuery), wider).Warnings, "no longer open to IAM")
		l.expectRows("etl", "denied")
	})
	t.Run("a failed grant is made by the next update, with no second job", func(t *testing.T) {
		t.Parallel()
		l := newLake(t, s3Tables)
		l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:*GrantPermissions"})
		created := l.create(totalsQuery)
		expectWarnings(t, created.Warnings, "access was not set")
		l.expectTidy()
		l.ClearFaults()
		_, err := l.views().Update(t.Context(), l.spec(totalsQuery), l.spec(totalsQuery), created.AccessOwed)
		l.must(err)
		l.expectRows("etl", totalsRows)
		l.expectRuns("glue_job", 1)
	})
}

func TestFailedRebuildKeepsTheView(t *testing.T) {
	t.Parallel()
	for want, query := range map[string]string{
		"nothing was dropped":         "SELECT missing FROM CATALOG.sales.orders",
		"the old one was built again": "SELECT customer, amount AS customer FROM CATALOG.sales.orders",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			l := newLake(t, s3Tables, "stale_reads=2")
			l.create(totalsQuery)
			l.govern()
			access := l.access()
			_, err := l.views().Update(t.Context(), l.spec(totalsQuery), l.spec(query), false)
			expectError(t, err, want)
			l.expectRows("analyst", totalsRows)
			l.expectAccess(access)
			l.expectTidy()
		})
	}
}

func TestRebuildWithoutATaggedColumnOrTheOldDefiner(t *testing.T) {
	t.Parallel()
	l := newLake(t, generalBucket)
	l.create(totalsQuery)
	l.govern()
	from := l.spec(totalsQuery)
	l.definer = l.definerRole("successor")
	outcome := l.update(from, l.spec("SELECT customer AS buyer, SUM(amount) AS total FROM CATALOG.sales.orders GROUP BY customer"))
	expectWarnings(t, outcome.Warnings, "LF-tags of a removed column")
	l.expectRows("analyst", totalsRows)
	grants, err := accesstest.Services(l.Clients()).LakeFormation.GrantsOn(t.Context(), l.target("totals"))
	if l.must(err); slices.ContainsFunc(grants, func(g lf.Grant) bool { return string(g.Principal) == from.Definer }) {
		t.Errorf("the former definer still holds grants: %v", grants)
	}
}

// viewsOfNonAdministrator has every IAM permission, and is no data lake administrator.
func (l *lake) viewsOfNonAdministrator() *mv.Service {
	l.t.Helper()
	_, err := l.Clients().IAM.PutRolePolicy(l.t.Context(), &iam.PutRolePolicyInput{
		RoleName: new("etl"), PolicyName: new("all"),
		PolicyDocument: new(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}`),
	})
	l.must(err)
	return accesstest.Services(l.ClientsAs(l.Role("etl"))).MaterializedViews
}

func TestNonAdministratorIsToldTheCureAndCanDestroy(t *testing.T) {
	t.Parallel()
	for _, kind := range []lakeKind{s3Tables, generalBucket} {
		l := newLake(t, kind)
		outcome, err := l.viewsOfNonAdministrator().Create(t.Context(), l.spec(totalsQuery))
		l.must(err)
		if l.rows("analyst") != totalsRows {
			if !slices.ContainsFunc(outcome.Warnings, func(w mv.Warning) bool { return w.Needs.Has(fault.NeedsAdmin) }) {
				t.Errorf("no warning needs an administrator: %v", outcome.Warnings)
			}
		}
		_, err = l.viewsOfNonAdministrator().Delete(t.Context(), l.spec(totalsQuery), mv.LastSeen{})
		if l.must(err); len(l.Inventory()["glue:materialized_view"]) > 0 {
			t.Errorf("on %s the view is left", kind)
		}
		l.expectTidy()
	}
}

func TestRebuildNeedsAnAdministrator(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3Tables)
	l.create(totalsQuery)
	_, err := l.viewsOfNonAdministrator().Update(t.Context(), l.spec(totalsQuery), l.spec(countsQuery), false)
	expectError(t, err, "the view is unchanged")
	acctest.Needs(t, err, fault.NeedsAdmin)
	l.expectRuns("glue_job", 1)
}

func TestSourceInAnotherCatalog(t *testing.T) {
	t.Parallel()
	l := newLake(t, s3Tables)
	spec := l.spec("SELECT customer, SUM(amount) AS total FROM other.sales.orders GROUP BY customer")
	_, err := l.views().Create(t.Context(), spec)
	expectError(t, err, "catalog_aliases")
	spec.Aliases = map[string]catalog.ID{"other": l.view.Catalog}
	outcome, err := l.views().Create(t.Context(), spec)
	if l.must(err); outcome.View.Aliases()["other"] != l.view.Catalog {
		t.Errorf("an import would find the aliases %v", outcome.View.Aliases())
	}
	l.expectRows("etl", totalsRows)
}

func TestDropWithoutADefiner(t *testing.T) {
	t.Parallel()
	for writes, want := range map[string]string{"delete_only": "", "neither": "as the caller failed too"} {
		l := newLake(t, s3Tables, "glue_mv_api_writes="+writes)
		l.create(totalsQuery)
		spec := l.spec(totalsQuery)
		spec.Definer = l.Role("nobody")
		warnings, err := l.views().Delete(t.Context(), spec, mv.LastSeen{})
		if want != "" {
			expectError(t, err, "does not exist", want)
			continue
		}
		l.must(err)
		expectWarnings(t, warnings, "deleted without its definer")
		if _, err := l.views().Get(t.Context(), l.view); !errors.Is(err, fault.ErrNotFound) {
			t.Errorf("after the drop: %v", err)
		}
	}
}

func TestWhatAWSMayRefuseLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, allowed := range []bool{true, false} {
		l := newLake(t, s3Tables, fmt.Sprint("mv_schedule_minutes=", allowed))
		spec := l.spec(totalsQuery)
		spec.Glue, spec.Schedule = mv.MinutesGlueVersion, mv.Schedule(30*time.Minute)
		outcome, err := l.views().Create(t.Context(), spec)
		if (err == nil) != allowed || (outcome.View != nil) != allowed {
			t.Errorf("with minutes allowed = %t: %+v, %v", allowed, outcome, err)
		}
		l.expectRuns("glue_job", 1)
		l.expectTidy()
	}
}
