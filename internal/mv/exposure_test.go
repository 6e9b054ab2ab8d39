package mv_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
)

const (
	customersQuery = "SELECT customer FROM CATALOG.sales.orders"
	amountsQuery   = "SELECT customer, amount FROM CATALOG.sales.orders"
)

// hideAmounts lets the analyst read whatever is gold, as the database is, and takes orders.amount out of that.
func (l *lake) hideAmounts() {
	l.t.Helper()
	l.createTag("tier", "gold", "pii")
	l.must(l.formation().Assign(l.t.Context(), slices.Concat(l.tier("gold", ""), l.tier("pii", "orders", "amount"))))
	gold := lf.Target{Kind: lf.KindTagPolicy, ResourceType: lf.KindTable, Tags: lf.Expression{"tier": {"gold"}}}
	gold.Catalog.Account = l.Account
	l.grant(l.Role("analyst"), gold, lf.Select)
}

// expectPlan wants no refusal if there are no facts, and otherwise one that has them.
func (l *lake) expectPlan(from *mv.Spec, to mv.Spec, facts ...string) (lasts bool) {
	l.t.Helper()
	_, err := l.views().PlanAccess(l.t.Context(), from, to)
	refusal, refused := errors.AsType[*access.ExposureError](err)
	if refused != (len(facts) > 0) || !refused && err != nil {
		l.t.Fatalf("%s: got %v; want %q", to.Query.Text(), err, facts)
	}
	if refused {
		expectError(l.t, err, facts...)
	}
	return refused && refusal.Lasts
}

func TestViewThatShowsAHiddenColumnIsRefused(t *testing.T) {
	t.Parallel()
	l := newLake(t, governedS3Tables)
	l.hideAmounts()
	facts := []string{"role/analyst", "sales.orders.amount"}
	for _, query := range []string{
		amountsQuery, totalsQuery, "SELECT * FROM CATALOG.sales.orders", "FROM CATALOG.sales.orders SELECT customer",
		"WITH o AS (SELECT amount AS customer FROM CATALOG.sales.orders) SELECT customer FROM o",
	} {
		if !l.expectPlan(nil, l.spec(query), facts...) {
			t.Errorf("%s: the exposure is said to end with the build", query)
		}
	}
	l.expectPlan(nil, l.spec(countsQuery))
	_, err := l.views().Create(t.Context(), l.spec(amountsQuery))
	expectError(t, err, facts...)
	l.expectRuns("glue_job", 0)

	l.create(customersQuery)
	from := l.spec(customersQuery)
	l.expectPlan(&from, l.spec("SELECT amount AS customer FROM CATALOG.sales.orders"), facts...)
	_, err = l.views().Update(t.Context(), from, l.spec(amountsQuery), false)
	expectError(t, err, facts...)
	l.expectRuns("glue_job", 1)
	l.expectTidy()

	// The view's own tag comes only after its rows, so it takes the database's to close the window.
	l.must(l.formation().Assign(t.Context(), l.tier("pii", "totals")))
	if l.expectPlan(&from, l.spec(amountsQuery), facts...) {
		t.Error("the exposure is said to outlast the view's own tag")
	}
	l.must(l.formation().Assign(t.Context(), l.tier("pii", "")))
	l.expectPlan(&from, l.spec(amountsQuery))
}

func TestWhatAViewShowsAlreadyNeedsNoConsent(t *testing.T) {
	t.Parallel()
	l := newLake(t, governedS3Tables)
	l.create(totalsQuery)
	l.must(l.formation().Grant(t.Context(), l.selectOn("totals", "analyst")))
	from := l.spec(totalsQuery)
	l.expectPlan(&from, l.spec("SELECT customer AS buyer, MAX(amount) AS most, COUNT(*) AS n FROM CATALOG.sales.orders GROUP BY 1"))
	l.expectPlan(nil, from)
	l.expectPlan(&from, l.spec(amountsQuery), "role/analyst", "sales.orders.amount")
	l.expectPlan(&from, l.spec("SELECT customer FROM CATALOG.sales.secrets"), "sales.secrets.customer")

	// The old query names a table, or a column, that has since been renamed.
	for old, renamed := range map[string]string{
		"sales.orders":    "sales.former",
		"SUM(amount)":     "SUM(former)",
		"SELECT customer": "SELECT former AS customer",
	} {
		l.expectPlan(new(l.spec(strings.ReplaceAll(totalsQuery, old, renamed))), from)
	}

	views := l.views()
	_, err := views.Delete(t.Context(), from, mv.LastSeen{})
	l.must(err)
	_, err = views.Create(t.Context(), from)
	l.must(err)
	l.expectRows("analyst", totalsRows)

	l.consent, err = access.ParseConsent(l.Account, []string{"role/ana*"})
	l.must(err)
	l.expectPlan(&from, l.spec(amountsQuery))
}

func TestOpenDefaultsOverAGovernedSource(t *testing.T) {
	t.Parallel()
	l := newLake(t, generalBucket)
	l.enforce("orders")
	spec := l.spec(totalsQuery)
	if !l.expectPlan(nil, spec, "role/etl", "sales.orders.customer") {
		t.Error("nothing would close the view")
	}
	spec.IAMAccess = new(false)
	if l.expectPlan(nil, spec, "role/etl") {
		t.Error("the view would be closed in the end")
	}
	spec.IAMAccess = new(true)
	l.expectPlan(nil, spec)
	_, err := l.views().Create(t.Context(), spec)
	l.must(err)
	l.expectPlan(&spec, l.spec(countsQuery))
	l.enforce("totals")
	l.expectPlan(&spec, l.spec(countsQuery), "role/etl", "sales.orders.customer")
}
