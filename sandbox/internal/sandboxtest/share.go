package sandboxtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Names in the account that the test account shares with.
const (
	Partner        = "444455556666"
	PartnerAdmin   = "arn:aws:iam::" + Partner + ":role/admin"
	PartnerAnalyst = "arn:aws:iam::" + Partner + ":role/analyst"
)

// In returns another account of the same sandbox, used as role admin.
func (l *Lake) In(account string) *Lake { return lakeOf(l.t, l.server, account) }

// Version sets CROSS_ACCOUNT_VERSION, keeps the caller as the administrator, and closes new objects to IAM.
func (l *Lake) Version(version int) {
	l.t.Helper()
	l.Call("PutDataLakeSettings", "%s", VersionSettings(l.Caller.ARN, version))
}

// VersionSettings returns the body that Version sends.
func VersionSettings(admin string, version int) string {
	return fmt.Sprintf(`{"DataLakeSettings":{"DataLakeAdmins":[{"DataLakePrincipalIdentifier":%q}],
		"Parameters":{"CROSS_ACCOUNT_VERSION":"%d"}}}`, admin, version)
}

// Organize makes the account the management account of an organization, given as the control API takes it.
func (l *Lake) Organize(organization string) {
	l.t.Helper()
	l.serve(httptest.NewRequest(http.MethodPut, "/_sandbox/organization?account="+l.Env.Account, strings.NewReader(organization)))
}

// Invitations returns the invitations that the account has received.
func (l *Lake) Invitations() Reply {
	l.t.Helper()
	all, _ := l.Pages("ram:GetResourceShareInvitations", "resourceShareInvitations", "")
	return all
}

// Accept accepts every pending invitation, and counts them.
func (l *Lake) Accept() (count int) {
	l.t.Helper()
	for _, invitation := range l.Invitations().Items() {
		if invitation.At("status").String() == "PENDING" {
			l.Call("ram:AcceptResourceShareInvitation", `{"resourceShareInvitationArn":%q}`, invitation.At("resourceShareInvitationArn"))
			count++
		}
	}
	return count
}

// Link makes a resource link to a database, and lets role analyst describe it.
func (l *Lake) Link(name, catalog, database string) {
	l.t.Helper()
	l.Call("CreateDatabase", `{"DatabaseInput":{"Name":%q,"TargetDatabase":{"CatalogId":%q,"DatabaseName":%q}}}`, name, catalog, database)
	l.Grant(l.IAM.RoleARN("analyst"), Database(name), "DESCRIBE")
}
