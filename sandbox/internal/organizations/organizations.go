// Package organizations is the sandbox's AWS Organizations. It only reads: the control API makes the organizations.
package organizations

import (
	"net/http"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

// Route adds the operations to env.
func Route(env *wire.Env, identity *iam.Service) {
	wire.JSON(env.Router, "organizations", "DescribeOrganization", wire.Read, func(c *wire.Call, _ *wire.Empty) (*organizationReply, error) {
		return describe(c, identity)
	})
}

type organizationOutput struct {
	ID               string `json:"Id"`
	ARN              string `json:"Arn"`
	FeatureSet       string
	MasterAccountID  string `json:"MasterAccountId"`
	MasterAccountARN string `json:"MasterAccountArn"`
}

type organizationReply struct{ Organization organizationOutput }

func describe(c *wire.Call, identity *iam.Service) (*organizationReply, error) {
	if err := identity.Authorize(c.Caller, "organizations:DescribeOrganization", "*"); err != nil {
		return nil, err
	}
	o := identity.Organization()
	if o == nil {
		return nil, wire.Errorf(http.StatusBadRequest, "AWSOrganizationsNotInUseException", "Your account is not a member of an organization.")
	}
	management := wire.Scope{Partition: c.Partition, Account: o.ManagementAccount}
	return &organizationReply{organizationOutput{
		ID:               o.ID,
		ARN:              o.ARN(c.Partition),
		FeatureSet:       "ALL",
		MasterAccountID:  o.ManagementAccount,
		MasterAccountARN: management.ARN("organizations", "account/"+o.ID+"/"+o.ManagementAccount),
	}}, nil
}
