// Package sharing shares databases between accounts: it makes the owner's grants and sees RAM deliver them,
// and in the receiving account it accepts them, links to them and passes them on.
package sharing

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/ram"
)

// Service is either side of a share, as one identity sees it.
type Service struct {
	// Expected holds the registrations, enforcements and databases that this process has planned.
	Expected access.Expected
	// ExpectedVersion is the cross-account version that this process has planned, or 0.
	ExpectedVersion atomic.Int64
	// ExpectedAdmin says that this process has planned what may make the caller an administrator.
	ExpectedAdmin atomic.Bool

	clients *client.Clients
	scope   catalog.Scope
	glue    *glue.Service
	lake    *lakeformation.Service
	access  *access.Reader
	ram     ram.Service
	// inherited holds what a replaced share has left in force, by the key of its successor.
	inherited consistency.Handover[string, Holdings]
	// links holds what some names of the default catalog lead to, or the zero Link.
	links consistency.Reads[string, Link]
}

// New sends no request.
func New(clients *client.Clients, dataCatalog *glue.Service, lake *lakeformation.Service, reader *access.Reader) *Service {
	return &Service{clients: clients, scope: clients.Scope, glue: dataCatalog, lake: lake, access: reader, ram: ram.New(clients)}
}

// Status says how far a share has got, on either side. These values are stored.
type Status string

// The statuses of both sides.
const (
	Active Status = "ACTIVE"
	// Incomplete means that a grant or an opt-in is missing or left over, or that an invitation is yet to be accepted here.
	Incomplete Status = "INCOMPLETE"
)

// The statuses of a Share.
const (
	// Pending means that a recipient has not accepted its invitation yet.
	Pending Status = "PENDING"
	// Unconfirmed means that RAM does not say, or not yet, how the share stands.
	Unconfirmed Status = "UNCONFIRMED"
	// Expired means that an invitation has expired or was rejected.
	Expired Status = "EXPIRED"
	// Failed means that RAM's share lacks what was granted, or is gone.
	Failed Status = "FAILED"
)

// The statuses of a Link.
const (
	// Direct means that the owner has granted straight to the readers, which their administrator cannot see.
	Direct Status = "DIRECT"
	// Withdrawn means that the owner shares nothing of the database any more.
	Withdrawn Status = "WITHDRAWN"
)

// NeedsApply reports whether an apply would mend something.
func (s Status) NeedsApply() bool { return s == Incomplete || s == Expired || s == Failed }

// Holdings are the grants and opt-ins that one side of a share has made.
type Holdings struct {
	Grants []lakeformation.Grant
	OptIns []lakeformation.OptIn
}

// ParseHoldings reads what IDs prints.
func ParseHoldings(scope catalog.Scope, grants, optIns []string) (h Holdings, err error) {
	for _, id := range grants {
		set, problem := lakeformation.ParseGrantSet(scope, id)
		h.Grants, err = append(h.Grants, set.Grants()...), errors.Join(err, problem)
	}
	for _, id := range optIns {
		set, problem := lakeformation.ParseOptInSet(scope, id)
		h.OptIns, err = append(h.OptIns, set.OptIns()...), errors.Join(err, problem)
	}
	return h, err
}

// IDs are import ids, in a fixed order.
func (h Holdings) IDs(scope catalog.Scope) (grants, optIns []string) {
	for _, g := range lakeformation.Merge(h.Grants) {
		grants = append(grants, g.ID(scope))
	}
	for _, set := range lakeformation.OptInSets(h.OptIns) {
		optIns = append(optIns, set.ID(scope))
	}
	return grants, optIns
}

// Empty reports whether there is nothing.
func (h Holdings) Empty() bool { return len(h.Grants)+len(h.OptIns) == 0 }

func (h Holdings) plus(other Holdings) Holdings {
	return Holdings{slices.Concat(h.Grants, other.Grants), slices.Concat(h.OptIns, other.minus(h).OptIns)}
}

func (h Holdings) minus(other Holdings) Holdings {
	return Holdings{lakeformation.Subtract(h.Grants, other.Grants), lakeformation.SubtractOptIns(h.OptIns, other.OptIns)}
}

func (h Holdings) where(keep func(principal.ID, lakeformation.Target) bool) Holdings {
	return Holdings{lakeformation.RowsWhere(h.Grants, keep), lakeformation.RowsWhere(h.OptIns, keep)}
}

// inForce is what AWS has of h. It shares its reads.
func (s *Service) inForce(ctx context.Context, h Holdings) (held Holdings, err error) {
	if held.Grants, err = s.lake.Held(ctx, h.Grants); err == nil {
		held.OptIns, err = s.lake.OptedIn(ctx, h.OptIns)
	}
	return held, err
}

// followRenames gives h the names to which this apply has carried it, and holds off further renames until release.
func (s *Service) followRenames(h Holdings) (renamed Holdings, release func()) {
	release = s.lake.Renames.AsOwner()
	for _, r := range s.lake.Renames.Done() {
		g := r.Governance(lakeformation.Governance{Grants: h.Grants, OptIns: h.OptIns})
		h = Holdings{g.Grants, g.OptIns}
	}
	return h, release
}

// end revokes and opts out, and leaves in h what is still in force.
func (s *Service) end(ctx context.Context, h *Holdings) error {
	if err := s.moveGrants(ctx, h, nil); err != nil {
		return err
	}
	return s.moveOptIns(ctx, h, nil)
}

// moveGrants and moveOptIns leave in h what is in force afterwards, also beside an error.
func (s *Service) moveGrants(ctx context.Context, h *Holdings, to []lakeformation.Grant) error {
	outcome, err := s.lake.ReconcileGrants(ctx, s.lake.RecheckGrants(ctx, h.Grants, to), to)
	h.Grants = outcome.Held
	return err
}

func (s *Service) moveOptIns(ctx context.Context, h *Holdings, to []lakeformation.OptIn) error {
	outcome, err := s.lake.ReconcileOptIns(ctx, s.lake.RecheckOptIns(ctx, h.OptIns, to), to)
	h.OptIns = outcome.Held
	return err
}
