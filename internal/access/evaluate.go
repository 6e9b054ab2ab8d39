package access

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/principal"
)

// Entry is what one principal can do to one table in one way. Where IAM's
// answer is unknown, it is the most that the principal may have.
type Entry struct {
	Principal string
	Table     *Table
	Via       Via
	// Columns are those that Select covers.
	Columns []string
	// RowFilter is the predicate that limits Select, or empty for all rows.
	RowFilter   string
	Permissions Permissions
	// Because names the grants, tag policies and opt-ins behind it. Entries may share it.
	Because []string
}

// Code names a kind of Finding.
type Code string

// The kinds of Finding.
const (
	BypassesLakeFormation Code = "bypasses_lake_formation"
	WouldLoseAccess       Code = "would_lose_access"
	OptedInWithoutGrant   Code = "opted_in_without_grant"
	TagGrantsAddUp        Code = "tag_grants_add_up"
	ViewWithoutBaseAccess Code = "view_without_base_access"
)

// Finding is something that its reader is unlikely to have meant.
type Finding struct {
	Code      Code
	Principal string
	// Table is nil for a finding about the principal's grants as a whole.
	Table   *Table
	Message string
}

// DirectAccess is the tables whose files a principal can read from storage,
// although the catalog gives it only a part of them, or nothing.
type DirectAccess struct {
	Principal string
	Tables    []*Table
}

// Report is who can do what, in the order of the snapshot's principals and tables.
type Report struct {
	Access   []Entry
	Findings []Finding
	Direct   []DirectAccess
	Gaps     []string
	Needs    fault.Need
}

// evaluator applies the rules of hybrid access mode: IAM alone decides where a
// table is granted to IAM_ALLOWED_PRINCIPALS and the principal is not opted in,
// and everywhere else the principal needs both a grant and IAM.
// https://docs.aws.amazon.com/lake-formation/latest/dg/hybrid-access-workflow.html
type evaluator struct {
	index
	// open is what IAM_ALLOWED_PRINCIPALS holds on each table.
	open     []Permissions
	position map[catalog.Table]int
}

func newEvaluator(s *Snapshot) evaluator {
	e := evaluator{index: newIndex(s), position: newPositions(s)}
	everyone := e.resolve(Principal{ID: principal.IAMAllowed})
	for _, t := range s.Tables {
		e.open = append(e.open, e.granted(everyone, t).permissions())
	}
	return e
}

func newPositions(s *Snapshot) map[catalog.Table]int {
	positions := make(map[catalog.Table]int, len(s.Tables))
	for i, t := range s.Tables {
		if !t.Absent {
			positions[t.Table] = i
		}
	}
	return positions
}

// throughIAM is what the principal has on table i if it is not opted in.
func (e evaluator) throughIAM(who resolvedPrincipal, i int) Permissions {
	if !who.local {
		return 0
	}
	t := e.Tables[i]
	return e.open[i].within(who.rights(i), t, t.Registration == Registered)
}

// throughGrants is what the principal has on table i wherever Lake Formation decides.
func (e evaluator) throughGrants(who resolvedPrincipal, i int) (usable routes) {
	t := e.Tables[i]
	for _, r := range e.granted(who, t) {
		// Any permission on a table lets its holder see the table.
		visible := Describe.within(who.rights(i), t, false)
		r.permissions = r.permissions.within(who.rights(i), t, t.Registration != Unregistered)
		if r.permissions == 0 {
			r.permissions = visible
		}
		usable = usable.add(t, r)
	}
	return usable
}

func (e evaluator) leftToIAM(who resolvedPrincipal, i int) bool {
	return who.local && e.open[i] != 0 && !who.optedIn(e.Tables[i])
}

// effective is what the principal has on table i now.
func (e evaluator) effective(who resolvedPrincipal, i int) routes {
	if i >= len(e.Tables) || e.Tables[i].Absent {
		return nil
	}
	if !e.leftToIAM(who, i) {
		return e.throughGrants(who, i)
	}
	return routes{}.add(e.Tables[i], route{via: ViaIAM, permissions: e.throughIAM(who, i), columns: e.Tables[i].Columns})
}

