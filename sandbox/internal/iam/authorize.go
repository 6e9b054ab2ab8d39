package iam

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakehouse-sandbox/internal/wire"
)

// Authorize returns nil if the caller's policies allow an action on a resource, and otherwise
// an access denied error with AWS's wording.
func (s *Service) Authorize(caller wire.Caller, action, resource string, keys ...Key) error {
	return s.AuthorizeWith(nil, caller, action, resource, keys...)
}

// AuthorizeWith is Authorize for a resource that has policies of its own. Nil policies are skipped.
func (s *Service) AuthorizeWith(resourcePolicies []*Policy, caller wire.Caller, action, resource string, keys ...Key) error {
	set := s.Home(caller).policiesOf(caller)
	for _, p := range resourcePolicies {
		if p != nil {
			set.resource = append(set.resource, namedPolicy{Policy: p})
		}
	}
	return s.enforceOwn(set, caller, action, resource, keys)
}

// SetPeers lets callers from the accounts that have joined this one be authorised on its resources.
func (s *Service) SetPeers(peers wire.Peers[Service]) { s.peers = peers }

// Home returns the IAM of the caller's account if that has joined this one, and otherwise s.
func (s *Service) Home(caller wire.Caller) *Service {
	if arn, _ := wire.ParseARN(caller.ARN); arn.Account != s.env.Account && s.peers != nil {
		return cmp.Or(s.peers.Get(arn.Account), s)
	}
	return s
}

// enforceOwn is enforce for one of this account's resources. A caller from another account needs the leave of both.
func (s *Service) enforceOwn(set policySet, caller wire.Caller, action, resource string, keys []Key) error {
	home := s.Home(caller)
	if home != s {
		set.needsBoth = true
		keys = append(slices.Clip(keys), K("aws:ResourceAccount", s.env.Account), K("s3:ResourceAccount", s.env.Account),
			K("aws:ResourceOrgID", strings.Fields(s.organizationID())...))
	}
	return home.enforce(set, caller, action, resource, keys)
}

// AuthorizeByPolicy is Authorize for a resource, such as a KMS key, whose own policy must allow the caller or its account.
func (s *Service) AuthorizeByPolicy(policy *Policy, caller wire.Caller, action, resource string, keys ...Key) error {
	set := s.Home(caller).policiesOf(caller)
	set.resource, set.needsResource = []namedPolicy{{Policy: policy}}, true
	return s.enforceOwn(set, caller, action, resource, keys)
}

// AllowsService reports whether a resource's policy lets a service principal take an action for this account.
func (s *Service) AllowsService(policy *Policy, service, action, resource string, keys ...Key) bool {
	q := &question{
		action:         strings.ToLower(action),
		resource:       resource,
		principalType:  "Service",
		principalNames: []string{service},
		keys:           append([]Key{K("aws:SourceAccount", s.env.Account), K("aws:PrincipalIsAWSService", "true")}, keys...),
	}
	return (policySet{resource: []namedPolicy{{Policy: policy}}}).decide(q, "").decision == allowed
}

// AllowsAccount reports whether a resource's policy lets another account pass an action on to its roles and users.
func (s *Service) AllowsAccount(policy *Policy, account, action, resource string, keys ...Key) bool {
	q := &question{action: strings.ToLower(action), resource: resource, keys: keys}
	q.askedBy(wire.Caller{ARN: wire.Scope{Partition: s.env.Partition, Account: account}.IAMARN("root")})
	v := judge([]namedPolicy{{Policy: policy}}, q)
	return v.allow != reachNone && v.deniedBy == nil
}

func (s *Service) policiesOf(caller wire.Caller) policySet {
	var set policySet
	if r := s.byARN(caller.ARN).propagated(s.env.Now()); r != nil {
		set = r.policies
	}
	set.session, set.organization = s.sessions[caller.AccessKey].limits, s.controlsOn(s.byARN(caller.ARN))
	return set
}

func (s *Service) enforce(set policySet, caller wire.Caller, action, resource string, keys []Key) error {
	q := &question{action: strings.ToLower(action), resource: resource, keys: keys, global: s.globalKeys(caller, resource)}
	q.askedBy(caller)
	if out := set.decide(q, action); out.decision != allowed {
		return wire.Deniedf("User: %s is not authorized to perform: %s on resource: %s %s", caller.SessionARN(), action, resource, out.reason)
	}
	return nil
}

