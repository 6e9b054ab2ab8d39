package lakeformation_test

import (
	"fmt"
	"testing"

	st "lakehouse-sandbox/internal/sandboxtest"
)

var (
	theirOrders  = st.Table(st.Account, "sales", "orders")
	theirSales   = `{"Database":{"CatalogId":"` + st.Account + `","Name":"sales"}}`
	getOrders    = `{"CatalogId":"` + st.Account + `","DatabaseName":"sales","Name":"orders"}`
	theirZoneTag = `{"LFTag":{"CatalogId":"` + st.Account + `","TagKey":"zone","TagValues":["gold"]}}`
	theirGold    = `{"LFTagPolicy":{"CatalogId":"` + st.Account + `","ResourceType":"TABLE",
		"Expression":[{"TagKey":"zone","TagValues":["gold"]}]}}`
)

// sharing returns an owner of sales.orders and sales.refunds, and a receiver.
func sharing(t *testing.T, version int, switches ...string) (owner, receiver *st.Lake) {
	owner = st.New(t, switches...)
	owner.Database("sales", false, "orders", "refunds")
	owner.Register("arn:aws:s3:::lake-data", false)
	owner.Version(version)
	return owner, owner.In(st.Partner)
}

// guestReads says what a role of the receiver may select from one of the owner's tables.
func guestReads(owner *st.Lake, role, table string) string {
	guest := *owner
	guest.Caller = owner.In(st.Partner).IAM.Caller(role)
	return guest.Reads("", "sales", table)
}

func tagGold(owner *st.Lake) {
	owner.Call("CreateLFTag", `{"TagKey":"zone","TagValues":["gold","raw"]}`)
	owner.Call("AddLFTagsToResource", `{"Resource":%s,"LFTags":[{"TagKey":"zone","TagValues":["gold"]}]}`, theirOrders)
}

func refuses(l *st.Lake, want, principal, resource string, permissions ...string) {
	l.Fails(want, "GrantPermissions", "%s", st.Change(principal, resource, permissions...))
}

func TestReceiverPassesAShareOn(t *testing.T) {
	owner, receiver := sharing(t, 4)
	owner.Grant(st.Partner, theirOrders, "SELECT+", "INSERT")
	refuses(receiver, "Resource does not exist", st.PartnerAnalyst, theirOrders, "SELECT")
	receiver.Accept()
	owner.Equal([]string{guestReads(owner, "admin", "orders"), guestReads(owner, "analyst", "orders"), guestReads(owner, "admin", "refunds")},
		"[all denied denied]")
	receiver.Switch("lf_receiver_admin=describe")
	owner.Equal(guestReads(owner, "admin", "orders"), "denied")

	refuses(receiver, "Resource does not exist", st.PartnerAnalyst, theirOrders, "INSERT")
	refuses(receiver, "Resource does not exist", st.PartnerAnalyst, theirSales, "DESCRIBE")
	refuses(receiver, "Resource does not exist", st.PartnerAnalyst, st.Table(st.Account, "sales", "*"), "SELECT")
	refuses(receiver.PowerUser("steward"), "Resource does not exist", st.PartnerAnalyst, theirOrders, "SELECT")
	for _, outsider := range []string{"777788889999", st.Analyst, st.IAP} {
		refuses(receiver, "Not authorized to grant permissions for the resource", outsider, theirOrders, "SELECT")
	}
	receiver.Grant(receiver.IAM.RoleARN("steward"), theirOrders, "SELECT+")
	receiver.As("steward").Grant(st.PartnerAnalyst, theirOrders, "SELECT")
	owner.Equal(guestReads(owner, "analyst", "orders"), "all")

	listed := receiver.Call("ListPermissions", "{%s}", on(theirOrders)).At("PrincipalResourcePermissions").Items()
	share := receiver.Invitations().At("resourceShareArn").String()
	owner.Equal(len(listed), "4")
	owner.Equal([]any{listed[1].At("AdditionalDetails"), listed[3].At("Principal.DataLakePrincipalIdentifier"), listed[3].At("AdditionalDetails.ResourceShare")},
		"[null "+st.Partner+" "+share+"]")
	own := owner.Call("ListPermissions", "{%s}", st.On(st.Partner, theirOrders)).At("PrincipalResourcePermissions")
	owner.Equal(own.At("AdditionalDetails.ResourceShare").Items()[0], share)

	owner.Revoke(st.Partner, theirOrders, "SELECT", "INSERT")
	owner.Equal(guestReads(owner, "analyst", "orders"), "denied")
	receiver.Fails("Resource does not exist", "ListPermissions", "{%s}", on(theirOrders))
	owner.Equal(len(rows(receiver, st.PartnerAnalyst, "")), "1")
	receiver.Revoke(st.PartnerAnalyst, theirOrders, "SELECT")
	owner.Equal(rows(receiver, st.PartnerAnalyst, ""), "[]")
}

