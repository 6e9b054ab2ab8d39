package access

import (
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/lakeformation"
)

// Assign puts LF-tags on databases, tables or columns.
type Assign []lakeformation.Assignment

func (c Assign) String() string { return "assigning " + lakeformation.List(lakeformation.TagParts(c)) }

func (c Assign) apply(s *Snapshot) {
	for _, a := range c {
		s.retag(a.Target, func(tags map[string]string) map[string]string { return overlay(tags, a.Tags) })
	}
}

// Unassign takes the keys of LF-tags off databases, tables or columns, which then inherit them.
type Unassign []lakeformation.Assignment

func (c Unassign) String() string { return "removing " + lakeformation.List(lakeformation.TagParts(c)) }

func (c Unassign) apply(s *Snapshot) {
	for _, a := range c {
		s.retag(a.Target, without(func(key, _ string) bool { return a.Tags[key] != "" }))
	}
}

// retagging makes new tags of an object's own.
type retagging func(map[string]string) map[string]string

func without(drop func(key, value string) bool) retagging {
	return func(tags map[string]string) map[string]string {
		kept := maps.Clone(tags)
		maps.DeleteFunc(kept, drop)
		return kept
	}
}

func (s *Snapshot) retag(target lakeformation.Target, edit retagging) {
	name := target.TableName()
	if target.Kind == lakeformation.KindDatabase {
		s.Databases[name] = s.Databases[name].withTags(edit(s.Databases[name].Tags))
		for _, t := range s.Tables {
			if allTablesBeside(t) == name {
				s.inheritTags(t)
			}
		}
		return
	}
	switch t := s.Table(name); {
	case t == nil:
	case target.Kind == lakeformation.KindTable:
		t.OwnTags = edit(t.OwnTags)
		s.inheritTags(t)
	default:
		t.ColumnTags = overlay(t.ColumnTags, nil)
		for _, column := range target.Columns {
			t.ColumnTags[column] = edit(t.ColumnTags[column])
		}
	}
}

func (s *Snapshot) inheritTags(t *Table) {
	t.Tags = overlay(s.Databases[allTablesBeside(t)].Tags, t.OwnTags)
}

// DropTag deletes an LF-tag, which ends its assignments and every grant that names it.
type DropTag struct{ Key string }

func (c DropTag) String() string { return "deleting the LF-tag " + c.Key }

func (c DropTag) apply(s *Snapshot) {
	s.retagAll(without(func(key, _ string) bool { return key == c.Key }))
	s.Grants = slices.DeleteFunc(s.Grants, func(g lakeformation.Grant) bool {
		return g.Target.TagKey == c.Key || len(g.Target.Tags[c.Key]) > 0
	})
}

func (s *Snapshot) retagAll(edit retagging) {
	for name, d := range s.Databases {
		s.Databases[name] = d.withTags(edit(d.Tags))
	}
	for _, t := range s.Tables {
		t.Tags, t.OwnTags = overlay(s.Databases[allTablesBeside(t)].Tags, edit(t.Tags)), edit(t.OwnTags)
		t.ColumnTags = maps.Clone(t.ColumnTags)
		for column, tags := range t.ColumnTags {
			t.ColumnTags[column] = edit(tags)
		}
	}
}

// SetExpression redefines a named tag expression. No tags deletes it, and every grant on it.
type SetExpression struct {
	Name string
	Tags lakeformation.Expression
}

func (c SetExpression) String() string { return "changing the tag expression " + c.Name }

func (c SetExpression) apply(s *Snapshot) {
	s.Expressions[c.Name] = c.Tags.Fold()
	if len(c.Tags) == 0 {
		s.endGrants(func(t lakeformation.Target) bool { return t.ExpressionName == c.Name })
	}
}
