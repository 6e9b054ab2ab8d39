package access

import (
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Effect is what one principal gains or loses on one table.
type Effect struct {
	Gain      bool
	Principal principal.ID
	// Table is as it is afterwards.
	Table       *Table
	Permissions Permissions
	// Columns are those on which Select is gained or lost, under their names afterwards.
	Columns []string
	// Rows is the predicate of the rows that are gained or lost, or empty for all.
	Rows string
	// Partly means that the principal reads other rows of Columns both before and afterwards.
	Partly bool
	// Fields means that of some of Columns only nested fields are gained or lost.
	Fields bool
	// Via is the way that opens or closes.
	Via Via

	// Copies is set by Exposure, to the hidden source columns that a view's Columns show.
	Copies []Column
	// ShutOut marks the loss after which the principal reads nothing of the table, or can do nothing at all with it.
	ShutOut bool
	// OnlyMetadata marks a ShutOut of a principal who could see the table, and do nothing else with it.
	OnlyMetadata bool
	// Unusable marks a ShutOut of a principal who has a grant, which its IAM policies do not let it use.
	Unusable bool
	// LeftToIAM marks a loss after which IAM alone decides, so that no grant would help.
	LeftToIAM bool
	// Admin marks a data lake administrator, who can grant itself what it loses.
	Admin bool
	// Because is set by Effects, to the changes that bring it about.
	Because []Change

	position int
}

// Diff says who gains and loses what between a snapshot and one that [Apply] made
// of it. A dropped table or column is nobody's loss of access: it is gone.
func Diff(before, after *Snapshot) []Effect { return newComparison(before, after).effects() }

// Effects is what the changes do in the end, with the changes behind each effect.
func Effects(s *Snapshot, changes ...Change) []Effect {
	type subject struct {
		gain      bool
		principal principal.ID
		position  int
	}
	causes, now := map[subject][]Change{}, s
	for _, change := range changes {
		next, noted := Apply(now, change), map[subject]bool{}
		for _, e := range Diff(now, next) {
			if key := (subject{e.Gain, e.Principal, e.position}); !noted[key] {
				noted[key], causes[key] = true, append(causes[key], change)
			}
		}
		now = next
	}
	effects := Diff(s, now)
	for i, e := range effects {
		effects[i].Because = causes[subject{e.Gain, e.Principal, e.position}]
	}
	return effects
}

// Gains keeps the gains among effects.
func Gains(effects []Effect) []Effect {
	return slices.DeleteFunc(slices.Clone(effects), func(e Effect) bool { return !e.Gain })
}

// Losses keeps the losses among effects.
func Losses(effects []Effect) []Effect {
	return slices.DeleteFunc(slices.Clone(effects), func(e Effect) bool { return e.Gain })
}

// Exposure is what anybody can read after any one of the changes, made in order,
// and could not read before the first. A column that is new exposes nothing.
// One of a view, new or not, does if it shows a source column that its reader could not read.
func Exposure(s *Snapshot, changes ...Change) []Effect { return told{}.exposure(s, changes) }

// Window is the [Exposure] that does not last: what can be read only between the first change and the last.
func Window(s *Snapshot, changes ...Change) []Effect {
	lasting := told{}
	lasting.add(newComparison(s, Apply(s, changes...)))
	return lasting.exposure(s, changes)
}

// told holds the exposed cells that are accounted for.
type told map[cell]bool

type cell struct {
	principal    principal.ID
	position     int
	column, rows string
}

func (t told) exposure(s *Snapshot, changes []Change) (exposed []Effect) {
	now := s
	for _, change := range changes {
		now = Apply(now, change)
		exposed = append(exposed, t.add(newComparison(s, now))...)
	}
	return exposed
}

// add notes what a comparison exposes, and returns the part that is new.
func (t told) add(c comparison) (exposed []Effect) {
	for _, e := range Gains(c.effects()) {
		e = c.exposing(e)
		e.Columns = slices.DeleteFunc(e.Columns, func(name string) bool {
			allRows := cell{principal: e.Principal, position: e.position, column: c.shapes[e.position][1].ids[name]}
			these := allRows
			these.rows = e.Rows
			repeated := t[allRows] || t[these]
			t[these] = true
			return repeated
		})
		if len(e.Columns) > 0 {
			exposed = append(exposed, e)
		}
	}
	return exposed
}

type comparison struct {
	before, after evaluator
	// shapes holds each table's columns before and after.
	shapes [][2]shape
	// alike marks the tables whose columns and registration stay as they are.
	alike []bool
	// routesOf is evaluator.effective or evaluator.queryable.
	routesOf func(evaluator, resolvedPrincipal, int) routes
}

func newComparison(before, after *Snapshot) comparison {
	c := comparison{before: newEvaluator(before), after: newEvaluator(after), routesOf: evaluator.effective}
	for i, t := range after.Tables {
		var was shape
		if i < len(before.Tables) && !before.Tables[i].Absent {
			was = shapeOf(before.Tables[i])
		}
		now := shapeOf(t)
		c.shapes = append(c.shapes, [2]shape{was, now})
		c.alike = append(c.alike, was.ids != nil && maps.Equal(was.ids, now.ids) && before.Tables[i].Registration == t.Registration)
	}
	return c
}

// shape links the names of a table's columns to their ids.
type shape struct{ ids, names map[string]string }

func shapeOf(t *Table) shape {
	s := shape{ids: t.idsByName(), names: map[string]string{}}
	for name, id := range s.ids {
		s.names[id] = name
	}
	return s
}

// rows is a predicate in a form that a renamed column does not change.
func (s shape) rows(predicate string) string {
	return lakeformation.RenameInPredicate(predicate, s.ids)
}

// portion is some rows and nested fields of a column. The zero value is all of it.
type portion struct{ rows, fields string }

// readable holds, by the id of each column that the routes show, the portions that they show.
func (s shape) readable(rs routes) map[string][]portion {
	cells := map[string][]portion{}
	for _, r := range rs {
		rows := s.rows(r.rows)
		for _, name := range r.columns {
			cells[s.ids[name]] = append(cells[s.ids[name]], portion{rows, r.fields[name]})
		}
	}
	return cells
}

// each calls do with what a principal has on a table before and after, wherever that may differ.
func (c comparison) each(do func(will resolvedPrincipal, i int, had, has routes)) {
	for k, p := range c.after.Principals {
		was, will := c.before.resolve(c.before.Principals[k]), c.after.resolve(p)
		for i, t := range c.after.Tables {
			if t.Outside || t.Absent {
				continue
			}
			had, has := c.routesOf(c.before, was, i), c.routesOf(c.after, will, i)
			if len(had)+len(has) > 0 && (!c.alike[i] || !slices.EqualFunc(had, has, sameRoute)) {
				do(will, i, had, has)
			}
		}
	}
}

func sameRoute(a, b route) bool {
	return a.via == b.via && a.permissions == b.permissions && a.rows == b.rows &&
		slices.Equal(a.columns, b.columns) && maps.Equal(a.fields, b.fields)
}

func (c comparison) effects() (effects []Effect) {
	c.each(func(who resolvedPrincipal, i int, had, has routes) {
		t, was, now := c.after.Tables[i], c.shapes[i][0], c.shapes[i][1]
		base := Effect{Principal: who.ID, Table: t, Admin: who.Admin == lakeformation.Admin, position: i}

		gain := base
		gain.Gain = true
		effects = append(effects, beyond(gain, has, now, had, was, now)...)

		loss := base
		loss.ShutOut = shutOut(had.permissions(), has.permissions()) && !allDropped(had, was, now)
		loss.OnlyMetadata = loss.ShutOut && c.before.onlySees(c.before.resolve(who.Principal), i, had)
		loss.LeftToIAM = c.after.leftToIAM(who, i)
		loss.Unusable = loss.ShutOut && !loss.LeftToIAM && !shutOut(had.permissions(), c.after.granted(who, t).permissions())
		effects = append(effects, beyond(loss, had, was, has, now, now)...)
	})
	return effects
}

// allDropped reports whether the routes show columns, and none of those exists afterwards.
func allDropped(rs routes, was, now shape) bool {
	cells := was.readable(rs)
	for id := range cells {
		if now.names[id] != "" {
			return false
		}
	}
	return len(cells) > 0
}

// beyond is what the routes of one side give and those of the other do not, as copies of base.
func beyond(base Effect, these routes, thisShape shape, others routes, otherShape, after shape) (effects []Effect) {
	theirs, covered := otherShape.readable(others), others.permissions()
	if covered != 0 {
		// Any permission on a table lets its holder see the table.
		covered |= Describe
	}
	// Routes to all rows go first, so that a filter adds nothing to them.
	these = slices.Clone(these)
	slices.SortStableFunc(these, func(a, b route) int { return min(len(a.rows), 1) - min(len(b.rows), 1) })
	listed := map[string][]portion{}
	for _, r := range these {
		e, rows := base, thisShape.rows(r.rows)
		e.Via, e.Permissions = r.via, r.permissions&^covered&^Select
		covered |= e.Permissions
		for _, name := range r.columns {
			id, part := thisShape.ids[name], portion{rows, r.fields[name]}
			if shows(theirs[id], part) || shows(listed[id], part) || after.names[id] == "" {
				continue
			}
			listed[id] = append(listed[id], part)
			e.Permissions, e.Columns, e.Rows = e.Permissions|Select, append(e.Columns, after.names[id]), r.rows
			e.Fields = e.Fields || part.fields != ""
			for _, other := range theirs[id] {
				e.Partly = e.Partly || other.rows != "" && other.rows != rows
				e.Fields = e.Fields || other.fields != ""
			}
		}
		if e.Permissions != 0 {
			effects = append(effects, e)
		}
	}
	return effects
}

// shows compares portions as text, so one that is only implied by another counts as different.
func shows(portions []portion, part portion) bool {
	return slices.ContainsFunc(portions, func(p portion) bool {
		return (p.rows == "" || p.rows == part.rows) && (p.fields == "" || p.fields == part.fields)
	})
}

// exposing narrows a gain to the reading of what was hidden.
func (c comparison) exposing(gain Effect) Effect {
	was, now := c.shapes[gain.position][0], c.shapes[gain.position][1]
	gain.Permissions = Select
	gain.Columns = slices.DeleteFunc(gain.Columns, func(name string) bool {
		if gain.Table.Lineage == nil {
			return was.names[now.ids[name]] == ""
		}
		hidden := c.hiddenFrom(gain.Principal, gain.position, gain.Table.Lineage[name])
		for _, source := range hidden {
			if !slices.Contains(gain.Copies, source) {
				gain.Copies = append(gain.Copies, source)
			}
		}
		return len(hidden) == 0
	})
	return gain
}

// reroutes reports whether IAM's answers could make a difference between the two
// snapshots: it does wherever access is decided in another way, even the same access.
// With readsOnly, only a new way to read counts.
func (c comparison) reroutes(readsOnly bool) bool { return len(c.rerouted(readsOnly)) > 0 }

// rerouted lists the principals for whom reroutes holds.
func (c comparison) rerouted(readsOnly bool) (principals []principal.ID) {
	c.each(func(who resolvedPrincipal, i int, had, has routes) {
		if n := len(principals); n > 0 && principals[n-1] == who.ID {
			return
		}
		was, now := c.shapes[i][0], c.shapes[i][1]
		found := len(had) > 0 && c.before.Tables[i].Registration != c.after.Tables[i].Registration
		for _, via := range []Via{ViaIAM, ViaGrant, ViaTag, ViaAdmin} {
			other := func(r route) bool { return r.via != via }
			old, fresh := slices.DeleteFunc(slices.Clone(had), other), slices.DeleteFunc(slices.Clone(has), other)
			gains := beyond(Effect{}, fresh, now, old, was, now)
			found = found || slices.ContainsFunc(gains, func(e Effect) bool { return e.Permissions.Has(Select) }) ||
				!readsOnly && len(gains)+len(beyond(Effect{}, old, was, fresh, now, now)) > 0
		}
		if found {
			principals = append(principals, who.ID)
		}
	})
	return principals
}