func TestGrantStraightToARole(t *testing.T) {
	owner, receiver := sharing(t, 3)
	reader := receiver.PowerUser("reader")
	refuses(owner, "Invalid principal", st.PartnerAnalyst+"x", theirOrders, "SELECT")
	owner.Grant(reader.Caller.ARN, st.Columns("sales", "orders", "id"), "SELECT")
	owner.Equal(receiver.Invitations().At("receiverArn"), "["+reader.Caller.ARN+"]")
	receiver.Accept()
	owner.Equal([]string{guestReads(owner, "reader", "orders"), guestReads(owner, "admin", "orders")}, "[[{[id] }] denied]")
	owner.Equal(reader.Call("GetTable", "%s", getOrders).At("Table.StorageDescriptor.Columns.Name"), "[id]")
	owner.Equal([]int{len(rows(reader, reader.Caller.ARN, "")), len(rows(receiver, reader.Caller.ARN, ""))}, "[1 0]")
	receiver.Fails("no resource-based policy", "GetTable", "%s", getOrders)
}

func TestGrantsThatCannotBeShared(t *testing.T) {
	owner, receiver := sharing(t, 2)
	tagGold(owner)
	owner.S3Table("sales", "orders", "id")
	owner.Mount("[]")
	refuses(owner, "CROSS_ACCOUNT_VERSION 3", st.PartnerAnalyst, theirOrders, "SELECT")
	receiver.Version(3)
	refuses(owner, "InvalidInputException: Invalid cross account grant request. Consumer account has opt-in to cross account version: v3.",
		st.Partner, theirGold, "SELECT")
	owner.Version(3)
	refuses(owner, "CROSS_ACCOUNT_VERSION 4", st.Partner, st.Table(st.Bucket, "sales", "orders"), "SELECT")
	owner.Version(4)
	refuses(owner, "SUPER_USER", st.Partner, `{"Catalog":{"Id":"`+st.Bucket+`"}}`, "SUPER_USER")
	refuses(owner, "MANAGE_TAG_POLICY is not supported cross account", st.Partner, theirZoneTag, "GRANT_WITH_LF_TAG_EXPRESSION")

	encrypt := `{"DataCatalogEncryptionSettings":{"EncryptionAtRest":{"CatalogEncryptionMode":"SSE-KMS","SseAwsKmsKeyId":%q}}}`
	owner.Call("PutDataCatalogEncryptionSettings", encrypt, "")
	refuses(owner, "AWS managed key", st.Partner, theirOrders, "SELECT")
	owner.Equal(owner.Inventory("ram:share"), "[]")
	owner.Grant(st.Partner, st.Table(st.Bucket, "sales", "orders"), "SELECT")
	owner.Call("PutDataCatalogEncryptionSettings", encrypt, "alias/ours")
	owner.Equal(owner.Call("GetDataCatalogEncryptionSettings", "{}").At("DataCatalogEncryptionSettings.EncryptionAtRest.SseAwsKmsKeyId"), "alias/ours")
	owner.Grant(st.Partner, theirOrders, "SELECT")
}

