package governance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/tablestore"
)

// restore puts owed back under new names. It stops at the first protection that fails, and then makes no grant.
func (s *Service) restore(ctx context.Context, owed Owed, rename lakeformation.Rename, columns []string, out *Outcome) error {
	s.lake.Forget()
	if owed.IsZero() {
		return nil
	}
	r := owed.under(rename, columns)
	err := s.awaitInGlue(ctx, rename.To, columns)
	if err == nil {
		err = s.write(ctx, slices.Concat(r.protections, r.lowerShield)...)
	}
	if err != nil {
		out.leave(owed, errors.New("grants are not restored until the table's LF-tags, filters and opt-ins are"))
		return fmt.Errorf("the Lake Formation settings of table %s are not all back, "+
			"so some of its readers are shut out until the next apply: %w", rename.To, err)
	}
	if len(r.unfit) > 0 {
		out.Lost = append(out.Lost, fmt.Errorf("%s: it names a column that the table no longer has", lakeformation.List(r.unfit)))
	}
	if err := s.lake.Regrant(ctx, r.grants); err != nil {
		out.Lost = append(out.Lost, err)
	}
	return nil
}

// awaitInGlue waits until the Data Catalog, in which Lake Formation looks names up, has the table with these columns.
func (s *Service) awaitInGlue(ctx context.Context, name catalog.Table, columns []string) error {
	_, err := consistency.Await(ctx, consistency.GlueTableLag, func(ctx context.Context) (bool, error) {
		table, err := s.glue.Table(ctx, name)
		switch {
		case errors.Is(err, fault.ErrNotFound):
			return false, nil
		case err != nil:
			return false, err
		}
		return len(lakeformation.Without(columns, lakeformation.FoldAll(glue.ColumnNames(table)))) == 0, nil
	})
	return err
}

// finishLate puts back what an earlier run could not. Anything may have changed since, and the later
// change wins: it skips a tag or filter that has been set meanwhile, and a table's tag that would let anybody read more.
func (s *Service) finishLate(ctx context.Context, table *tablestore.Table, out *Outcome) error {
	owed := out.Owed
	r := owed.under(owed.follow(table))
	fail := func(err error) error {
		return fault.Needing(fmt.Errorf("finishing the Lake Formation settings of table %s, "+
			"which an earlier apply left: %w", table.Table, err), fault.NeedsAdmin)
	}
	for _, change := range r.protections {
		forecast, held, err := s.read(ctx, MoveOf(table.Table, table.Table), false)
		if errors.Is(err, errUngoverned) {
			break
		}
		if err != nil {
			return fail(err)
		}
		for _, change := range unsetSince(change, held) {
			if err := out.passOver(s.writeUnlessWider(ctx, forecast, change, out)); err != nil {
				return fail(err)
			}
		}
	}
	if len(owed.Shield.Tags) > 0 {
		if err := out.passOver(s.lowerShieldLate(ctx, r, owed.Shield)); err != nil {
			return fail(err)
		}
	}
	out.Owed = Owed{}
	return nil
}

// writeUnlessWider always writes a column's tags. They may let their own readers in
// again, but without them the column would be as open as the rest of its table.
func (s *Service) writeUnlessWider(ctx context.Context, forecast *access.Forecast, change access.Change, out *Outcome) error {
	if tags, _ := change.(access.Assign); len(tags) > 0 && tags[0].Target.Kind == lakeformation.KindColumns {
		return s.write(ctx, change)
	}
	switch exposed, err := forecast.Exposure(ctx, change); {
	case err != nil:
		return err
	case len(exposed) > 0:
		out.Lost = append(out.Lost, fmt.Errorf("%s was skipped, because it would give others access and may no longer be wanted", change))
		return nil
	}
	return s.write(ctx, change)
}

// passOver notes an error that says that a setting no longer applies, as when its LF-tag
// has been deleted, and returns any other. Owing it for ever would be a dead end.
func (out *Outcome) passOver(err error) error {
	if errors.Is(err, fault.ErrNotFound) || fault.Is(err, "EntityNotFoundException", "InvalidInputException") {
		out.Lost = append(out.Lost, err)
		return nil
	}
	return err
}

// unsetSince is change without the tags and filters that the table has by now.
func unsetSince(change access.Change, held lakeformation.Governance) []access.Change {
	switch c := change.(type) {
	case access.Assign:
		return nonEmpty(access.Assign(lakeformation.UnsetTags(c, held.Tags)))
	case access.SetFilter:
		if slices.ContainsFunc(held.Filters, func(f lakeformation.Filter) bool { return f.Name == c.Name }) {
			return nil
		}
	}
	return []access.Change{change}
}

// lowerShieldLate lowers only what is still as the shield left it.
func (s *Service) lowerShieldLate(ctx context.Context, r restoration, shield Shield) error {
	now, err := s.lake.AssignedTags(ctx, r.table)
	if err != nil {
		return err
	}
	standing := Shield{Tags: maps.Clone(shield.Tags), Was: maps.Clone(shield.Was)}
	for key, value := range shield.Tags {
		if now.Table[key] != value {
			delete(standing.Tags, key)
			delete(standing.Was, key)
		}
	}
	pins := lakeformation.CommonTags(r.pins, now.Assignments(r.table))
	return s.write(ctx, standing.lower(r.table, pins)...)
}

// write makes changes in order, and stops at the first that fails.
func (s *Service) write(ctx context.Context, changes ...access.Change) (err error) {
	for _, change := range changes {
		switch c := change.(type) {
		case access.Revoke:
			err = s.lake.Revoke(ctx, c)
		case access.OptIn:
			_, err = lakeformation.PutBack(ctx, s.lake, c, s.lake.OptIn)
		case access.Assign:
			err = s.lake.Assign(ctx, c)
		case access.Unassign:
			err = s.lake.Unassign(ctx, c)
		case access.SetFilter:
			err = s.lake.SetFilter(ctx, lakeformation.Filter(c))
		case access.DropFilter:
			err = s.lake.DeleteFilter(ctx, c.Target)
		default:
			err = fmt.Errorf("%s is no step of a table's edit", change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
