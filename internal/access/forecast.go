package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// Forecast says what changes would do to the tables of a query. It asks IAM,
// which costs the most, only once a change turns out to concern somebody.
// It is for one goroutine.
type Forecast struct {
	// Snapshot has every gap only after Effects or Exposure has returned something.
	*Snapshot
	gatherer *gatherer
	askedIAM bool
}

// Forecast reads what is needed to judge q.Changes, and others on the same tables. If the
// target does not exist and no change creates it, the error is fault.ErrNotFound.
// So it is if the database does not exist that a change puts a table in.
func (r *Reader) Forecast(ctx context.Context, q Query) (*Forecast, error) {
	for _, change := range q.Changes {
		switch c := change.(type) {
		case Grant:
			q.Planned = slices.Concat(q.Planned, c)
		case Register:
			q.BeforeRegistering = true
		}
	}
	g, err := r.readLake(ctx, q)
	if err != nil {
		return nil, err
	}
	if _, err := g.run(ctx, g.readInheritance); err != nil {
		return nil, err
	}
	everybody := q.Principals
	if len(everybody) == 0 {
		everybody = append(g.grantees(false), unlisted(g.Account))
	}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(everybody))) {
		g.addPrincipal(p)
	}
	return &Forecast{Snapshot: g.Snapshot, gatherer: g}, nil
}

// Effects is [Effects] on the forecast's snapshot.
func (f *Forecast) Effects(ctx context.Context, changes ...Change) ([]Effect, error) {
	if !newComparison(f.Snapshot, Apply(f.Snapshot, changes...)).reroutes(false) {
		return nil, nil
	}
	if err := f.askIAM(ctx); err != nil {
		return nil, err
	}
	return Effects(f.Snapshot, changes...), nil
}

// Exposure is [Exposure] on the forecast's snapshot.
func (f *Forecast) Exposure(ctx context.Context, changes ...Change) ([]Effect, error) {
	return f.reads(ctx, Exposure, changes)
}

// Window is [Window] on the forecast's snapshot.
func (f *Forecast) Window(ctx context.Context, changes ...Change) ([]Effect, error) {
	return f.reads(ctx, Window, changes)
}

func (f *Forecast) reads(ctx context.Context, judge func(*Snapshot, ...Change) []Effect, changes []Change) ([]Effect, error) {
	now := f.Snapshot
	if !slices.ContainsFunc(changes, func(change Change) bool {
		now = Apply(now, change)
		return newComparison(f.Snapshot, now).reroutes(true)
	}) {
		return nil, nil
	}
	if err := f.askIAM(ctx); err != nil {
		return nil, err
	}
	return judge(f.Snapshot, changes...), nil
}

func (f *Forecast) askIAM(ctx context.Context) error {
	if f.askedIAM {
		return nil
	}
	g, blind := f.gatherer, len(f.Blind)
	f.Principals = nil
	if _, err := g.run(ctx, g.readIAM); err != nil {
		return err
	}
	f.askedIAM = true
	g.shareRightsWithSuccessors()
	if len(f.Blind) > blind {
		g.addPrincipal(unlisted(g.Account))
	}
	return nil
}

// succession is a table's name before and after a change. from is zero for a new table.
type succession struct {
	from, to catalog.Table
	// derived says that the table is a view of others.
	derived bool
}

// successions lists the tables that the query's changes create, rename or replace.
func (q Query) successions() (all []succession) {
	for _, change := range q.Changes {
		switch c := change.(type) {
		case CreateTable:
			all = append(all, succession{to: c.Name, derived: c.Lineage != nil})
		case RenameTable:
			all = append(all, succession{from: c.From, to: c.To})
		case ReplaceTable:
			all = append(all, succession{from: c.From, to: c.To, derived: c.Lineage != nil})
		case Evolve:
			all = append(all, succession{from: c.From, to: c.To})
		case DefineView:
			all = append(all, succession{from: c.Former.Name, to: c.Name, derived: true})
		}
	}
	return all
}

// creates reports whether a change creates the query's target.
func (q Query) creates() bool {
	return q.Target.Kind == lakeformation.KindTable && slices.ContainsFunc(q.successions(), func(s succession) bool {
		return s.from == catalog.Table{} && s.to == q.Target.TableName()
	})
}

// readChangedTables adds the sources of the views that changes build, and a
// stand-in for each name to come, so that the grants and IAM policies that cover it are read.
func (g *gatherer) readChangedTables(ctx context.Context) error {
	for _, s := range g.successions() {
		if g.byName[s.to] == nil {
			t := &Table{Table: s.to, Absent: true}
			g.Tables, g.byName[s.to] = append(g.Tables, t), t
		}
	}
	for _, change := range g.Changes {
		var lineage Lineage
		switch c := change.(type) {
		case CreateTable:
			lineage = c.Lineage
		case ReplaceTable:
			lineage = c.Lineage
		}
		for _, source := range lineage.tables() {
			if g.byName[source] != nil {
				continue
			}
			switch found, err := g.Walk(ctx, lakeformation.TableTarget(source)); {
			case err == nil:
				g.databases = append(g.databases, found[0])
				g.addTables(found[0], true)
			case fault.AccessDenied(err):
				g.blindSpot(fmt.Sprintf("The source %s could not be read (%s), so who may read it is not known.",
					source, shortError(err)))
			case !errors.Is(err, fault.ErrNotFound):
				return err
			}
		}
	}
	return nil
}

