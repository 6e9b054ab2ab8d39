package iam

import (
	"fmt"

	"lakehouse-sandbox/internal/wire"
)

var sourceNetwork = wire.BoolSwitch("scp_source_network", false,
	"A service control policy denies requests from outside 127.0.0.0/8. Every request passes it, and no simulation that lacks aws:SourceIp.")

// DefaultOrganizationID is the id of the enterprise profile's organization, and of any other that is given none.
const DefaultOrganizationID = "o-sandbox0001"

// enterpriseManagement manages the enterprise profile's organization.
const enterpriseManagement = "999900000001"

// Organization returns the organization that the account has been put in, or else that of its profile, or nil.
func (s *Service) Organization() *wire.Organization {
	if s.env.Organization != nil || !s.enterprise() {
		return s.env.Organization
	}
	return &wire.Organization{
		ID:                DefaultOrganizationID,
		ManagementAccount: enterpriseManagement,
		Units:             map[string][]string{s.env.Account: nil},
	}
}

func (s *Service) organizationID() string {
	if o := s.Organization(); o != nil {
		return o.ID
	}
	return ""
}

// controls are the service control policies that the switches can attach to an account.
type controls struct{ regionLock, passRole, sourceNetwork namedPolicy }

func newControls(region string) controls {
	deny := func(actions, condition string) namedPolicy {
		return namedPolicy{Policy: documentOf(fmt.Sprintf(`{"Effect":"Deny",%s,"Resource":"*","Condition":{%s}}`, actions, condition))}
	}
	return controls{
		regionLock: deny(`"NotAction":["iam:*","sts:*"]`, fmt.Sprintf(`"StringNotEquals":{"aws:RequestedRegion":%q}`, region)),
		passRole: deny(`"Action":"iam:PassRole"`, `"StringNotEquals":{"iam:PassedToService":`+
			`["glue.amazonaws.com","lakeformation.amazonaws.com","replication.s3tables.amazonaws.com"]}`),
		sourceNetwork: deny(`"Action":"*"`, `"NotIpAddress":{"aws:SourceIp":"127.0.0.0/8"}`),
	}
}

// controlsOn returns the service control policies that bind an identity. None binds a service-linked role:
// https://docs.aws.amazon.com/organizations/latest/userguide/orgs_manage_policies_scps.html.
func (s *Service) controlsOn(id *identity) []namedPolicy {
	if id != nil && id.serviceLinked() {
		return nil
	}
	var all []namedPolicy
	if s.enterprise() {
		all = append(all, s.controls.regionLock, s.controls.passRole)
	}
	if sourceNetwork.Get(s.env) {
		all = append(all, s.controls.sourceNetwork)
	}
	return all
}
