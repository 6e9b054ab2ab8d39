package glue_test

import (
	"fmt"
	"testing"

	st "lakehouse-sandbox/internal/sandboxtest"
)

const (
	ownersOrders = `{"CatalogId":"` + st.Account + `","DatabaseName":"sales","Name":"orders"}`
	letRAMShare  = `{"Effect":"Allow","Principal":{"Service":"ram.amazonaws.com"},"Action":"glue:ShareResource","Resource":[
		"arn:aws:glue:us-east-1:111122223333:table/*/*","arn:aws:glue:us-east-1:111122223333:database/*",
		"arn:aws:glue:us-east-1:111122223333:catalog"]}`
	letPartnerRead = `{"Effect":"Allow","Principal":{"AWS":"` + st.Partner + `"},"Action":"glue:Get*","Resource":"*"}`
)

func twoAccounts(t *testing.T, switches ...string) (owner, receiver *st.Lake) {
	owner = st.New(t, switches...)
	owner.Database("sales", false, "orders", "refunds")
	owner.Version(4)
	return owner, owner.In(st.Partner)
}

func TestSharedCatalogReads(t *testing.T) {
	owner, receiver := twoAccounts(t, "page_size=1")
	receiver.Link("theirs", st.Account, "sales")
	receiver.Call("CreateTable", `{"DatabaseName":"default","TableInput":{"Name":"alias","TargetTable":%s}}`, ownersOrders)
	receiver.Fails("no resource-based policy", "GetTables", `{"DatabaseName":"theirs"}`)
	owner.Grant(st.Partner, st.Table("", "sales", "orders"), "SELECT+", "DROP")
	receiver.Accept()

	databases := func(l *st.Lake, members string) string {
		all, _ := l.Pages("GetDatabases", "DatabaseList", members)
		return all.At("Name").String()
	}
	owner.Equal([]string{
		databases(receiver, ""), databases(receiver, `"ResourceShareType":"FOREIGN"`), databases(receiver, `"ResourceShareType":"ALL"`),
		databases(receiver, `"CatalogId":"`+st.Account+`"`), databases(receiver.As("analyst"), `"ResourceShareType":"FOREIGN"`),
	}, "[[default,theirs] [sales] [default,sales,theirs] [sales] []]")
	owner.Equal(receiver.Call("GetDatabase", `{"CatalogId":%q,"Name":"sales"}`, st.Account).At("Database.CatalogId"), st.Account)
	tables, _ := receiver.Pages("GetTables", "TableList", `"DatabaseName":"theirs"`)
	owner.Equal([]st.Reply{tables.At("Name"), tables.At("CatalogId")}, "[[orders] [111122223333]]")
	receiver.Fails("no resource-based policy", "GetTable", `{"DatabaseName":"theirs","Name":"refunds"}`)
	receiver.As("analyst").Fails("Required Describe on orders", "GetTable", `{"DatabaseName":"theirs","Name":"orders"}`)
	receiver.Fails("AccessDenied", "DeleteDatabase", `{"CatalogId":%q,"Name":"sales"}`, st.Account)
	receiver.Fails("AccessDenied", "CreateDatabase", `{"CatalogId":%q,"DatabaseInput":{"Name":"mine"}}`, st.Account)
	receiver.Fails("does not support changing another account's", "DeleteTable", "%s", ownersOrders)

	owner.Call("DeleteDatabase", `{"Name":"sales"}`)
	owner.Equal(receiver.Call("GetDatabase", `{"Name":"theirs"}`).At("Database.TargetDatabase.DatabaseName"), "sales")
	receiver.Call("DeleteDatabase", `{"Name":"theirs"}`)
	receiver.Call("DeleteTable", `{"DatabaseName":"default","Name":"alias"}`)
}

