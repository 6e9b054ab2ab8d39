// Package principal reads and compares the principals of IAM and Lake Formation.
package principal

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"terraform-provider-lakehouse/internal/catalog"
)

// ID is a role, a user, or whoever else can hold a grant, as AWS spells it.
type ID string

// IAMAllowed is the group through which Lake Formation defers to IAM.
const IAMAllowed ID = "IAM_ALLOWED_PRINCIPALS"

// maxLength is the limit of DataLakePrincipalIdentifier.
const maxLength = 255

// Parse reads any form that Lake Formation takes. The forms are listed at
// https://docs.aws.amazon.com/lake-formation/latest/dg/tip-principals.html and
// https://docs.aws.amazon.com/lake-formation/latest/dg/lf-permissions-reference.html.
func Parse(s string) (ID, error) {
	text := catalog.Trim(s)
	prefix, rest, _ := strings.Cut(text, ":")
	switch {
	case len(text) > maxLength:
		return "", fmt.Errorf("principal %.40q… is longer than AWS's limit of %d characters", text, maxLength)
	case strings.EqualFold(strings.ReplaceAll(text, "_", ""), "IAMAllowedPrincipals"):
		return IAMAllowed, nil
	case catalog.IsAccountID(prefix) && strings.EqualFold(rest, "IAMPrincipals"):
		return ID(prefix + ":IAMPrincipals"), nil
	case catalog.IsAccountID(text), text == "IdpUsers", rest != "" && slices.Contains([]string{"user", "group", "workload"}, prefix):
		return ID(text), nil
	}
	a, err := arn.Parse(text)
	kind, _, _ := strings.Cut(a.Resource, "/")
	role, isSession := ID(text).SessionRole()
	switch {
	case err != nil || a.Resource == "":
		return "", fmt.Errorf(`%q is not a Lake Formation principal; write an ARN such as "arn:aws:iam::ACCOUNT:role/NAME", a 12-digit account id, or %q`, s, IAMAllowed)
	case isSession:
		return "", fmt.Errorf("%q is a session; name its role, with the role's path if it has one: %q", s, role)
	case a.Service == "iam" && kind == "group":
		return "", fmt.Errorf("%q is an IAM group, which Lake Formation does not take; name its users, or a role", s)
	case a.Service == "iam" && a.Resource == "root" && catalog.IsAccountID(a.AccountID):
		// This is how IAM's policies name an account. Lake Formation takes only the id.
		return ID(a.AccountID), nil
	case holderARN.MatchString(text):
		return ID(text), nil
	case strings.ContainsAny(text, "*?"):
		return "", fmt.Errorf(`%q is a pattern, which Lake Formation does not take; name each role or user, `+
			`or write "ACCOUNT:IAMPrincipals" for all of an account's`, s)
	case a.Service == "iam" && (kind == "role" || kind == "user"):
		return "", fmt.Errorf(`%q is not a whole ARN; it has the form "arn:aws:iam::ACCOUNT:%s/NAME"`, s, kind)
	}
	return "", fmt.Errorf("%q cannot hold permissions in Lake Formation; name an IAM role or user, an account, "+
		"an organization or organizational unit, or a user or group of SAML, Identity Center or QuickSight", s)
}

// holderARN matches the ARNs of what can hold a grant.
var holderARN = regexp.MustCompile(`^arn:aws[a-z-]*:(` + strings.Join([]string{
	`iam::\d{12}:(role|user)/([!-~]+/)?[\w+=,.@-]{1,64}`,
	`iam::\d{12}:saml-provider/[^:]+:(user|group)/.+`,
	`identitystore::\d*:(user|group)/[\w-]+`,
	`organizations::\d{12}:(organization|ou)/[\w/-]+`,
	`quicksight:[a-z0-9-]*:\d{12}:(user|group)/.+`,
}, "|") + `)$`)

