package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Step is a change, and who makes it.
type Step struct {
	Source string
	Change Change
}

// Rehearsal is where the steps of a whole plan end.
type Rehearsal struct {
	// Before and After have the tables that the steps touch, the views on those, and what the views read.
	// Before has the gaps.
	Before, After *Snapshot
	Shifts        []Shift
	BrokenViews   []BrokenView
}

// stage holds what one Rehearsal is worked out from.
type stage struct {
	*gatherer
	steps []Step
	known []View
	reach reach
	iam   plannedIAM
	// later runs parallel to the snapshot's Principals, and has their rights once the plan's policies hold.
	later []Principal
}

// Rehearse applies steps together, in their order, to what AWS has now. It lists every
// catalog, but reads the rest only for the tables and principals that the steps concern.
// known are views as their owner has them on record, for when Glue withholds their query.
func (r *Reader) Rehearse(ctx context.Context, steps []Step, known []View) (*Rehearsal, error) {
	q := Query{Target: lakeformation.CatalogTarget(r.clients.Scope.Default()), BeforeRegistering: true}
	for _, step := range steps {
		if q.Changes = append(q.Changes, step.Change); isA[Grant](step) {
			grants, _ := step.Change.(Grant)
			q.Planned = append(q.Planned, grants...)
		}
	}
	s := &stage{gatherer: r.newGatherer(q), steps: steps, known: known, reach: reach{}}
	if slices.ContainsFunc(steps, isA[EditIAM]) {
		s.iam = s.planIAM(ctx, steps)
	}
	if len(s.iam.sources) == 0 && !slices.ContainsFunc(steps, func(step Step) bool { return !isA[EditIAM](step) }) {
		return &Rehearsal{Before: s.Snapshot, After: s.Snapshot}, nil
	}
	if _, err := s.run(ctx, s.readSettings, s.chooseTables, s.readGovernance, s.readForNewObjects, s.askIAM); err != nil {
		return nil, err
	}
	after := s.after("")
	return &Rehearsal{Before: s.Snapshot, After: after, Shifts: s.explain(s.shifts(after)), BrokenViews: s.brokenViews(after)}, nil
}

func isA[C Change](step Step) bool {
	_, is := step.Change.(C)
	return is
}

func changesOf[C Change](steps []Step) (changes []C) {
	for _, step := range steps {
		if c, is := step.Change.(C); is {
			changes = append(changes, c)
		}
	}
	return changes
}

func (s *stage) chooseTables(ctx context.Context) error {
	databases, err := s.walkEach(ctx, s.ownCatalogs())
	if err != nil {
		return err
	}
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
	s.scopes = func(t lakeformation.Target) bool { return t.Table == "" && s.reach.any(placesHolding(t)) }
	return nil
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
		if t := s.byName[v.Name]; t != nil && t.definition != nil && t.definition.Withheld() {
			t.definition = &v
		}
	}
	for _, t := range s.Tables {
		if t.definition != nil {
			t.Lineage = t.definition.lineageIn(s.Snapshot, t.Columns)
		}
	}
	s.noteLostSources()
	return err
}

// noteLostSources gives a gap for each view that is redefined after a source has gone, perhaps only to another name.
func (s *stage) noteLostSources() {
	for _, c := range changesOf[DefineView](s.steps) {
		for _, source := range cmp.Or(s.Table(c.Former.Name), &Table{}).Lineage.tables() {
			if source.Catalog.Account == s.Account && s.Table(source) == nil {
				s.gap(fmt.Sprintf("The view %s was made from %s, which is gone. Its columns are listed as gains, and may show what they did before.",
					s.clients.Scope.TableID(c.Former.Name), s.clients.Scope.TableID(source)))
			}
		}
	}
}

