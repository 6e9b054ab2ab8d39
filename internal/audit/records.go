package audit

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/render"
)

// members is the JSON of a struct without its braces, for joining with others.
func members(value any) string {
	text, _ := json.Marshal(value) // these types have nothing that can fail
	return string(text[1 : len(text)-1])
}

func each[T any](items []T, encode func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = encode(item)
	}
	return texts
}

// JSON has one entry on each line. It is a published format: members may be added, and none changed.
func (a *Audit) JSON(w io.Writer) {
	principals := each(a.Principals, func(p string) string { return members(map[string]string{"principal": p}) })
	objects := each(a.Objects, func(o Object) string { return members(o) })
	var comma string
	var line []byte
	entry := func(principal, object, rest string) {
		line = append(line[:0], comma...)
		for _, part := range []string{"\n{", principal, ",", object, ",", rest, "}"} {
			line = append(line, part...)
		}
		_, _ = w.Write(line) // the caller's writer keeps its first error
		comma = ","
	}
	list := func(encode func(Cell) []string) {
		encoded := make([][]string, len(a.Cells))
		for i, cell := range a.Cells {
			encoded[i] = encode(cell)
		}
		for s := range a.spots() {
			for _, rest := range encoded[s.cell] {
				entry(principals[s.principal], objects[s.object], rest)
			}
		}
	}
	fmt.Fprintf(w, `{"format_version":1,"complete":%t,%s,"findings":[`, len(a.Gaps) == 0, members(map[string][]string{"gaps": a.Gaps}))
	for _, k := range slices.Sorted(maps.Keys(a.General)) {
		for _, f := range a.General[k] {
			entry(principals[k], members(Object{}), members(f))
		}
	}
	list(func(c Cell) []string { return each(c.Findings, func(f Finding) string { return members(f) }) })
	fmt.Fprint(w, "\n],\"access\":[")
	comma = ""
	list(func(c Cell) []string { return each(c.Ways, func(way Way) string { return members(way) }) })
	fmt.Fprint(w, "\n]}\n")
}

// CSV has one record for each way, and one for a finding that goes with none. It has no place for the gaps.
func (a *Audit) CSV(w io.Writer) {
	out := csv.NewWriter(w)
	_ = out.Write([]string{ // the caller's writer keeps its first error
		"principal", "catalog", "database", "table", "permissions", "grantable", "columns", "row_filter", "via", "tags", "because", "findings",
	})
	list := func(texts []string) string { return strings.Join(texts, "; ") }
	tails := func(cell Cell) (all [][]string) {
		if len(cell.Ways) == 0 {
			cell.Ways = []Way{{}}
		}
		for _, way := range cell.Ways {
			all = append(all, each([]string{
				list(way.Permissions), list(way.Grantable), list(way.Columns), way.RowFilter, string(way.Via),
				list(way.Pairs()), list(way.Because), list(cell.codes()),
			}, render.Cell))
		}
		return all
	}
	var record []string
	write := func(principal string, o Object, tails [][]string) {
		for _, tail := range tails {
			record = append(append(record[:0], render.Cell(principal), render.Cell(o.Catalog), render.Cell(o.Database), render.Cell(o.Table)), tail...)
			_ = out.Write(record)
		}
	}
	encoded := make([][][]string, len(a.Cells))
	for i, cell := range a.Cells {
		encoded[i] = tails(cell)
	}
	for s := range a.spots() {
		write(a.Principals[s.principal], a.Objects[s.object], encoded[s.cell])
	}
	for _, k := range slices.Sorted(maps.Keys(a.General)) {
		write(a.Principals[k], Object{}, tails(Cell{Findings: a.General[k]}))
	}
	out.Flush()
}

func (c Cell) codes() []string {
	return each(c.Findings, func(f Finding) string { return string(f.Code) })
}

// Mermaid draws the tables as lf_access does.
func (a *Audit) Mermaid(w io.Writer) {
	report, entries := access.Report{Gaps: a.Gaps}, 0
	for s := range a.spots() {
		entries += len(a.Cells[s.cell].Ways)
	}
	report.Access = make([]access.Entry, 0, entries)
	for one := range access.EvaluateEach(a.snapshot) {
		report.Access = append(report.Access, one.Access...)
	}
	fmt.Fprint(w, report.Mermaid())
}
