package access

import (
	"cmp"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/sqltext"
)

// unknownColumns stands for the columns of a query whose names cannot be made out.
const unknownColumns = "*"

// View is the definition of a view. One that has rows of its own, or reads as its definer, can show what its sources hide.
type View struct {
	Name  catalog.Table
	Kind  TableKind
	Query sqltext.Statement
	// Sources runs parallel to the query's Tables. One that is in no catalog is zero.
	Sources []catalog.Table
}

// ViewOf reads the definition of a view of any kind, and is nil for a table.
// Where Glue withholds the query, that has no tokens, and Sources is Glue's own list.
func ViewOf(name catalog.Table, entry *types.Table) *View {
	v := &View{Name: name, Sources: glue.SubObjects(entry)}
	switch kind := glue.KindOf(entry); {
	case kind == glue.MaterializedView:
		listed := v.Sources
		if v.Query, _ = sqltext.Parse(sqltext.Spark, glue.SparkQuery(entry)); len(v.Query.Tokens) > 0 {
			v.Sources = nil
		}
		// The catalogs in Spark's names are aliases, which Glue does not keep.
		for _, parts := range v.Query.Tables() {
			i := slices.IndexFunc(listed, func(t catalog.Table) bool {
				return parts[len(parts)-1] == t.Name && (len(parts) == 1 || parts[len(parts)-2] == t.Database)
			})
			if v.Sources = append(v.Sources, catalog.Table{}); i >= 0 {
				v.Sources[len(v.Sources)-1] = listed[i]
			}
		}
	case kind.IsPlainView():
		if v.Kind = AthenaView; kind == glue.CatalogView {
			v.Kind = CatalogView
		}
		if query, err := glue.QueryOf(entry); err == nil && query.SQL != "" {
			v.Query, v.Sources, _ = query.Resolve(name.Catalog.Account)
		}
	default:
		return nil
	}
	return v
}

// Withheld reports whether the query is not known.
func (v View) Withheld() bool { return len(v.Query.Tokens) == 0 }

// Uses keeps those of a source's columns that the query may depend on.
func (v View) Uses(source catalog.Table, columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
		for i, name := range v.Sources {
			if name == source && !v.Withheld() && v.Query.Uses(i, column) {
				return false
			}
		}
		return true
	})
}

// takesAll reports whether the query selects every column of a source.
func (v View) takesAll(source catalog.Table) bool {
	for i, name := range v.Sources {
		if name == source && !v.Withheld() && v.Query.TakesAll(i) {
			return true
		}
	}
	return false
}

// lineageIn is what each of a view's columns shows. One that the query does not account for may show all of every source.
func (v View) lineageIn(s *Snapshot, columns []string) Lineage {
	lineage := Lineage{}
	if !v.Withheld() {
		lineage = v.AsTable(s, columns).Lineage
		// A column whose source has gone, or been renamed, still shows what the query calls it.
		for name, written := range v.AsTable(&Snapshot{}, columns).Lineage {
			if sources, known := lineage[name]; known && len(sources) == 0 {
				lineage[name] = written
			}
		}
	}
	for _, name := range columns {
		if _, known := lineage[name]; !known {
			for _, source := range glue.Distinct(v.Sources) {
				lineage[name] = append(lineage[name], Column{Table: source})
			}
		}
	}
	return lineage
}

// ExposureError refuses a view that would show hidden source columns to those
// whom the configuration does not accept. Nothing has been changed.
type ExposureError struct {
	Exposed []Effect
	// Lasts is false if the view would show them only until its own access is set.
	Lasts bool
}

func (e *ExposureError) Error() string {
	return "the view would expose hidden data:\n" + Summarize(e.Exposed)
}

// ErrSeesTooLittle says why a caller cannot tell what a view exposes.
var ErrSeesTooLittle = fault.Needing(
	errors.New("only a data lake administrator is shown who reads the view and its sources"), fault.NeedsReadOnlyAdmin)

// CannotSee reports whether an error only means that the caller is not shown who has access.
func CannotSee(err error) bool {
	return errors.Is(err, ErrSeesTooLittle) || errors.Is(err, lakeformation.ErrHidden) || fault.AccessDenied(err)
}

