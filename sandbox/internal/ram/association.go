package ram

import (
	"time"

	"lakehouse-sandbox/internal/wire"
)

var (
	switchDelay = wire.DurationSwitch("ram_delay", 0,
		"How long a resource takes to join a share, an invitation to arrive, and an accepted one to take effect. "+
			"The longer of the owner's and the receiver's counts.")
	switchBlocked = wire.ChoiceSwitch("ram_blocked_status",
		"The status of a shared resource for which the owner's Glue resource policy lacks glue:ShareResource. "+
			"The receiver gets nothing either way.",
		"failed", "associated")
)

// The statuses of an association.
const (
	associating   = "ASSOCIATING"
	associated    = "ASSOCIATED"
	failed        = "FAILED"
	disassociated = "DISASSOCIATED"
)

// association ties a resource or a principal to a share.
type association struct {
	share            *Share
	entity           string
	created, updated wire.Time
	// started and delay say when it takes effect.
	started moment
	delay   time.Duration
	ended   bool
	// failure is the message of one that has failed.
	failure string
	// blocked marks a resource that the Glue resource policy keeps from the receiver.
	blocked bool

	// A principal has an invitation unless it is in the organization.
	invitation     *invitation
	inOrganization bool
	// sponsor associated the principal.
	sponsor wire.Caller
}

// moment is a time on the clocks of a share's owner and of its receiver. Time passes when either clock moves.
type moment struct {
	account         string
	owner, receiver time.Time
}

func (s *Service) now(receiver string) moment {
	m := moment{account: receiver, owner: s.env.Now(), receiver: time.Now().UTC()}
	if peer := s.peers.Get(receiver); peer != nil {
		m.receiver = peer.env.Now()
	}
	return m
}

func (s *Service) since(m moment) time.Duration {
	now := s.now(m.account)
	return max(now.owner.Sub(m.owner), now.receiver.Sub(m.receiver))
}

// start begins the wait for the association to take effect in a receiver's account.
func (a *association) start(receiver string) {
	s := a.share.service
	a.started, a.delay, a.updated = s.now(receiver), switchDelay.Get(s.env), s.env.Timestamp()
	if peer := s.peers.Get(receiver); peer != nil {
		a.delay = max(a.delay, switchDelay.Get(peer.env))
	}
}

func (a *association) end() {
	a.ended, a.updated = true, a.share.service.env.Timestamp()
	if i := a.invitation; i != nil && i.status() == pending {
		i.withdrawn = true
	}
}

// status is observed in that a principal is ASSOCIATING until it accepts, which is why hashicorp/aws does not wait for
// an account's association. Documented: an invitation that expires disassociates it. Assumed: so does a rejection.
func (a *association) status() string {
	s, answer := a.share.service, accepted
	if a.invitation != nil {
		answer = a.invitation.status()
	}
	switch {
	case a.ended, answer == rejected, answer == expired, a.inOrganization && !s.InOrganization(a.entity):
		return disassociated
	case answer == pending, a.delay > 0 && s.since(a.started) < a.delay:
		return associating
	case a.failure != "":
		return failed
	}
	return associated
}

func (a *association) inEffect() bool { return a != nil && !a.blocked && a.status() == associated }

// current reports whether the association is in effect or on its way.
func (a *association) current() bool {
	return a != nil && (a.status() == associating || a.status() == associated)
}

// admit lets a principal in. Documented, with the text: Glue then writes a resource policy as the grantor.
// https://docs.aws.amazon.com/lake-formation/latest/dg/troubleshooting.html
func (a *association) admit() {
	s := a.share.service
	a.start(AccountOf(a.entity))
	if s.iam.Authorize(a.sponsor, "glue:PutResourcePolicy", s.env.ARN("glue", "catalog")) != nil {
		a.failure = "Association failed because the caller was not authorized."
	}
}

// associationOutput is the API's ResourceShareAssociation.
type associationOutput struct {
	ShareARN      string    `json:"resourceShareArn"`
	ShareName     string    `json:"resourceShareName"`
	Entity        string    `json:"associatedEntity"`
	Type          string    `json:"associationType"`
	Status        string    `json:"status"`
	StatusMessage string    `json:"statusMessage,omitempty"`
	Created       wire.Time `json:"creationTime"`
	Updated       wire.Time `json:"lastUpdatedTime"`
	External      bool      `json:"external"`
}

// The types of association.
const (
	ofResource  = "RESOURCE"
	ofPrincipal = "PRINCIPAL"
)

func (a *association) describe(associationType string) associationOutput {
	out := associationOutput{
		ShareARN:  a.share.ARN,
		ShareName: a.share.Name,
		Entity:    a.entity,
		Type:      associationType,
		Status:    a.status(),
		Created:   a.created,
		Updated:   a.updated,
		External:  a.invitation != nil,
	}
	if out.Status == failed {
		out.StatusMessage = a.failure
	}
	return out
}