func TestVersion5Stays(t *testing.T) {
	l := st.New(t)
	l.Version(5)
	l.Fails("cannot be downgraded", "PutDataLakeSettings", "%s", st.VersionSettings(st.Admin, 4))
	l.Call("PutDataLakeSettings", `{"DataLakeSettings":{}}`)
	l.Equal(l.Call("GetDataLakeSettings", `{}`).At("DataLakeSettings.Parameters"), "{CROSS_ACCOUNT_VERSION:5,SET_CONTEXT:TRUE}")
}

func TestSharingWhatIsOpenToIAM(t *testing.T) {
	const illegal = "AccessDeniedException: Insufficient Lake Formation permissions: Illegal combination"
	owner, receiver := sharing(t, 4)
	owner.Grant(st.IAP, theirOrders, "ALL")
	refuses(owner, illegal, st.Partner, theirOrders, "SELECT")
	owner.Switch("lf_illegal_combination=read")
	owner.Grant(st.Partner, theirOrders, "SELECT")
	receiver.Accept()
	receiver.Fails(illegal, "GetTable", "%s", getOrders)
	owner.Revoke(st.IAP, theirOrders, "ALL")
	receiver.Call("GetTable", "%s", getOrders)
}

func TestHybridSharing(t *testing.T) {
	owner, receiver := sharing(t, 3)
	owner.Register("arn:aws:s3:::lake-data/sales", true)
	owner.Grant(st.IAP, theirOrders, "ALL")
	refuses(owner, "CROSS_ACCOUNT_VERSION 4", st.Partner, theirOrders, "SELECT+")
	owner.Version(4)
	owner.Grant(st.Partner, theirOrders, "SELECT+")
	receiver.Accept()
	receiver.Grant(st.PartnerAnalyst, theirOrders, "SELECT")
	for _, step := range []struct {
		in                        *st.Lake
		principal, resource, want string
	}{
		{owner, st.Partner, st.Table(st.Account, "sales", "*"), "denied"},
		{receiver, st.PartnerAnalyst, theirOrders, "denied"},
		{owner, st.Partner, theirSales, "all"},
	} {
		step.in.Call("CreateLakeFormationOptIn", "{%s}", st.On(step.principal, step.resource))
		owner.Equal(guestReads(owner, "analyst", "orders"), step.want)
	}
	receiver.Call("DeleteLakeFormationOptIn", "{%s}", st.On(st.PartnerAnalyst, theirOrders))
	owner.Equal(guestReads(owner, "analyst", "orders"), "denied")
}

func TestSharingByTags(t *testing.T) {
	owner, receiver := sharing(t, 3)
	tagGold(owner)
	owner.Grant(st.Partner, theirGold, "SELECT+")
	owner.Equal(receiver.Accept(), "1")
	refuses(receiver, "AccessDeniedException", st.PartnerAnalyst, theirGold, "SELECT")
	owner.Switch("lf_tag_cascade=identical")
	receiver.Grant(receiver.IAM.RoleARN("etl"), theirGold, "SELECT")
	owner.Switch("lf_tag_cascade=describe")

	owner.Grant(st.Partner, theirZoneTag, "DESCRIBE+")
	owner.Equal(receiver.Accept(), "0")
	owner.Equal(receiver.Call("ListLFTags", `{"ResourceShareType":"FOREIGN"}`).At("LFTags"), "[{CatalogId:111122223333,TagKey:zone,TagValues:[gold]}]")
	owner.Equal(receiver.Call("GetLFTag", `{"CatalogId":%q,"TagKey":"zone"}`, st.Account).At("TagValues"), "[gold]")
	receiver.PowerUser("other").Fails("Resource does not exist", "GetLFTag", `{"CatalogId":%q,"TagKey":"zone"}`, st.Account)
	owner.Equal(receiver.Call("GetResourceLFTags", `{"Resource":%s}`, theirOrders).At("LFTagsOnTable.TagKey"), "[zone]")
	receiver.Grant(st.PartnerAnalyst, theirGold, "SELECT")
	owner.Equal([]string{guestReads(owner, "analyst", "orders"), guestReads(owner, "analyst", "refunds"), guestReads(owner, "admin", "refunds")},
		"[all denied denied]")
	list := fmt.Sprintf(`{"CatalogId":%q,"DatabaseName":"sales"}`, st.Account)
	owner.Equal([]any{receiver.Call("GetTables", "%s", list).At("TableList.Name"), receiver.As("analyst").Call("GetTables", "%s", list).At("TableList.Name")},
		"[[orders,refunds] [orders]]")

	receiver.Call("CreateLFTag", `{"TagKey":"mine","TagValues":["x"]}`)
	receiver.Fails("AccessDeniedException", "AddLFTagsToResource", `{"Resource":%s,"LFTags":[{"TagKey":"mine","TagValues":["x"]}]}`, theirOrders)
}

