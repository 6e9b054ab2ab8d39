package iamsim

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// Custom lets Simulate ask about policies that its principal does not have yet, in place of those that it has.
// Service control policies and the principal's tags take no part.
type Custom struct {
	API      iam.SimulateCustomPolicyAPIClient
	Policies []string
	// Boundary is the document of a permissions boundary, or empty.
	Boundary string
}

// SimulatePrincipalPolicy sends the question to SimulateCustomPolicy.
func (c Custom) SimulatePrincipalPolicy(
	ctx context.Context, in *iam.SimulatePrincipalPolicyInput, options ...func(*iam.Options),
) (*iam.SimulatePrincipalPolicyOutput, error) {
	custom := &iam.SimulateCustomPolicyInput{
		PolicyInputList: c.Policies, ActionNames: in.ActionNames, ResourceArns: in.ResourceArns,
		ContextEntries: in.ContextEntries, MaxItems: in.MaxItems, Marker: in.Marker,
	}
	if c.Boundary != "" {
		custom.PermissionsBoundaryPolicyInputList = []string{c.Boundary}
	}
	out, err := c.API.SimulateCustomPolicy(ctx, custom, options...)
	if err != nil {
		return nil, err
	}
	return &iam.SimulatePrincipalPolicyOutput{EvaluationResults: out.EvaluationResults, IsTruncated: out.IsTruncated, Marker: out.Marker}, nil
}