func TestLinkToASharedNamespace(t *testing.T) {
	owner, receiver := twoAccounts(t)
	owner.S3Table("sales", "orders", "id")
	owner.Mount("[]")
	owner.Register(st.AllBuckets, false)
	receiver.Link("theirs", st.Bucket, "sales")
	link := func() st.Reply { return receiver.Call("GetDatabase", `{"Name":"theirs"}`).At("Database") }
	owner.Equal(link().At("FederatedDatabase"), "null")
	owner.Grant(st.Partner, st.Table(st.Bucket, "sales", "*"), "SELECT+")
	receiver.Accept()
	owner.Equal([]st.Reply{link().At("FederatedDatabase.ConnectionName"), link().At("Parameters.ownerAccountId")}, "[aws:s3tables 111122223333]")
	owner.Equal(receiver.Call("GetCatalog", `{"CatalogId":%q}`, st.Bucket).At("Catalog.Name"), "lake")
	owner.Equal(receiver.Call("GetCatalogs", `{"ParentCatalogId":%q,"Recursive":true}`, st.Account).At("CatalogList.Name"), "[s3tablescatalog,lake]")
	receiver.Fails("EntityNotFoundException", "GetTable", `{"DatabaseName":"theirs","Name":"missing"}`)
	receiver.Fails("Required Alter on sales", "UpdateDatabase", `{"Name":"theirs","DatabaseInput":{"Name":"theirs","TargetDatabase":%s}}`,
		fmt.Sprintf(`{"CatalogId":%q,"DatabaseName":"sales"}`, st.Bucket))
}

func TestResourcePolicyBesideShares(t *testing.T) {
	for setting, status := range map[string]string{"failed": "FAILED", "associated": "ASSOCIATED"} {
		owner, receiver := twoAccounts(t, "ram_blocked_status="+setting)
		hash := owner.Call("PutResourcePolicy", `{"PolicyInJson":%q}`, st.Policy(`{"Effect":"Allow","Principal":{"AWS":"777788889999"},
			"Action":"glue:GetTable","Resource":"*"}`)).At("PolicyHash")
		owner.Grant(st.Partner, st.Table("", "sales", "orders"), "SELECT")
		receiver.Accept()
		receiver.Fails("no resource-based policy", "GetTable", "%s", ownersOrders)
		got := owner.Call("ram:GetResourceShareAssociations", `{"associationType":"RESOURCE"}`).At("resourceShareAssociations.status")
		owner.Equal(got.Items()[0], status)

		policy := st.Policy(letRAMShare)
		owner.Fails("EnableHybrid", "PutResourcePolicy", `{"PolicyInJson":%q}`, policy)
		owner.Fails("ConditionCheckFailure", "PutResourcePolicy", `{"PolicyInJson":%q,"EnableHybrid":"TRUE","PolicyHashCondition":"old"}`, policy)
		owner.Fails("ConditionCheckFailure", "PutResourcePolicy", `{"PolicyInJson":%q,"EnableHybrid":"TRUE","PolicyExistsCondition":"NOT_EXIST"}`, policy)
		owner.Fails("Invalid resource policy", "PutResourcePolicy", `{"PolicyInJson":"{","EnableHybrid":"TRUE"}`)
		owner.Call("PutResourcePolicy", `{"PolicyInJson":%q,"EnableHybrid":"TRUE","PolicyHashCondition":%q}`, policy, hash)
		owner.Equal(owner.Call("GetResourcePolicy", "{}").At("PolicyInJson"), policy)
		owner.Grant(st.Partner, st.Table("", "sales", "orders"), "SELECT")
		receiver.Call("GetTable", "%s", ownersOrders)
		owner.Equal(len(owner.Call("GetResourcePolicies", "{}").At("GetResourcePoliciesResponseList").Items()), "4")

		deny := `{"Effect":"Deny","Principal":{"AWS":"` + st.Partner + `"},"Action":"glue:*","Resource":"*"}`
		owner.Call("PutResourcePolicy", `{"PolicyInJson":%q,"EnableHybrid":"TRUE"}`, st.Policy(letRAMShare, deny))
		receiver.Fails("explicit deny in a resource-based policy", "GetTable", "%s", ownersOrders)
		owner.Call("DeleteResourcePolicy", "{}")
		owner.Fails("EntityNotFoundException", "DeleteResourcePolicy", "{}")
		receiver.Call("GetTable", "%s", ownersOrders)
	}
}

func TestResourcePolicyAloneAdmitsToWhatIsOpenToIAM(t *testing.T) {
	owner, receiver := twoAccounts(t)
	owner.Call("PutResourcePolicy", `{"PolicyInJson":%q}`, st.Policy(letPartnerRead))
	receiver.Fails("Required Describe on orders", "GetTable", "%s", ownersOrders)
	owner.Grant(st.IAP, st.Table("", "sales", "orders"), "ALL")
	receiver.Call("GetTable", "%s", ownersOrders)
	receiver.Fails("no resource-based policy", "DeleteTable", "%s", ownersOrders)
	receiver.Deny("admin", "glue:GetTable")
	receiver.Fails("identity-based policy", "GetTable", "%s", ownersOrders)
}