// shutOut reports whether going from before to after ends reading, or ends everything.
func shutOut(before, after Permissions) bool {
	return before.Has(Select) && !after.Has(Select) || before != 0 && after == 0
}

// Evaluate says who can do what to the snapshot's tables, and what looks wrong.
func Evaluate(s *Snapshot) Report {
	all := Report{Gaps: s.Gaps, Needs: s.Needs}
	for one := range EvaluateEach(s) {
		all.Access, all.Findings = append(all.Access, one.Access...), append(all.Findings, one.Findings...)
		all.Direct = append(all.Direct, one.Direct...)
	}
	return all
}

// EvaluateEach is Evaluate for one principal after another, without the gaps. Each report overwrites the one before.
func EvaluateEach(s *Snapshot) iter.Seq[Report] {
	return func(yield func(Report) bool) {
		e, report := newEvaluator(s), Report{}
		for _, p := range s.Principals {
			report = e.report(p, Report{Access: report.Access[:0], Findings: report.Findings[:0]})
			if !yield(report) {
				return
			}
		}
	}
}

func (e evaluator) report(p Principal, report Report) Report {
	who := e.resolve(p)
	direct := DirectAccess{Principal: string(p.ID)}
	for i, t := range e.Tables {
		if t.Outside || t.Absent {
			continue
		}
		has := e.effective(who, i)
		report.Findings = e.findings(report.Findings, who, i, has.permissions())
		if who.rights(i).ReadFiles == Allowed && t.files != "" && !has.readsAll(t) {
			direct.Tables = append(direct.Tables, t)
		}
		if has.permissions().Has(Select) {
			if source := e.unreadableSource(who, i, map[int]bool{}); source != nil {
				report.Findings = append(report.Findings, Finding{ViewWithoutBaseAccess, string(p.ID), t, fmt.Sprintf(
					"May read this Athena view but not all that it needs of %s under it, so its queries fail. Grant SELECT there, "+
						"or use a Data Catalog view.", source)})
				has = has.withoutSelect(t)
			}
		}
		for _, r := range has {
			report.Access = append(report.Access, Entry{string(p.ID), t, r.via, r.columns, r.rows, r.permissions, e.because(who, i, r)})
		}
	}
	if message := who.tagGrantsThatAddUp(); message != "" {
		report.Findings = append(report.Findings, Finding{TagGrantsAddUp, string(p.ID), nil, message})
	}
	if len(direct.Tables) > 0 {
		report.Direct = append(report.Direct, direct)
	}
	return report
}

// The messages of these findings name neither principal nor table, which have
// fields of their own: there can be one for every pair.
const (
	bypassMessage    = "Is not opted in, so IAM alone decides, through IAM_ALLOWED_PRINCIPALS."
	wouldLoseMessage = "Has no grant to fall back on if IAM_ALLOWED_PRINCIPALS goes."
	cannotUseMessage = "Has a grant to fall back on, but its IAM policies lack what using it needs, " +
		"usually lakeformation:GetDataAccess."
	optedInMessage     = "Is opted in but has no grant to read with, and so is shut out."
	optedInUnusableMsg = "Is opted in and has a grant, but its IAM policies lack what using it needs, " +
		"usually lakeformation:GetDataAccess."
)

func (e evaluator) findings(found []Finding, who resolvedPrincipal, i int, has Permissions) []Finding {
	if e.open[i] == 0 {
		return found
	}
	t := e.Tables[i]
	add := func(code Code, message string) { found = append(found, Finding{code, string(who.ID), t, message}) }
	granted := e.granted(who, t).permissions()
	switch {
	case who.optedIn(t) && (granted == 0 || shutOut(e.throughIAM(who, i), granted)):
		add(OptedInWithoutGrant, optedInMessage)
	case who.optedIn(t) && shutOut(e.throughIAM(who, i), has):
		add(OptedInWithoutGrant, optedInUnusableMsg)
	case e.leftToIAM(who, i) && has != 0:
		add(BypassesLakeFormation, bypassMessage)
		if shutOut(has, granted) {
			add(WouldLoseAccess, wouldLoseMessage)
		} else if shutOut(has, e.throughGrants(who, i).permissions()) {
			add(WouldLoseAccess, cannotUseMessage)
		}
	}
	return found
}

