package mv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// rehearsal is one build of a view, as the model of access sees it.
type rehearsal struct {
	forecast *access.Forecast
	to       Spec
	// before makes the view that is replaced, with its access. It is empty for a first build.
	before []access.Change
	// built is the new view, and after is the writes that set its access, in order.
	built access.CreateTable
	after []access.Change
}

// rehearse reads what is needed to judge the build of to, which follows old if rec has saved access.
func (s *Service) rehearse(ctx context.Context, to Spec, rec record, old oldView, shared bool) (*rehearsal, error) {
	oldSpec := old.definedBy(to)
	reads := access.ReadsAll(to.Modelled(), oldSpec.Modelled())
	query := access.Query{Target: lakeformation.TableTarget(to.View), Changes: []access.Change{reads}, Shared: shared}
	if rec.Saved != nil {
		query.Changes = append(query.Changes, access.Grant(rec.Saved.Grants))
	}
	forecast, err := s.access.Forecast(ctx, query)
	if err != nil {
		return nil, err
	}
	r := &rehearsal{forecast: forecast, to: to, built: to.Modelled().AsTable(forecast.Snapshot, old.columnNames())}
	if saved := rec.Saved; saved != nil {
		was := oldSpec.Modelled().AsFormerTable(forecast.Snapshot, old.columnNames(), to.Modelled())
		r.before = append([]access.Change{was, access.Close{Target: query.Target}}, writes(saved.Governance)...)
	}

	// A source that the same apply creates is not governed just because it is absent.
	rec.Sources = existing(forecast.Snapshot, rec.Sources)
	view, unheard := r.view(), &change{Service: s}
	open, _, err := unheard.shouldOpen(ctx, view, rec)
	if err != nil {
		return nil, err
	}
	// AWS may not apply the database's defaults, and without them tags and other grants decide.
	r.after = []access.Change{access.Close{Target: query.Target}}
	if saved := rec.Saved; saved != nil {
		r.after = append(r.after, writes(lakeformation.Governance{
			Grants:  unheard.fittingGrants(ctx, view, saved.grantsUnder(to.Definer), saved.Grants),
			Tags:    unheard.fittingTags(view, saved.Tags),
			OptIns:  saved.OptIns,
			Filters: saved.Filters,
		})...)
	}
	if open || !rec.setsIAMAccess() && r.openByDefault() {
		r.after = append(r.after, access.Grant(iamGrants(to.View, rec.Saved)))
	}
	return r, nil
}

// writes is g in the order in which it is put on a view.
func writes(g lakeformation.Governance) []access.Change {
	var changes []access.Change
	for _, tags := range lakeformation.ColumnsFirst(g.Tags) {
		changes = append(changes, access.Assign(tags))
	}
	for _, f := range g.Filters {
		changes = append(changes, access.SetFilter(f))
	}
	return append(changes, access.OptIn(g.OptIns), access.Grant(g.Grants))
}

func (r *rehearsal) view() View {
	view := View{Table: r.to.View, Definer: r.to.Definer}
	for _, name := range r.built.Columns {
		view.Columns = append(view.Columns, glue.Column{Name: name})
	}
	return view
}

func (r *rehearsal) openByDefault() bool {
	database := r.to.View
	database.Name = ""
	return len(r.forecast.Databases[database].Open) > 0
}

// steps is the build and what follows it.
func (r *rehearsal) steps(replaces bool, lineage access.Lineage) []access.Change {
	var build access.Change = r.built
	if replaces {
		build = access.ReplaceTable{From: r.to.View, To: r.to.View, Columns: r.built.Columns, Lineage: lineage}
	}
	return append([]access.Change{build}, r.after...)
}

// unasked leaves out of effects those whom the configuration accepts, and the definer, who has to read the sources.
func (r *rehearsal) unasked(effects []access.Effect) []access.Effect {
	return slices.DeleteFunc(r.to.Consent.Unaccepted(effects), func(e access.Effect) bool {
		return e.Principal.SameIdentity(principal.ID(r.to.Definer))
	})
}

// refusal returns an *access.ExposureError if the build would show hidden source columns, at any step.
func (r *rehearsal) refusal(ctx context.Context) error {
	steps := r.steps(len(r.before) > 0, r.built.Lineage)
	var lasting []access.Effect
	exposed, err := r.forecast.Judge(ctx, func(s *access.Snapshot) []access.Effect {
		s = access.Apply(s, r.before...)
		exposed := access.Exposure(s, steps...)
		lasting = access.Exposure(s, access.Together(steps))
		if r.to.asksForIAM() {
			leftToIAM := map[principal.ID]bool{}
			for _, e := range lasting {
				leftToIAM[e.Principal] = e.Via == access.ViaIAM
			}
			asked := func(e access.Effect) bool { return leftToIAM[e.Principal] }
			exposed, lasting = slices.DeleteFunc(exposed, asked), slices.DeleteFunc(lasting, asked)
		}
		lasting = r.unasked(lasting)
		return r.unasked(exposed)
	})
	if len(exposed) == 0 {
		return err
	}
	return &access.ExposureError{Exposed: exposed, Lasts: len(lasting) > 0}
}

// window is who could read the view only until its access is set, whatever it shows.
func (r *rehearsal) window(ctx context.Context) ([]access.Effect, error) {
	before := r.before
	if len(before) == 0 {
		before = r.steps(false, nil)
	}
	return r.forecast.Judge(ctx, func(s *access.Snapshot) []access.Effect {
		return r.unasked(access.Window(access.Apply(s, before...), r.steps(true, nil)...))
	})
}

// judge rehearses a build. Its error is an *access.ExposureError, or says why that cannot be told.
// The rehearsal is nil if the view's database is yet to be made.
func (s *Service) judge(ctx context.Context, to Spec, rec record, old oldView, shared bool) (*rehearsal, error) {
	if !s.seesAllGrants(ctx) {
		return nil, access.ErrSeesTooLittle
	}
	for again := true; ; again = false {
		began := time.Now()
		r, err := s.rehearse(ctx, to, rec, old, shared)
		if errors.Is(err, fault.ErrNotFound) {
			return nil, nil
		}
		if err == nil {
			err = r.refusal(ctx)
		}
		// Other resources of this apply may have been granting and tagging while the reads were made.
		_, refused := errors.AsType[*access.ExposureError](err)
		if !refused || !again || began.Sub(s.clients.LastWrite("LakeFormation")) > consistency.ListingLag {
			return r, err
		}
		if err := consistency.Sleep(ctx, consistency.ListingLag); err != nil {
			return nil, err
		}
		shared = false
	}
}

// checkExposure is the plan's check again, just before the job. The plan has warned a caller who cannot see.
func (c *change) checkExposure(ctx context.Context, to Spec, rec record, old oldView) error {
	_, err := c.judge(ctx, to, rec, old, false)
	if _, refused := errors.AsType[*access.ExposureError](err); refused {
		return err
	}
	if err == nil || access.CannotSee(err) {
		return nil
	}
	return fmt.Errorf("no job was started, since checking who would read the view failed: %w", err)
}
