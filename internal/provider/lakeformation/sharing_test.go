package lakeformation_test

import (
	"fmt"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

const (
	bothRows = "1,eu,a 2,us,b"
	onSales  = `database = "sales"`
	onOrders = onSales + `, table = "orders"`
)

// accounts is an owner, whose database sales has the tables orders and notes, and a receiver. Each has a workspace.
type accounts struct {
	owner, receiver *pt.GlueLake
	t               *testing.T
}

// newAccounts leaves the database open to IAM and unregistered, at cross-account version 1.
func newAccounts(t *testing.T) accounts {
	t.Helper()
	env := acctest.Sandbox(t)
	a := accounts{pt.NewGlueLake(t, env), pt.NewGlueLake(t, env.Partner()), t}
	a.owner.Database(env.Default(), "sales")
	a.owner.Table(a.owner.Sales, "orders")
	a.owner.Table(a.owner.Sales, "notes")
	a.receiver.Sales.Database = "default"
	a.setVersion("1")
	a.owner.KeepProvider()
	a.receiver.KeepProvider()
	return a
}

// readyAccounts has all that a share needs.
func readyAccounts(t *testing.T) accounts {
	t.Helper()
	a := newAccounts(t)
	a.register(false)
	a.close()
	a.setVersion("4")
	return a
}

func (a accounts) setVersion(version string) {
	a.owner.Must(a.owner.LF.UpdateSettings(a.t.Context(), func(s *lakeformation.Settings) bool {
		was := s.Parameters["CROSS_ACCOUNT_VERSION"]
		s.Parameters = map[string]string{"CROSS_ACCOUNT_VERSION": version}
		return was != version
	}))
}

func (a accounts) register(hybrid bool) {
	a.owner.Must(a.owner.LF.Register(a.t.Context(), lakeformation.Registration{
		ARN: "arn:aws:s3:::lake-data/sales", RoleARN: a.owner.StorageRole("storage"), Hybrid: hybrid,
	}))
}

var enforceSales = pt.Block("lf_enforcement", "sales", "target = { "+onSales+" }", `accept_lockout_of = ["*"]`)

func (a accounts) close() {
	a.owner.Define(enforceSales)
	a.owner.Apply()
	a.owner.Run("state", "rm", "lakehouse_lf_enforcement.sales")
	a.owner.Define()
}

func (a accounts) share(label, target string, arguments ...string) string {
	return pt.Block("share", label, append(arguments, "target = { "+target+" }", fmt.Sprintf("recipients = [%q]", a.receiver.Account))...)
}

func (a accounts) link(arguments ...string) string {
	return a.linkAs("sales", append(arguments, `name = "theirs"`)...)
}

func (a accounts) linkAs(label string, arguments ...string) string {
	return pt.Block("shared_database", label, append(arguments, fmt.Sprintf("name = %q", label), fmt.Sprintf("owner_catalog = %q", a.owner.Account),
		onSales, "readers = [local.analyst]")...)
}

// settle applies some blocks, once what the other account did has had time to show, and expects an empty plan afterwards.
func settle(l *pt.GlueLake, blocks ...string) (said string) {
	l.CatchUp()
	l.Define(blocks...)
	said = l.Apply()
	l.ExpectEmptyPlan()
	return said
}

// expectRows checks what a role of the receiver reads of a table through the link.
func (a accounts) expectRows(role, table, want string) {
	a.t.Helper()
	a.receiver.ExpectResult(role, "SELECT * FROM theirs."+table+" ORDER BY 1", want)
}

func expectStatus(t *testing.T, l *pt.GlueLake, address, want string) {
	t.Helper()
	l.CatchUp()
	l.Apply("-refresh-only")
	acctest.Says(t, l.Run("state", "show", address), fmt.Sprintf("status = %q", want))
}