// unreadableSource returns a table under the Athena view i that the principal cannot read.
// A source that is missing from the snapshot is among its gaps.
func (e evaluator) unreadableSource(who resolvedPrincipal, i int, visited map[int]bool) *Table {
	for _, name := range e.Tables[i].Sources {
		source, found := e.position[name]
		if !found || visited[source] {
			continue
		}
		visited[source] = true
		if !e.Tables[i].canRunOn(e.Tables[source], e.effective(who, source)) {
			return e.Tables[source]
		}
		if deeper := e.unreadableSource(who, source, visited); deeper != nil {
			return deeper
		}
	}
	return nil
}

// canRunOn reports whether routes to a source show every column that the Athena view t needs of it.
func (t *Table) canRunOn(source *Table, rs routes) bool {
	if slices.ContainsFunc(rs, func(r route) bool { return r.permissions.Has(Select) && len(r.columns) == len(source.Columns) }) {
		return true
	}
	hidden := columnsWhere(source, func(name string) bool {
		return !slices.ContainsFunc(rs, func(r route) bool { return slices.Contains(r.columns, name) })
	})
	return rs.permissions().Has(Select) && (t.definition == nil || len(t.definition.Uses(source.Table, hidden)) == 0)
}

// queryable is effective, less the SELECT on a view whose query would fail.
func (e evaluator) queryable(who resolvedPrincipal, i int) routes {
	has := e.effective(who, i)
	if !has.permissions().Has(Select) || e.Tables[i].Kind == DataTable {
		return has
	}
	if e.Tables[i].broken != "" || e.unreadableSource(who, i, map[int]bool{}) != nil {
		return has.withoutSelect(e.Tables[i])
	}
	return has
}

// onlySees reports whether the routes to table i give no more than its metadata.
func (e evaluator) onlySees(who resolvedPrincipal, i int, has routes) bool {
	usable := has.permissions()
	if e.Tables[i].Kind == AthenaView && e.unreadableSource(who, i, map[int]bool{}) != nil {
		usable &^= Select
	}
	return usable&^Describe == 0
}

func (rs routes) withoutSelect(t *Table) (kept routes) {
	for _, r := range rs {
		if r.permissions.Has(Select) {
			r.permissions = r.permissions&^Select | Describe
		}
		kept = kept.add(t, r)
	}
	return kept
}

// readsAll reports whether the routes together show every row of every column.
func (rs routes) readsAll(t *Table) bool {
	var together routes
	for _, r := range rs {
		if r.rows == "" {
			r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(c string) bool { return r.fields[c] != "" })
			r.via, r.fields = "", nil
			together = together.add(t, r)
		}
	}
	return together.permissions().Has(Select) && len(together[0].columns) == len(t.Columns)
}

// tagGrantsThatAddUp describes two tag grants on different keys, if the principal holds such a pair.
func (who resolvedPrincipal) tagGrantsThatAddUp() string {
	byKeys := map[string]string{}
	for _, g := range who.as {
		for _, grant := range g.byTag {
			keys := strings.Join(slices.Sorted(maps.Keys(grant.tags)), "\x00")
			byKeys[keys] = max(byKeys[keys], grant.tags.String())
		}
	}
	if len(byKeys) < 2 {
		return ""
	}
	expressions := slices.Sorted(maps.Values(byKeys))
	return fmt.Sprintf("Holds separate grants on tables tagged %q and on tables tagged %q, "+
		"and reaches a table that matches either. "+
		"To require both, put the keys in one tag_policy.", expressions[0], expressions[1])
}
