package ram_test

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ram"
	"github.com/aws/aws-sdk-go-v2/service/ram/types"

	st "lakehouse-sandbox/internal/sandboxtest"
)

func sdkClient(c st.Client, account string) *ram.Client {
	return ram.New(ram.Options{
		BaseEndpoint: &c.URL,
		Region:       c.Region,
		HTTPClient:   c.HTTP,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: account, SecretAccessKey: "any"}, nil
		}),
	})
}

// TestThroughTheSDK checks the route and the shapes of every operation against AWS's own client.
func TestThroughTheSDK(t *testing.T) {
	c, ctx := st.Start(t), t.Context()
	l, _ := accounts(c.Lake())
	l.Grant(st.Partner, orders, "SELECT")
	owner, receiver := sdkClient(c, st.Account), sdkClient(c, st.Partner)

	found, err := owner.GetResourceShareAssociations(ctx, &ram.GetResourceShareAssociationsInput{
		AssociationType: types.ResourceShareAssociationTypeResource,
		ResourceArn:     aws.String(glueARN + "table/sales/orders"),
	})
	l.Check(err)
	share := found.ResourceShareAssociations[0].ResourceShareArn
	pendingInvitation := func() *string {
		got, err := receiver.GetResourceShareInvitations(ctx, &ram.GetResourceShareInvitationsInput{ResourceShareArns: []string{*share}})
		l.Check(err)
		for _, i := range got.ResourceShareInvitations {
			if i.Status == types.ResourceShareInvitationStatusPending && !i.InvitationTimestamp.IsZero() {
				return i.ResourceShareInvitationArn
			}
		}
		t.Fatal("no invitation is pending")
		return nil
	}

	first := pendingInvitation()
	offer, err := receiver.ListPendingInvitationResources(ctx, &ram.ListPendingInvitationResourcesInput{ResourceShareInvitationArn: first})
	l.Check(err)
	rejected, err := receiver.RejectResourceShareInvitation(ctx, &ram.RejectResourceShareInvitationInput{ResourceShareInvitationArn: first})
	l.Check(err)
	l.Equal([]any{*offer.Resources[0].Type, rejected.ResourceShareInvitation.Status}, "[glue:Catalog REJECTED]")
	_, err = receiver.AcceptResourceShareInvitation(ctx, &ram.AcceptResourceShareInvitationInput{ResourceShareInvitationArn: first})
	if e, ok := errors.AsType[*types.ResourceShareInvitationAlreadyRejectedException](err); !ok || e.ErrorMessage() == "" {
		t.Errorf("accepting a rejected invitation: %v", err)
	}

	partner := []string{st.Partner}
	ended, err := owner.DisassociateResourceShare(ctx, &ram.DisassociateResourceShareInput{ResourceShareArn: share, Principals: partner})
	l.Check(err)
	renewed, err := owner.AssociateResourceShare(ctx, &ram.AssociateResourceShareInput{ResourceShareArn: share, Principals: partner})
	l.Check(err)
	accepted, err := receiver.AcceptResourceShareInvitation(ctx, &ram.AcceptResourceShareInvitationInput{ResourceShareInvitationArn: pendingInvitation()})
	l.Check(err)
	l.Equal([]any{ended.ResourceShareAssociations[0].Status, renewed.ResourceShareAssociations[0].Status, accepted.ResourceShareInvitation.Status},
		"[DISASSOCIATED ASSOCIATING ACCEPTED]")

	shares, err := receiver.GetResourceShares(ctx, &ram.GetResourceSharesInput{ResourceOwner: types.ResourceOwnerOtherAccounts})
	l.Check(err)
	principals, err := owner.ListPrincipals(ctx, &ram.ListPrincipalsInput{ResourceOwner: types.ResourceOwnerSelf})
	l.Check(err)
	l.Equal([]any{*shares.ResourceShares[0].OwningAccountId, *principals.Principals[0].Id}, "[111122223333 444455556666]")
	var arns []string
	pages := ram.NewListResourcesPaginator(receiver, &ram.ListResourcesInput{ResourceOwner: types.ResourceOwnerOtherAccounts, MaxResults: aws.Int32(1)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		l.Check(err)
		arns = append(arns, (*page.Resources[0].Arn)[len(glueARN):])
	}
	l.Equal(arns, "[catalog database/sales table/sales/orders]")

	deleted, err := owner.DeleteResourceShare(ctx, &ram.DeleteResourceShareInput{ResourceShareArn: share})
	l.Check(err)
	l.Organize("{}")
	enabled, err := owner.EnableSharingWithAwsOrganization(ctx, &ram.EnableSharingWithAwsOrganizationInput{})
	l.Check(err)
	l.Equal([]bool{*deleted.ReturnValue, *enabled.ReturnValue}, "[true true]")
}
