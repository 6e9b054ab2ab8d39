package governance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Service edits the tables of one account and Region.
type Service struct {
	clients *client.Clients
	glue    *glue.Service
	lake    *lakeformation.Service
	access  *access.Reader
	tables  tablestore.Stores
}

// New returns a Service that works through the given ones.
func New(
	clients *client.Clients, dataCatalog *glue.Service, lake *lakeformation.Service, reader *access.Reader,
	tables tablestore.Stores,
) *Service {
	return &Service{clients: clients, glue: dataCatalog, lake: lake, access: reader, tables: tables}
}

// ExposureError refuses an edit. Nothing has been changed.
type ExposureError struct {
	Edit Edit
	// Exposed is what could be read for a moment, or for good if the apply stopped then.
	Exposed []access.Effect
}

func (e *ExposureError) Error() string {
	return fmt.Sprintf("%s would expose hidden data:\n%s", e.Edit, access.Summarize(e.Exposed))
}

// ThroughIAM reports whether something is exposed because a namespace is open to IAM.
func (e *ExposureError) ThroughIAM() bool {
	return slices.ContainsFunc(e.Exposed, func(gain access.Effect) bool { return gain.Via == access.ViaIAM })
}

// Verdict is what an edit that may go ahead does to access.
type Verdict struct {
	// Unseen says why the caller cannot tell. Then nothing is carried over, and the rest is empty.
	Unseen error
	// Carried is whether there is governance to take along.
	Carried bool
	// Lasting is who gains or loses for good, by what the new namespace passes on. Only Preview sets it.
	Lasting []access.Effect

	steps steps
	// seen is false if Unseen is set, or the Data Catalog does not have the table.
	seen bool
}

// Preview judges an edit at plan. Its error may be an ExposureError.
func (s *Service) Preview(ctx context.Context, e Edit, consent access.Consent) (Verdict, error) {
	return s.judge(ctx, e, consent, true)
}

func (s *Service) judge(ctx context.Context, e Edit, consent access.Consent, planning bool) (Verdict, error) {
	forecast, held, err := s.read(ctx, e, planning)
	switch {
	case errors.Is(err, errUngoverned), planning && errors.Is(err, tablestore.ErrNoNamespace):
		// A namespace that is yet to be made is judged in apply.
		return Verdict{}, nil
	case Unseen(err):
		return Verdict{Unseen: err}, nil
	case err != nil:
		return Verdict{}, fmt.Errorf("checking who could read table %s: %w", e.From, err)
	}

	v := Verdict{seen: true, steps: stepsFor(e, forecast.Snapshot, held, false)}
	exposed, err := window(ctx, forecast, e, v.steps)
	if err == nil && len(exposed) > 0 && e.Kind == RenameColumns {
		v.steps = stepsFor(e, forecast.Snapshot, held, true)
		exposed, err = window(ctx, forecast, e, v.steps)
	}
	if err != nil {
		return Verdict{}, err
	}
	if refused := consent.Unaccepted(exposed); len(refused) > 0 {
		return Verdict{}, &ExposureError{e, refused}
	}
	v.Carried = s.worthMention(ctx, v.steps.after)
	if planning && (e.From.Catalog != e.To.Catalog || e.From.Database != e.To.Database) {
		v.Lasting, err = forecast.Effects(ctx, v.steps.around(e, e.writes(nil)[0])...)
		v.Lasting = slices.Concat(consent.Unaccepted(access.Gains(v.Lasting)), access.Losses(v.Lasting))
	}
	return v, err
}

// Unseen reports whether an error only means that the caller cannot take a table's governance along.
func Unseen(err error) bool {
	return fault.AccessDenied(err) || errors.Is(err, errBlind) || errors.Is(err, lakeformation.ErrHidden)
}

// worthMention leaves out what AWS gives creators and administrators by itself.
func (s *Service) worthMention(ctx context.Context, owed Owed) bool {
	if explicit, err := s.lake.WithoutImplicit(ctx, owed.Grants); err == nil {
		owed.Grants = explicit
	}
	return !owed.IsZero()
}

