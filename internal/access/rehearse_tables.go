package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// This file chooses and reads the tables of a rehearsal.

func (s *stage) chooseTables(ctx context.Context) error {
	databases, err := s.walkEach(ctx, s.ownCatalogs())
	if err != nil {
		return err
	}
	shared, err := s.walkShared(ctx, s.sharedNames(databases))
	if err != nil {
		return err
	}
	databases = append(databases, shared...)
	all := s.newGatherer(s.Query)
	all.choose(databases, func(catalog.Table) bool { return true })
	s.addStandIns(all)
	for _, step := range s.steps {
		s.reach.add(s.gatherer, step, all.Tables)
	}
	touched := func(places []place) bool { return len(s.iam.sources) > 0 || s.reach.any(places) }
	chosen := map[catalog.Table]bool{}
	for _, t := range all.Tables {
		if touched(placesAround(t.Table)) {
			// A new table inherits from its database, even if that has no other.
			chosen[t.Table], chosen[allTablesBeside(t)] = true, true
		}
	}
	var planned []View
	for _, c := range changesOf[DefineView](s.steps) {
		planned = append(planned, c.View)
	}
	withViews(chosen, all.Tables, planned)
	s.choose(databases, func(name catalog.Table) bool {
		return chosen[name] || name.Name == "" && touched(placesHolding(lakeformation.DatabaseTarget(name.Catalog, name.Database)))
	})
	for _, t := range all.Tables {
		if t.Absent {
			s.Tables, s.byName[t.Table] = append(s.Tables, t), t
		}
	}
	if len(s.iam.sources) > 0 {
		s.noteDirectShares()
	}
	s.scopes = func(t lakeformation.Target) bool { return t.Table == "" && s.reach.any(placesHolding(t)) }
	return nil
}

// sharedNames lists what the steps name, and if they change IAM policies, all that the account's links lead to.
func (s *stage) sharedNames(databases []Database) (names []catalog.Table) {
	if len(s.iam.sources) > 0 {
		names = s.linkTargets(databases)
	}
	for _, g := range s.Planned {
		names = append(names, g.Target.TableName())
	}
	for _, g := range slices.Concat(changesOf[Revoke](s.steps)...) {
		names = append(names, g.Target.TableName())
	}
	return names
}

// addStandIns gives each name to come a table that is absent, so that the grants and IAM policies that cover it are read.
func (s *stage) addStandIns(all *gatherer) {
	folders, scope := map[catalog.Table]catalog.Location{}, s.clients.Scope
	for _, d := range all.databases {
		folders[catalog.Table{Catalog: d.Catalog, Database: d.Name()}], _ = catalog.ParseLocation(aws.ToString(d.Glue.LocationUri))
	}
	for _, change := range s.Changes {
		switch c := change.(type) {
		case CreateDatabase:
			folders[c.Database.TableName()] = c.Location
		case CreateTable:
			folders[c.Name] = c.Location
		case Evolve:
			folders[c.To] = c.Location
		}
	}
	for _, next := range s.successions() {
		if all.byName[next.to] != nil {
			continue
		}
		t := &Table{Table: next.to, Absent: true, Iceberg: true}
		folder := folders[t.Table]
		if home := folders[allTablesBeside(t)]; folder.Bucket == "" && home.Bucket != "" {
			folder = home.Join(t.Name)
		}
		if t.Catalog.IsS3Tables() {
			// No policy can name the id that the table will get.
			t.files = scope.BucketARN(t.Catalog) + "/table/00000000-0000-0000-0000-000000000000"
		} else if folder.Bucket != "" {
			t.files = filesIn(folder, scope)
		}
		all.Tables, all.byName[t.Table] = append(all.Tables, t), t
	}
}

// readForNewObjects reads what only a change needs: the catalogs' defaults, the filters that name
// columns, the administrators, and what each view shows.
func (s *stage) readForNewObjects(ctx context.Context) error {
	for _, c := range changesOf[CreateDatabase](s.steps) {
		name := catalog.Table{Catalog: c.Database.Catalog}
		if _, read := s.Databases[name]; read {
			continue
		}
		open, err := s.defaultsOf(ctx, name.Catalog)
		if err != nil {
			return fmt.Errorf("reading the defaults of %s: %w", name.Catalog, err)
		}
		s.Databases[name] = Inheritance{Open: open}
	}
	var reshaped []catalog.Table
	for _, c := range changesOf[Evolve](s.steps) {
		if len(c.Dropped) > 0 {
			reshaped = append(reshaped, c.From)
		}
	}
	for _, c := range changesOf[DropTable](s.steps) {
		reshaped = append(reshaped, c.Name)
	}
	filters, err := s.FiltersOn(ctx, reshaped)
	for _, f := range filters {
		s.Filters[f.Target().Key()] = f
	}
	s.Grants = append(s.Grants, AdminGrants(s.Account, s.settings)...)
	for _, v := range s.known {
		if t := s.byName[v.Name]; t != nil && t.definition != nil && t.definition.Withheld() && !v.Withheld() {
			t.definition = &v
		}
	}
	for _, t := range s.Tables {
		if t.definition != nil {
			t.Lineage = t.definition.lineageIn(s.Snapshot, t.Columns)
		}
	}
	s.noteUnknownPasts()
	return err
}

// noteUnknownPasts gives a gap for each view that is redefined, if what it shows now cannot be told.
func (s *stage) noteUnknownPasts() {
	for _, c := range changesOf[DefineView](s.steps) {
		if why := s.unknownPast(s.Table(c.Former.Name)); why != "" {
			s.gap(fmt.Sprintf("The view %s %s. Its columns may be listed as gains, and show what they did before.",
				s.clients.Scope.TableID(c.Former.Name), why))
		}
	}
}

// unknownPast says why a view's columns cannot be traced, or is empty. What has gone may only have another name.
func (s *stage) unknownPast(view *Table) string {
	switch {
	case view == nil || view.definition == nil:
		return ""
	case view.definition.Withheld():
		return "has a query that Glue does not show to the caller"
	}
	for _, name := range view.Columns {
		for _, source := range view.Lineage[name] {
			from, t := s.clients.Scope.TableID(source.Table), s.Table(source.Table)
			switch {
			case source.Table.Catalog.Account != s.Account:
			case t == nil:
				return "was made from " + from + ", which is gone"
			// In an expression, a word that is no column may never have been one.
			case source.Name != "" && !source.Derived && !slices.Contains(t.Columns, source.Name):
				return "was made from the column " + source.Name + " of " + from + ", which is gone"
			}
		}
	}
	return ""
}

// defaultsOf is what IAM_ALLOWED_PRINCIPALS gets on the tables of a catalog's new databases.
func (s *stage) defaultsOf(ctx context.Context, id catalog.ID) (open lakeformation.Permissions, err error) {
	if id.IsDefault() {
		return s.accountDefaults(), nil
	}
	found, err := s.glue.Catalog(ctx, id.Glue())
	if errors.Is(err, fault.ErrNotFound) {
		found, err = s.glue.Catalog(ctx, s.clients.Scope.Parent().Glue())
	}
	if err == nil && slices.ContainsFunc(found.CreateTableDefaultPermissions, glue.IsOpenDefault) {
		open = lakeformation.Permissions{lakeformation.All}
	}
	if errors.Is(err, fault.ErrNotFound) {
		err = nil
	}
	return open, err
}
