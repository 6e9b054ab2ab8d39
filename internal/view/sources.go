package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/digest"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iceberg"
)

// steadyReads is how many equal reads of a table that has just changed are believed.
const steadyReads = 3

// SourceChange is what a plan does to the columns of a table or view.
type SourceChange struct {
	// Any means that it may be anything, as for a new table.
	Any bool
	// Reshaped means that SELECT * gives other columns afterwards.
	Reshaped bool
	// Broken names the columns that are dropped, renamed or retyped, in whole or in a nested field.
	Broken []string
}

// ChangeOf is what the steps of a commit do to a table's readers.
func ChangeOf(steps iceberg.Steps) (c SourceChange) {
	for _, step := range steps {
		name := step.Name
		if step.Action == iceberg.RenameField {
			name = step.From
		}
		column, _, nested := strings.Cut(strings.ToLower(name), ".")
		switch step.Action {
		case iceberg.AddField, iceberg.ReorderFields:
			c.Reshaped = true
			// A view keeps a struct's type with all of its fields.
			if nested || step.Action == iceberg.ReorderFields && name != "" {
				c.Broken = append(c.Broken, column)
			}
		case iceberg.DropField, iceberg.RenameField, iceberg.WidenField:
			c.Reshaped, c.Broken = true, append(c.Broken, column)
		default:
		}
	}
	c.Broken = slices.Compact(slices.Sorted(slices.Values(c.Broken)))
	return c
}

// sources is what one process knows of the tables under views.
type sources struct {
	// columns is nil for a table that does not exist.
	columns consistency.Reads[catalog.Table, []glue.Column]
	// expected holds a SourceChange for each catalog.Table.
	expected sync.Map
}

// Expect tells later plans of this process, and the applies that follow them, that a table or view changes.
func (s *Service) Expect(table catalog.Table, change SourceChange) {
	s.sources.expected.Store(table, change)
}

// ExpectAny is Expect for a view that is written, whose columns only an engine can tell.
func (s *Service) ExpectAny(table catalog.Table) { s.Expect(table, SourceChange{Any: true}) }

// ExpectedChanges lists the sources whose change in this plan may leave the view stale.
func (s *Service) ExpectedChanges(spec Spec) (changing []catalog.Table) {
	model, _ := spec.Modelled()
	for i, source := range model.Sources {
		stored, _ := s.sources.expected.Load(source)
		change, _ := stored.(SourceChange)
		uses := func(column string) bool { return model.Query.Uses(i, column) }
		if change.Any || change.Reshaped && model.Query.TakesAll(i) || slices.ContainsFunc(change.Broken, uses) {
			changing = append(changing, source)
		}
	}
	return glue.Distinct(changing)
}

func (s *Service) readColumns(ctx context.Context, table catalog.Table) ([]glue.Column, error) {
	entry, err := s.glue.Table(ctx, table)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return append([]glue.Column{}, glue.Columns(entry)...), nil
}

// columnsOf shares its read, unless this process changes the table. Then Glue may lag, and is asked until it holds still.
func (s *Service) columnsOf(ctx context.Context, table catalog.Table) (columns []glue.Column, err error) {
	if _, changes := s.sources.expected.Load(table); !changes {
		return s.sources.columns.Get(ctx, table, func(ctx context.Context) ([]glue.Column, error) { return s.readColumns(ctx, table) })
	}
	alike := 0
	_, err = consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (bool, error) {
		last := columns
		columns, err = s.readColumns(ctx, table)
		if alike++; !slices.Equal(last, columns) {
			alike = 1
		}
		return alike >= steadyReads, err
	})
	return columns, err
}

// shape is what a query makes of its sources as they are now.
type shape struct {
	// digest is empty if a source is missing or cannot be read.
	digest string
	// width is the number of columns, or 0 if that is not certain.
	width   int
	missing []string
}

func (now shape) miscounts(v View) bool { return now.width > 0 && now.width != len(v.Columns) }

func (s *Service) shapeOf(ctx context.Context, spec resolved) (now shape, err error) {
	model := spec.model
	if len(model.Query.Tokens) == 0 {
		return now, nil
	}
	schemas, names, unread := make([][]glue.Column, len(model.Sources)), make([][]string, len(model.Sources)), false
	for i, source := range model.Sources {
		if source.Name == "" {
			continue
		}
		switch schemas[i], err = s.columnsOf(ctx, source); {
		case fault.AccessDenied(err):
			// A role that only plans need not be shown the sources.
			unread = true
		case err != nil:
			return now, fmt.Errorf("reading %s, a source of the view: %w", source, err)
		case schemas[i] == nil:
			unread, now.missing = true, append(now.missing, source.String())
		}
		names[i] = glue.Names(schemas[i])
	}
	if unread {
		return now, nil
	}
	outputs, exact := model.Query.Outputs(names)
	var parts []string
	for _, output := range outputs {
		parts = append(parts, "\n"+output.Name)
		for _, origin := range output.Origins {
			for _, column := range schemas[origin.Table] {
				if origin.Column == "" || origin.Column == column.Name {
					parts = append(parts, column.Name, column.Type)
				}
			}
		}
	}
	now.digest = digest.Of(parts...)
	if exact && spec.problem == nil && !slices.ContainsFunc(names, func(n []string) bool { return len(n) == 0 }) {
		now.width = len(outputs)
	}
	return now, nil
}
