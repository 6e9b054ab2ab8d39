package ram_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	st "lakehouse-sandbox/internal/sandboxtest"
)

const (
	glueARN      = "arn:aws:glue:us-east-1:" + st.Account + ":"
	organization = "arn:aws:organizations::" + st.Account + ":organization/o-sandbox0001"
	unit         = "arn:aws:organizations::" + st.Account + ":ou/o-sandbox0001/ou-root-analysts"
	third        = "777788889999"
)

var orders = st.Table(st.Account, "sales", "orders")

// accounts returns an owner at version 4 with the tables sales.orders and sales.refunds, and a receiver.
func accounts(owner *st.Lake) (_, receiver *st.Lake) {
	owner.Database("sales", false, "orders", "refunds")
	owner.Version(4)
	return owner, owner.In(st.Partner)
}

func offered(t *testing.T, switches ...string) (owner, receiver *st.Lake) {
	owner, receiver = accounts(st.New(t, switches...))
	owner.Grant(st.Partner, orders, "SELECT+")
	return owner, receiver
}

func associations(owner *st.Lake, associationType, filters string) st.Reply {
	all, _ := owner.Pages("ram:GetResourceShareAssociations", "resourceShareAssociations", `"associationType":"`+associationType+`"`+filters)
	return all
}

func status(owner *st.Lake) st.Reply { return associations(owner, "PRINCIPAL", "").At("status") }

func resources(owner *st.Lake) string {
	return strings.ReplaceAll(associations(owner, "RESOURCE", `,"associationStatus":"ASSOCIATED"`).At("associatedEntity").String(), glueARN, "")
}

func sees(receiver *st.Lake) bool {
	_, err := receiver.Try("GetTable", `{"CatalogId":%q,"DatabaseName":"sales","Name":"orders"}`, st.Account)
	return err == nil
}

func firstInvitation(receiver *st.Lake) string {
	return fmt.Sprintf(`{"resourceShareInvitationArn":%q}`, receiver.Invitations().Items()[0].At("resourceShareInvitationArn"))
}

func shareOf(owner *st.Lake) string {
	return associations(owner, "PRINCIPAL", "").Items()[0].At("resourceShareArn").String()
}

func TestInvitationIsAccepted(t *testing.T) {
	owner, receiver := offered(t, "page_size=1", "empty_pages=true")
	list := func(l *st.Lake, operation, member, of string) st.Reply {
		all, _ := l.Pages("ram:"+operation, member, `"resourceOwner":"`+of+`"`)
		return all
	}
	owner.Equal(resources(owner), "[catalog,database/sales,table/sales/orders]")
	owner.Equal([]any{status(owner), sees(receiver), list(receiver, "GetResourceShares", "resourceShares", "OTHER-ACCOUNTS")}, "[[ASSOCIATING] false []]")
	got := receiver.Invitations()
	owner.Equal([]any{got.At("status"), got.At("senderAccountId"), got.At("receiverAccountId")}, "[[PENDING] [111122223333] [444455556666]]")
	owner.Equal([]any{owner.Invitations(), owner.In(third).Invitations()}, "[[] []]")
	invitation := firstInvitation(receiver)
	pending, _ := receiver.Pages("ram:ListPendingInvitationResources", "resources", strings.Trim(invitation, "{}"))
	owner.Equal(pending.At("type"), "[glue:Catalog,glue:Database,glue:Table]")

	owner.In(third).Fails("ResourceShareInvitationArnNotFoundException", "ram:AcceptResourceShareInvitation", "%s", invitation)
	receiver.As("analyst").Fails("ram:AcceptResourceShareInvitation", "ram:AcceptResourceShareInvitation", "%s", invitation)
	withToken := strings.Replace(invitation, "{", `{"clientToken":"once",`, 1)
	for range 2 {
		owner.Equal(receiver.Call("ram:AcceptResourceShareInvitation", "%s", withToken).At("resourceShareInvitation.status"), "ACCEPTED")
	}
	receiver.Fails("AlreadyAcceptedException", "ram:AcceptResourceShareInvitation", "%s", invitation)
	owner.Equal([]any{status(owner), sees(receiver)}, "[[ASSOCIATED] true]")
	owner.Equal(list(receiver, "GetResourceShares", "resourceShares", "OTHER-ACCOUNTS").At("owningAccountId"), "[111122223333]")
	owner.Equal(list(receiver, "ListResources", "resources", "OTHER-ACCOUNTS").At("type"), "[glue:Catalog,glue:Database,glue:Table]")
	owner.Equal(list(receiver, "ListPrincipals", "principals", "OTHER-ACCOUNTS").At("id"), "[111122223333]")
	owner.Equal(list(owner, "ListPrincipals", "principals", "SELF").At("id"), "[444455556666]")
	owner.Equal(associations(owner, "RESOURCE", `,"resourceArn":"`+glueARN+`table/sales/orders"`).At("resourceShareArn"), "["+shareOf(owner)+"]")
	owner.Equal(associations(owner, "PRINCIPAL", `,"principal":"`+third+`"`), "[]")

	receiver.Call("ram:DisassociateResourceShare", `{"resourceShareArn":%q,"principals":[%q]}`, shareOf(owner), st.Partner)
	owner.Equal([]any{status(owner), sees(receiver)}, "[[DISASSOCIATED] false]")
}

