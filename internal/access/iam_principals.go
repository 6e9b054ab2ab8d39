package access

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"terraform-provider-lakehouse/internal/policy"
)

const iamPageSize = 1000

// dataZoneTag is the key of the tag whose bearers are always opted in:
// https://docs.aws.amazon.com/lake-formation/latest/dg/abac-considerations.html.
const dataZoneTag = "AmazonDataZoneProject"

// directory maps the ARN of each role and user of the account to its policies.
type directory map[string]policySet

// readDirectory reads every role and user with their policies, in a few requests.
func readDirectory(ctx context.Context, client *iam.Client) (directory, error) {
	var (
		roles     []types.RoleDetail
		users     []types.UserDetail
		groups    = map[string]types.GroupDetail{}
		managed   = managedPolicies{}
		documents = map[string]string{}
	)
	pages := iam.NewGetAccountAuthorizationDetailsPaginator(client,
		&iam.GetAccountAuthorizationDetailsInput{MaxItems: aws.Int32(iamPageSize)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		roles = append(roles, page.RoleDetailList...)
		users = append(users, page.UserDetailList...)
		for _, group := range page.GroupDetailList {
			groups[aws.ToString(group.GroupName)] = group
		}
		for _, stored := range page.Policies {
			for _, version := range stored.PolicyVersionList {
				if version.IsDefaultVersion {
					managed[aws.ToString(stored.Arn)] = readPolicy(version.Document)
					documents[aws.ToString(stored.Arn)] = policy.Decode(version.Document)
				}
			}
		}
	}

	dir := directory{}
	for _, role := range roles {
		set := managed.of(role.RolePolicyList, role.AttachedManagedPolicies, role.PermissionsBoundary)
		set.describeHolder(role.Arn, role.RoleId, role.CreateDate, role.Tags)
		set.texts = newPolicyTexts(documents, role.PermissionsBoundary)
		set.texts.add("", role.RolePolicyList, role.AttachedManagedPolicies)
		dir[aws.ToString(role.Arn)] = set
	}
	for _, user := range users {
		set := managed.of(user.UserPolicyList, user.AttachedManagedPolicies, user.PermissionsBoundary)
		set.describeHolder(user.Arn, user.UserId, user.CreateDate, user.Tags)
		set.texts = newPolicyTexts(documents, user.PermissionsBoundary)
		set.texts.add("", user.UserPolicyList, user.AttachedManagedPolicies)
		for _, name := range user.GroupList {
			group, listed := groups[name]
			set.texts.add(name+"/", group.GroupPolicyList, group.AttachedManagedPolicies)
			set.opaque = set.opaque || !listed
			set.add(managed.of(group.GroupPolicyList, group.AttachedManagedPolicies, nil))
		}
		dir[aws.ToString(user.Arn)] = set
	}
	return dir, nil
}

func (ps *policySet) describeHolder(arn, id *string, created *time.Time, tags []types.Tag) {
	facts := []string{aws.ToString(arn), aws.ToString(id)}
	for _, tag := range tags {
		facts = append(facts, aws.ToString(tag.Key), aws.ToString(tag.Value))
		ps.dataZone = ps.dataZone || strings.EqualFold(aws.ToString(tag.Key), dataZoneTag)
	}
	ps.holder, ps.created = fmt.Sprintf("%q", facts), aws.ToTime(created)
}

// listDirectory lists roles and users for a caller who may not read their policies.
func listDirectory(ctx context.Context, client *iam.Client) (directory, error) {
	dir := directory{}
	roles := &iam.ListRolesInput{MaxItems: aws.Int32(iamPageSize)}
	for pages := iam.NewListRolesPaginator(client, roles); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return dir, err
		}
		for _, role := range page.Roles {
			dir[aws.ToString(role.Arn)] = policySet{opaque: true, created: aws.ToTime(role.CreateDate)}
		}
	}
	users := &iam.ListUsersInput{MaxItems: aws.Int32(iamPageSize)}
	for pages := iam.NewListUsersPaginator(client, users); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return dir, err
		}
		for _, user := range page.Users {
			dir[aws.ToString(user.Arn)] = policySet{opaque: true, created: aws.ToTime(user.CreateDate)}
		}
	}
	return dir, nil
}

func readPolicy(document *string) policySet { return parsePolicy(policy.Decode(document)) }

func parsePolicy(document string) policySet {
	parsed, err := policy.Parse(document)
	set := policySet{opaque: err != nil}
	for _, s := range parsed.Statements {
		set.statements = append(set.statements, newStatement(s))
	}
	return set
}

func (ps *policySet) add(other policySet) {
	ps.statements = slices.Concat(ps.statements, other.statements)
	ps.opaque = ps.opaque || other.opaque
}

type managedPolicies map[string]policySet

func (m managedPolicies) get(arn *string) policySet {
	if set, listed := m[aws.ToString(arn)]; listed {
		return set
	}
	return policySet{opaque: true}
}

func (m managedPolicies) of(
	inline []types.PolicyDetail, attached []types.AttachedPolicy, boundary *types.AttachedPermissionsBoundary,
) policySet {
	var set policySet
	for _, policy := range inline {
		set.add(readPolicy(policy.PolicyDocument))
	}
	for _, policy := range attached {
		set.add(m.get(policy.PolicyArn))
	}
	if boundary != nil {
		set.bound(m.get(boundary.PermissionsBoundaryArn))
	}
	return set
}

func (ps *policySet) bound(boundary policySet) {
	own := len(ps.statements)
	ps.add(boundary)
	ps.bounded = true
	for i := own; i < len(ps.statements); i++ {
		ps.statements[i].boundary = true
	}
}