// ParseAll reads each text, and returns the distinct principals in order.
func ParseAll(texts []string) ([]ID, error) {
	principals := make([]ID, len(texts))
	for i, text := range texts {
		var err error
		principals[i], err = Parse(text)
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(principals)
	return slices.Compact(principals), nil
}

// IAM returns the account, "role" or "user", and the name without its path. ok
// is false unless p is an IAM role or user, or a session of a role.
func (p ID) IAM() (account, kind, name string, ok bool) {
	a, err := arn.Parse(string(p))
	parts := strings.Split(a.Resource, "/")
	switch {
	case err != nil || len(parts) < 2:
		return "", "", "", false
	case a.Service == "sts" && parts[0] == "assumed-role":
		return a.AccountID, "role", parts[1], true
	case a.Service == "iam" && (parts[0] == "role" || parts[0] == "user"):
		return a.AccountID, parts[0], parts[len(parts)-1], true
	}
	return "", "", "", false
}

// IsAccounts reports whether p is a whole account, an organization or an organizational unit.
func (p ID) IsAccounts() bool { return catalog.IsAccountID(string(p)) || p.IsOrganization() }

// IsOrganization reports whether p is an organization or an organizational unit.
func (p ID) IsOrganization() bool { return strings.Contains(string(p), ":organizations::") }

// IsOutside reports whether p is another account, a role or user of one, or an organization or a unit of one.
func (p ID) IsOutside(account string) bool {
	owner, _, _, isIAM := p.IAM()
	if !isIAM {
		owner = strings.TrimSuffix(string(p), ":IAMPrincipals")
	}
	return catalog.IsAccountID(owner) && owner != account || p.IsOrganization()
}

// SameIdentity reports whether p and other are one role or user. It looks past
// paths, which a session's ARN leaves out.
func (p ID) SameIdentity(other ID) bool {
	account, kind, name, ok := p.IAM()
	otherAccount, otherKind, otherName, _ := other.IAM()
	return p == other || (ok && account == otherAccount && kind == otherKind && strings.EqualFold(name, otherName))
}

// Key is SameIdentity for maps: it is equal for the spellings of one role or user.
func (p ID) Key() string {
	if account, kind, name, ok := p.IAM(); ok {
		return account + ":" + kind + "/" + strings.ToLower(name)
	}
	return string(p)
}

// SessionRole returns the role behind a session, without the path that a
// session's ARN leaves out. ok is false if p is no session.
func (p ID) SessionRole() (role ID, ok bool) {
	a, err := arn.Parse(string(p))
	kind, rest, _ := strings.Cut(a.Resource, "/")
	if err != nil || a.Service != "sts" || kind != "assumed-role" {
		return "", false
	}
	name, _, _ := strings.Cut(rest, "/")
	return ID(arn.ARN{Partition: a.Partition, Service: "iam", AccountID: a.AccountID, Resource: "role/" + name}.String()), true
}

// SameRole is SameIdentity for two ARNs as a user or AWS wrote them.
func SameRole(a, b string) bool { return ID(catalog.Trim(a)).SameIdentity(ID(catalog.Trim(b))) }

// These are IAM's rules for a role's name and path.
var (
	roleName = regexp.MustCompile(`^[\w+=,.@-]{1,64}$`)
	roleARN  = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/([!-~]+/)?[\w+=,.@-]{1,64}$`)
)

// CheckRoleARN says why text, without the white space around it, is not a role's ARN.
func CheckRoleARN(text string) error {
	if roleARN.MatchString(catalog.Trim(text)) {
		return nil
	}
	return fmt.Errorf(`%q is not a role's ARN, which has the form "arn:aws:iam::ACCOUNT:role/NAME"`, text)
}

// CheckRole says why text is neither a role's name nor its ARN.
func CheckRole(text string) error {
	if roleName.MatchString(text) || roleARN.MatchString(text) {
		return nil
	}
	return fmt.Errorf(`%q is not a role; write its name, or its ARN: "arn:aws:iam::ACCOUNT:role/NAME"`, text)
}