func TestTagsShareNothingThatCannotBeShared(t *testing.T) {
	owner, receiver := sharing(t, 3)
	tagGold(owner)
	owner.S3Table("sales", "orders", "id")
	owner.Mount("[]")
	owner.Register(st.AllBuckets, false)
	owner.Call("AddLFTagsToResource", `{"Resource":%s,"LFTags":[{"TagKey":"zone","TagValues":["gold"]}]}`, st.Table(st.Bucket, "sales", "orders"))
	owner.Grant(st.Partner, theirGold, "SELECT")
	receiver.Accept()
	inBucket := fmt.Sprintf(`{"CatalogId":%q,"DatabaseName":"sales","Name":"orders"}`, st.Bucket)
	receiver.Fails("AccessDeniedException", "GetTable", "%s", inBucket)
	owner.Version(4)
	owner.Grant(st.Partner, theirGold, "SELECT")
	receiver.Call("GetTable", "%s", getOrders)
	owner.Call("PutDataCatalogEncryptionSettings", `{"DataCatalogEncryptionSettings":{"EncryptionAtRest":{"CatalogEncryptionMode":"SSE-KMS"}}}`)
	receiver.Fails("AccessDeniedException", "GetTable", "%s", getOrders)
	receiver.Call("GetTable", "%s", inBucket)
}

func TestLocationIsPassedOn(t *testing.T) {
	owner, receiver := sharing(t, 4)
	location := `{"DataLocation":{"CatalogId":"` + st.Account + `","ResourceArn":"arn:aws:s3:::lake-data/sales"}}`
	owner.Grant(st.Partner, location, "DATA_LOCATION_ACCESS")
	refuses(receiver, "Resource does not exist", st.PartnerAnalyst, location, "DATA_LOCATION_ACCESS")
	owner.Grant(st.Partner, location, "DATA_LOCATION_ACCESS+")
	receiver.Grant(st.PartnerAnalyst, location, "DATA_LOCATION_ACCESS")
	owner.Equal(owner.Inventory("ram:share"), "[]")
}

func TestSharingByTagsBelowVersion3(t *testing.T) {
	owner, receiver := sharing(t, 2)
	tagGold(owner)
	owner.Grant(st.Partner, theirGold, "SELECT")
	owner.Equal([]any{receiver.Accept(), guestReads(owner, "admin", "orders")}, "[0 denied]")
	owner.Call("PutResourcePolicy", `{"PolicyInJson":%q}`, st.Policy(`{"Effect":"Allow","Principal":{"AWS":"`+st.Partner+`"},"Action":"glue:*",
		"Resource":"*","Condition":{"Bool":{"glue:EvaluatedByLakeFormationTags":"true"}}}`))
	owner.Equal(guestReads(owner, "admin", "orders"), "all")
}
