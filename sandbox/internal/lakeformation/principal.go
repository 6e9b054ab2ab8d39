package lakeformation

import (
	"errors"
	"regexp"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

// allPrincipalsSuffix follows an account id to name all its roles and users.
const allPrincipalsSuffix = ":IAMPrincipals"

// Documented forms: https://docs.aws.amazon.com/lake-formation/latest/dg/lf-permissions-reference.html
var (
	iamPrincipalPattern   = regexp.MustCompile(`^arn:aws[a-z-]*:iam::(\d{12}):(?:role|user)/[\x21-\x7e]+$`)
	samlPattern           = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:saml-provider/[^:]+:(?:user|group)/.+$`)
	identityCenterPattern = regexp.MustCompile(`^arn:aws[a-z-]*:identitystore:::(user|group)/[\w-]+$`)
	organizationPattern   = regexp.MustCompile(`^arn:aws[a-z-]*:organizations::\d{12}:(?:organization|ou)/.+$`)
	quickSightPattern     = regexp.MustCompile(`^arn:aws[a-z-]*:quicksight:[a-z0-9-]+:\d{12}:(?:user|group)/.+$`)
	allPrincipalsPattern  = regexp.MustCompile(`^\d{12}` + allPrincipalsSuffix + `$`)
)

// id is "" for a principal that was left out.
func (p *Principal) id() string {
	if p == nil {
		return ""
	}
	return p.ID
}

func principalIDs(principals []Principal) (ids []string) {
	for _, p := range principals {
		ids = append(ids, p.ID)
	}
	return ids
}

func errPrincipal(id string) error { return invalid("Invalid principal, arn: %s", id) }

// checkPrincipal gives observed texts. Only this account's roles and users are
// looked up here; any other well-formed principal is taken to exist.
func (s *Service) checkPrincipal(id string) error {
	if m := iamPrincipalPattern.FindStringSubmatch(id); m != nil {
		if m[1] != s.account {
			return nil
		}
		switch err := s.iam.CheckPrincipal(id); {
		case errors.Is(err, iam.ErrWrongPath):
			return invalid("Invalid path for user, arn: %s", id)
		case err != nil:
			return errPrincipal(id)
		}
		return nil
	}
	if id == IAMAllowedPrincipals || wire.IsAccountID(id) {
		return nil
	}
	for _, pattern := range []*regexp.Regexp{samlPattern, identityCenterPattern, organizationPattern, quickSightPattern, allPrincipalsPattern} {
		if pattern.MatchString(id) {
			return nil
		}
	}
	return errPrincipal(id)
}

// foreignIdentity reports whether id is a role or user of another account.
func (s *Service) foreignIdentity(id string) bool {
	m := iamPrincipalPattern.FindStringSubmatch(id)
	return m != nil && m[1] != s.account
}

// external reports whether id is another account, somebody in one, or an organization or a unit of one.
func (s *Service) external(id string) bool {
	account := strings.TrimSuffix(id, allPrincipalsSuffix)
	return wire.IsAccountID(account) && account != s.account || s.foreignIdentity(id) || organizationPattern.MatchString(id)
}

// outlived reports whether a grant was made to an earlier role or user of its principal's name, and so gives nothing.
// https://docs.aws.amazon.com/lake-formation/latest/dg/limitations.html#issue-recreate-user
func (s *Service) outlived(g *grant) bool {
	return g.holderID != "" && switchRecreatedPrincipal.Get(s.env) == "nothing" && g.holderID != s.iam.PrincipalID(g.principal)
}

// identityCenterKind returns "user", "group" or "".
func identityCenterKind(id string) string {
	if m := identityCenterPattern.FindStringSubmatch(id); m != nil {
		return m[1]
	}
	return ""
}

type principalReply struct{ Identity string }

func (s *Service) getPrincipal(c *wire.Call, _ *wire.Empty) (*principalReply, error) {
	return &principalReply{c.Caller.ARN}, nil
}
