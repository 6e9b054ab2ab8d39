// Package iam is the sandbox's IAM and STS, and the policy evaluator that every other service asks.
// Like all services it is guarded by the account's lock.
package iam

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"lakehouse-sandbox/internal/wire"
)

var propagation = wire.DurationSwitch("iam_propagation", 0, "How long a new role or user, or a change to its policies, takes to reach the other services.")

// Service is one account's IAM.
type Service struct {
	env *wire.Env
	// identities is keyed by identityKey.
	identities map[string]*identity
	// policies holds the managed policies, AWS's among them, by ARN.
	policies map[string]*managedPolicy
	sessions map[string]session
	// deletionTasks holds the ARN of each deleted service-linked role, by the id of the task.
	deletionTasks map[string]string
	// inAccount runs a function on another account's IAM. It is nil outside a server.
	inAccount func(account string, f func(*Service))
	// peers is nil outside a server too.
	peers wire.Peers[Service]

	controls controls
	// furnished is set once the account has the enterprise profile's roles.
	furnished bool
	// busyUntil is when the calls so far are paid off at IAM's rate.
	busyUntil time.Time
}

const (
	kindRole = "role"
	kindUser = "user"
)

// identity is a role or a user.
type identity struct {
	kind, name, path, arn, id string
	created                   time.Time
	description               string
	maxSession                int
	trust                     *Policy
	inline                    map[string]*Policy
	attached                  []*managedPolicy
	boundary                  *managedPolicy
	tags                      map[string]string

	// history holds the rights that the other services see now, then those still on their way.
	history []rights
}

// rights is an identity's policies as they stood after one change.
type rights struct {
	from     time.Time
	trust    *Policy
	policies policySet
}

type managedPolicy struct {
	name, path, arn, id, description string
	created                          time.Time
	versions                         []*policyVersion
	current                          *policyVersion
	lastVersion                      int
	tags                             map[string]string
}

type policyVersion struct {
	id      string
	policy  *Policy
	created time.Time
}

// New returns an account's IAM, with the roles admin, analyst and etl, and adds the IAM and STS operations to env.
func New(env *wire.Env) *Service {
	s := &Service{
		env:           env,
		identities:    map[string]*identity{},
		policies:      map[string]*managedPolicy{},
		sessions:      map[string]session{},
		deletionTasks: map[string]string{},
		controls:      newControls(env.Region),
	}
	s.seed()
	s.routeIAM()
	s.routeSTS()
	for _, kind := range []string{kindRole, kindUser} {
		env.AddInventory("iam:"+kind, func() (names []string) {
			for _, id := range s.identitiesOf(kind) {
				names = append(names, id.name)
			}
			return names
		})
	}
	env.AddInventory("iam:policy", func() (names []string) {
		for _, p := range s.policies {
			if !p.ownedByAWS() {
				names = append(names, p.name)
			}
		}
		return names
	})
	return s
}

// identityKey ignores case, as IAM does for the names of roles and users.
func identityKey(kind, name string) string { return kind + "/" + strings.ToLower(name) }

func (s *Service) identitiesOf(kind string) []*identity {
	var all []*identity
	for _, id := range s.identities {
		if id.kind == kind {
			all = append(all, id)
		}
	}
	return all
}

// named returns the role or user with the name in an ARN of this account, whatever its path.
func (s *Service) named(arn string) *identity {
	a, ok := wire.ParseARN(arn)
	if !ok || a.Service != "iam" || a.Account != s.env.Account || a.Partition != s.env.Partition {
		return nil
	}
	kind, _, _ := strings.Cut(a.Resource, "/")
	return s.identities[identityKey(kind, a.Resource[strings.LastIndex(a.Resource, "/")+1:])]
}

// byARN returns the role or user with exactly that ARN.
func (s *Service) byARN(arn string) *identity {
	if id := s.named(arn); id != nil && id.arn == arn {
		return id
	}
	return nil
}

func (s *Service) addIdentity(kind, path, name string) *identity {
	prefix := map[string]string{kindRole: "AROA", kindUser: "AIDA"}[kind]
	id := &identity{
		kind: kind, name: name, path: path, arn: s.env.IAMARN(kind + path + name), id: uniqueID(prefix), created: s.now(),
		maxSession: 3600, inline: map[string]*Policy{}, tags: map[string]string{},
	}
	s.identities[identityKey(kind, name)] = id
	return id
}

func uniqueID(prefix string) string { return prefix + rand.Text()[:17] }

func (s *Service) now() time.Time { return s.env.Now().Truncate(time.Second) }

func (p *managedPolicy) ownedByAWS() bool { return strings.Contains(p.arn, ":iam::aws:") }

// currentPolicies returns the identity's policies as IAM itself has them.
func (id *identity) currentPolicies() policySet {
	var set policySet
	for _, name := range slices.Sorted(maps.Keys(id.inline)) {
		set.identity = append(set.identity, namedPolicy{id.inline[name], id.kind + "_" + id.name + "_" + name, id.kind})
	}
	for _, p := range id.attached {
		set.identity = append(set.identity, p.named())
	}
	if id.boundary != nil {
		set.boundary = []namedPolicy{id.boundary.named()}
	}
	return set
}

func (p *managedPolicy) named() namedPolicy {
	if p.ownedByAWS() {
		return namedPolicy{p.current.policy, p.name, "aws-managed"}
	}
	return namedPolicy{p.current.policy, p.name, "user-managed"}
}

// publish sends the identity's current policies on their way to the other services.
func (id *identity) publish(from time.Time) {
	id.history = append(id.history, rights{from: from, trust: id.trust, policies: id.currentPolicies()})
}

// propagated returns the rights that the other services see, or nil while they do not know the identity.
func (id *identity) propagated(now time.Time) *rights {
	if id == nil {
		return nil
	}
	for i, r := range slices.Backward(id.history) {
		if !r.from.After(now) {
			id.history = id.history[i:]
			return &id.history[0]
		}
	}
	return nil
}
