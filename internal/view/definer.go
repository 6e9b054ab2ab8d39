package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/roles"
)

// This file holds the conditions for a Data Catalog view:
// https://docs.aws.amazon.com/athena/latest/ug/views-glue.html and
// https://docs.aws.amazon.com/lake-formation/latest/dg/working-with-views.html.

// CheckSources reports what rules a Data Catalog view out by its query alone.
func (spec Spec) CheckSources() error {
	model, err := spec.Modelled()
	switch count := len(glue.Distinct(model.Sources)); {
	case errors.Is(err, glue.ErrForeignSource):
		return fmt.Errorf("a Data Catalog view reads only tables of the Data Catalog, and %w", err)
	case count > glue.MaxSubObjects:
		return fmt.Errorf("the query reads %d tables, and AWS allows a Data Catalog view %d; split the view", count, glue.MaxSubObjects)
	}
	return nil
}

// Verdict is what a plan can tell of a Data Catalog view that is about to be written.
type Verdict struct {
	// Obstacles are the conditions that AWS does not meet at present.
	Obstacles []error
	// Doubts are those for which AWS may take the view, and then fail its readers.
	Doubts []error
	// Risks are those for which AWS may refuse it.
	Risks []error
}

// Preview checks the conditions for a Data Catalog view, and what it would expose. query is the one
// on record if the view exists. The error is an *access.ExposureError, or says why that cannot be told.
func (s *Service) Preview(ctx context.Context, spec Spec, query *string) (verdict Verdict, err error) {
	var current, converted *View
	switch v, err := s.Get(ctx, spec.Name); {
	case err != nil:
	case v.Security == Definer:
		current = &v
		if query != nil {
			current.Query = *query
		}
	case query != nil:
		converted = &v
	}
	if err := s.checkTrust(ctx, spec); err != nil && s.athenaCanWrite(spec, current) {
		verdict.Doubts = append(verdict.Doubts, err)
	} else if err != nil {
		verdict.Obstacles = append(verdict.Obstacles, err)
	}
	next := spec.resolve()
	old := former(current, next.model)
	forecast, err := s.forecast(ctx, next.model, old, true)
	if forecast == nil {
		return verdict, err
	}
	verdict.Obstacles = append(verdict.Obstacles, s.obstacles(ctx, next, forecast.Snapshot)...)
	if current == nil {
		s.checkDatabase(ctx, spec, forecast.Snapshot, &verdict)
	}
	if converted != nil {
		_, err = s.judgeConversion(ctx, next, *converted, true)
		return verdict, err
	}
	return verdict, exposure(ctx, forecast, next, current, old)
}

// definerOf is the caller if the spec names nobody.
func (s *Service) definerOf(spec Spec) principal.ID {
	id := principal.ID(cmp.Or(spec.Definer, s.aws.CallerARN))
	if role, assumed := id.SessionRole(); assumed {
		return role
	}
	return id
}

func (s *Service) checkTrust(ctx context.Context, spec Spec) error {
	definer := s.definerOf(spec)
	at := fault.Argument("definer_role_arn")
	_, kind, name, _ := definer.IAM()
	if kind != "role" {
		return fault.At(at, fmt.Errorf("a view's definer must be a role, and the caller is %s; set definer_role_arn", definer))
	}
	// A caller need not be able to read roles, and this plan may create the role.
	if trusts, err := roles.New(s.aws).Trusts(ctx, name, roles.ViewDefiner); err != nil || trusts {
		return nil //nolint:nilerr // AWS will tell
	}
	return fault.At(at, fault.Needing(fmt.Errorf("the definer, %s, does not trust both glue.amazonaws.com and "+
		"lakeformation.amazonaws.com, which assume it to validate the view and to read its sources", definer), fault.NeedsViewDefiner))
}

func (s *Service) obstacles(ctx context.Context, spec resolved, now *access.Snapshot) (found []error) {
	add := func(argument string, needs fault.Need, format string, args ...any) {
		found = append(found, fault.At(fault.Argument(argument), fault.Needing(fmt.Errorf(format, args...), needs)))
	}
	definer := access.Principal{ID: s.definerOf(spec.Spec)}
	definer.Admin, _ = s.lake.AdminRoleOf(ctx, definer.ID)
	databases := []catalog.Table{{Catalog: spec.Name.Catalog, Database: spec.Name.Database}}
	for _, name := range spec.sources() {
		switch t := now.Table(name); {
		case t == nil:
			continue
		case t.Kind != access.DataTable:
			add("query", 0, "the query reads the view %s, and a Data Catalog view can read only tables; put that view's query in a WITH clause", name)
			continue
		case len(access.Openings(now.Grants, lakeformation.TableTarget(name))) > 0:
			add("query", fault.NeedsEnforcement, "the source %s is open to IAM_ALLOWED_PRINCIPALS", name)
		case t.Registration == access.Unregistered:
			add("query", fault.NeedsRegistration, "the location of the source %s is not registered with Lake Formation", name)
		case !now.MayDefine(definer, t):
			add("query", fault.NeedsGrant, "the definer, %s, lacks SELECT with the grant option on all of %s", definer.ID, name)
		}
		databases = append(databases, catalog.Table{Catalog: name.Catalog, Database: name.Database})
	}
	for i, database := range databases {
		if len(now.Databases[database].Open) > 0 && slices.Index(databases, database) == i {
			add("security", fault.NeedsEnforcement, "database %s gives its new tables to IAM_ALLOWED_PRINCIPALS", database.Database)
		}
	}
	return found
}

