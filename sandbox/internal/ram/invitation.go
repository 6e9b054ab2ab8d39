package ram

import (
	"slices"
	"time"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/wire"
)

// invitationLife is documented for Glue's resource types.
// https://docs.aws.amazon.com/ram/latest/userguide/working-with-shared-invitations.html
const invitationLife = 12 * time.Hour

// The statuses of an invitation.
const (
	pending  = "PENDING"
	accepted = "ACCEPTED"
	rejected = "REJECTED"
	expired  = "EXPIRED"
)

type invitation struct {
	arn       string
	principal *association
	sent      moment
	// delay is how long it takes to arrive.
	delay time.Duration
	// answer is empty until the receiver gives one, and token is that request's.
	answer, token string
	withdrawn     bool
	updated       wire.Time
}

func (s *Service) invite(a *association) {
	a.start(AccountOf(a.entity))
	a.invitation = &invitation{
		arn:       s.env.ARN("ram", "resource-share-invitation/"+wire.NewUUID()),
		principal: a,
		sent:      a.started,
		delay:     a.delay,
		updated:   a.updated,
	}
	s.invitations = append(s.invitations, a.invitation)
}

func (i *invitation) age() time.Duration { return i.principal.share.service.since(i.sent) }

func (i *invitation) status() string {
	switch {
	case i.answer != "":
		return i.answer
	case i.age() >= invitationLife:
		return expired
	}
	return pending
}

// received returns the invitations that have arrived. Assumed: one that is withdrawn while pending disappears.
func (s *Service) received() (all []*invitation) {
	for _, owner := range s.peers.Others() {
		for _, i := range owner.invitations {
			if i.sent.account == s.env.Account && i.age() >= i.delay && !i.withdrawn {
				all = append(all, i)
			}
		}
	}
	return all
}

// invitationOutput is the API's ResourceShareInvitation.
type invitationOutput struct {
	ARN         string    `json:"resourceShareInvitationArn"`
	ShareName   string    `json:"resourceShareName"`
	ShareARN    string    `json:"resourceShareArn"`
	Sender      string    `json:"senderAccountId"`
	Receiver    string    `json:"receiverAccountId"`
	ReceiverARN string    `json:"receiverArn,omitempty"`
	Timestamp   wire.Time `json:"invitationTimestamp"`
	Status      string    `json:"status"`
}

func (i *invitation) describe() invitationOutput {
	sh := i.principal.share
	out := invitationOutput{
		ARN:       i.arn,
		ShareName: sh.Name,
		ShareARN:  sh.ARN,
		Sender:    sh.service.env.Account,
		Receiver:  i.sent.account,
		Timestamp: i.updated,
		Status:    i.status(),
	}
	if i.principal.entity != out.Receiver {
		out.ReceiverARN = i.principal.entity
	}
	return out
}

func errUnknownInvitation(arn string) error {
	return failure("ResourceShareInvitationArnNotFoundException", "ResourceShareInvitation %s could not be found.", arn)
}

type invitationsRequest struct {
	paging
	ResourceShareInvitationArns, ResourceShareArns []string
}

type invitationsReply struct {
	Invitations []invitationOutput `json:"resourceShareInvitations"`
	nextPage
}

func (s *Service) getInvitations(c *wire.Call, in *invitationsRequest) (*invitationsReply, error) {
	if err := checkARNs("resource-share", in.ResourceShareArns...); err != nil {
		return nil, err
	}
	for _, arn := range in.ResourceShareInvitationArns {
		if _, err := s.findInvitation(arn); err != nil {
			return nil, err
		}
	}
	var found []invitationOutput
	for _, i := range s.received() {
		if among(in.ResourceShareInvitationArns, i.arn) && among(in.ResourceShareArns, i.principal.share.ARN) {
			found = append(found, i.describe())
		}
	}
	items, next, err := page(c, in.paging, found, func(i invitationOutput) string { return i.ARN })
	return &invitationsReply{items, next}, err
}

func (s *Service) findInvitation(arn string) (*invitation, error) {
	if err := checkARNs("resource-share-invitation", arn); err != nil {
		return nil, err
	}
	all := s.received()
	if at := slices.IndexFunc(all, func(i *invitation) bool { return i.arn == arn }); at >= 0 {
		return all[at], nil
	}
	return nil, errUnknownInvitation(arn)
}

// useInvitation finds an invitation on which IAM lets the caller take an action.
func (s *Service) useInvitation(caller wire.Caller, action, arn string) (*invitation, error) {
	i, err := s.findInvitation(arn)
	keys := []iam.Key{iam.K("ram:ShareOwnerAccountId", AccountOf(arn))}
	if err == nil {
		keys = append(keys, iam.K("ram:ResourceShareName", i.principal.share.Name))
	}
	if denied := s.iam.Authorize(caller, "ram:"+action, arn, keys...); denied != nil {
		return nil, denied
	}
	return i, err
}

func (i *invitation) checkPending() error {
	switch i.status() {
	case accepted:
		return failure("ResourceShareInvitationAlreadyAcceptedException", "The invitation %s was already accepted.", i.arn)
	case rejected:
		return failure("ResourceShareInvitationAlreadyRejectedException", "The invitation %s was already rejected.", i.arn)
	case expired:
		return failure("ResourceShareInvitationExpiredException", "The invitation %s has expired.", i.arn)
	}
	return nil
}

type answerRequest struct{ ResourceShareInvitationArn, ClientToken string }

type answerReply struct {
	Invitation  invitationOutput `json:"resourceShareInvitation"`
	ClientToken string           `json:"clientToken,omitempty"`
}

func (s *Service) accept(c *wire.Call, in *answerRequest) (*answerReply, error) {
	return s.answer(c, "AcceptResourceShareInvitation", in, accepted)
}

func (s *Service) reject(c *wire.Call, in *answerRequest) (*answerReply, error) {
	return s.answer(c, "RejectResourceShareInvitation", in, rejected)
}

func (s *Service) answer(c *wire.Call, action string, in *answerRequest, answer string) (*answerReply, error) {
	i, err := s.useInvitation(c.Caller, action, in.ResourceShareInvitationArn)
	if err != nil {
		return nil, err
	}
	if repeated := in.ClientToken != "" && in.ClientToken == i.token && i.answer == answer; !repeated {
		if err := i.checkPending(); err != nil {
			return nil, err
		}
		i.answer, i.token, i.updated = answer, in.ClientToken, s.env.Timestamp()
		if answer == accepted {
			i.principal.admit()
		}
	}
	return &answerReply{i.describe(), in.ClientToken}, nil
}

type pendingResourcesRequest struct {
	paging
	ResourceShareInvitationArn, ResourceRegionScope string
}

// listPendingResources follows the API model, which has no error for an invitation that was accepted.
func (s *Service) listPendingResources(c *wire.Call, in *pendingResourcesRequest) (*resourcesReply, error) {
	i, err := s.useInvitation(c.Caller, "ListPendingInvitationResources", in.ResourceShareInvitationArn)
	if err == nil && i.answer != accepted {
		err = i.checkPending()
	}
	if err != nil {
		return nil, err
	}
	filter := &resourcesRequest{paging: in.paging, ResourceRegionScope: in.ResourceRegionScope}
	return pageResources(c, filter, []*Share{i.principal.share})
}
