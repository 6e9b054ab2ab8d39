package lakeformation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/ram"
	ramtypes "github.com/aws/aws-sdk-go-v2/service/ram/types"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

func TestAccShareStopsAtPlanUntilAWSWouldDeliverIt(t *testing.T) {
	a := newAccounts(t)
	l, ctx := a.owner, t.Context()
	toRole := fmt.Sprintf("recipients = [%q]", a.receiver.Role("analyst"))
	plain := pt.Block("lf_grant", "plain", fmt.Sprintf("principals = [%q, %q]", a.receiver.Account, a.receiver.Role("etl")),
		"target = { "+onOrders+" }", `permissions = ["SELECT"]`)
	cures := []string{
		"needs cross-account version 3, and the account has version 1", "lakehouse_lf_settings",
		"no registered location holds the files of table sales.", "lakehouse_lf_location",
		"IAM_ALLOWED_PRINCIPALS is in the way", "lakehouse_lf_enforcement",
	}
	l.ResetRequests()
	l.Define(a.share("sales", onSales, toRole))
	acctest.Says(t, l.Fail("plan"), cures...)
	l.Define(plain)
	acctest.Says(t, l.Run("plan"), append(cures, "cannot pass this grant on")...)
	l.ExpectWrites()

	// What the same plan mends is no obstacle.
	mends := []string{
		enforceSales, pt.Block("lf_settings", "this", "cross_account_version = 3"),
		pt.Block("lf_location", "sales", "location = local.location", fmt.Sprintf("role_arn = %q", l.StorageRole("storage"))),
	}
	after := "depends_on = [lakehouse_lf_enforcement.sales, lakehouse_lf_settings.this, lakehouse_lf_location.sales]"
	settle(l, append(mends, a.share("sales", onSales, toRole, after))...)
	settle(l, mends...)

	allow := func(principal, action string) string {
		return fmt.Sprintf(`{"Effect":"Allow","Principal":%s,"Action":%q,"Resource":%q}`, principal, action, l.ARN("glue", "*"))
	}
	putPolicy := func(statements ...string) {
		pt.Sent(t)(l.C.Glue.PutResourcePolicy(ctx, &glue.PutResourcePolicyInput{
			PolicyInJson: new(`{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + "]}"), EnableHybrid: gluetypes.EnableHybridValuesTrue,
		}))
	}
	encrypt := func(mode gluetypes.CatalogEncryptionMode) {
		pt.Sent(t)(l.C.Glue.PutDataCatalogEncryptionSettings(ctx, &glue.PutDataCatalogEncryptionSettingsInput{
			DataCatalogEncryptionSettings: &gluetypes.DataCatalogEncryptionSettings{EncryptionAtRest: &gluetypes.EncryptionAtRest{CatalogEncryptionMode: mode}},
		}))
	}
	reader := allow(fmt.Sprintf(`{"AWS":%q}`, l.Role("etl")), "glue:GetTable")
	putPolicy(reader)
	encrypt(gluetypes.CatalogEncryptionModeSsekms)
	l.Settle()
	l.Define(append(mends, a.share("sales", onSales))...)
	acctest.Says(t, l.Fail("plan"), "the recipient would get nothing", `"Action": "glue:ShareResource"`, "EnableHybrid", "a key of your own")
	putPolicy(reader, allow(`{"Service":"ram.amazonaws.com"}`, "glue:ShareResource"))
	encrypt(gluetypes.CatalogEncryptionModeDisabled)
	l.Apply()
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", bothRows)

	// An obstacle that comes later is a warning, and never keeps a share from being narrowed.
	putPolicy(reader)
	acctest.Says(t, l.Run("plan", "-detailed-exitcode"), "resource policy blocks sharing")
	l.Define(append(mends, a.share("sales", onOrders+`, columns = ["id"]`))...)
	acctest.Says(t, l.Run("plan"), "1 to change")
	settle(l, append(mends, a.share("sales", onSales, "recipients = []"))...)
	a.expectRows("analyst", "orders", "refused")
}

func TestAccShareOfANewDatabaseIsCheckedAtPlan(t *testing.T) {
	a := newAccounts(t)
	a.owner.Define(pt.Block("database", "new", `name = "new"`, `location = "s3://lake-data/new"`), a.share("new", "database = lakehouse_database.new.name"))
	acctest.Says(t, a.owner.Fail("plan"), "the files of database new", "that holds for database new")
	a.owner.Define(a.share("tables", `catalog = "s3tablescatalog/lake", `+onSales))
	acctest.Says(t, a.owner.Fail("plan"), "from a table bucket needs cross-account version 4")
}

func TestAccSharingRefusesWhatAWSWould(t *testing.T) {
	a := readyAccounts(t)
	l, other := a.owner, a.receiver.Account
	foreign := fmt.Sprintf("catalog = %q, ", other) + onSales
	grant := func(principal, target, permission string) string {
		return pt.Block("lf_grant", "g", fmt.Sprintf("principals = [%q]", principal), "target = { "+target+" }", fmt.Sprintf("permissions = [%q]", permission))
	}
	pt.Sent(t)(l.C.Glue.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &gluetypes.DatabaseInput{
		Name: new("link"), TargetDatabase: &gluetypes.DatabaseIdentifier{CatalogId: &other, DatabaseName: new("sales")},
	}}))
	l.Settle()
	l.ResetRequests()
	for block, want := range map[string]string{
		a.share("s", onOrders+`, excluded_columns = ["secret"]`):                   "name the columns to share in columns",
		a.share("s", onSales, `permissions = ["DROP"]`):                            "DROP on a database cannot be granted outside",
		a.share("s", onSales, `permissions = ["all"]`):                             "all_tables = true",
		a.share("s", onOrders, `permissions = ["CREATE_TABLE"]`):                   "cannot be granted on this table",
		a.share("s", `catalog = "s3tablescatalog/lake"`):                           "cannot be used here",
		a.share("s", `tag_policy = { resource_type = "table", expression = "e" }`): "write the expression's keys and values in tags",
		a.share("s", foreign): "only its owner can share it",
		a.share("s", onSales, "recipients = [local.analyst]"):                                "needs only a grant",
		a.share("s", onSales, `recipients = ["IAM_ALLOWED_PRINCIPALS"]`):                     "cannot receive a share",
		grant(other, `catalog = "s3tablescatalog/lake"`, "SUPER_USER"):                       "SUPER_USER on a catalog cannot be granted outside",
		grant(other, `tag = { key = "k", values = ["v"] }`, "GRANT_WITH_LF_TAG_EXPRESSION"):  "cannot be granted outside",
		grant("999988887777", foreign, "DESCRIBE"):                                           "ask its owner to share it",
		grant("IAM_ALLOWED_PRINCIPALS", foreign, "DESCRIBE"):                                 "only to the roles and users of account",
		grant(l.Role("etl"), `database = "link"`, "CREATE_TABLE"):                            "takes only DESCRIBE and DROP",
		pt.Block("lf_tag_assignment", "t", "target = { "+foreign+" }", `tags = { k = "v" }`): "cannot put its own LF-tags",
		a.link(): "is the provider's own",
		a.link(`owner_catalog = "s3tablescatalog/lake"`):                               "does not say whose catalog it is",
		a.link(fmt.Sprintf("owner_catalog = %q", other), `readers = ["999988887777"]`): "only to the roles and users of account",
	} {
		l.Define(block)
		acctest.Says(t, l.Fail("plan"), want)
	}
	l.ExpectWrites()
}

func TestAccShareInHybridMode(t *testing.T) {
	a := newAccounts(t)
	a.register(true)
	a.setVersion("3")
	shares := []string{a.share("orders", onOrders), a.share("notes", onSales+`, table = "notes"`)}
	a.owner.Define(shares...)
	acctest.Says(t, a.owner.Fail("plan"), "hybrid mode needs cross-account version 4")
	a.setVersion("4")
	settle(a.owner, shares...)
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", bothRows)
	a.expectRows("etl", "orders", "refused")
	a.owner.ExpectRows("etl", lakeformation.TableTarget(a.owner.Named("orders")), 2)

	// Both shares need the opt-in on the database, which goes with the last. The receiver's first listing still shows the table.
	a.receiver.Switch("stale_reads", "1")
	a.receiver.ExpectEmptyPlan()
	settle(a.owner, shares[1])
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", "refused")
	a.expectRows("analyst", "notes", bothRows)
	a.owner.Destroy()
	a.receiver.Destroy()
	a.owner.ExpectLakeFormation("optin")
	a.receiver.ExpectLakeFormation("optin")
}

func TestAccShareOfAFilterAndOfTags(t *testing.T) {
	a := readyAccounts(t)
	filter := pt.Block("lf_data_filter", "eu", onSales, `table = "orders"`, `name = "eu"`, `row_filter = "region = 'eu'"`, `columns = ["id", "region"]`)
	settle(a.owner, filter, a.share("eu", onOrders+", data_filter = lakehouse_lf_data_filter.eu.name"))
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", "1,eu")
	a.expectRows("analyst", "notes", "refused")

	tags := []string{
		pt.Block("lf_tag", "open", `key = "open"`, `values = ["yes", "soon"]`),
		pt.Block("lf_tag_assignment", "notes", "target = { "+onSales+`, table = "notes" }`, `tags = { (lakehouse_lf_tag.open.key) = "yes" }`),
	}
	byTag := func(label, values string) string {
		return a.share(label, `tag_policy = { resource_type = "table", tags = { open = [`+values+`] } }`, "depends_on = [lakehouse_lf_tag_assignment.notes]")
	}
	a.owner.Switch("stale_reads", "1")
	// Grants on tags to one principal can get in each other's way.
	a.owner.Inject(acctest.Fault{
		Kind: acctest.Error, Operation: "lakeformation:BatchGrantPermissions", Times: 3, Status: 400, Code: "ConcurrentModificationException",
	})
	settle(a.owner, append(tags, byTag("yes", `"yes"`), byTag("both", `"yes", "soon"`))...)
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", "refused")
	a.expectRows("analyst", "notes", bothRows)

	// Each needs DESCRIBE on the tag's value yes, though the first listing of the account's grants has neither.
	settle(a.owner, append(tags, byTag("yes", `"yes"`))...)
	settle(a.owner, tags...)
	if left := fmt.Sprint(a.owner.Inventory()["lakeformation:grant"]); strings.Contains(left, a.receiver.Account) {
		t.Errorf("the receiver still has grants among %s", left)
	}
}

func TestAccShareIsSentAgain(t *testing.T) {
	a := readyAccounts(t)
	l, ctx := a.owner, t.Context()
	const address = "lakehouse_share.sales"
	settle(l, a.share("sales", onSales))
	expectStatus(t, l, address, "PENDING")

	l.Advance(8 * 24 * time.Hour)
	a.receiver.Advance(8 * 24 * time.Hour)
	acctest.Says(t, l.Run("plan"), "has expired, or was rejected", "1 to change")
	a.receiver.Define(a.link(`timeouts { create = "1s" }`))
	acctest.Says(t, a.receiver.Fail("apply", "-auto-approve"), "the owner's next apply sends a new one")
	settle(l, a.share("sales", onSales))
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", bothRows)
	expectStatus(t, l, address, "ACTIVE")

	// A replacement leaves the grants, and so the invitations that were accepted.
	l.ResetRequests()
	l.Apply("-replace=" + address)
	if writes := l.Requests().Writes(); slices.ContainsFunc(writes, func(op string) bool { return strings.Contains(op, "Revoke") }) {
		t.Errorf("the replacement wrote %v", writes)
	}
	a.receiver.ExpectEmptyPlan()

	for pages := ram.NewGetResourceSharesPaginator(l.C.RAM, &ram.GetResourceSharesInput{ResourceOwner: ramtypes.ResourceOwnerSelf}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		l.Must(err)
		for _, share := range page.ResourceShares {
			pt.Sent(t)(l.C.RAM.DeleteResourceShare(ctx, &ram.DeleteResourceShareInput{ResourceShareArn: share.ResourceShareArn}))
		}
	}
	l.Settle()
	a.expectRows("analyst", "orders", "refused")
	acctest.Says(t, l.Run("plan"), "has not arrived", "1 to change")
	settle(l, a.share("sales", onSales))
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", bothRows)
}

func TestAccShareIsImportedAndListed(t *testing.T) {
	a := readyAccounts(t)
	blocks := []string{a.share("sales", onSales), a.share("ids", onOrders+`, columns = ["id"]`, fmt.Sprintf("recipients = [%q]", a.receiver.Role("etl")))}
	settle(a.owner, blocks...)
	settle(a.receiver, a.link())
	a.owner.ResetRequests()
	a.receiver.ResetRequests()
	a.owner.Run("state", "rm", "lakehouse_share.sales")
	a.receiver.Run("state", "rm", "lakehouse_shared_database.sales")
	acctest.Says(t, a.owner.Fail("import", "lakehouse_share.sales", "database=sales"), "Recipients is missing")
	acctest.Says(t, a.receiver.Fail("import", "lakehouse_shared_database.sales", "default"), "no resource link")
	a.owner.Run("import", "lakehouse_share.sales", "database=SALES;recipients=arn:aws:iam::"+a.receiver.Account+":root")
	a.receiver.Run("import", "lakehouse_shared_database.sales", a.receiver.Account+":theirs")
	for _, l := range []*pt.GlueLake{a.owner, a.receiver} {
		l.ExpectEmptyPlan()
		l.ExpectWrites()
	}
	if !acctest.IsTerraform(14) {
		return
	}

	for l, kind := range map[*pt.GlueLake]string{a.owner: "share", a.receiver: "shared_database"} {
		fresh := l.Env.Workspace(l.Config(""))
		fresh.Write("find.tfquery.hcl", fmt.Sprintf("list \"lakehouse_%s\" \"all\" {\n  provider = lakehouse\n}\n", kind))
		fresh.Run("query", "-generate-config-out=found.tf")
		acctest.Says(t, fresh.Apply(), map[string]string{"share": "2", "shared_database": "1"}[kind]+" imported, 0 added, 0 changed")
		fresh.ExpectEmptyPlan()
		l.ExpectWrites()
	}
}

func TestAccShareWithinAnOrganization(t *testing.T) {
	a := readyAccounts(t)
	unit := fmt.Sprintf(`recipients = ["arn:aws:organizations::%s:ou/o-sandbox0001/ou-root-analysts"]`, a.owner.Account)
	members := map[string]string{a.receiver.Account: "ou-root-analysts"}
	a.owner.Organize(false, members)
	a.owner.Define(a.share("sales", onSales, unit))
	// RAM has no call that says whether it shares within the organization, so the plan cannot.
	acctest.Says(t, a.owner.Fail("apply", "-auto-approve"), "aws ram enable-sharing-with-aws-organization")

	a.owner.Organize(true, members)
	settle(a.owner, a.share("sales", onSales, unit))
	expectStatus(t, a.owner, "lakehouse_share.sales", "ACTIVE")
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", bothRows)
	a.expectRows("etl", "orders", "refused")
}

// A grantor's IAM rights can depend on the request, so only AWS's answer tells whether they are enough.
func TestAccShareNamesThePolicyThatItsGrantorLacks(t *testing.T) {
	a := readyAccounts(t)
	l := a.owner
	l.Switch("ram_delay", "300ms")
	grantor := l.NewRole("grantor", accesstest.Allow("*", "lakeformation:*", "glue:Get*"))
	_, err := l.LF.SetAdmin(t.Context(), grantor, lakeformation.Admin, false)
	l.Must(err)
	allow := func(actions ...string) {
		pt.Sent(t)(l.C.IAM.PutRolePolicy(t.Context(), &iam.PutRolePolicyInput{RoleName: new("grantor"), PolicyName: new("more"),
			PolicyDocument: new(`{"Version":"2012-10-17","Statement":[` + accesstest.Allow("*", actions...) + "]}")}))
		l.CatchUp()
	}
	l.Write("main.tf", acctest.RequiredProviders+l.Provider(fmt.Sprintf("assume_role { role_arn = %q }", grantor)))
	l.Define(a.share("sales", onSales))
	acctest.Says(t, l.Fail("apply", "-auto-approve"), "AWSLakeFormationCrossAccountManager")

	// Without glue:PutResourcePolicy, the association fails only when the receiver accepts.
	allow("ram:*")
	l.Apply()
	a.receiver.Define(a.link(`timeouts { create = "2s" }`))
	a.receiver.Fail("apply", "-auto-approve")
	l.CatchUp()
	acctest.Says(t, l.Run("plan"), "the caller was not authorized", "AWSLakeFormationCrossAccountManager", "1 to change")
	allow("ram:*", "glue:*")
	settle(l, a.share("sales", onSales))
	settle(a.receiver, a.link())
	a.expectRows("analyst", "orders", bothRows)
}

// A table's plan does not know whether a share is planned after it, so only the review can name one that is left behind.
func TestAccReviewNamesTheShareOfADroppedTable(t *testing.T) {
	a := readyAccounts(t)
	table := pt.Block("table", "more", onSales, `name = "more"`, `location = "s3://lake-data/sales/more"`,
		`columns = [{ name = "id", type = "int" }]`, "deletion_protection = false")
	share := a.share("more", onSales+`, table = "more"`)
	settle(a.owner, table)
	settle(a.owner, table, share)
	a.owner.Define(share)
	a.owner.CatchUp()
	acctest.Says(t, a.owner.Lakehouse("review", a.owner.PlanJSON()), "! break", "on table sales.more to account "+a.receiver.Account)
}

func TestAccShareWhoseReplacementFailsIsNotForgotten(t *testing.T) {
	a := readyAccounts(t)
	l := a.owner
	settle(l, a.share("sales", onSales))
	settle(a.receiver, a.link())
	l.Define(a.share("sales", onSales, `permissions = ["SELECT", "DESCRIBE", "INSERT"]`))
	l.Inject(acctest.Fault{Kind: acctest.AccessDenied, Operation: "lakeformation:BatchGrantPermissions"})
	l.Fail("apply", "-auto-approve", "-replace=lakehouse_share.sales")
	l.ClearFaults()
	settle(l)
	a.expectRows("analyst", "orders", "refused")
}
