package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// ReadFilesPermission is, in a Shift, the reading of a table's files past the catalog, which gives less.
const ReadFilesPermission = "READ_FILES"

// Narrowing causes down takes one more evaluation for each source, so it is done only within these limits.
const (
	mostSuspects    = 40
	mostEvaluations = 20_000_000
)

// Shift is what one principal gains or loses on one object by a whole plan.
type Shift struct {
	Gain      bool
	Principal principal.ID
	// Target has its name afterwards.
	Target                 lakeformation.Target
	Permissions, Grantable []string
	// Columns, Rows, Partly and Fields are as in an Effect. AllColumns says that Columns is every one.
	Columns                    []string
	Rows                       string
	AllColumns, Partly, Fields bool
	// Tags holds the values that what is gained or lost has, had or derives from. A column's own come first.
	Tags map[string][]string
	// Because lists the sources of the steps that bring it about.
	Because []string

	// subject is equal for the shifts of two outcomes that are about the same, and extent if they are the same.
	subject shiftSubject
	extent  string
	// certain are those of Because that need no proof.
	certain []string
}

type shiftSubject struct {
	gain, files bool
	holding     holdingKey
	principal   principal.ID
	position    int
	rows        string
}

// shifts compares the stage's snapshot with an outcome. Their Because has every step that could be a cause.
func (s *stage) shifts(after *Snapshot) []Shift {
	c := s.compare(after)
	shifts := slices.Concat(c.tableShifts(), c.fileShifts())
	principals, tags, places := map[principal.ID]int{}, map[string]map[string][]string{}, map[int][]place{}
	for k, p := range after.Principals {
		principals[p.ID] = k
	}
	setsPolicy := map[string]bool{}
	for _, step := range s.steps {
		setsPolicy[step.Source] = setsPolicy[step.Source] || isA[SetResourcePolicy](step)
	}
	for n := range shifts {
		shift := &shifts[n]
		i, k := shift.subject.position, principals[shift.Principal]
		key := fmt.Sprintf("%d%q", i, shift.Columns)
		if tags[key] == nil {
			tags[key] = c.tagsOf(i, shift.Columns)
		}
		if t := after.Tables[i]; places[i] == nil {
			places[i] = slices.Concat(placesAround(t.Table), placesUnder(t, after, c.after.position, map[catalog.Table]bool{}))
			if i < len(s.Tables) {
				places[i] = append(places[i], placesAround(s.Tables[i].Table)...)
			}
		}
		shift.Tags, shift.Because = tags[key], distinct(s.reach.sources(shift.Principal, places[i]))
		if s.Snapshot.Principals[k].rights(i) != after.Principals[k].rights(i) || len(shift.Because) == 0 {
			policies := slices.DeleteFunc(slices.Clone(shift.Because), func(source string) bool { return !setsPolicy[source] })
			shift.certain = append(policies, s.iam.sources[shift.Principal]...)
		}
	}
	return append(shifts, s.holdingShifts(after)...)
}

// tableShifts joins the effects that differ only in their way.
func (c comparison) tableShifts() (shifts []Shift) {
	var joined []Effect
	at := map[shiftSubject]int{}
	subjectOf := func(e Effect) shiftSubject {
		return shiftSubject{gain: e.Gain, principal: e.Principal, position: e.position, rows: e.Rows}
	}
	for _, e := range c.effects() {
		if e = c.lessOwnColumns(e); e.Permissions == 0 {
			continue
		}
		n, seen := at[subjectOf(e)]
		if !seen {
			at[subjectOf(e)], joined = len(joined), append(joined, e)
			continue
		}
		first := &joined[n]
		first.Permissions, first.Partly, first.Fields = first.Permissions|e.Permissions, first.Partly || e.Partly, first.Fields || e.Fields
		first.Columns = columnsWhere(e.Table, func(name string) bool {
			return slices.Contains(first.Columns, name) || slices.Contains(e.Columns, name)
		})
	}
	for _, e := range joined {
		extent := e.Permissions.Names()
		for _, name := range e.Columns {
			extent = append(extent, c.shapes[e.position][1].ids[name])
		}
		shifts = append(shifts, Shift{
			Gain: e.Gain, Principal: e.Principal, Target: lakeformation.TableTarget(e.Table.Table), Permissions: e.Permissions.Names(),
			Columns: e.Columns, AllColumns: len(e.Columns) == len(e.Table.Columns), Rows: e.Rows, Partly: e.Partly, Fields: e.Fields,
			subject: subjectOf(e), extent: strings.Join(extent, "\x00"),
		})
	}
	return shifts
}

