package server

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

// The patterns of the Organizations API model.
var (
	organizationPattern = regexp.MustCompile(`^o-[a-z0-9]{10,32}$`)
	unitPattern         = regexp.MustCompile(`^ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}$`)
)

// organizationInput is an organization as the control API takes it.
type organizationInput struct {
	ID      string `json:"id"`
	Sharing bool   `json:"sharing"`
	// Accounts holds each member's units from the top down, joined by slashes, or "" for the root.
	Accounts map[string]string `json:"accounts"`
}

type organizationOutput struct {
	organizationInput
	ARN               string `json:"arn"`
	ManagementAccount string `json:"management_account"`
}

// organization describes the organization that the account is in, or is null.
func (a *account) organization([]byte) (any, error) {
	o := a.partition("aws").iam.Organization()
	if o == nil {
		return nil, nil
	}
	out := organizationOutput{organizationInput{o.ID, o.Sharing, map[string]string{}}, o.ARN("aws"), o.ManagementAccount}
	for id, units := range o.Units {
		out.Accounts[id] = strings.Join(units, "/")
	}
	return out, nil
}

// putOrganization makes the account the management account of an organization with exactly the given members.
func (a *account) putOrganization(body []byte) (any, error) {
	var in organizationInput
	if err := decodeControl(body, &in); err != nil {
		return nil, fmt.Errorf(`%w; send members with their units, such as {"sharing":true,"accounts":{"444455556666":""}}`, err)
	}
	next := &wire.Organization{
		ID:                cmp.Or(in.ID, iam.DefaultOrganizationID),
		ManagementAccount: a.id,
		Sharing:           in.Sharing,
		Units:             map[string][]string{a.id: nil},
	}
	if !organizationPattern.MatchString(next.ID) {
		return nil, fmt.Errorf("id must be like %s, not %q", iam.DefaultOrganizationID, in.ID)
	}
	for id, path := range in.Accounts {
		units := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
		if !wire.IsAccountID(id) {
			return nil, fmt.Errorf("an account must be twelve digits, not %q", id)
		}
		if slices.ContainsFunc(units, func(unit string) bool { return !unitPattern.MatchString(unit) }) {
			return nil, fmt.Errorf("a unit must be like ou-root-analysts, not %q", path)
		}
		next.Units[id] = units
	}

	members := slices.Sorted(maps.Keys(next.Units))
	a.Unlocked(func() {
		for _, id := range members {
			join(a, a.server.use(id))
		}
	})
	for _, id := range members {
		if o := a.joined[id].Organization; o != nil && o.ManagementAccount != a.id {
			return nil, fmt.Errorf("account %s is already in the organization of account %s", id, o.ManagementAccount)
		}
	}
	if old := a.Organization; old != nil {
		for id := range old.Units {
			a.joined[id].Organization = nil
		}
	}
	for _, id := range members {
		a.joined[id].Organization = next
	}
	return a.organization(nil)
}
