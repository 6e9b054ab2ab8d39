package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Standing is how some databases and tables are guarded, as far as that decides whether a grant lets another account read them:
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-prereqs.html.
type Standing struct {
	// Unregistered are those whose files Lake Formation has no credentials for.
	Unregistered []lakeformation.Target
	// Open are those on which IAM_ALLOWED_PRINCIPALS is in the way.
	Open []lakeformation.Target
	// Hybrid says that some lie in a location in hybrid mode, where a grant counts only beside an opt-in.
	Hybrid bool
}

// Expected holds what the resources that have been planned so far will do to a Standing.
type Expected struct {
	mu      sync.Mutex
	changes []Change
	unknown bool
}

// Add notes planned changes.
func (e *Expected) Add(changes ...Change) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.changes = append(e.changes, changes...)
}

// AddUnknown notes a change that is not known until apply.
func (e *Expected) AddUnknown() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unknown = true
}

// Changes returns them, and whether they are all known.
func (e *Expected) Changes() (changes []Change, known bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clip(e.changes), !e.unknown
}

// Standing judges what a query's target reaches, as that will be after the query's changes. The target may be a tag
// policy, for the query's principals. What does not exist yet has no standing, but for a database that a change creates.
func (r *Reader) Standing(ctx context.Context, q Query) (standing Standing, err error) {
	if q.Target.Kind != lakeformation.KindTagPolicy {
		return standing, r.addStanding(ctx, &standing, q, nil)
	}
	policy := q.Target
	if policy.ResourceType != lakeformation.KindTable {
		return standing, nil
	}
	tags, databases, err := r.databasesTagged(ctx, policy)
	if errors.Is(err, fault.ErrNotFound) {
		return standing, nil
	}
	q.Planned = []lakeformation.Grant{{Target: policy}}
	for _, q.Target = range databases {
		if err == nil {
			err = r.addStanding(ctx, &standing, q, &tagGrant{tags: tags, permissions: Select, account: policy.Catalog.Account})
		}
	}
	return standing, err
}

// databasesTagged finds the databases in which a tag policy may match something.
func (r *Reader) databasesTagged(ctx context.Context, policy lakeformation.Target) (tags lakeformation.Expression, databases []lakeformation.Target, err error) {
	if tags = policy.Tags; policy.ExpressionName != "" {
		named, err := r.lake.Expression(ctx, policy.ExpressionName)
		if err != nil || len(named.Tags) == 0 {
			return nil, nil, err
		}
		tags = named.Tags
	}
	key := slices.Min(slices.Collect(maps.Keys(tags)))
	values, err := r.lake.TagValues(ctx, key)
	if !slices.Contains(tags[key], "*") {
		values = lakeformation.Without(values, lakeformation.Without(values, tags[key]))
	}
	if err != nil || len(values) == 0 {
		return nil, nil, err
	}
	assigned, err := r.lake.AssignmentsOf(ctx, key, values)
	for _, a := range assigned {
		if database := lakeformation.DatabaseTarget(a.Target.Catalog, a.Target.Database); !slices.ContainsFunc(databases, database.Equal) {
			databases = append(databases, database)
		}
	}
	return tags, databases, err
}

// addStanding judges the query's tables, or only those that a policy matches.
func (r *Reader) addStanding(ctx context.Context, standing *Standing, q Query, policy *tagGrant) error {
	q.Target = q.Target.Object()
	g := r.newGatherer(q)
	_, err := g.run(ctx, g.readSettings, g.readTables)
	if err == nil || errors.Is(err, fault.ErrNotFound) {
		_, err = g.run(ctx, g.readRegistrations, g.readGrants)
	}
	if err == nil && policy != nil {
		_, err = g.run(ctx, g.readOptIns, g.readTags)
	}
	if err != nil {
		return err
	}
	folder, exists := g.readDefaults()
	s := Apply(g.Snapshot, q.Changes...)
	e, hasFiles := newEvaluator(s), false
	for i, t := range s.Tables {
		if t.Kind != DataTable || policy != nil && policy.on(t).permissions == 0 {
			continue
		}
		hasFiles = true
		// No opt-in can follow a tag policy.
		leftToIAM := policy != nil && slices.ContainsFunc(q.Principals, func(p principal.ID) bool { return !e.resolve(Principal{ID: p}).optedIn(t) })
		standing.add(lakeformation.TableTarget(t.Table), t.Registration, e.open[i] != 0 && (t.Registration != Hybrid || leftToIAM))
	}
	if q.Target.Table != "" || policy != nil || !exists {
		return nil
	}

	database := lakeformation.DatabaseTarget(q.Target.Catalog, q.Target.Database)
	mode := s.registrationOf(&Table{storage: g.storageOf(folder)})
	if mode == Unregistered && (hasFiles || folder.files == "" && !folder.Catalog.IsS3Tables()) {
		// Its tables may lie elsewhere, and are judged each by itself.
		mode = Registered
	}
	open := len(s.Databases[database.TableName()].Open) > 0 ||
		slices.ContainsFunc(Openings(s.Grants, database), func(g lakeformation.Grant) bool { return g.Target.Equal(database) })
	standing.add(database, mode, open && mode != Hybrid && !standing.Hybrid)
	return nil
}

func (s *Standing) add(object lakeformation.Target, mode Registration, open bool) {
	s.Hybrid = s.Hybrid || mode == Hybrid
	if mode == Unregistered {
		s.Unregistered = append(s.Unregistered, object)
	}
	if open {
		s.Open = append(s.Open, object)
	}
}

// readDefaults notes what new tables inherit, and returns a stand-in for one in the folder of the target's database.
func (g *gatherer) readDefaults() (standIn *Table, exists bool) {
	standIn = &Table{Table: catalog.Table{Catalog: g.Target.Catalog, Database: g.Target.Database}}
	g.noteDefaults()
	g.Databases[catalog.Table{Catalog: catalog.ID{Account: g.Account}}] = Inheritance{Open: g.accountDefaults()}
	var folder catalog.Location
	for _, d := range g.databases {
		folder, _ = catalog.ParseLocation(aws.ToString(d.Glue.LocationUri))
		exists = true
	}
	for _, change := range g.Changes {
		if c, creates := change.(CreateDatabase); creates && c.Database.TableName() == standIn.Table {
			folder, exists = c.Location, true
		}
	}
	if folder.Bucket != "" {
		standIn.files = filesIn(folder, g.clients.Scope)
	}
	return standIn, exists
}

// noteDefaults notes what IAM_ALLOWED_PRINCIPALS gets on the new tables of each database that was read.
func (g *gatherer) noteDefaults() {
	g.Databases = map[catalog.Table]Inheritance{}
	for _, d := range g.databases {
		g.Databases[catalog.Table{Catalog: d.Catalog, Database: d.Name()}] = Inheritance{Open: glue.OpenByDefault(&d.Glue)}
	}
}

// accountDefaults is what IAM_ALLOWED_PRINCIPALS gets on the tables of the default catalog's new databases.
func (g *gatherer) accountDefaults() (open lakeformation.Permissions) {
	for _, d := range g.settings.CreateTableDefaultPermissions {
		if lakeformation.PrincipalFromAWS(d.Principal) == principal.IAMAllowed {
			open = open.Union(d.Permissions)
		}
	}
	return open
}
