package view

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/governance"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// This file changes a view's security. The two kinds are different entries of the
// Data Catalog, so the view is dropped and made again, and its governance is put back.

// CheckConvertible refuses a change of security that would lose what only another engine can write. Apply repeats it.
func (s *Service) CheckConvertible(ctx context.Context, name catalog.Table) error {
	if current, err := s.Get(ctx, name); err == nil {
		return current.checkConvertible()
	}
	return nil
}

func (v View) checkConvertible() error {
	if len(definitionOf(v.entry).Representations) <= 1 {
		return nil
	}
	shared := fault.At(fault.Argument("security"), errors.New("it also has a query in another engine's dialect, which an Athena view cannot keep"))
	return fault.WithCure(shared, fault.Cure{Text: "Drop that dialect first, with the engine that added it."})
}

// judgeConversion returns the governance to put back. The error is an *access.ExposureError if those who
// may use an Athena view would read through next what is hidden from them, or says why that cannot be told.
func (s *Service) judgeConversion(ctx context.Context, next resolved, current View, planning bool) (governance.Predecessor, error) {
	held, err := s.governance.OfView(ctx, next.Name, planning)
	if next.Security != Definer || err != nil && !governance.Unseen(err) {
		return held, err
	}
	forecast, unread := s.forecast(ctx, next.model, next.model, planning)
	if forecast == nil {
		return held, errors.Join(err, unread)
	}
	made := next.model.AsTable(forecast.Snapshot, glue.Names(current.Columns))
	steps := append([]access.Change{access.Together{made, access.Close{Target: lakeformation.TableTarget(next.Name)}}},
		held.Restoring(governance.Successor{Table: next.Name, Columns: made.Columns})...)
	if refused := refuseExposure(ctx, forecast, next.Consent, nil, steps...); refused != nil {
		return held, refused
	}
	return held, err
}

// convert makes the old view again if AWS refuses the new one.
func (s *Service) convert(ctx context.Context, next resolved, current View) (*Outcome, error) {
	if err := next.check(); err != nil {
		return nil, fault.At(fault.Argument("query"), err)
	}
	if err := current.checkConvertible(); err != nil {
		return nil, err
	}
	held, unseen := s.judgeConversion(ctx, next, current, false)
	if unseen != nil && !governance.Unseen(unseen) && !access.CannotSee(unseen) {
		return nil, unseen
	}

	// Once the view is dropped, one of the two is made even after Ctrl-C.
	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	if err := s.Delete(ctx, next.Name); err != nil {
		return nil, err
	}
	outcome, err := s.Create(ctx, next.Spec)
	if outcome != nil {
		return outcome, errors.Join(err, s.restore(ctx, held, unseen, outcome.View))
	}
	current.Consent = next.Consent
	old, lost := s.Create(ctx, current.Spec)
	if old == nil {
		gone := fmt.Errorf("the old view is dropped with its grants and LF-tags, and could not be made again: %w", lost)
		return nil, errors.Join(err, gone)
	}
	err = fmt.Errorf("the new view could not be created, so the old one was made again as it was: %w", err)
	return nil, errors.Join(err, lost, s.restore(ctx, held, unseen, old.View))
}

// restore gives a view that has just been made the governance that held has, unless unseen says why that could not be read.
func (s *Service) restore(ctx context.Context, held governance.Predecessor, unseen error, made View) error {
	successor := governance.Successor{Table: made.Name}
	if len(made.Columns) > 0 {
		successor.Columns = lakeformation.FoldAll(glue.Names(made.Columns))
	}
	out, err := s.governance.Succeed(ctx, held, successor)
	if err = errors.Join(append(out.Lost, unseen, err)...); err == nil {
		return nil
	}
	return fault.WithCure(fmt.Errorf("not all of its grants and LF-tags are back: %w", err), fault.Cure{
		Text: "The next apply makes those that the configuration declares. Any other has to be made again where it was made.",
	})
}
