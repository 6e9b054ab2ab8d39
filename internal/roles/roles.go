// Package roles manages IAM roles for Glue and Lake Formation. It owns a role's
// trust in that service, the policies that it names itself, and the tags that
// it is given; other policies, trust statements and tags are left alone.
package roles

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/policy"
)

// ErrLeftBehind means that a failed Create could not remove what it had made.
var ErrLeftBehind = errors.New("the unfinished role could not be removed")

// Role is the part of an IAM role that this package owns.
type Role struct {
	Name, Path string
	// Trusts are the services that may assume the role.
	Trusts   []Service
	Boundary string
	Tags     map[string]string
	// Inline is the policy named "lakehouse", or empty.
	Inline string
	// Managed are the numbered managed policies. On reading, one that is detached is empty.
	Managed []string
}

// Manager creates, reads, changes and deletes roles.
type Manager struct{ *client.Clients }

// New returns the roles that clients reach.
func New(clients *client.Clients) Manager { return Manager{clients} }

// ARN is the role's ARN.
func (m Manager) ARN(r Role) string { return m.iamARN("role", r.Path, r.Name) }

func (m Manager) iamARN(kind, path, name string) string {
	return m.Scope.IAMARN(kind + path + name)
}

func missing(err error) bool { return fault.Is(err, "NoSuchEntity") }

func unlessMissing(err error) error {
	if missing(err) {
		return nil
	}
	return err
}

// retryUntilVisible repeats a write while IAM has not caught up with the one before it.
func retryUntilVisible(ctx context.Context, write func(context.Context) error) error {
	lagging := func(err error) bool { return fault.Is(err, "NoSuchEntity", "ConcurrentModification") }
	return consistency.Retry(ctx, consistency.IAMWriteLag, lagging, write)
}

func (m Manager) get(ctx context.Context, name string) (*types.Role, error) {
	out, err := m.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if missing(err) {
		return nil, fault.NotFound(errors.New("the role does not exist"))
	} else if err != nil {
		return nil, err
	}
	return out.Role, nil
}

// Read returns a role with all of its tags, or fault.ErrNotFound.
func (m Manager) Read(ctx context.Context, name string) (Role, error) {
	found, err := m.get(ctx, name)
	if err != nil {
		return Role{}, err
	}
	r := Role{
		Name: aws.ToString(found.RoleName), Path: aws.ToString(found.Path),
		Trusts: trustedServices(policy.Decode(found.AssumeRolePolicyDocument)), Tags: map[string]string{},
	}
	if found.PermissionsBoundary != nil {
		r.Boundary = aws.ToString(found.PermissionsBoundary.PermissionsBoundaryArn)
	}
	for _, tag := range found.Tags {
		r.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	r.Inline, err = m.readInline(ctx, r)
	if err != nil {
		return Role{}, err
	}
	r.Managed, err = m.readManaged(ctx, r)
	return r, err
}

// Create makes a role that trusts r.Trusts[0]. If a step fails it removes what
// it made, or else adds ErrLeftBehind to its error.
func (m Manager) Create(ctx context.Context, r Role) error {
	if err := m.checkFree(ctx, r.Name); err != nil {
		return err
	}
	trust, err := withTrust("", r.Trusts[0], m.Scope.Account)
	if err != nil {
		return err
	}
	input := &iam.CreateRoleInput{RoleName: &r.Name, Path: &r.Path, AssumeRolePolicyDocument: &trust, Tags: tagList(r.Tags)}
	if r.Boundary != "" {
		input.PermissionsBoundary = &r.Boundary
	}
	taken := func(err error) bool { return fault.Is(err, "EntityAlreadyExists") }
	mayExist, err := consistency.CreateOnce(ctx, consistency.Creation{
		Send: func(ctx context.Context) error {
			_, err := m.IAM.CreateRole(ctx, input)
			return err
		},
		Taken: taken,
		Echo:  taken,
	})
	if !mayExist {
		return err
	}
	if err == nil {
		err = m.writePolicies(ctx, Role{}, r)
	}
	if err == nil {
		m.awaitVisible(ctx, r)
		return nil
	}
	cleanUp, cancel := consistency.Detached(ctx)
	defer cancel()
	if undo := m.remove(cleanUp, r); undo != nil {
		return fmt.Errorf("%w; %w: %w", err, ErrLeftBehind, undo)
	}
	return err
}

// checkFree fails if a role has the name. IAM may still show one that a replacement has just deleted.
func (m Manager) checkFree(ctx context.Context, name string) error {
	free, err := consistency.Await(ctx, m.LagLeft(consistency.IAMReadLag, "IAM"), func(ctx context.Context) (bool, error) {
		_, err := m.get(ctx, name)
		if errors.Is(err, fault.ErrNotFound) {
			return true, nil
		}
		return false, err
	})
	if err == nil && !free {
		return fault.ErrExists
	}
	return err
}

// Update changes a role from what was last read to what is wanted. Only tags in
// from.Tags are ever removed.
func (m Manager) Update(ctx context.Context, from, to Role) error {
	// A boundary goes on before the policies and comes off after them, so that
	// the role is never wider than both its old and its new self.
	if to.Boundary != "" && to.Boundary != from.Boundary {
		_, err := m.IAM.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{
			RoleName:            &to.Name,
			PermissionsBoundary: &to.Boundary,
		})
		if err != nil {
			return err
		}
	}
	if err := m.writePolicies(ctx, from, to); err != nil {
		return err
	}
	if to.Boundary == "" && from.Boundary != "" {
		_, err := m.IAM.DeleteRolePermissionsBoundary(ctx, &iam.DeleteRolePermissionsBoundaryInput{RoleName: &to.Name})
		if unlessMissing(err) != nil {
			return err
		}
	}
	if !slices.Contains(from.Trusts, to.Trusts[0]) {
		if err := m.restoreTrust(ctx, to); err != nil {
			return err
		}
	}
	if err := m.retag(ctx, from, to); err != nil {
		return err
	}
	m.awaitVisible(ctx, to)
	return nil
}