// globalKeys gives the aws: condition keys that every request carries.
func (s *Service) globalKeys(caller wire.Caller, resource string) func(string) []string {
	return func(name string) []string {
		principal, _ := wire.ParseARN(caller.ARN)
		target, _ := wire.ParseARN(resource)
		var value string
		switch name {
		case "aws:principalarn":
			value = caller.ARN
		case "aws:principalaccount":
			value = principal.Account
		case "aws:principalisawsservice", "aws:viaawsservice":
			value = "false"
		case "aws:securetransport":
			value = "true" // as it would be on AWS, so that policies demanding TLS can be tested
		case "aws:sourceip":
			value = "127.0.0.1"
		case "aws:requestedregion":
			value = cmp.Or(caller.Region, target.Region, s.env.Region)
		case "aws:principalorgid", "aws:resourceorgid":
			value = s.organizationID()
		case "aws:resourceaccount", "s3:resourceaccount":
			if value = target.Account; value == "" {
				value = s.env.Account
			}
		case "aws:currenttime":
			value = s.now().Format(time.RFC3339)
		case "aws:epochtime":
			value = strconv.FormatInt(s.now().Unix(), 10)
		default:
			if key, isTag := strings.CutPrefix(name, "aws:principaltag/"); isTag {
				value = tagValue(s.sessions[caller.AccessKey].tags, key)
			}
			value = cmp.Or(value, s.byARN(caller.ARN).key(name, caller.Session))
		}
		if value == "" {
			return nil
		}
		return []string{value}
	}
}

func (id *identity) key(name, session string) string {
	switch {
	case id == nil:
	case name == "aws:principaltype" && id.kind == kindRole:
		return "AssumedRole"
	case name == "aws:principaltype":
		return "User"
	case name == "aws:userid" && id.kind == kindRole:
		return id.id + ":" + session
	case name == "aws:userid":
		return id.id
	case name == "aws:username" && id.kind == kindUser:
		return id.name
	case strings.HasPrefix(name, "aws:principaltag/"):
		return tagValue(id.tags, strings.TrimPrefix(name, "aws:principaltag/"))
	}
	return ""
}

// tagValue ignores the case of a tag's key, as IAM does.
func tagValue(tags map[string]string, key string) string {
	for name, value := range tags {
		if strings.EqualFold(name, key) {
			return value
		}
	}
	return ""
}

// TagKeys returns one condition key per tag, such as aws:ResourceTag/team for the prefix "aws:ResourceTag/".
func TagKeys(prefix string, tags map[string]string) []Key {
	keys := make([]Key, 0, len(tags))
	for name, value := range tags {
		keys = append(keys, K(prefix+name, value))
	}
	return keys
}

// Admin returns the caller that an account's own access key stands for.
func (s *Service) Admin() wire.Caller { return s.Caller("admin") }

// Caller returns a session of the named role, without any check.
func (s *Service) Caller(roleName string) wire.Caller {
	return wire.Caller{ARN: s.RoleARN(roleName), Session: "sandbox"}
}

// RoleARN returns the ARN of a role given by name or ARN, whether or not it exists.
func (s *Service) RoleARN(nameOrARN string) string {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return nameOrARN
	}
	if id := s.identities[identityKey(kindRole, nameOrARN)]; id != nil {
		return id.arn
	}
	return s.env.IAMARN("role/" + nameOrARN)
}

// The errors of CheckPrincipal and AssumeForService. Each service words them in its own way.
var (
	ErrNoPrincipal = errors.New("no such principal")
	ErrWrongPath   = errors.New("the principal has another path")
	ErrNotTrusted  = errors.New("the role does not trust the service")
)

// CheckPrincipal returns nil if an ARN names a role or user of this account that other services
// can see by now, and otherwise ErrNoPrincipal or ErrWrongPath.
func (s *Service) CheckPrincipal(arn string) error {
	switch id := s.named(arn); {
	case id.propagated(s.env.Now()) == nil:
		return ErrNoPrincipal
	case id.arn != arn:
		return ErrWrongPath
	}
	return nil
}

