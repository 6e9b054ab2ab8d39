// Package enforcement hands catalogs, databases and tables wholly to Lake
// Formation by removing IAM_ALLOWED_PRINCIPALS from them, and can put it back.
// It also guards the edits of a location's registration, which decide who can use it.
package enforcement

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

const (
	// fewObjects is the most objects that ListCached lists one by one.
	fewObjects = 20
	// maxRounds bounds how often Close goes over a target in which openings keep appearing.
	maxRounds = 8
)

// Service closes and reopens the targets of one account and Region.
type Service struct {
	glue   *glue.Service
	lake   *lakeformation.Service
	access *access.Reader

	mu sync.Mutex
	// targets has the target of each call to Enforce.
	targets []lakeformation.Target
}

// New returns a Service that works through the given ones.
func New(dataCatalog *glue.Service, lake *lakeformation.Service, reader *access.Reader) *Service {
	return &Service{glue: dataCatalog, lake: lake, access: reader}
}

// Openings is every place in which a target is left to IAM. It is kept in state, so its JSON names are fixed.
type Openings struct {
	// Grants are those of IAM_ALLOWED_PRINCIPALS on databases and tables.
	Grants []lakeformation.Grant `json:"grants,omitempty"`
	// Defaults are what it gets on each new table of a database.
	Defaults []lakeformation.Grant `json:"defaults,omitempty"`
	// NewDatabases and NewTables are what the account's settings give it.
	NewDatabases lakeformation.Permissions `json:"new_databases,omitempty"`
	NewTables    lakeformation.Permissions `json:"new_tables,omitempty"`
	// Created has the creation time of each object above, by its target's key,
	// which tells it from a later one of the same name.
	Created map[string]int64 `json:"created,omitempty"`

	// closed is the tables that a listing found with no opening.
	closed []Table
}

