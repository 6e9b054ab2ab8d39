package review

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/render"
)

// Report is a review. Its JSON is a published format: members may be added, and none changed.
type Report struct {
	FormatVersion int `json:"format_version"`
	// Complete says that Gaps is empty.
	Complete bool      `json:"complete"`
	Gaps     []string  `json:"gaps"`
	Changes  []Change  `json:"changes"`
	Breaks   []Finding `json:"breaks"`
	DataLoss []Finding `json:"data_loss"`
	// VoidRules are those that can match nothing, since their LF-tag does not exist.
	VoidRules []Rule `json:"-"`
}

// Direction tells a gain from a loss.
type Direction string

// The two directions.
const (
	Gain Direction = "gain"
	Loss Direction = "loss"
)

// AllRows is a Change's Rows where no filter limits it.
const AllRows = "all"

// Change is what one principal gains or loses on one object.
type Change struct {
	Direction Direction `json:"change"`
	Principal string    `json:"principal"`
	Catalog   string    `json:"catalog"`
	Database  string    `json:"database"`
	Table     string    `json:"table"`
	// On names an object that is no catalog, database or whole table.
	On          string   `json:"on,omitempty"`
	Permissions []string `json:"permissions"`
	Grantable   []string `json:"grantable,omitempty"`
	Columns     []string `json:"columns"`
	Rows        string   `json:"rows"`
	// Partly means that the principal reads some of these cells both before and afterwards.
	Partly bool `json:"partly,omitempty"`
	render.Tagging
	Because []string `json:"because"`

	// object is the name to show, and allColumns says that Columns is every one.
	object     string
	allColumns bool
	// tags has every value, also of what is sensitive, for rules to match.
	tags map[string][]string
}

// Finding is something that breaks, or whose data is lost.
type Finding struct {
	Object  string   `json:"object"`
	Why     string   `json:"why"`
	Because []string `json:"because"`
}

func changeOf(scope catalog.Scope, s access.Shift) Change {
	t := s.Target
	c := Change{
		Direction: Loss, Principal: string(s.Principal), Catalog: scope.Reported(t.Catalog), Database: t.Database, Table: t.Table,
		Permissions: s.Permissions, Grantable: s.Grantable, Columns: s.Columns, Rows: cmp.Or(s.Rows, AllRows), Partly: s.Partly || s.Fields,
		Because: s.Because, object: t.String(), allColumns: s.AllColumns, tags: s.Tags,
	}
	if s.Gain {
		c.Direction = Gain
	}
	switch t.Kind {
	case lakeformation.KindTable:
		c.object = scope.TableID(t.TableName())
	case lakeformation.KindCatalog, lakeformation.KindDatabase:
	default:
		c.On = t.String()
	}
	return c
}

func (c Change) reads() bool { return len(c.Columns) > 0 }

// finish puts the report in order, and takes out what is sensitive. It leaves no list nil.
func (r *Report) finish(hide redactor) {
	rank := func(c Change) int {
		if c.reads() {
			return 0
		}
		return 1
	}
	slices.SortFunc(r.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Direction, b.Direction), rank(a)-rank(b), strings.Compare(a.object, b.object),
			strings.Compare(a.Principal, b.Principal), strings.Compare(a.Rows, b.Rows), slices.Compare(a.Permissions, b.Permissions))
	})
	for i := range r.Changes {
		c := &r.Changes[i]
		for _, text := range []*string{&c.Principal, &c.Catalog, &c.Database, &c.Table, &c.On, &c.object} {
			*text = hide.text(*text)
		}
		if c.Rows != AllRows {
			c.Rows = hide.text(c.Rows)
		}
		c.Permissions, c.Columns, c.Because = append([]string{}, c.Permissions...), hide.texts(c.Columns), append([]string{}, c.Because...)
		values := map[string][]string{}
		for key, all := range c.tags {
			values[hide.text(key)] = hide.texts(all)
		}
		c.Tagging = render.NewTagging(values)
	}
	for _, findings := range []*[]Finding{&r.Breaks, &r.DataLoss} {
		for i, f := range *findings {
			(*findings)[i].Object, (*findings)[i].Why = hide.text(f.Object), hide.text(f.Why)
		}
		slices.SortFunc(*findings, func(a, b Finding) int {
			return cmp.Or(strings.Compare(a.Object, b.Object), strings.Compare(a.Why, b.Why))
		})
		*findings = append([]Finding{}, *findings...)
	}
	r.Gaps, r.Changes = slices.Compact(hide.texts(r.Gaps)), append([]Change{}, r.Changes...)
	r.FormatVersion, r.Complete = 1, len(r.Gaps) == 0
}