func TestInvitationEndsAndIsRenewed(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(owner, receiver *st.Lake)
		code string
	}{
		"on the owner's clock":    {func(owner, _ *st.Lake) { owner.Advance(12 * time.Hour) }, "InvitationExpiredException"},
		"on the receiver's clock": {func(_, receiver *st.Lake) { receiver.Advance(12 * time.Hour) }, "InvitationExpiredException"},
		"rejected": {func(_, receiver *st.Lake) {
			receiver.Call("ram:RejectResourceShareInvitation", "%s", firstInvitation(receiver))
		}, "AlreadyRejectedException"},
	} {
		t.Run(name, func(t *testing.T) {
			owner, receiver := offered(t)
			test.end(owner, receiver)
			receiver.Fails(test.code, "ram:AcceptResourceShareInvitation", "%s", firstInvitation(receiver))
			owner.Grant(st.Partner, orders, "SELECT+")
			owner.Equal([]any{status(owner), receiver.Accept()}, "[[DISASSOCIATED] 0]")

			for _, operation := range []string{"DisassociateResourceShare", "AssociateResourceShare"} {
				owner.Call("ram:"+operation, `{"resourceShareArn":%q,"principals":[%q]}`, shareOf(owner), st.Partner)
			}
			owner.Equal([]any{receiver.Accept(), sees(receiver)}, "[1 true]")
		})
	}
}

func TestSlowAssociations(t *testing.T) {
	owner, receiver := offered(t, "ram_delay=1m")
	owner.Equal([]any{resources(owner), receiver.Invitations()}, "[[] []]")
	owner.Advance(time.Minute)
	owner.Equal([]any{receiver.Accept(), status(owner), sees(receiver)}, "[1 [ASSOCIATING] false]")
	receiver.Advance(time.Minute)
	owner.Equal([]any{status(owner), sees(receiver)}, "[[ASSOCIATED] true]")
}

func TestSharesByVersion(t *testing.T) {
	for version, want := range map[int]string{
		1: "4 LakeFormation- [catalog database/sales table/sales/* table/sales/orders table/sales/refunds]",
		2: "3 LakeFormation-V2- [catalog database/sales table/sales/* table/sales/orders table/sales/refunds]",
		5: "3 LakeFormation-V5- [catalog database/* table/*/*]",
	} {
		owner, receiver := accounts(st.New(t))
		owner.Version(version)
		targets := []string{st.Database("sales"), st.Table("", "sales", "*"), st.Table("", "sales", "refunds"), orders}
		for _, target := range targets {
			owner.Grant(st.Partner, target, "DESCRIBE")
		}
		name, arns := owner.Inventory("ram:share")[0], strings.Split(strings.Trim(resources(owner), "[]"), ",")
		slices.Sort(arns)
		owner.Equal(fmt.Sprint(receiver.Accept(), " ", name[:len(name)-10], " ", slices.Compact(arns)), want)

		for _, target := range targets[:3] {
			owner.Revoke(st.Partner, target, "DESCRIBE")
		}
		owner.Equal([]any{len(owner.Inventory("ram:share")), sees(receiver), strings.Contains(resources(owner), "refunds")}, "[1 true false]")
		owner.Revoke(st.Partner, orders, "DESCRIBE")
		owner.Equal([]any{owner.Inventory("ram:share"), sees(receiver)}, "[[] false]")
		owner.Equal(owner.Call("ram:GetResourceShares", `{"resourceOwner":"SELF"}`).At("resourceShares.status").Items()[0], "DELETED")
	}
}