// Names describes each opening.
func (o Openings) Names() []string {
	var names []string
	for _, g := range o.Grants {
		names = append(names, g.Target.Object().String())
	}
	for _, d := range o.Defaults {
		names = append(names, "new tables of "+d.Target.String())
	}
	if len(o.NewDatabases) > 0 {
		names = append(names, "new databases of the account")
	}
	if len(o.NewTables) > 0 {
		names = append(names, "new tables of the account")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Empty reports whether nothing is open.
func (o Openings) Empty() bool {
	return len(o.Grants)+len(o.Defaults)+len(o.NewDatabases)+len(o.NewTables) == 0
}

// Plus is the openings of both.
func (o Openings) Plus(later Openings) Openings {
	created := map[string]int64{}
	maps.Copy(created, o.Created)
	maps.Copy(created, later.Created)
	return Openings{
		Grants:       lakeformation.Merge(slices.Concat(o.Grants, later.Grants)),
		Defaults:     lakeformation.Merge(slices.Concat(o.Defaults, later.Defaults)),
		NewDatabases: o.NewDatabases.Union(later.NewDatabases),
		NewTables:    o.NewTables.Union(later.NewTables),
		Created:      created,
	}
}

// Split divides the openings into those that an enforcement on target closes, and the rest.
func (o Openings) Split(target lakeformation.Target) (inside, outside Openings) {
	inside.Created, outside.Created = map[string]int64{}, map[string]int64{}
	sideOf := func(g lakeformation.Grant) *Openings {
		side := &outside
		if !IsAccount(target) && access.Beneath(g.Target, target) {
			side = &inside
		}
		key := g.Target.Object().Key()
		side.Created[key] = o.Created[key]
		return side
	}
	for _, g := range o.Grants {
		side := sideOf(g)
		side.Grants = append(side.Grants, g)
	}
	for _, d := range o.Defaults {
		side := sideOf(d)
		side.Defaults = append(side.Defaults, d)
	}
	account := &outside
	if IsAccount(target) {
		account = &inside
	}
	account.NewDatabases, account.NewTables = o.NewDatabases, o.NewTables
	return inside, outside
}

// IsAccount reports whether target stands for the account's defaults, and not for anything that exists.
func IsAccount(target lakeformation.Target) bool {
	return target.Kind == lakeformation.KindCatalog && target.Catalog.IsDefault()
}

// List finds a target's openings, with a request for each object. If the
// target does not exist, the error is fault.ErrNotFound.
func (s *Service) List(ctx context.Context, target lakeformation.Target) (Openings, error) {
	return access.PastDeletions(ctx, func(ctx context.Context) (Openings, error) { return s.list(ctx, target, true) })
}

// ListCached is List for a refresh: it reads a large target from the account-wide
// listing. It leaves out the defaults of S3 Tables namespaces, which AWS may not let anybody change.
func (s *Service) ListCached(ctx context.Context, target lakeformation.Target) (Openings, error) {
	o, err := s.list(ctx, target, false)
	if target.Catalog.IsS3Tables() {
		o.Defaults = nil
	}
	return o, err
}

func (s *Service) list(ctx context.Context, target lakeformation.Target, oneByOne bool) (Openings, error) {
	if IsAccount(target) {
		settings, err := s.lake.Settings(ctx)
		return Openings{
			NewDatabases: openIn(settings.CreateDatabaseDefaultPermissions),
			NewTables:    openIn(settings.CreateTableDefaultPermissions),
		}, err
	}
	databases, err := s.access.Walk(ctx, target)
	if err != nil {
		return Openings{}, err
	}
	var grants []lakeformation.Grant
	if objects := access.Objects(databases, target); oneByOne || len(objects) <= fewObjects {
		grants, err = s.access.GrantsOnEach(ctx, objects)
	} else {
		grants, err = s.lake.AllGrants(ctx)
	}
	if err != nil {
		return Openings{}, fmt.Errorf("listing the grants on %s: %w", target, s.lake.Explain(ctx, err))
	}

	created := creationTimes(databases)
	o := Openings{Created: map[string]int64{}}
	for _, g := range access.Openings(grants, target) {
		if _, exists := created[g.Target.Object().Key()]; exists {
			o.Grants = append(o.Grants, g)
		}
	}
	for _, d := range databases {
		database := lakeformation.DatabaseTarget(d.Catalog, d.Name())
		if open := glue.OpenByDefault(&d.Glue); len(open) > 0 && access.Beneath(database, target) {
			o.Defaults = append(o.Defaults, lakeformation.Grant{
				Principal:   principal.IAMAllowed,
				Target:      database,
				Permissions: open,
			})
		}
	}
	for _, g := range slices.Concat(o.Grants, o.Defaults) {
		key := g.Target.Object().Key()
		o.Created[key] = created[key]
	}
	for _, d := range databases {
		for _, t := range d.Tables {
			key := lakeformation.TableTarget(d.TableName(t)).Key()
			if _, open := o.Created[key]; !open {
				o.closed = append(o.closed, Table{d.TableName(t), created[key]})
			}
		}
	}
	return o, nil
}

func creationTimes(databases []access.Database) map[string]int64 {
	times := map[string]int64{}
	for _, d := range databases {
		times[lakeformation.DatabaseTarget(d.Catalog, d.Name()).Key()] = aws.ToTime(d.Glue.CreateTime).UnixMilli()
		for _, t := range d.Tables {
			times[lakeformation.TableTarget(d.TableName(t)).Key()] = aws.ToTime(t.CreateTime).UnixMilli()
		}
	}
	return times
}

// Outcome is how far Close got. It is meaningful beside an error too.
type Outcome struct {
	// Found is the listing at the start, and Left the last one.
	Found, Left Openings
	// Removed is every opening that a write was sent for.
	Removed Openings
	// RefusedDefaults holds AWS's refusal for each S3 Tables namespace whose defaults it would not change.
	RefusedDefaults []error

	// refused means that the error is AWS's definite refusal of a write.
	refused bool
}

func (o Outcome) afterWrite(err error) (Outcome, error) {
	o.refused = err != nil && !fault.Ambiguous(err)
	return o, err
}

// Close removes the openings that List has found, and any that appear
// meanwhile, until a fresh read shows none. Defaults go first, so that no table
// made later is open.
func (s *Service) Close(ctx context.Context, target lakeformation.Target, found Openings) (Outcome, error) {
	out := Outcome{Found: found, Left: found}
	fixed := map[string]bool{}
	for round := 0; !found.Empty(); round++ {
		if round == maxRounds {
			return out, fmt.Errorf("IAM_ALLOWED_PRINCIPALS keeps coming back on %s; something else is granting it",
				found.Names()[0])
		}
		out.Removed = out.Removed.Plus(found)
		for _, d := range found.Defaults {
			err := s.setDatabaseDefault(ctx, d.Target, nil)
			if err != nil && d.Target.Catalog.IsS3Tables() && unsupported(err) {
				fixed[d.Target.Key()] = true
				out.RefusedDefaults = append(out.RefusedDefaults, err)
			} else if err != nil {
				return out.afterWrite(err)
			}
		}
		if IsAccount(target) {
			return out.afterWrite(s.clearAccountDefaults(ctx))
		}
		if err := s.lake.Revoke(ctx, found.Grants); err != nil {
			return out.afterWrite(err)
		}
		var err error
		if found, err = s.List(ctx, target); err != nil {
			return out, err
		}
		found.Defaults = slices.DeleteFunc(found.Defaults, func(d lakeformation.Grant) bool {
			return fixed[d.Target.Key()]
		})
		out.Left = found
	}
	return out, nil
}
