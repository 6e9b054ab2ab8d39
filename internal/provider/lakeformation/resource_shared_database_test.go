package lakeformation_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

const linkAddress = "lakehouse_shared_database.sales"

func TestAccSharedDatabaseWaitsForItsOwner(t *testing.T) {
	a := readyAccounts(t)
	l := a.receiver
	empty := fmt.Sprint(l.Inventory())
	l.Define(a.link(`timeouts { create = "1s" }`))
	acctest.Says(t, l.Run("plan"), "has not arrived yet")
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "shares no table of database sales", "lakehouse_share", "No link was made")
	if now := fmt.Sprint(l.Inventory()); now != empty {
		t.Errorf("the apply that gave up left %s", now)
	}

	l.Define(a.link())
	l.ResetRequests()
	var out bytes.Buffer
	waiting := l.Command("apply", "-auto-approve")
	waiting.Stdout, waiting.Stderr = &out, &out
	l.Must(waiting.Start())
	for deadline := time.Now().Add(time.Minute); l.Requests().Operations["ram:GetResourceShareInvitations"] < 4 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	settle(a.owner, a.share("sales", onSales))
	if err := waiting.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	l.ExpectEmptyPlan()
	a.expectRows("analyst", "orders", bothRows)
	a.expectRows("etl", "orders", "refused")

	a.owner.Destroy()
	l.Settle()
	a.expectRows("analyst", "orders", "refused")
	acctest.Says(t, l.Run("plan", "-detailed-exitcode"), "is withdrawn")
	expectStatus(t, l, linkAddress, "WITHDRAWN")

	// A reader who is taken off meanwhile does not come back with the share.
	etl := fmt.Sprintf("readers = [%q]", l.Role("etl"))
	settle(l, a.link(etl))
	a.owner.Apply()
	settle(l, a.link(etl))
	a.expectRows("analyst", "orders", "refused")
	a.expectRows("etl", "orders", bothRows)

	a.owner.Destroy()
	l.Destroy()
	l.ExpectLakeFormation("grant")
	l.ExpectLakeFormation("optin")
	l.ExpectObjects("glue:database", "default")
}

func TestAccSharedDatabaseTakesOnlyWhatItNames(t *testing.T) {
	a := readyAccounts(t)
	l := a.receiver
	// At version 1 each grant has an invitation of its own.
	a.setVersion("1")
	settle(a.owner, a.share("sales", onSales), pt.Block("database", "other", `name = "other"`, "grant_iam_access = false"),
		a.share("other", "database = lakehouse_database.other.name"))
	settle(l, a.link(`tables = ["ORDERS"]`))
	a.expectRows("analyst", "orders", bothRows)
	a.expectRows("analyst", "notes", "refused")
	expectStatus(t, a.owner, "lakehouse_share.sales", "ACTIVE")
	expectStatus(t, a.owner, "lakehouse_share.other", "PENDING")

	settle(l, a.link())
	a.expectRows("analyst", "notes", bothRows)
	settle(l, a.link(`tables = ["notes"]`))
	a.expectRows("analyst", "orders", "refused")
	l.Define(a.link(`tables = ["notes", "nodes"]`, `timeouts { update = "1s" }`))
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "does not share these tables of database sales with this account: nodes")
	settle(l, a.link(`tables = ["notes"]`))

	// A real database that has taken the link's name is not the link's to delete.
	pt.Sent(t)(l.C.Glue.DeleteDatabase(t.Context(), &glue.DeleteDatabaseInput{Name: new("theirs")}))
	l.EmptyTable(l.Database(l.Default(), "theirs"), "precious")
	l.Settle()
	l.Destroy("-refresh=false")
	l.ExpectObjects("glue:table", "precious")
}

func TestAccSharedDatabaseOfARole(t *testing.T) {
	a := readyAccounts(t)
	settle(a.owner, a.share("ids", onOrders+`, excluded_columns = ["secret"]`, fmt.Sprintf("recipients = [%q]", a.receiver.Role("analyst"))))
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", "1,eu 2,us")
	a.expectRows("etl", "orders", "refused")
	expectStatus(t, a.receiver, linkAddress, "DIRECT")

	// That share says nothing of another database, and a role's invitation is left alone unless the role is a reader.
	a.receiver.Define(a.link(), a.linkAs("typo", `database = "saels"`, `timeouts { create = "1s" }`))
	acctest.Says(t, a.receiver.Fail("apply", "-auto-approve"), "shares no table of database saels")
	settle(a.owner, a.share("ids", onOrders, fmt.Sprintf("recipients = [%q]", a.receiver.Role("etl"))))
	settle(a.receiver, a.link())
	expectStatus(t, a.owner, "lakehouse_share.ids", "PENDING")
	expectStatus(t, a.receiver, linkAddress, "WITHDRAWN")
}

