package ram

import (
	"slices"

	"lakehouse-sandbox/internal/wire"
)

// AccountOf returns the account of a principal, which is an account id or an ARN. That of an organization or a unit is
// the management account.
func AccountOf(principal string) string {
	if a, ok := wire.ParseARN(principal); ok {
		return a.Account
	}
	return principal
}

func isGroup(principal string) bool {
	a, _ := wire.ParseARN(principal)
	return a.Service == "organizations"
}

// GroupsOf returns the ARNs of the organization and the units through which this account can share with another.
func (s *Service) GroupsOf(account string) []string {
	o := s.env.Organization
	if o == nil || !o.Sharing {
		return nil
	}
	units, member := o.Units[account]
	if !member {
		return nil
	}
	groups := []string{o.ARN(s.env.Partition)}
	for _, unit := range units {
		groups = append(groups, o.UnitARN(s.env.Partition, unit))
	}
	return groups
}

// InOrganization reports whether a principal is, or is in, this account's organization, and sharing with that is on.
// Documented: such a principal gets no invitation, and loses the share when it leaves.
// https://docs.aws.amazon.com/ram/latest/userguide/working-with-shared-invitations.html
func (s *Service) InOrganization(principal string) bool {
	if !isGroup(principal) {
		return s.GroupsOf(AccountOf(principal)) != nil
	}
	if o := s.env.Organization; o != nil {
		for account := range o.Units {
			if slices.Contains(s.GroupsOf(account), principal) {
				return true
			}
		}
	}
	return false
}

type doneReply struct {
	ReturnValue bool   `json:"returnValue"`
	ClientToken string `json:"clientToken,omitempty"`
}

// enableSharing is documented: only the management account may call it.
func (s *Service) enableSharing(c *wire.Call, _ *wire.Empty) (*doneReply, error) {
	if err := s.iam.Authorize(c.Caller, "ram:EnableSharingWithAwsOrganization", "*"); err != nil {
		return nil, err
	}
	o := s.env.Organization
	if o == nil || o.ManagementAccount != s.env.Account {
		return nil, notPermitted("Only the management account of an organization can enable sharing with it.")
	}
	o.Sharing = true
	return &doneReply{ReturnValue: true}, nil
}