// AcceptsPrincipal reports whether a policy may name an AWS principal: anyone, an account, a session,
// an identity in another account, or one in this account that other services can see by now.
func (s *Service) AcceptsPrincipal(name string) bool {
	arn, isARN := wire.ParseARN(name)
	switch {
	case !isARN:
		return name == "*" || wire.IsAccountID(name)
	case arn.Partition != s.env.Partition || !wire.IsAccountID(arn.Account) || strings.Contains(name, "*"):
		return false
	case arn.Service == "iam" && arn.Account == s.env.Account && arn.Resource != "root":
		return s.CheckPrincipal(name) == nil
	}
	return arn.Service == "iam" || arn.Service == "sts"
}

// AcceptsPrincipalsOf reports whether AcceptsPrincipal holds for every AWS principal that a policy names.
func (s *Service) AcceptsPrincipalsOf(p *Policy) bool {
	return !slices.ContainsFunc(p.Principals(), func(name string) bool { return !s.AcceptsPrincipal(name) })
}

// PrincipalID returns the unique id of a role or user, which differs once it is deleted and made again,
// or "" if there is none with that ARN.
func (s *Service) PrincipalID(arn string) string {
	if id := s.byARN(arn); id != nil {
		return id.id
	}
	return ""
}

// HasTag reports whether a role or user has a tag with that key, in any case.
func (s *Service) HasTag(arn, key string) bool {
	if id := s.byARN(arn); id != nil {
		for name := range id.tags {
			if strings.EqualFold(name, key) {
				return true
			}
		}
	}
	return false
}

// AssumeForService returns a session of a role, given by name or ARN, for a service principal such as
// glue.amazonaws.com. It fails with ErrNoPrincipal or ErrNotTrusted. Add aws:SourceArn to keys if there is one.
func (s *Service) AssumeForService(role, service, session string, keys ...Key) (wire.Caller, error) {
	id := s.byARN(s.RoleARN(role))
	r := id.propagated(s.env.Now())
	if r == nil || id.kind != kindRole {
		return wire.Caller{}, ErrNoPrincipal
	}
	if !s.AllowsService(r.trust, service, "sts:AssumeRole", id.arn, append(keys, K("sts:RoleSessionName", session))...) {
		return wire.Caller{}, ErrNotTrusted
	}
	return wire.Caller{ARN: id.arn, Session: session}, nil
}

// PassRole authorises iam:PassRole of a role, given by name or ARN, to a service principal.
func (s *Service) PassRole(caller wire.Caller, role, service string) error {
	return s.Authorize(caller, "iam:PassRole", s.RoleARN(role), K("iam:PassedToService", service))
}

// PutRole creates a role, or replaces its trust policy, with immediate effect and no authorisation.
// It is for service-linked roles and tests. The name may start with a path: "aws-service-role/x/Name".
func (s *Service) PutRole(name, trustPolicy string) (wire.Caller, error) {
	trust, err := ParsePolicy(trustPolicy, TrustPolicy)
	if err != nil {
		return wire.Caller{}, err
	}
	cut := strings.LastIndex(name, "/") + 1
	id := s.identities[identityKey(kindRole, name[cut:])]
	if id == nil {
		id = s.addIdentity(kindRole, "/"+name[:cut], name[cut:])
	}
	id.trust = trust
	id.publish(s.env.Now())
	return s.Caller(id.name), nil
}

// PutRolePolicy sets an inline policy of a role, or deletes it if the document is empty, with
// immediate effect and no authorisation.
func (s *Service) PutRolePolicy(roleName, policyName, document string) error {
	id := s.identities[identityKey(kindRole, roleName)]
	if id == nil {
		return ErrNoPrincipal
	}
	if document == "" {
		delete(id.inline, policyName)
	} else {
		p, err := ParsePolicy(document, IdentityPolicy)
		if err != nil {
			return err
		}
		id.inline[policyName] = p
	}
	id.publish(s.env.Now())
	return nil
}

// Trusting returns a trust policy that lets a service principal assume a role.
func Trusting(service string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":%q},"Action":"sts:AssumeRole"}]}`, service)
}
