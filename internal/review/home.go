package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/principal"
)

// home is where a resource is, as far as its state says.
type home struct{ account, region string }

func homeOf(r *planfile.Resource) home {
	var state struct {
		ManagedIn   string `json:"managed_in"`
		ARN, Region string
	}
	_ = r.Before().Decode(&state)
	if state.ManagedIn != "" {
		account, region, _ := strings.Cut(state.ManagedIn, "/")
		return home{account, region}
	}
	// The arn of a registration is that of its location.
	own, _ := arn.Parse(state.ARN)
	return home{own.AccountID, state.Region}
}

func (h home) isIn(scope catalog.Scope) bool {
	return cmp.Or(h.account, scope.Account) == scope.Account && cmp.Or(h.region, scope.Region) == scope.Region
}

func (h home) String() string {
	switch {
	case h.account == anotherAccount:
		return anotherAccount
	case h.account == "":
		return "Region " + h.region
	case h.region == "":
		return "account " + h.account
	}
	return "account " + h.account + " in " + h.region
}

// checkAccount refuses credentials for an account, or a Region, in which none of the plan's resources is.
func (t *translator) checkAccount(plan *planfile.Plan) error {
	var accounts, regions []string
	for _, r := range plan.Resources {
		if r.Mode == "managed" && handlerOf(r.Type) != nil {
			h := homeOf(r)
			if h.region == "" && r.Creates() && !isGlobal(r) {
				h.region = cmp.Or(r.Provider().Region, t.scope.Region)
			}
			accounts, regions = append(accounts, h.account), append(regions, h.region)
		}
	}
	planned := func(named []string, own string) string {
		if slices.Contains(named, own) {
			return own
		}
		return cmp.Or(append(named, own)...)
	}
	own := home{t.scope.Account, t.scope.Region}
	if h := (home{planned(accounts, own.account), planned(regions, own.region)}); h != own {
		return fmt.Errorf("the plan is for %s, but the credentials are for %s; set AWS_PROFILE and AWS_REGION as for the plan", h, own)
	}
	return nil
}

func isGlobal(r *planfile.Resource) bool {
	return strings.HasPrefix(r.Type, "aws_iam_") || r.Type == "lakehouse_service_role"
}

func (e edit) checkHome() error {
	h, provider := homeOf(e.Resource), e.Provider()
	h.account = cmp.Or(h.account, e.accounts[provider.Key])
	var planned struct{ Region string }
	_ = e.After(nil).Decode(&planned)
	if !isGlobal(e.Resource) {
		h.region = cmp.Or(h.region, planned.Region, provider.Region)
	}
	switch {
	case !h.isIn(e.scope):
		return fmt.Errorf("it is in %s, which these credentials do not reach; review the plan there too", h)
	case h.account == "" && provider.OwnIdentity:
		return errors.New("its provider has credentials of its own, and may be in another account")
	}
	return nil
}

// anotherAccount stands for one of which it is only known that it is not the caller's.
const anotherAccount = "another account"

// placeProviders finds out which account each provider configuration works in, where its resources tell:
// by their state, by a share's recipients, who are outside it, or by a link's readers, who are inside.
func (t *translator) placeProviders(plan *planfile.Plan) {
	t.accounts = map[string]string{}
	for _, r := range plan.Resources {
		if r.Mode != "managed" || handlerOf(r.Type) == nil {
			continue
		}
		key := r.Provider().Key
		if key == "" || t.accounts[key] != "" {
			continue
		}
		t.accounts[key] = homeOf(r).account
		if r.Type != "lakehouse_share" && r.Type != "lakehouse_shared_database" {
			continue
		}
		var named struct{ Recipients, Readers []string }
		_ = r.After(nil).Decode(&named)
		for _, text := range named.Readers {
			account, _, _, _ := principal.ID(text).IAM()
			t.accounts[key] = cmp.Or(t.accounts[key], account)
		}
		for _, text := range named.Recipients {
			if p, err := principal.Parse(text); err == nil && !p.IsOutside(t.scope.Account) {
				t.accounts[key] = cmp.Or(t.accounts[key], anotherAccount)
			}
		}
	}
}

// mayBeElsewhere reports whether a resource's provider is not known to work in the caller's account, and has reason not to.
func (t *translator) mayBeElsewhere(r *planfile.Resource) bool {
	provider := r.Provider()
	account := t.accounts[provider.Key]
	return account != t.scope.Account && (account != "" || provider.OwnIdentity)
}
