package roles

import (
	"context"
	"slices"

	"terraform-provider-lakehouse/internal/policy"
)

// Service is the AWS service that may assume a role.
type Service string

// The services that a role can be made for.
const (
	Glue          Service = "glue"
	LakeFormation Service = "lakeformation"
	// ViewDefiner is both: Glue validates a Data Catalog view as its definer, and Lake Formation reads the sources as it.
	ViewDefiner Service = "view_definer"
)

// principal is the same in every partition for these two services.
func (s Service) principal() string { return string(s) + ".amazonaws.com" }

func (s Service) actions() []string {
	if s == LakeFormation {
		// https://docs.aws.amazon.com/lake-formation/latest/dg/s3tables-catalog-prerequisites.html
		return []string{"sts:AssumeRole", "sts:SetContext", "sts:SetSourceIdentity"}
	}
	return []string{"sts:AssumeRole"}
}

// trustedServices lists the services that a trust policy gives all they need.
func trustedServices(document string) []Service {
	parsed, err := policy.Parse(document)
	if err != nil {
		return nil
	}
	trusted := slices.DeleteFunc([]Service{Glue, LakeFormation}, func(s Service) bool {
		return slices.ContainsFunc(s.actions(), func(action string) bool { return !parsed.Trusts(s.principal(), action) })
	})
	if slices.Contains(trusted, Glue) && parsed.Trusts(LakeFormation.principal(), "sts:AssumeRole") {
		trusted = append(trusted, ViewDefiner)
	}
	return trusted
}

// Trusts reports whether a role gives a service all that it needs.
func (m Manager) Trusts(ctx context.Context, name string, s Service) (bool, error) {
	found, err := m.get(ctx, name)
	if err != nil {
		return false, err
	}
	return slices.Contains(trustedServices(policy.Decode(found.AssumeRolePolicyDocument)), s), nil
}

// withTrust adds the service's statement to a trust policy, which may be empty.
func withTrust(document string, s Service, account string) (string, error) {
	if s == ViewDefiner {
		// AWS's trust policy for a definer has no condition: https://docs.aws.amazon.com/lake-formation/latest/dg/views-prereqs.html.
		if !slices.Contains(trustedServices(document), Glue) {
			var err error
			if document, err = withTrust(document, Glue, account); err != nil {
				return "", err
			}
		}
		return policy.WithTrust(document, LakeFormation.principal(), Glue.actions(), nil)
	}
	var conditions []policy.Condition
	// AWS documents aws:SourceAccount for Lake Formation's role. It does not say
	// that Glue sends the key when it refreshes a view, so Glue's trust has none.
	if s == LakeFormation {
		conditions = []policy.Condition{{Operator: "StringEquals", Key: "aws:SourceAccount", Values: []string{account}}}
	}
	return policy.WithTrust(document, s.principal(), s.actions(), conditions)
}