func (m Manager) restoreTrust(ctx context.Context, r Role) error {
	found, err := m.get(ctx, r.Name)
	if err != nil {
		return err
	}
	current := policy.Decode(found.AssumeRolePolicyDocument)
	if slices.Contains(trustedServices(current), r.Trusts[0]) {
		return nil
	}
	trust, err := withTrust(current, r.Trusts[0], m.Scope.Account)
	if err != nil {
		return err
	}
	_, err = m.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &r.Name, PolicyDocument: &trust})
	return err
}

func tagList(tags map[string]string) []types.Tag {
	var list []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, types.Tag{Key: aws.String(key), Value: aws.String(tags[key])})
	}
	return list
}

// retag removes first, because IAM's tag keys ignore case: removing "team"
// after setting "Team" would take the new tag away.
func (m Manager) retag(ctx context.Context, from, to Role) error {
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(from.Tags)), func(key string) bool {
		_, kept := to.Tags[key]
		return kept
	})
	if len(dropped) > 0 {
		if _, err := m.IAM.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &to.Name, TagKeys: dropped}); err != nil {
			return err
		}
	}
	if len(to.Tags) == 0 || maps.Equal(from.Tags, to.Tags) {
		return nil
	}
	_, err := m.IAM.TagRole(ctx, &iam.TagRoleInput{RoleName: &to.Name, Tags: tagList(to.Tags)})
	return err
}

// awaitVisible waits until reads show the writes, so that a plan straight
// afterwards does not take IAM's lag for drift. The writes have succeeded
// whatever it finds, so it reports nothing.
func (m Manager) awaitVisible(ctx context.Context, want Role) {
	_, _ = consistency.Await(ctx, consistency.IAMWriteLag, func(ctx context.Context) (bool, error) {
		got, err := m.Read(ctx, want.Name)
		if errors.Is(err, fault.ErrNotFound) || missing(err) {
			return false, nil
		}
		same := slices.Contains(got.Trusts, want.Trusts[0]) && got.Boundary == want.Boundary &&
			policy.Equivalent(got.Inline, want.Inline) && slices.EqualFunc(got.Managed, want.Managed, policy.Equivalent)
		for key, value := range want.Tags {
			same = same && got.Tags[key] == value
		}
		return same, err
	})
}

// Delete removes a role and its own policies. While other policies are on the
// role it removes nothing, since IAM would then refuse to delete the role.
func (m Manager) Delete(ctx context.Context, r Role) error {
	// Their owners may have detached them a moment ago, in the same apply.
	errInUse := errors.New("the role carries policies that were put on it elsewhere")
	inUse := func(err error) bool { return errors.Is(err, errInUse) }
	err := consistency.Retry(ctx, consistency.ListingLag, inUse, func(ctx context.Context) error {
		others, err := m.otherPolicies(ctx, r)
		if len(others) > 0 {
			return fmt.Errorf("%w (%s); remove them from the role, then try again", errInUse, strings.Join(others, ", "))
		}
		return unlessMissing(err)
	})
	if err != nil {
		return err
	}
	return m.remove(ctx, r)
}

func (m Manager) remove(ctx context.Context, r Role) error {
	if err := m.trimManaged(ctx, r, 0, len(r.Managed)); err != nil {
		return err
	}
	if err := m.deleteInline(ctx, r); err != nil {
		return err
	}
	return unlessMissing(consistency.Retry(ctx, consistency.IAMWriteLag, stillAttached, func(ctx context.Context) error {
		_, err := m.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &r.Name})
		return err
	}))
}

func stillAttached(err error) bool { return fault.Is(err, "DeleteConflict", "ConcurrentModification") }