func TestOrphanedShareIsDeleted(t *testing.T) {
	c := st.Start(t)
	owner, receiver := accounts(c.Lake())
	refunds := st.Table("", "sales", "refunds")
	owner.Grant(st.Partner, refunds, "SELECT")
	owner.Call("DeleteTable", `{"DatabaseName":"sales","Name":"refunds"}`)
	owner.Equal(len(owner.Inventory("ram:share")), "1")

	owner.Grant(st.Partner, orders, "SELECT")
	request := "DELETE /deleteresourceshare?resourceShareArn=" + url.QueryEscape(shareOf(owner))
	c.Assume("analyst").Do("ram", request, "").Fails(403, "AccessDeniedException", "ram:DeleteResourceShare")
	c.Do("ram", request, "").Has("returnValue", "true")
	c.Do("ram", request, "").Fails(400, "UnknownResourceException", `"message"`)
	owner.Equal(receiver.Invitations(), "[]")
	owner.Grant(st.Partner, orders, "SELECT")
	owner.Equal([]any{receiver.Accept(), sees(receiver)}, "[1 true]")
}

func TestGrantorsPermissions(t *testing.T) {
	owner, receiver := accounts(st.New(t))
	grant := st.Change(st.Partner, orders, "SELECT")
	owner.Deny("admin", "ram:CreateResourceShare")
	owner.Fails("ram:CreateResourceShare", "GrantPermissions", "%s", grant)

	owner.Deny("admin", "glue:PutResourcePolicy")
	owner.Grant(st.Partner, orders, "SELECT")
	receiver.Accept()
	owner.Equal([]any{status(owner), associations(owner, "PRINCIPAL", "").At("statusMessage"), sees(receiver)},
		"[[FAILED] [Association failed because the caller was not authorized.] false]")

	owner.Deny("admin", "ram:*")
	owner.Fails("ram:AssociateResourceShare", "GrantPermissions", "%s", st.Change(st.Partner, st.Table("", "sales", "refunds"), "SELECT"))
	owner.Fails("ram:DeleteResourceShare", "RevokePermissions", "%s", grant)
}

func TestOrganization(t *testing.T) {
	owner, receiver := accounts(st.New(t))
	outsider := owner.In(third)
	owner.Fails("Organization o-sandbox0001 not found", "GrantPermissions", "%s", st.Change(organization, orders, "SELECT"))
	owner.Organize(`{"accounts":{"444455556666":"ou-root-business/ou-root-analysts","777788889999":""}}`)
	owner.Fails("Organization o-sandbox0001 not found", "GrantPermissions", "%s", st.Change(organization, orders, "SELECT"))
	receiver.Fails("OperationNotPermittedException", "ram:EnableSharingWithAwsOrganization", "")
	owner.Call("ram:EnableSharingWithAwsOrganization", "")

	for principal, want := range map[string]string{st.Partner: "[true false []]", unit: "[true false []]", organization: "[true true []]"} {
		owner.Grant(principal, orders, "SELECT")
		owner.Equal([]any{sees(receiver), sees(outsider), receiver.Invitations()}, want)
		owner.Revoke(principal, orders, "SELECT")
	}
	owner.Grant(st.Partner, orders, "SELECT")
	owner.Grant(organization, orders, "SELECT")
	owner.Organize(`{"sharing":true,"accounts":{"777788889999":""}}`)
	owner.Equal([]bool{sees(receiver), sees(outsider)}, "[false true]")

	owner.Deny("admin", "organizations:*")
	owner.Fails("Access denied to retrieve AWS Organization information", "GrantPermissions", "%s", st.Change(organization, orders, "SELECT"))
}