// ReadsAll is the change to put in a Query, so that its snapshot has the sources of one view's definitions.
func ReadsAll(definitions ...View) CreateTable {
	var all []Column
	for _, v := range definitions {
		for _, source := range glue.Distinct(v.Sources) {
			all = append(all, Column{Table: source})
		}
	}
	return CreateTable{Name: definitions[0].Name, Lineage: Lineage{"": all}}
}

// AsTable is the view with its columns, and what each shows of the sources in s.
// Where names cannot be made out, the view may have any of the former ones.
func (v View) AsTable(s *Snapshot, former []string) CreateTable {
	schemas := make([][]string, len(v.Sources))
	for i, source := range v.Sources {
		if t := s.Table(source); t != nil {
			schemas[i] = t.Columns
		}
	}
	view := CreateTable{Name: v.Name, Kind: v.Kind, Lineage: Lineage{}}
	add := func(name string, origins []sqltext.Origin) {
		if _, listed := view.Lineage[name]; !listed {
			view.Columns, view.Lineage[name] = append(view.Columns, name), nil
		}
		for _, o := range origins {
			view.Lineage[name] = append(view.Lineage[name],
				Column{Table: v.Sources[o.Table], Name: o.Column, Derived: o.Derived})
		}
	}
	outputs, exact := v.Query.Outputs(schemas)
	for _, output := range outputs {
		add(cmp.Or(output.Name, unknownColumns), output.Origins)
		if output.Name == "" && !exact {
			for _, name := range former {
				add(name, output.Origins)
			}
		}
	}
	return view
}

// AsFormerTable is AsTable for the view that next replaces. A query has to follow a renamed table
// or column, so a column whose source is gone is taken to have shown what its successor shows.
func (v View) AsFormerTable(s *Snapshot, columns []string, next View) CreateTable {
	old, successors := v.AsTable(s, columns), next.AsTable(s, columns)
	// With no table known, each word of an expression counts as a column, also one that is gone.
	written, rewritten := v.AsTable(&Snapshot{}, columns), next.AsTable(&Snapshot{}, columns)
	for i, name := range old.Columns {
		successor := name
		if i < len(successors.Columns) && !slices.Contains(successors.Columns, name) &&
			!slices.Contains(old.Columns, successors.Columns[i]) {
			successor = successors.Columns[i]
		}
		for _, now := range successors.Lineage[successor] {
			renamed := func(was Column) bool {
				table := s.Table(was.Table)
				if table == nil {
					return was.Name == now.Name || was.Name == ""
				}
				// The old word is no column any more, and the new one stands where it stood.
				return was.Table == now.Table && was.Name != "" && !slices.Contains(table.Columns, was.Name) &&
					slices.Index(written.Lineage[name], was) == slices.Index(rewritten.Lineage[successor], now)
			}
			if at := slices.IndexFunc(written.Lineage[name], renamed); at >= 0 {
				now.Derived = written.Lineage[name][at].Derived
				old.Lineage[name] = append(old.Lineage[name], now)
			}
		}
	}
	if len(columns) > 0 {
		old.Columns = columns
	}
	return old
}

// Redefine gives a view another query in place. It keeps its grants, tags, opt-ins and filters.
type Redefine CreateTable

func (c Redefine) String() string { return "redefining " + c.Name.String() }

func (c Redefine) apply(s *Snapshot) {
	if t := s.Table(c.Name); t != nil {
		t.setColumns(c.Columns, func(name string) bool { return c.Lineage.showsMore(name, t.Lineage) })
		t.Lineage = c.Lineage
	}
}

// MayDefine reports whether Lake Formation lets p base a Data Catalog view on a table:
// p can read all of it, and may pass that on. The table's creator is taken to.
func (s *Snapshot) MayDefine(p Principal, t *Table) bool {
	readsAll := func(s *Snapshot) bool {
		x, shape := newIndex(s), shapeOf(t)
		cells := shape.readable(x.granted(x.resolve(p), t))
		return !slices.ContainsFunc(t.Columns, func(name string) bool { return !shows(cells[shape.ids[name]], portion{}) })
	}
	options := s.clone()
	for i, g := range options.Grants {
		options.Grants[i].Permissions = g.Grantable
	}
	return t.creator.SameIdentity(p.ID) || readsAll(options) || p.Admin == lakeformation.Admin && readsAll(s)
}
