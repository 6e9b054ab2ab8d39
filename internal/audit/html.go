package audit

import (
	_ "embed"
	"html/template"
	"io"

	"terraform-provider-lakehouse/internal/access"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// pageData is what the page's script reads.
type pageData struct {
	Principals []pagePrincipal `json:"principals"`
	Objects    []pageObject    `json:"objects"`
	Cells      []pageCell      `json:"cells"`
}

type pagePrincipal struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Findings []Finding `json:"findings,omitempty"`
	// Runs is its row of cells, as pairs of a position in Cells and how often that comes.
	Runs []uint32 `json:"runs"`
}

type pageObject struct {
	Name string `json:"name"`
	// Label is Name without the catalog.
	Label   string `json:"label"`
	Columns int    `json:"columns"`
}

type pageCell struct {
	Ways     []Way     `json:"ways,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Tags     []string  `json:"tags,omitempty"`
}

// HTML is one file that loads nothing.
func (a *Audit) HTML(w io.Writer) error {
	data := pageData{Principals: []pagePrincipal{}, Objects: []pageObject{}}
	for k, row := range a.rows {
		p := pagePrincipal{ID: a.Principals[k], Name: access.ShortName(a.Principals[k]), Findings: a.General[k], Runs: []uint32{}}
		for i, cell := range row {
			if i == 0 || row[i-1] != cell {
				p.Runs = append(p.Runs, cell, 0)
			}
			p.Runs[len(p.Runs)-1]++
		}
		data.Principals = append(data.Principals, p)
	}
	for _, o := range a.Objects {
		label := o.name
		if o.Table != "" {
			label = o.Database + "." + o.Table
		}
		data.Objects = append(data.Objects, pageObject{o.name, label, o.columns})
	}
	for _, cell := range a.Cells {
		shown := pageCell{Ways: cell.Ways, Findings: cell.Findings}
		for _, way := range cell.Ways {
			shown.Tags = append(shown.Tags, way.Pairs()...)
		}
		data.Cells = append(data.Cells, shown)
	}
	return template.Must(template.New("page").Parse(pageHTML)).Execute(w, struct {
		Summary string
		Gaps    []string
		Data    pageData
		Style   template.CSS
		Script  template.JS
	}{a.summary(), a.Gaps, data, template.CSS(pageCSS), template.JS(pageJS)})
}