func (s steps) around(e Edit, write access.Change) []access.Change {
	return slices.Concat(s.before, []access.Change{write}, s.after.under(e.Rename, e.After).changes())
}

// window is what is exposed at some step, however AWS behaves.
func window(ctx context.Context, forecast *access.Forecast, e Edit, s steps) ([]access.Effect, error) {
	var exposed []access.Effect
	for _, write := range e.writes(forecast.Table(e.From).Columns) {
		more, err := forecast.Window(ctx, s.around(e, write)...)
		if err != nil {
			return nil, err
		}
		lasting, err := forecast.Exposure(ctx, access.Together(s.around(e, write)))
		if err != nil {
			return nil, err
		}
		// The new namespace's grants are asked for. Escaping the old one's opt-ins is not.
		lasting = slices.DeleteFunc(lasting, func(gain access.Effect) bool { return gain.Via != access.ViaIAM })
		exposed = slices.Concat(exposed, more, lasting)
	}
	return exposed, nil
}

var (
	errBlind = errors.New("the caller cannot carry over the table's grants, LF-tags, filters and opt-ins")
	// errUngoverned means that the Data Catalog does not have the table, as where there is no s3tablescatalog.
	errUngoverned = errors.New("the table is not in the Data Catalog")
)

// read returns a forecast for the edit, and the governance of its table.
func (s *Service) read(ctx context.Context, e Edit, shared bool) (*access.Forecast, lakeformation.Governance, error) {
	var none lakeformation.Governance
	switch _, err := s.glue.Table(ctx, e.From); {
	case errors.Is(err, fault.ErrNotFound):
		return nil, none, errUngoverned
	case err != nil:
		return nil, none, err
	}
	switch role, err := s.lake.AdminRoleOf(ctx, principal.ID(s.clients.CallerARN)); {
	case err != nil:
		return nil, none, err
	case e.From.Catalog.Account != s.clients.Scope.Account:
		return nil, none, fmt.Errorf("%w: the table belongs to account %s", errBlind, e.From.Catalog.Account)
	case role != lakeformation.Admin:
		return nil, none, fault.Needing(fmt.Errorf("%w: it is not a data lake administrator", errBlind), fault.NeedsAdmin)
	}
	if err := s.findDestination(ctx, e, !shared); err != nil {
		return nil, none, err
	}
	target := lakeformation.TableTarget(e.From)
	forecast, err := s.access.Forecast(ctx, access.Query{Target: target, Changes: e.writes(nil)[:1], Shared: shared})
	if err != nil {
		return nil, none, err
	}
	if forecast.Table(e.From) == nil {
		return nil, none, errUngoverned
	}
	held, err := s.lake.GovernanceOf(ctx, e.From)
	if err != nil {
		return nil, none, err
	}
	// A table's own listing can show what wider grants give, which must not become
	// grants of its own. The account's has only real ones, but may miss some.
	openings := access.Openings(held.Grants, target)
	forecast.Grants, forecast.OptIns = slices.Concat(forecast.Grants, openings), slices.Concat(forecast.OptIns, held.OptIns)
	held.Grants = lakeformation.Merge(slices.DeleteFunc(slices.Clone(forecast.Grants), func(g lakeformation.Grant) bool {
		return !g.Target.Object().Equal(target)
	}))
	return forecast, held, nil
}

// findDestination returns tablestore.ErrNoNamespace unless the Data Catalog has the namespace that an
// edit leads to. With wait, it allows for one that has just been made.
func (s *Service) findDestination(ctx context.Context, e Edit, wait bool) error {
	if e.From.Catalog == e.To.Catalog && e.From.Database == e.To.Database {
		return nil
	}
	var lag time.Duration
	if wait {
		lag = consistency.ListingLag
	}
	missing := func(err error) bool { return errors.Is(err, fault.ErrNotFound) }
	err := consistency.Retry(ctx, lag, missing, func(ctx context.Context) error {
		_, err := s.glue.Database(ctx, e.To.Catalog, e.To.Database)
		return err
	})
	if missing(err) {
		return fmt.Errorf("%s: %w", e.To.Database, tablestore.ErrNoNamespace)
	}
	return err
}
