package governance

import (
	"context"
	"errors"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
)

// OfView reads the governance of a view that is to be dropped and made again under its name, for Succeed to put back.
// It judges nothing: what the new view would show depends on its query. The error may be one that Unseen knows.
func (s *Service) OfView(ctx context.Context, name catalog.Table, planning bool) (Predecessor, error) {
	e := Successor{Table: name}.Replacing(name)
	forecast, held, err := s.read(ctx, e, planning)
	switch {
	case errors.Is(err, errUngoverned):
		return Predecessor{}, nil
	case err != nil:
		return Predecessor{}, err
	}
	return Predecessor{table: name, owed: stepsFor(e, forecast.Snapshot, held, false).after}, nil
}

// Restoring is what Succeed would write for a successor, in order.
func (p Predecessor) Restoring(made Successor) []access.Change {
	e := made.Replacing(p.table)
	return p.owed.under(e.Rename, e.After).changes()
}