func TestAccSharingNeedsAnAdministrator(t *testing.T) {
	a := readyAccounts(t)
	const after = "depends_on = [lakehouse_lf_admin.caller]"
	for says, side := range map[string]struct {
		*pt.GlueLake
		block string
	}{
		"Only an administrator can share":           {a.owner, a.share("sales", onSales, after)},
		"Only an administrator sees what is shared": {a.receiver, a.link("readers = []", after)},
	} {
		side.Switch("iam_propagation", "0s")
		deploy := side.NewRole("deploy", accesstest.Allow("*", "*"))
		withAdmin := func(admin string) string {
			return acctest.RequiredProviders + side.Provider(fmt.Sprintf("assume_role { role_arn = %q }", deploy)) +
				side.block + pt.Block("lf_admin", "caller", fmt.Sprintf("principal = %q", admin))
		}
		w := side.Env.Workspace(withAdmin(side.Role("etl")))
		acctest.Says(t, w.Fail("plan"), says, "lakehouse_lf_admin")
		w.Write("main.tf", withAdmin(string(deploy)))
		acctest.Says(t, w.Run("plan"), "2 to add")
	}
}

func TestAccSharingIsReviewedOnBothSides(t *testing.T) {
	a := readyAccounts(t)
	review := func(l *pt.GlueLake, blocks ...string) string {
		l.Define(blocks...)
		return strings.Join(strings.Fields(l.Lakehouse("review", l.PlanJSON())), " ")
	}
	ids := a.share("orders", onOrders+`, columns = ["id", "region"]`)
	said := review(a.owner, ids)
	acctest.Says(t, said, "+ gain account "+a.receiver.Account+" sales.orders SELECT (id, region) lakehouse_share.orders")
	if strings.Contains(said, "gap") {
		t.Errorf("the owner's review has a gap: %s", said)
	}
	a.owner.Apply()
	acctest.Says(t, review(a.receiver, a.link()), "+ gain role/analyst all tables of database", "is not accepted yet")
	a.receiver.Apply()

	said = review(a.receiver, a.link(fmt.Sprintf("readers = [%q]", a.receiver.Role("etl"))))
	table := a.receiver.TableID(a.owner.Named("orders"))
	acctest.Says(t, said, "+ gain role/etl "+table+" SELECT", "- loss role/analyst "+table+" SELECT")
	if strings.Contains(said, "gap") || strings.Contains(said, "secret") || strings.Contains(said, "notes") {
		t.Errorf("the receiver's review says %s", said)
	}
	audit := a.receiver.Lakehouse("audit", "--format=csv")
	acctest.Says(t, audit, "role/analyst,"+a.owner.Account+",sales,orders")
	acctest.Says(t, review(a.owner), "- loss account "+a.receiver.Account+" sales.orders SELECT (id, region)")
}

// TestAccPolicyOfASharedReader gives one role a shared table, and an own one that is still left to IAM.
func TestAccPolicyOfASharedReader(t *testing.T) {
	a := readyAccounts(t)
	l := a.receiver
	settle(a.owner, a.share("sales", onSales))
	l.Table(l.Database(l.Default(), "own"), "plans")
	l.Switch("iam_propagation", "0s")
	reader := l.NewRole("reader")
	settle(l, a.link(fmt.Sprintf("readers = [%q]", reader)), fmt.Sprintf(`
data "lakehouse_streamlined_policy_document" "reader" {
  access_mode = "lake_formation"
  athena      = {}
  allow = [
    { access = "read", catalog = %q, database = "sales", tables = ["orders"], link = "theirs" },
    { access = "read", database = "own", location = "s3://lake-data/own", access_mode = "IAM" },
  ]
}
output "policy" { value = data.lakehouse_streamlined_policy_document.reader.json }`, a.owner.Account))
	var document string
	l.Output("policy", &document)
	pt.Sent(t)(l.C.IAM.PutRolePolicy(t.Context(), &iam.PutRolePolicyInput{RoleName: new("reader"), PolicyName: new("reader"), PolicyDocument: &document}))
	a.expectRows("reader", "orders", bothRows)
	a.expectRows("reader", "notes", "refused")
	l.ExpectResult("reader", "SELECT * FROM own.plans ORDER BY 1", bothRows)
}

func TestAccReaderIsTakenOffWhateverElseFails(t *testing.T) {
	a := readyAccounts(t)
	l := a.receiver
	settle(a.owner, a.share("orders", onOrders))
	both := fmt.Sprintf("readers = [local.analyst, %q]", l.Role("etl"))
	expectNoEtl := func() {
		t.Helper()
		if held := fmt.Sprint(l.Inventory()["lakeformation:grant"]); strings.Contains(held, "role/etl") {
			t.Errorf("etl still has a grant among %s", held)
		}
	}

	settle(l, a.link(both, `tables = ["orders"]`))
	l.Define(a.link(`tables = ["orders", "notes"]`, `timeouts { update = "2s" }`))
	l.Fail("apply", "-auto-approve")
	expectNoEtl()

	settle(l, a.link(both))
	pt.Sent(t)(l.C.Glue.DeleteDatabase(t.Context(), &glue.DeleteDatabaseInput{Name: new("theirs")}))
	l.Settle()
	settle(l, a.link())
	expectNoEtl()
	a.expectRows("analyst", "orders", bothRows)

	settle(a.owner, a.share("orders", onOrders), a.share("all", onSales))
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "ram:*"})
	l.Destroy()
	l.ExpectLakeFormation("grant")
}
