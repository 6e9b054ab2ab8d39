// Package ram reads and mends the shares of AWS Resource Access Manager that Lake Formation makes, and accepts invitations to them.
package ram

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ram"
	"github.com/aws/aws-sdk-go-v2/service/ram/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/principal"
)

const pageSize = 500

// Service is RAM as one identity sees it.
type Service struct{ api *sdk.Client }

// New returns the RAM that clients reach.
func New(clients *client.Clients) Service { return Service{clients.RAM} }

// State is how far an Association has got.
type State = types.ResourceShareAssociationStatus

// The states that matter. Every other means that an association has ended.
const (
	Associating = types.ResourceShareAssociationStatusAssociating
	Associated  = types.ResourceShareAssociationStatusAssociated
	Failed      = types.ResourceShareAssociationStatusFailed
)

// Association ties a resource or a principal to a share.
type Association struct {
	// Entity is a resource's ARN, which may be a pattern, or a principal.
	Entity  string
	State   State
	Message string
	// External marks a principal outside the organization, who gets an invitation.
	External bool
	Updated  time.Time
}

// Alive reports whether the association holds, or is on its way.
func (a Association) Alive() bool { return a.State == Associated || a.State == Associating }

// Share is one of the caller's own resource shares. One that has been deleted has no live association.
type Share struct{ Resources, Principals []Association }

// Share reads a share's associations.
func (s Service) Share(ctx context.Context, arn string) (share Share, err error) {
	share.Resources, err = s.associations(ctx, arn, types.ResourceShareAssociationTypeResource)
	if err == nil {
		share.Principals, err = s.associations(ctx, arn, types.ResourceShareAssociationTypePrincipal)
	}
	if fault.Is(err, "UnknownResourceException") {
		return Share{}, nil
	}
	return share, err
}

func (s Service) associations(ctx context.Context, arn string, kind types.ResourceShareAssociationType) (all []Association, err error) {
	in := &sdk.GetResourceShareAssociationsInput{AssociationType: kind, ResourceShareArns: []string{arn}, MaxResults: aws.Int32(pageSize)}
	for pages := sdk.NewGetResourceShareAssociationsPaginator(s.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, a := range page.ResourceShareAssociations {
			all = append(all, Association{
				Entity:   aws.ToString(a.AssociatedEntity),
				State:    a.Status,
				Message:  aws.ToString(a.StatusMessage),
				External: aws.ToBool(a.External),
				Updated:  aws.ToTime(a.LastUpdatedTime),
			})
		}
	}
	return all, nil
}

// Reinvite sends a principal a new invitation. withdraw first takes back one that RAM still counts as open.
func (s Service) Reinvite(ctx context.Context, share, invitee string, withdraw bool) error {
	if withdraw {
		in := &sdk.DisassociateResourceShareInput{ResourceShareArn: &share, Principals: []string{invitee}, ClientToken: new(rand.Text())}
		if _, err := s.api.DisassociateResourceShare(ctx, in); err != nil {
			return err
		}
	}
	stillLeaving := func(err error) bool { return fault.Is(err, "InvalidStateTransitionException") }
	return consistency.Retry(ctx, consistency.AssociationLag, stillLeaving, func(ctx context.Context) error {
		in := &sdk.AssociateResourceShareInput{ResourceShareArn: &share, Principals: []string{invitee}, ClientToken: new(rand.Text())}
		_, err := s.api.AssociateResourceShare(ctx, in)
		return err
	})
}

// Invitation is one that the caller's account has received.
type Invitation struct {
	ARN, ShareARN string
	// Invitee is the role or user that it is for, and empty if it is for the account.
	Invitee principal.ID
	// One that is neither pending nor lapsed has been accepted.
	Pending, Lapsed bool
}

// InvitationsFrom lists those that one account has sent.
func (s Service) InvitationsFrom(ctx context.Context, owner string) (all []Invitation, err error) {
	in := &sdk.GetResourceShareInvitationsInput{MaxResults: aws.Int32(pageSize)}
	for pages := sdk.NewGetResourceShareInvitationsPaginator(s.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, i := range page.ResourceShareInvitations {
			if aws.ToString(i.SenderAccountId) == owner {
				pending, accepted := i.Status == types.ResourceShareInvitationStatusPending, i.Status == types.ResourceShareInvitationStatusAccepted
				all = append(all, Invitation{
					ARN:      aws.ToString(i.ResourceShareInvitationArn),
					ShareARN: aws.ToString(i.ResourceShareArn),
					Invitee:  principal.ID(aws.ToString(i.ReceiverArn)),
					Pending:  pending,
					Lapsed:   !pending && !accepted,
				})
			}
		}
	}
	return all, nil
}

// Offered lists the ARNs of the resources in a pending invitation. One that is pending no longer has none.
func (s Service) Offered(ctx context.Context, invitation Invitation) (arns []string, err error) {
	in := &sdk.ListPendingInvitationResourcesInput{ResourceShareInvitationArn: &invitation.ARN, MaxResults: aws.Int32(pageSize)}
	for pages := sdk.NewListPendingInvitationResourcesPaginator(s.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if isSettled(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		arns = append(arns, arnsOf(page.Resources)...)
	}
	return arns, nil
}

// Received lists the ARNs of the resources in the share of an accepted invitation. One that has ended has none.
func (s Service) Received(ctx context.Context, invitation Invitation) (arns []string, err error) {
	in := &sdk.ListResourcesInput{
		ResourceOwner: types.ResourceOwnerOtherAccounts, ResourceShareArns: []string{invitation.ShareARN}, MaxResults: aws.Int32(pageSize),
	}
	for pages := sdk.NewListResourcesPaginator(s.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if fault.Is(err, "UnknownResourceException") {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		arns = append(arns, arnsOf(page.Resources)...)
	}
	return arns, nil
}

func arnsOf(resources []types.Resource) (arns []string) {
	for _, resource := range resources {
		arns = append(arns, aws.ToString(resource.Arn))
	}
	return arns
}

// Accept accepts an invitation. One that is pending no longer is no error: only a later read shows what the account has.
func (s Service) Accept(ctx context.Context, invitation Invitation) error {
	in := &sdk.AcceptResourceShareInvitationInput{ResourceShareInvitationArn: &invitation.ARN, ClientToken: new(rand.Text())}
	if _, err := s.api.AcceptResourceShareInvitation(ctx, in); !isSettled(err) {
		return err
	}
	return nil
}

func isSettled(err error) bool {
	return fault.Is(err, "ResourceShareInvitationAlreadyAcceptedException", "ResourceShareInvitationAlreadyRejectedException",
		"ResourceShareInvitationExpiredException", "ResourceShareInvitationArnNotFoundException")
}
