package lakeformation

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/principal"
)

func principalToAWS(p principal.ID) *types.DataLakePrincipal {
	return &types.DataLakePrincipal{DataLakePrincipalIdentifier: aws.String(string(p))}
}

// PrincipalFromAWS reads the SDK's shape.
func PrincipalFromAWS(p *types.DataLakePrincipal) principal.ID {
	if p == nil {
		return ""
	}
	return principal.ID(aws.ToString(p.DataLakePrincipalIdentifier))
}

// Deleted is those of the principals that are roles or users of this account
// and no longer exist. Their grants and opt-ins stay listed, but cannot be made again.
func (s *Service) Deleted(ctx context.Context, principals []principal.ID) []principal.ID {
	distinct := slices.Compact(slices.Sorted(slices.Values(principals)))
	return slices.DeleteFunc(distinct, func(p principal.ID) bool { return !s.isDeleted(ctx, p) })
}

// isDeleted reports whether IAM says that p, a role or user of this account, does not exist.
// IAM may say so of one that has just been made, so that answer is not kept.
func (s *Service) isDeleted(ctx context.Context, p principal.ID) bool {
	account, kind, name, ok := p.IAM()
	if !ok || account != s.scope.Account {
		return false
	}
	deleted, _ := s.deleted.Get(ctx, p, func(ctx context.Context) (bool, error) {
		var err error
		if kind == "role" {
			_, err = s.clients.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
		} else {
			_, err = s.clients.IAM.GetUser(ctx, &iam.GetUserInput{UserName: &name})
		}
		return fault.Is(err, "NoSuchEntity"), nil
	})
	if deleted {
		s.deleted.Forget(p)
	}
	return deleted
}
