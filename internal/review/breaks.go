package review

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

type rename struct {
	lakeformation.Rename
	source string
}

func (t *translator) renamed() (renames lakeformation.Renames) {
	for _, r := range t.renames {
		renames = append(renames, r.Rename)
	}
	return renames
}

// ending is an object whose grants go with it.
type ending struct {
	lakeformation.Target
	source string
}

func (e edit) ends(target lakeformation.Target) { e.ended = append(e.ended, ending{target, e.Address}) }

func (end ending) takes(t lakeformation.Target) bool {
	switch end.Kind {
	case lakeformation.KindTag:
		return t.TagKey == end.TagKey || t.Tags[end.TagKey] != nil
	case lakeformation.KindTagExpression:
		return t.ExpressionName == end.ExpressionName
	case lakeformation.KindDataFilter:
		return t.Equal(end.Target)
	}
	return access.Beneath(t, end.Target)
}

func (end ending) String() string {
	if end.Kind == lakeformation.KindTag {
		return "the LF-tag " + end.TagKey
	}
	return end.Target.String()
}

func (t *translator) breaks(object, why string, because ...string) {
	t.report.Breaks = append(t.report.Breaks, Finding{object, why, because})
}

func (e edit) loses(object, why string) {
	e.report.DataLoss = append(e.report.DataLoss, Finding{object, why, []string{e.Address}})
}

func (t *translator) findBreaks(r *access.Rehearsal) {
	for _, v := range r.BrokenViews {
		t.breaks(t.name(v.Name), v.Why, v.Because...)
	}
	t.findEnded(r)
	t.findMissingColumns(r)
	t.findOldNames()
}

func grantName(g lakeformation.Grant) string {
	return fmt.Sprintf("grant of %s on %s to %s", g.Permissions, g.Target, access.ShortName(string(g.Principal)))
}

// findEnded finds the grants and filters that end with an object, although the plan does not take them away.
func (t *translator) findEnded(r *access.Rehearsal) {
	if len(t.ended) == 0 {
		return
	}
	var given []lakeformation.Grant
	for _, step := range slices.Concat(t.steps[removing], t.steps[last]) {
		revoked, _ := step.Change.(access.Revoke)
		given = append(given, revoked...)
	}
	renames := t.renamed()
	held := slices.DeleteFunc(r.Before.Explicit(), func(g lakeformation.Grant) bool {
		return g.Principal == principal.IAMAllowed || !renames.Target(g.Target).Equal(g.Target)
	})
	for _, g := range lakeformation.Subtract(held, slices.Concat(access.AsListed(given), r.After.Grants)) {
		if i := slices.IndexFunc(t.ended, func(end ending) bool { return end.takes(g.Target) }); i >= 0 {
			t.breaks(grantName(g), "ends with "+t.ended[i].String(), t.ended[i].source)
		}
	}
	for key, f := range r.Before.Filters {
		_, stays := r.After.Filters[key]
		dropped := slices.ContainsFunc(t.ended, func(end ending) bool { return end.Equal(f.Target()) })
		i := slices.IndexFunc(t.ended, func(end ending) bool { return end.takes(f.Target()) })
		if i >= 0 && !stays && !dropped && renames.Table(f.Table) == f.Table {
			t.breaks(f.Target().String(), "ends with "+t.ended[i].String(), t.ended[i].source)
		}
	}
}

// findMissingColumns finds the grants and filters that name a column which goes.
func (t *translator) findMissingColumns(r *access.Rehearsal) {
	filters := slices.Collect(maps.Values(r.After.Filters))
	for _, step := range slices.Concat(t.steps[shapingTables], t.steps[shapingViews]) {
		var from, to catalog.Table
		var renamed map[string]string
		switch c := step.Change.(type) {
		case access.Evolve:
			from, to, renamed = c.From, c.To, c.Columns
		case access.DefineView:
			from, to = c.Former.Name, c.Name
		}
		was, now := r.Before.Table(from), r.After.Table(to)
		if was == nil || now == nil {
			continue
		}
		for _, column := range missing(was.Columns, now.Columns) {
			why := fmt.Sprintf("names %s.%s, which is %s", t.name(from), column, fate(renamed[column]))
			for _, g := range r.After.Grants {
				if g.Target.TableName() == to && slices.Contains(slices.Concat(g.Target.Columns, g.Target.ExcludedColumns), column) {
					t.breaks(grantName(g), why, step.Source)
				}
			}
			probe := lakeformation.Rename{From: to, To: to, Columns: map[string]string{column: column + "?"}}
			for _, f := range filters {
				if !probe.Filter(f).Equal(f) {
					t.breaks(f.Target().String(), why, step.Source)
				}
			}
		}
	}
}

func fate(newName string) string {
	if newName == "" {
		return "dropped"
	}
	return "renamed to " + newName
}

// findOldNames finds the resources that do not follow a rename. The provider takes
// what they made along, so the next apply would make it again under a name that is gone.
func (t *translator) findOldNames() {
	if len(t.renames) == 0 {
		return
	}
	for _, r := range t.kept {
		g, err := governors[r.Type](t, r.Before())
		for _, rename := range t.renames {
			if err != nil || reflect.DeepEqual(rename.Governance(g), lakeformation.Rename{}.Governance(g)) {
				continue
			}
			why := fmt.Sprintf("names %s, which is %s", t.name(rename.From), fate(t.name(rename.To)))
			if rename.From == rename.To {
				why = fmt.Sprintf("names a column of %s that is renamed", t.name(rename.From))
			}
			t.breaks(r.Address, why, rename.source)
		}
	}
}

// findContents finds the tables that go with their database or table bucket, and have no resource that says so.
func (t *translator) findContents(r *access.Rehearsal) {
	told := map[string]bool{}
	for _, loss := range t.report.DataLoss {
		told[loss.Object] = true
	}
	for i, table := range r.Before.Tables {
		if table.Absent || table.Kind != access.DataTable || !r.After.Tables[i].Absent || told[t.name(table.Table)] {
			continue
		}
		why := filesStay
		if table.Catalog.IsS3Tables() {
			why = rowsGone
		}
		if n := slices.IndexFunc(t.ended, func(end ending) bool { return end.takes(lakeformation.TableTarget(table.Table)) }); n >= 0 {
			t.report.DataLoss = append(t.report.DataLoss, Finding{t.name(table.Table), why, []string{t.ended[n].source}})
		}
	}
}
