package ram

import (
	"maps"
	"slices"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

// Share is a resource share. Its fields are read-only.
type Share struct {
	ARN, Name        string
	Created, Updated wire.Time

	service *Service
	deleted bool
	// receiver is the account that the share was made for.
	receiver string
	// resources and principals are keyed by entity.
	resources, principals map[string]*association
	// uses holds the resources that each of Lake Formation's grants needs, and needed counts the uses of each.
	uses   map[string][]string
	needed map[string]int
}

// Authorize authorises an action, named without its prefix, on a share.
func (sh *Share) Authorize(caller wire.Caller, action string) error {
	return sh.service.iam.Home(caller).Authorize(caller, "ram:"+action, sh.ARN, iam.K("ram:ResourceShareName", sh.Name))
}

// Create makes a share with one principal, if IAM lets the caller.
func (s *Service) Create(caller wire.Caller, name, principal string) (*Share, error) {
	if err := s.iam.Authorize(caller, "ram:CreateResourceShare", s.env.ARN("ram", "resource-share/*")); err != nil {
		return nil, err
	}
	sh := &Share{
		ARN:        s.env.ARN("ram", "resource-share/"+wire.NewUUID()),
		Name:       name,
		Created:    s.env.Timestamp(),
		Updated:    s.env.Timestamp(),
		service:    s,
		receiver:   AccountOf(principal),
		resources:  map[string]*association{},
		principals: map[string]*association{},
		uses:       map[string][]string{},
		needed:     map[string]int{},
	}
	s.shares = append(s.shares, sh)
	sh.addPrincipal(caller, principal)
	return sh, nil
}

// Shares returns the account's shares that are not deleted, oldest first.
func (s *Service) Shares() []*Share {
	return slices.DeleteFunc(slices.Clone(s.shares), func(sh *Share) bool { return sh.deleted })
}

// Active reports whether there is a share, and it is not deleted.
func (sh *Share) Active() bool { return sh != nil && !sh.deleted }

func (sh *Share) newAssociation(entity string) *association {
	sh.Updated = sh.service.env.Timestamp()
	return &association{share: sh, entity: entity, created: sh.Updated, updated: sh.Updated}
}

func (sh *Share) addPrincipal(caller wire.Caller, principal string) *association {
	if a := sh.principals[principal]; a.current() {
		return a
	}
	a := sh.newAssociation(principal)
	sh.principals[principal] = a
	a.sponsor, a.inOrganization = caller, sh.service.InOrganization(principal)
	if a.inOrganization {
		a.admit()
	} else {
		sh.service.invite(a)
	}
	return a
}

// addResource is assumed to try again for a resource that failed before.
func (sh *Share) addResource(arn string) *association {
	s := sh.service
	if a := sh.resources[arn]; a.current() && !a.blocked {
		return a
	}
	a := sh.newAssociation(arn)
	sh.resources[arn] = a
	a.start(sh.receiver)
	a.blocked = !s.mayShare(arn)
	if a.blocked && switchBlocked.Get(s.env) == "failed" {
		a.failure = "The resource policy of the Data Catalog does not allow glue:ShareResource."
	}
	return a
}

// Use associates the resources that a grant needs. The name stands for the grant.
func (sh *Share) Use(name string, resources []string) {
	for _, arn := range resources {
		sh.addResource(arn)
		if !slices.Contains(sh.uses[name], arn) {
			sh.uses[name] = append(sh.uses[name], arn)
			sh.needed[arn]++
		}
	}
}

// Release disassociates the resources that only the named grant needed. Observed: the last grant deletes the share.
func (sh *Share) Release(name string) {
	for _, arn := range sh.uses[name] {
		if sh.needed[arn]--; sh.needed[arn] == 0 {
			sh.resources[arn].end()
		}
	}
	delete(sh.uses, name)
	if len(sh.uses) == 0 {
		sh.delete()
	}
}

// Uses counts the grants that the share was asked to carry, and that have not been released.
func (sh *Share) Uses() int { return len(sh.uses) }

func (sh *Share) delete() {
	sh.deleted, sh.Updated = true, sh.service.env.Timestamp()
	for _, associations := range []map[string]*association{sh.resources, sh.principals} {
		for _, a := range associations {
			a.end()
		}
	}
}

// Delivers reports whether a principal has by now every resource that the named grant needs.
func (sh *Share) Delivers(name, principal string) bool {
	return sh.principals[principal].inEffect() && len(sh.uses[name]) > 0 &&
		!slices.ContainsFunc(sh.uses[name], func(arn string) bool { return !sh.resources[arn].inEffect() })
}

// InEffect returns, sorted, the principals that have the share by now and the resources that they have.
func (sh *Share) InEffect() (principals, resources []string) {
	entities := func(all map[string]*association) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(entity string) bool { return !all[entity].inEffect() })
	}
	return entities(sh.principals), entities(sh.resources)
}

// reaches reports whether the share is in effect for an account, or for somebody in it.
func (sh *Share) reaches(account string) bool {
	for principal, a := range sh.principals {
		if a.inEffect() && sh.service.covers(principal, account) {
			return true
		}
	}
	return false
}

// covers reports whether a principal is an account, is in it or contains it.
func (s *Service) covers(principal, account string) bool {
	if isGroup(principal) {
		return slices.Contains(s.GroupsOf(account), principal)
	}
	return AccountOf(principal) == account
}