// lessOwnColumns takes out of a gain the new columns of a view that show its creator, or an administrator,
// only what they could read already. Every edit of a view would list those.
func (c comparison) lessOwnColumns(e Effect) Effect {
	if !e.Gain || len(e.Columns) == 0 || e.Table.definition == nil || !e.Admin && !e.Table.creator.SameIdentity(e.Principal) {
		return e
	}
	was, now := c.shapes[e.position][0], c.shapes[e.position][1]
	e.Columns = slices.DeleteFunc(e.Columns, func(name string) bool {
		return was.ids != nil && was.names[now.ids[name]] == "" && len(c.hiddenFrom(e.Principal, e.position, e.Table.Lineage[name])) == 0
	})
	if len(e.Columns) == 0 {
		e.Permissions &^= Select
	}
	return e
}

// fileShifts finds who comes to read a table's files, or ceases to, where the catalog gives less than all of it.
func (c comparison) fileShifts() (shifts []Shift) {
	for k, p := range c.after.Principals {
		was, will := c.before.resolve(c.before.Principals[k]), c.after.resolve(p)
		for i, old := range c.before.Tables {
			t, could, can := c.after.Tables[i], was.rights(i).ReadFiles != Denied, will.rights(i).ReadFiles != Denied
			if could == can || old.Absent || t.Absent || t.Kind != DataTable ||
				can && c.after.effective(will, i).readsAll(t) || could && c.before.effective(was, i).readsAll(old) {
				continue
			}
			shifts = append(shifts, Shift{
				Gain: can, Principal: p.ID, Target: lakeformation.TableTarget(t.Table), Permissions: []string{ReadFilesPermission},
				Columns: t.Columns, AllColumns: true, subject: shiftSubject{gain: can, files: true, principal: p.ID, position: i},
			})
		}
	}
	return shifts
}

// holdingShifts leaves out what ends with its object, and what an administrator has anyway.
func (s *stage) holdingShifts(after *Snapshot) (shifts []Shift) {
	var renames lakeformation.Renames
	for _, c := range changesOf[Evolve](s.steps) {
		renames = append(renames, c.Rename)
	}
	tables := newPositions(after)
	stands := func(t lakeformation.Target) bool {
		_, table := tables[t.TableName()]
		_, database := after.Databases[catalog.Table{Catalog: t.Catalog, Database: t.Database}]
		return t.Database == "" || table || t.Table == "" && database
	}
	beyond := func(gain bool, these, others map[holdingKey]Holding) {
		for key, h := range these {
			permissions, options := h.Permissions.Minus(others[key].Permissions), h.Grantable.Minus(others[key].Grantable)
			if lakeformation.RoleOf(s.settings, h.Principal) == lakeformation.Admin && !permissions.Has(AdminPermission) {
				permissions, options = permissions.Minus(h.Grantable), nil
			}
			if len(permissions)+len(options) == 0 || !gain && !stands(h.Target) {
				continue
			}
			shifts = append(shifts, Shift{
				Gain: gain, Principal: h.Principal, Target: h.Target, Permissions: permissions.Strings(), Grantable: options.Strings(),
				Tags:    s.tagsOn(h.Target, after),
				Because: distinct(s.reach.sources(h.Principal, placesHolding(h.Target))),
				subject: shiftSubject{gain: gain, holding: key}, extent: fmt.Sprint(permissions, options),
			})
		}
	}
	had, has := s.holdings(renames), after.holdings(nil)
	beyond(true, has, had)
	beyond(false, had, has)
	return shifts
}

// explain narrows each shift's causes down to the sources without which it would be another.
// Where each is enough by itself, or there are too many to try, all stay.
func (s *stage) explain(shifts []Shift) []Shift {
	suspects := map[string]bool{}
	for _, shift := range shifts {
		if len(shift.Because)+len(shift.certain) > 1 {
			for _, source := range shift.Because {
				suspects[source] = true
			}
		}
	}
	affordable := len(suspects) <= mostSuspects && len(suspects)*len(s.later)*len(s.Tables) <= mostEvaluations
	needed := make([][]string, len(shifts))
	for _, source := range slices.Sorted(maps.Keys(suspects)) {
		without := map[shiftSubject]string{}
		if affordable {
			after := s.after(source)
			c := s.compare(after)
			for _, shift := range slices.Concat(c.tableShifts(), c.fileShifts(), s.holdingShifts(after)) {
				without[shift.subject] = shift.extent
			}
		}
		for n, shift := range shifts {
			if extent, stays := without[shift.subject]; (!stays || !covers(extent, shift.extent)) && slices.Contains(shift.Because, source) {
				needed[n] = append(needed[n], source)
			}
		}
	}
	for n := range shifts {
		if causes := append(needed[n], shifts[n].certain...); len(causes) > 0 {
			shifts[n].Because = distinct(causes)
		}
	}
	return shifts
}

// covers reports whether one extent has every part of another.
func covers(extent, other string) bool {
	parts := strings.Split(extent, "\x00")
	return !slices.ContainsFunc(strings.Split(other, "\x00"), func(part string) bool { return !slices.Contains(parts, part) })
}