// defaultsOf is what IAM_ALLOWED_PRINCIPALS gets on the tables of a catalog's new databases.
func (s *stage) defaultsOf(ctx context.Context, id catalog.ID) (open lakeformation.Permissions, err error) {
	if id.IsDefault() {
		for _, d := range s.settings.CreateTableDefaultPermissions {
			if lakeformation.PrincipalFromAWS(d.Principal) == principal.IAMAllowed {
				open = open.Union(d.Permissions)
			}
		}
		return open, nil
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

// concerned lists those whose access the plan can change, taking IAM to allow everything. everybody means any role or user too.
func (s *stage) concerned() (who []principal.ID, everybody bool) {
	holders := append(s.grantees(false), unlisted(s.Account))
	for _, c := range changesOf[OptIn](s.steps) {
		for _, o := range c {
			holders = append(holders, o.Principal)
		}
	}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(holders))) {
		s.addPrincipal(p)
	}
	s.later = s.Snapshot.Principals
	who = s.compare(s.after("")).rerouted(false)
	everybody = slices.ContainsFunc(who, isUnlisted) || len(s.Tables) > 0 && slices.ContainsFunc(s.steps, isA[SetResourcePolicy])
	s.Snapshot.Principals, s.later = nil, nil
	return slices.AppendSeq(slices.DeleteFunc(who, isUnlisted), maps.Keys(s.iam.sources)), everybody
}

func (s *stage) askIAM(ctx context.Context) error {
	who, everybody := s.concerned()
	if len(who) == 0 && !everybody {
		return nil
	}
	if s.iam.before == nil {
		s.iam = s.planIAM(ctx, nil)
	}
	listed := map[string]principal.ID{}
	for arn := range s.iam.before {
		if listed[principal.ID(arn).Key()] = principal.ID(arn); everybody {
			who = append(who, principal.ID(arn))
		}
	}
	for i, p := range who {
		who[i] = cmp.Or(listed[p.Key()], p)
	}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(who))) {
		s.addPrincipal(p)
	}
	s.readTableARNs(ctx)
	s.shareFilesWithSuccessors()

	policies := resourcePolicies{s.gatherer, map[string]*resourcePolicy{}}
	now := s.iamQuestions(ctx, policies)
	next, edits := now, changesOf[SetResourcePolicy](s.steps)
	for _, c := range edits {
		if old := policies.read[c.name()]; old != nil {
			old.edited = true
		}
		if policies.read[c.name()] = nil; c.Document != "" {
			policies.read[c.name()] = newResourcePolicy(c.name(), c.Document)
			policies.read[c.name()].edited = true
		}
	}
	if len(edits) > 0 {
		next = s.iamQuestions(ctx, policies)
	}
	if err := s.askAbout(ctx, s.Snapshot.Principals, s.iam.before, now); err != nil {
		return err
	}
	s.later = slices.Clone(s.Snapshot.Principals)
	if len(edits)+len(s.iam.sources) > 0 {
		// The simulator's answers are shared, so only a changed policy costs a request.
		if err := s.askAbout(ctx, s.later, s.iam.after, next); err != nil {
			return err
		}
	}
	if everybody {
		s.noteOutsiders(s.Snapshot, now)
		s.noteOutsiders(s.after(""), next)
	}
	s.noteOutlivedGrants()
	return nil
}

// after is the snapshot at the end of the plan, were it without the steps of one source.
func (s *stage) after(omitted string) *Snapshot {
	var changes []Change
	for _, step := range s.steps {
		if step.Source == omitted {
			continue
		}
		// Each Revoke goes through every grant, so those in a row are made as one.
		if more, revokes := step.Change.(Revoke); revokes && len(changes) > 0 {
			if last, joins := changes[len(changes)-1].(Revoke); joins {
				changes[len(changes)-1] = append(last, more...)
				continue
			}
		}
		if first, revokes := step.Change.(Revoke); revokes {
			step.Change = slices.Clone(first)
		}
		changes = append(changes, step.Change)
	}
	after := Apply(s.Snapshot, changes...)

	// IAM and registrations go by a table's name and files, and not by what it was called before.
	asked, moved := make(map[catalog.Table]int, len(s.Tables)), map[int]int{}
	for i, t := range s.Tables {
		asked[t.Table] = i
	}
	for i, t := range after.Tables {
		if at := asked[t.Table]; at != i {
			moved[i], t.files, t.storage = at, s.Tables[at].files, s.Tables[at].storage
			t.Registration = after.registrationOf(t)
		}
	}
	after.Principals = slices.Clone(s.later)
	for k, p := range after.Principals {
		if len(moved) > 0 && p.Rights != nil {
			rights := make([]Rights, len(after.Tables))
			copy(rights, p.Rights)
			for i, at := range moved {
				rights[i] = p.Rights[at]
			}
			after.Principals[k].Rights = rights
		}
	}
	s.markBroken(after)
	return after
}

func (s *stage) compare(after *Snapshot) comparison {
	c := newComparison(s.Snapshot, after)
	c.routesOf = evaluator.queryable
	return c
}
