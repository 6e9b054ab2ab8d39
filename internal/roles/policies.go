package roles

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
)

const (
	// InlineName is the name of a role's inline policy.
	InlineName = "lakehouse"
	// MaxManaged is the most managed policies that this package puts on a role.
	// IAM's own quota is 10 unless the account has had it raised.
	MaxManaged = 50
)

// ManagedName is the name of one of a role's managed policies, which count from 1.
func ManagedName(role string, number int) string {
	return managedPrefix(Role{Name: role}) + strconv.Itoa(number)
}

func managedPrefix(r Role) string { return r.Name + "-lakehouse-" }

// description marks a managed policy as the role's own. IAM never lets it change.
func description(r Role) string { return "Part of the lakehouse_service_role " + r.Name }

func (m Manager) managedARN(r Role, number int) string {
	return m.iamARN("policy", r.Path, managedPrefix(r)+strconv.Itoa(number))
}

func (m Manager) readInline(ctx context.Context, r Role) (string, error) {
	out, err := m.IAM.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &r.Name, PolicyName: aws.String(InlineName)})
	if err != nil {
		return "", unlessMissing(err)
	}
	return policy.Decode(out.PolicyDocument), nil
}

func (m Manager) deleteInline(ctx context.Context, r Role) error {
	_, err := m.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &r.Name, PolicyName: aws.String(InlineName)})
	return unlessMissing(err)
}

// attached returns the numbers of the role's own managed policies, and the ARNs of the others.
func (m Manager) attached(ctx context.Context, r Role) (ours []int, others []string, err error) {
	pages := iam.NewListAttachedRolePoliciesPaginator(m.IAM, &iam.ListAttachedRolePoliciesInput{RoleName: &r.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, p := range page.AttachedPolicies {
			number, _ := strconv.Atoi(strings.TrimPrefix(aws.ToString(p.PolicyName), managedPrefix(r)))
			if number >= 1 && number <= MaxManaged && aws.ToString(p.PolicyArn) == m.managedARN(r, number) {
				ours = append(ours, number)
			} else {
				others = append(others, aws.ToString(p.PolicyArn))
			}
		}
	}
	return ours, others, nil
}

func (m Manager) otherPolicies(ctx context.Context, r Role) ([]string, error) {
	_, others, err := m.attached(ctx, r)
	pages := iam.NewListRolePoliciesPaginator(m.IAM, &iam.ListRolePoliciesInput{RoleName: &r.Name})
	for err == nil && pages.HasMorePages() {
		var page *iam.ListRolePoliciesOutput
		page, err = pages.NextPage(ctx)
		if err == nil {
			others = append(others, page.PolicyNames...)
		}
	}
	return slices.DeleteFunc(others, func(name string) bool { return name == InlineName }), err
}

func (m Manager) readManaged(ctx context.Context, r Role) ([]string, error) {
	numbers, _, err := m.attached(ctx, r)
	if err != nil {
		return nil, err
	}
	// A run that was cut off can leave the next policy detached. Counting it lets
	// the following run finish with it. A caller who never uses managed policies
	// need not be allowed to look.
	count := slices.Max(append(numbers, 0))
	next, err := m.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: aws.String(m.managedARN(r, count+1))})
	if err == nil && aws.ToString(next.Policy.Description) == description(r) {
		count++
	} else if unlessMissing(err) != nil && !fault.AccessDenied(err) {
		return nil, err
	}
	if count == 0 {
		return nil, nil
	}
	documents := make([]string, count)
	for _, number := range numbers {
		found, err := m.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: aws.String(m.managedARN(r, number))})
		if missing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		version, err := m.IAM.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{
			PolicyArn: found.Policy.Arn,
			VersionId: found.Policy.DefaultVersionId,
		})
		if err != nil {
			return nil, err
		}
		documents[number-1] = policy.Decode(version.PolicyVersion.Document)
	}
	return documents, nil
}

// writePolicies adds before it removes, so that moving between one inline
// policy and several managed ones never interrupts the role's work.
func (m Manager) writePolicies(ctx context.Context, from, to Role) error {
	if to.Inline != "" && !policy.Equivalent(to.Inline, from.Inline) {
		err := retryUntilVisible(ctx, func(ctx context.Context) error {
			_, err := m.IAM.PutRolePolicy(ctx, &iam.PutRolePolicyInput{
				RoleName:       &to.Name,
				PolicyName:     aws.String(InlineName),
				PolicyDocument: aws.String(catalog.Trim(to.Inline)),
			})
			return err
		})
		if err != nil {
			return err
		}
	}
	for i, document := range to.Managed {
		if i < len(from.Managed) && policy.Equivalent(from.Managed[i], document) {
			continue
		}
		if err := m.putManaged(ctx, to, i+1, catalog.Trim(document)); err != nil {
			return fmt.Errorf("policy %d of %d: %w", i+1, len(to.Managed), err)
		}
	}
	if len(from.Managed) > len(to.Managed) {
		if err := m.trimManaged(ctx, to, len(to.Managed), len(from.Managed)); err != nil {
			return err
		}
	}
	if to.Inline == "" && from.Inline != "" {
		return m.deleteInline(ctx, to)
	}
	return nil
}