func TestOrganizationControl(t *testing.T) {
	c := st.Start(t)
	member := c
	member.AccessKey = st.Partner
	member.Call("organizations", "DescribeOrganization", "{}").Fails(400, "AWSOrganizationsNotInUseException")
	c.Control("PUT switches?account="+st.Partner, `{"account_profile":"enterprise"}`).OK()
	member.Call("organizations", "DescribeOrganization", "{}").Has("Organization.Id", "o-sandbox0001")

	c.Control("PUT organization", `{"sharing":true,"accounts":{"444455556666":"ou-root-analysts"}}`).Has("arn", organization)
	member.Call("organizations", "DescribeOrganization", "{}").Has("Organization.Arn", organization, "Organization.MasterAccountId", st.Account)
	c.Control("GET organization?account="+st.Partner, "").Has("sharing", "true", "accounts."+st.Partner, "ou-root-analysts")
	c.Control("PUT organization?account="+third, `{"accounts":{"444455556666":""}}`).Fails(400, "already in the organization")
	for _, body := range []string{`{"id":"x"}`, `{"accounts":{"1":""}}`, `{"accounts":{"444455556666":"sales"}}`, `{"members":[]}`} {
		c.Control("PUT organization", body).Fails(400, "error")
	}
}

func TestBadRequestsAndFaults(t *testing.T) {
	c := st.Start(t)
	const share = `"arn:aws:ram:us-east-1:111122223333:resource-share/none"`
	for _, test := range [][3]string{
		{"getresourceshares", `{}`, "InvalidParameterException"},
		{"getresourceshares", `{"resourceOwner":"SELF","maxResults":501}`, "InvalidParameterException"},
		{"getresourceshares", `{"resourceOwner":"SELF","nextToken":"!"}`, "InvalidNextTokenException"},
		{"getresourceshares", `{"resourceOwner":"SELF","resourceShareArns":[` + share + `]}`, "UnknownResourceException"},
		{"getresourceshareassociations", `{"associationType":"RESOURCE","principal":"444455556666"}`, "InvalidParameterException"},
		{"acceptresourceshareinvitation", `{"resourceShareInvitationArn":` + share + `}`, "MalformedArnException"},
		{"createresourceshare", `{"name":"mine"}`, "UnsupportedOperationException"},
	} {
		c.Do("ram", "POST /"+test[0], test[1]).Fails(400, test[2])
	}
	c.Control("POST faults", `{"operation":"ram:Get*","kind":"server_error","times":1}`).OK()
	c.Do("ram", "POST /getresourceshareinvitations", "{}").Fails(500, "ServerInternalException")
	c.Do("ram", "POST /getresourceshareinvitations", "{}").Has("resourceShareInvitations", "[]")
	c.Control("GET requests", "").Has("operations.ram:GetResourceShareInvitations", "2")
}

func TestAccountUsedAfterTheGrant(t *testing.T) {
	owner := st.New(t)
	owner.Database("sales", false, "orders")
	owner.Grant(st.Partner, orders, "SELECT")
	owner.Grant(st.PartnerAnalyst, orders, "SELECT") // which version 1 cannot share
	receiver := owner.In(st.Partner)
	owner.Equal([]any{receiver.Accept(), sees(receiver), sees(receiver.As("analyst"))}, "[1 true false]")

	owner.Switch("lf_unused_accounts=checked")
	owner.Fails("CROSS_ACCOUNT_VERSION 3", "GrantPermissions", "%s", st.Change("arn:aws:iam::"+third+":role/reader", orders, "SELECT"))
}

// A deadlock shows as the test's time-out.
func TestAccountsShareWithEachOtherAtOnce(t *testing.T) {
	first := st.New(t)
	var all []*st.Lake
	for i := range 8 {
		l := first.In(fmt.Sprintf("%012d", i+1))
		l.Database("sales", false, "orders")
		all = append(all, l)
	}
	var wg sync.WaitGroup
	for _, from := range all {
		for _, to := range all {
			wg.Go(func() {
				_, err := from.Try("GrantPermissions", "%s", st.Change(to.Env.Account, st.Table("", "sales", "orders"), "SELECT"))
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	for _, l := range all {
		l.Equal(l.Accept(), "7")
	}
}

func TestAccountsThatNameTheSameOutsiderKeepTheirOwnLocks(t *testing.T) {
	a := st.New(t)
	b := a.In(third)
	for _, l := range []*st.Lake{a, b} {
		l.Database("sales", false, "orders")
		l.Grant(st.Partner, st.Table("", "sales", "orders"), "SELECT")
	}
	a.Env.Do(func() { b.Equal(len(b.Inventory("ram:share")), "1") })
}