// checkDatabase adds what a new view needs of its database:
// https://docs.aws.amazon.com/lake-formation/latest/dg/views-prereqs.html.
func (s *Service) checkDatabase(ctx context.Context, spec Spec, now *access.Snapshot, verdict *Verdict) {
	database, definer := lakeformation.DatabaseTarget(spec.Name.Catalog, spec.Name.Database), s.definerOf(spec)
	if CannotCreateIn(ctx, s.lake, definer, database) {
		lacks := fmt.Errorf("the definer, %s, lacks CREATE_TABLE on %s", definer, database)
		verdict.Obstacles = append(verdict.Obstacles, fault.At(fault.Argument("definer_role_arn"), fault.Needing(lacks, fault.NeedsGrant)))
		return
	}
	// The guide rules this grant out, and then offers a cure that changes only the defaults of new tables.
	grants, _ := s.lake.GrantsOn(ctx, database)
	opens := func(g lakeformation.Grant) bool {
		return g.Principal == principal.IAMAllowed && g.Permissions.Has(lakeformation.All)
	}
	if len(now.Databases[database.TableName()].Open) == 0 && slices.ContainsFunc(grants, opens) {
		open := fmt.Errorf("IAM_ALLOWED_PRINCIPALS holds ALL on %s, and AWS's guide allows no Data Catalog view in such a database", database)
		verdict.Risks = append(verdict.Risks, fault.At(fault.Argument("database"), fault.Needing(open, fault.NeedsEnforcement)))
	}
}

// CannotCreateIn reports whether Lake Formation would certainly deny a definer a new view of any kind. In doubt it says no.
// Only a caller who is shown all grants can rely on it.
func CannotCreateIn(ctx context.Context, lake *lakeformation.Service, role principal.ID, database lakeformation.Target) bool {
	creating := lakeformation.Permissions{lakeformation.All, lakeformation.CreateTable, lakeformation.SuperUser}
	creates := func(held lakeformation.Permissions) bool { return len(held.Intersect(creating)) > 0 }
	mayReachRole := func(g lakeformation.Grant) bool {
		_, _, _, named := g.Principal.IAM()
		return creates(g.Permissions) && (!named || g.Principal.SameIdentity(role))
	}
	objects := []lakeformation.Target{database}
	if database.Catalog.IsS3Tables() {
		objects = append(objects, lakeformation.CatalogTarget(database.Catalog))
	}
	for _, object := range objects {
		if grants, err := lake.GrantsOn(ctx, object); err != nil || slices.ContainsFunc(grants, mayReachRole) {
			return false
		}
	}
	// That leaves grants by LF-tags, and what a creator or an administrator holds.
	if held, err := lake.EffectiveOn(ctx, role, database); err != nil || creates(held) {
		return false
	}
	admin, err := lake.AdminRoleOf(ctx, role)
	return err == nil && admin == lakeformation.NotAdmin
}

// forecast is nil, with no error, if the view's database is yet to be made.
func (s *Service) forecast(ctx context.Context, next, old access.View, shared bool) (*access.Forecast, error) {
	if role, err := s.lake.AdminRoleOf(ctx, principal.ID(s.aws.CallerARN)); err != nil || role == lakeformation.NotAdmin {
		return nil, cmp.Or(err, access.ErrSeesTooLittle)
	}
	forecast, err := s.access.Forecast(ctx, access.Query{
		Target:  lakeformation.TableTarget(next.Name),
		Changes: []access.Change{access.ReadsAll(next, old)},
		Shared:  shared,
	})
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	return forecast, err
}

// former is the view that next follows. With no query to go by, its columns are taken to show what their namesakes in next do.
func former(current *View, next access.View) access.View {
	if current == nil || current.Query == "" {
		return next
	}
	old, _ := current.Modelled()
	return old
}

// judge returns an *access.ExposureError if the write would show hidden source columns.
func (s *Service) judge(ctx context.Context, spec resolved, current *View) error {
	old := former(current, spec.model)
	forecast, err := s.forecast(ctx, spec.model, old, false)
	if forecast == nil {
		return err
	}
	return exposure(ctx, forecast, spec, current, old)
}

// exposure takes the old that former gives.
func exposure(ctx context.Context, forecast *access.Forecast, spec resolved, current *View, old access.View) error {
	next := spec.model
	var before []access.Change
	// AWS takes no Data Catalog view in a database that opens its tables, so that is closed by then.
	write := access.Together{next.AsTable(forecast.Snapshot, nil), access.Close{Target: lakeformation.TableTarget(spec.Name)}}
	if current != nil {
		columns := glue.Names(current.Columns)
		before = []access.Change{access.Redefine(old.AsFormerTable(forecast.Snapshot, columns, next))}
		write = access.Together{access.Redefine(next.AsTable(forecast.Snapshot, columns))}
	}
	return refuseExposure(ctx, forecast, spec.Consent, before, write)
}

// refuseExposure judges steps, each in turn, from where before leads.
func refuseExposure(ctx context.Context, forecast *access.Forecast, consent access.Consent, before []access.Change, steps ...access.Change) error {
	exposed, err := forecast.Judge(ctx, func(s *access.Snapshot) []access.Effect {
		return consent.Unaccepted(access.Exposure(access.Apply(s, before...), steps...))
	})
	if len(exposed) == 0 {
		return err
	}
	return &access.ExposureError{Exposed: exposed, Lasts: true}
}