func (m Manager) putManaged(ctx context.Context, r Role, number int, document string) error {
	arn := m.managedARN(r, number)
	_, err := m.IAM.CreatePolicy(ctx, &iam.CreatePolicyInput{
		PolicyName: aws.String(ManagedName(r.Name, number)), Path: &r.Path,
		Description: aws.String(description(r)), PolicyDocument: &document,
	})
	created := err == nil
	if fault.Is(err, "EntityAlreadyExists") {
		err = m.rewriteManaged(ctx, r, arn, document)
	}
	if err != nil {
		return err
	}
	err = retryUntilVisible(ctx, func(ctx context.Context) error {
		_, err := m.IAM.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &r.Name, PolicyArn: &arn})
		return err
	})
	if err == nil || !created {
		return err
	}
	if fault.Is(err, "LimitExceeded") {
		err = fmt.Errorf(`%w; raise IAM's quota "Managed policies per role", `+
			`or allow whole databases instead of naming tables`, err)
	}
	cleanUp, cancel := consistency.Detached(ctx)
	defer cancel()
	return errors.Join(err, m.deleteManaged(cleanUp, r, arn))
}

func (m Manager) rewriteManaged(ctx context.Context, r Role, arn, document string) error {
	var found *iam.GetPolicyOutput
	err := retryUntilVisible(ctx, func(ctx context.Context) (err error) {
		found, err = m.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
		return err
	})
	if err != nil {
		return err
	}
	if aws.ToString(found.Policy.Description) != description(r) {
		return fmt.Errorf("the policy %s was not made for this role and will not be overwritten; remove it, "+
			"or give the role another name", arn)
	}
	// A policy holds five versions at most.
	if err := m.deleteOldVersions(ctx, arn); err != nil {
		return err
	}
	_, err = m.IAM.CreatePolicyVersion(ctx, &iam.CreatePolicyVersionInput{
		PolicyArn:      &arn,
		PolicyDocument: &document,
		SetAsDefault:   true,
	})
	return err
}

func (m Manager) deleteOldVersions(ctx context.Context, arn string) error {
	var versions []types.PolicyVersion
	pages := iam.NewListPolicyVersionsPaginator(m.IAM, &iam.ListPolicyVersionsInput{PolicyArn: &arn})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return unlessMissing(err)
		}
		versions = append(versions, page.Versions...)
	}
	for _, v := range versions {
		if v.IsDefaultVersion {
			continue
		}
		_, err := m.IAM.DeletePolicyVersion(ctx, &iam.DeletePolicyVersionInput{PolicyArn: &arn, VersionId: v.VersionId})
		if unlessMissing(err) != nil {
			return err
		}
	}
	return nil
}

// trimManaged deletes the policies numbered above keep. It works downwards, so
// that the numbers have no gap wherever it is cut off.
func (m Manager) trimManaged(ctx context.Context, r Role, keep, known int) error {
	numbers, _, err := m.attached(ctx, r)
	if unlessMissing(err) != nil {
		return err
	}
	for number := slices.Max(append(numbers, known)); number > keep; number-- {
		if err := m.deleteManaged(ctx, r, m.managedARN(r, number)); err != nil {
			return err
		}
	}
	return nil
}

// deleteManaged leaves alone a namesake that was not made for the role. Reads
// lag writes, so "not found" is not trusted, and the versions are listed afresh
// for as long as IAM says that some remain.
func (m Manager) deleteManaged(ctx context.Context, r Role, arn string) error {
	found, err := m.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
	if unlessMissing(err) != nil || err == nil && aws.ToString(found.Policy.Description) != description(r) {
		return err
	}
	_, err = m.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &r.Name, PolicyArn: &arn})
	if unlessMissing(err) != nil {
		return err
	}
	err = unlessMissing(consistency.Retry(ctx, consistency.IAMWriteLag, stillAttached, func(ctx context.Context) error {
		if err := m.deleteOldVersions(ctx, arn); err != nil {
			return err
		}
		_, err := m.IAM.DeletePolicy(ctx, &iam.DeletePolicyInput{PolicyArn: &arn})
		return err
	}))
	if err != nil {
		return fmt.Errorf("deleting the detached policy %s: %w", arn, err)
	}
	return nil
}
