package review

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/sqltext"
	"terraform-provider-lakehouse/internal/view"
)

// withView keeps a view's governance for as long as it has its name, as the provider does.
func (e edit) withView(before, after *access.DefineView, err error) error {
	switch {
	case err != nil:
		return err
	case after == nil:
		e.dropTable(before.Name)
		return nil
	case after.Withheld():
		return errors.New("its query cannot be read")
	case before != nil:
		after.Former, after.Afresh = before.View, before.Name != after.Name
	}
	e.defineView(*after)
	return nil
}

func (e edit) defineView(c access.DefineView) {
	if e.step(shapingViews, c); c.Afresh {
		e.ends(lakeformation.TableTarget(c.Former.Name))
	}
	if c.Kind != access.AthenaView && slices.ContainsFunc(c.Sources, func(t catalog.Table) bool { return t.Catalog.Account != e.scope.Account }) {
		e.gap("%s: it reads a table outside this account's catalogs, whose tags are not known.", e.Address)
	}
}

type viewArguments struct{ Database, Name, Query, Security string }

func (t *translator) viewOf(a viewArguments) (access.DefineView, error) {
	spec := view.Spec{Name: catalog.Table{Catalog: t.scope.Default(), Database: a.Database, Name: a.Name}, Query: a.Query}
	model, _ := spec.Modelled()
	if !strings.EqualFold(a.Security, string(view.Definer)) {
		model.Kind = access.AthenaView
	}
	return access.DefineView{View: model}, nil
}

func (e edit) view() error { return e.withView(parsed(e, e.viewOf)) }

// noteView keeps a view's query as its state has it.
func (t *translator) noteView(r *planfile.Resource) {
	var a viewArguments
	if r.Before().Decode(&a) == nil {
		c, _ := t.viewOf(a)
		t.views = append(t.views, c.View)
	}
}

func (e edit) materializedView() error {
	before, after, err := parsed(e, func(a struct {
		Catalog, Database, Name, Query string
		Aliases                        map[string]string `json:"catalog_aliases"`
		IAMAccess                      *bool             `json:"grant_iam_access"`
	},
	) (access.DefineView, error) {
		in, err := e.catalog(a.Catalog)
		spec := mv.Spec{View: catalog.Table{Catalog: in, Database: a.Database, Name: a.Name}, Aliases: map[string]catalog.ID{}}
		spec.Query, _ = mv.ParseQuery(a.Query)
		for alias, text := range a.Aliases {
			spec.Aliases[alias], _ = e.scope.Catalog(text)
		}
		return access.DefineView{View: spec.Modelled(), Open: a.IAMAccess}, err
	})
	if err == nil && e.Updates() && e.readsBackUnchanged() {
		e.gap(unfinished, e.Address)
	}
	if before != nil && !e.Creates() && !e.Updates() {
		e.loses(e.name(before.Name), "the materialized view is dropped with its rows")
	}
	return e.withView(before, after, err)
}

// readsBackUnchanged reports whether a materialized view's columns are unknown, although nothing asks for a rebuild.
func (e edit) readsBackUnchanged() bool {
	before, after, err := sides[struct {
		Query, Managed, Properties any
		Definer                    any `json:"definer_role_arn"`
		Aliases                    any `json:"catalog_aliases"`
		PartitionBy                any `json:"partition_by"`
	}](e)
	var planned struct{ Columns []struct{} }
	return err == nil && reflect.DeepEqual(before, after) && e.After(nil).Decode(&planned) == nil && planned.Columns == nil
}

// orderViews puts each view after those that it reads.
func (t *translator) orderViews() {
	var ordered []access.Step
	waiting := map[catalog.Table]access.Step{}
	for _, step := range t.steps[shapingViews] {
		c, _ := step.Change.(access.DefineView)
		waiting[c.Name] = step
	}
	var place func(catalog.Table)
	place = func(name catalog.Table) {
		step, waits := waiting[name]
		if !waits {
			return
		}
		delete(waiting, name)
		c, _ := step.Change.(access.DefineView)
		for _, source := range c.Sources {
			place(source)
		}
		ordered = append(ordered, step)
	}
	for _, step := range t.steps[shapingViews] {
		c, _ := step.Change.(access.DefineView)
		place(c.Name)
	}
	t.steps[shapingViews] = ordered
}

// statement passes SQL that only reads, or adds rows that it spells out. Any other may copy, delete or expose.
func (e edit) statement() error {
	var runs []string
	var old struct {
		SQL string `json:"destroy_sql"`
	}
	var next struct{ SQL string }
	if e.Deletes() && e.Before().Decode(&old) == nil && old.SQL != "" {
		runs = append(runs, old.SQL)
	}
	if e.Creates() {
		if err := e.After(nil).Decode(&next); err != nil {
			return err
		}
		runs = append(runs, next.SQL)
	}
	for _, sql := range runs {
		s, err := sqltext.Parse(sqltext.Athena, sql)
		selects := slices.ContainsFunc(s.Tokens, func(t sqltext.Token) bool {
			return t.Kind == sqltext.Word && slices.Contains([]string{"select", "table", "overwrite"}, t.Name())
		})
		if err != nil || !s.ReadOnly() && (s.Verb() != "insert" || selects) {
			return errors.New("it runs raw SQL, whose effect on tables and access is not evaluated")
		}
	}
	return nil
}