// readInheritance tells the tags of each table from those of its database, and reads the databases' defaults.
func (g *gatherer) readInheritance(ctx context.Context) error {
	g.noteDefaults()
	for _, s := range g.successions() {
		name := catalog.Table{Catalog: s.to.Catalog, Database: s.to.Database}
		if _, read := g.Databases[name]; read {
			continue
		}
		found, err := g.glue.Database(ctx, name.Catalog, name.Database)
		if err != nil {
			return fmt.Errorf("reading %s: %w", lakeformation.DatabaseTarget(name.Catalog, name.Database), err)
		}
		g.Databases[name] = Inheritance{Open: glue.OpenByDefault(found)}
	}
	if err := g.assumeUnshownDefaults(ctx); err != nil {
		return err
	}
	if !g.tagsMatter() {
		return nil
	}
	return g.readOwnTags(ctx, g.Inside())
}

// Inside lists the tables that are not there only because a view reads them.
func (s *Snapshot) Inside() []*Table {
	return slices.DeleteFunc(slices.Clone(s.Tables), func(t *Table) bool { return t.Outside })
}

// readOwnTags reads what is assigned to each database itself, and to each of the tables and its columns.
func (g *gatherer) readOwnTags(ctx context.Context, tables []*Table) error {
	names := slices.Collect(maps.Keys(g.Databases))
	found := make([]lakeformation.ObjectTags, len(names))
	err := consistency.Each(ctx, len(names), func(ctx context.Context, i int) (err error) {
		if found[i], err = g.lake.AssignedTags(ctx, lakeformation.DatabaseTarget(names[i].Catalog, names[i].Database)); g.cannotDoWithout(names[i], err) {
			return fmt.Errorf("reading the tags of %s: %w", names[i].Database, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, name := range names {
		g.Databases[name] = g.Databases[name].withTags(found[i].Database)
	}
	return consistency.Each(ctx, len(tables), func(ctx context.Context, i int) error {
		t := tables[i]
		if t.Absent {
			return nil
		}
		tags, err := g.lake.AssignedTags(ctx, lakeformation.TableTarget(t.Table))
		if g.cannotDoWithout(t.Table, err) && !errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("reading the tags of %s: %w", t, err)
		}
		t.OwnTags, t.ColumnTags = tags.Table, tags.Columns
		return nil
	})
}

// assumeUnshownDefaults takes a namespace that a table arrives in to be open, where its bucket shows none of the
// defaults that s3tablescatalog has. Nobody has recorded whether a bucket shows what it inherits.
func (g *gatherer) assumeUnshownDefaults(ctx context.Context) error {
	for _, s := range g.successions() {
		name := catalog.Table{Catalog: s.to.Catalog, Database: s.to.Database}
		if s.derived || !name.Catalog.IsS3Tables() || len(g.Databases[name].Open) > 0 {
			continue
		}
		switch hidden, err := g.hidesOpenDefaults(ctx, name.Catalog); {
		case fault.AccessDenied(err):
			g.gap(fmt.Sprintf("glue:GetCatalog was denied. What is listed assumes that %s shows all of its defaults.", name.Catalog))
		case err != nil:
			return fmt.Errorf("reading the defaults of %s: %w", name.Catalog, err)
		case hidden:
			g.Databases[name] = Inheritance{Open: lakeformation.Permissions{lakeformation.All}, OpenAssumed: true}
		}
	}
	return nil
}

func (g *gatherer) hidesOpenDefaults(ctx context.Context, bucket catalog.ID) (bool, error) {
	open := func(id catalog.ID) (bool, error) {
		found, err := g.glue.Catalog(ctx, id.Glue())
		return err == nil && slices.ContainsFunc(found.CreateTableDefaultPermissions, glue.IsOpenDefault), err
	}
	if inherits, err := open(g.clients.Scope.Parent()); !inherits {
		return false, err
	}
	shows, err := open(bucket)
	return !shows, err
}

// shareRightsWithSuccessors gives a table that changes its name the wider of IAM's
// answers for the two names, before and after. What IAM policies say of a name is
// then no effect of the rename, and nobody is missed who could use what it opens.
func (g *gatherer) shareRightsWithSuccessors() {
	for _, s := range g.successions() {
		from, to := slices.Index(g.Tables, g.byName[s.from]), slices.Index(g.Tables, g.byName[s.to])
		for _, p := range g.Snapshot.Principals {
			if from >= 0 && p.Rights != nil {
				p.Rights[from] = p.Rights[from].or(p.Rights[to])
			}
		}
	}
}

// shareFilesWithSuccessors is for S3 tables, whose ARN survives a rename.
func (g *gatherer) shareFilesWithSuccessors() {
	for _, s := range g.successions() {
		if from, to := g.byName[s.from], g.byName[s.to]; from != nil && to.Absent {
			to.files = from.files
		}
	}
}
