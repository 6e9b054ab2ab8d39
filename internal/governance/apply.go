package governance

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Outcome is what became of a table's governance. It is meaningful beside an error too.
type Outcome struct {
	// Owed is what is still missing. It holds no grants: a later run cannot know that they are still wanted.
	Owed Owed
	// Lost says which grants, or protections that no longer apply, were not put back.
	Lost []error
}

// Update is [tablestore.Store.Update] for a table that may be governed. owed is
// what an earlier run left. The error may be an ExposureError.
func (s *Service) Update(
	ctx context.Context, ref tablestore.Ref, edit tablestore.Edit, consent access.Consent, owed Owed,
) (table *tablestore.Table, out Outcome, err error) {
	if owed.IsZero() && edit.Name == "" && (edit.Shape.Columns == nil || len(edit.Shape.Renames) == 0) {
		table, err = s.tables.Of(ref.Table).Update(ctx, ref, edit)
		return table, out, err
	}
	out.Owed = owed
	// The plan cannot judge a namespace that this apply makes, and what closes it may be running beside this.
	err = consistency.Retry(ctx, consistency.LakeFormationLag, movesIntoTheOpen, func(ctx context.Context) (err error) {
		table, err = s.update(ctx, ref, edit, consent, &out)
		return err
	})
	return table, out, err
}

func movesIntoTheOpen(err error) bool {
	refusal, refused := errors.AsType[*ExposureError](err)
	return refused && refusal.Edit.From.Database != refusal.Edit.To.Database && refusal.ThroughIAM()
}

func (s *Service) update(
	ctx context.Context, ref tablestore.Ref, edit tablestore.Edit, consent access.Consent, out *Outcome,
) (*tablestore.Table, error) {
	defer s.lake.Renames.HoldOwners()()
	table, err := s.tables.Of(ref.Table).Read(ctx, ref, nil, tablestore.Parts{})
	if err == nil && !out.Owed.IsZero() {
		err = s.finishLate(ctx, table, out)
	}
	if err != nil {
		return nil, err
	}

	to := catalog.Table{Catalog: table.Catalog, Database: edit.Namespace, Name: edit.Name}
	if edit.Name != "" && to != table.Table {
		move := tablestore.Edit{Namespace: edit.Namespace, Name: edit.Name}
		if _, err := s.around(ctx, table, MoveOf(table.Table, to), move, consent, out); err != nil {
			return nil, err
		}
		table.Table = to
	}
	if table.Metadata != nil && edit.Shape.Columns != nil {
		// Update reports what Rebase refuses.
		if change, err := iceberg.Rebase(edit.Planned, table.Metadata, edit.Shape); err == nil {
			if e, renames := ColumnRenamesOf(table.Table, table.Metadata, change); renames {
				return s.around(ctx, table, e, edit, consent, out)
			}
		}
	}
	return s.tables.Of(table.Table).Update(ctx, table.Ref, edit)
}

// around makes write, which is e, between narrowing and widening.
func (s *Service) around(
	ctx context.Context, table *tablestore.Table, e Edit, write tablestore.Edit, consent access.Consent, out *Outcome,
) (*tablestore.Table, error) {
	verdict, err := s.judge(ctx, e, consent, false)
	if err != nil {
		return nil, err
	}
	if !verdict.seen {
		return s.tables.Of(table.Table).Update(ctx, table.Ref, write)
	}
	owed := verdict.steps.after
	if e.Kind == RenameColumns {
		owed.Fields = fieldIDs(table.Metadata.Schema().Fields)
	}
	var updated *tablestore.Table
	writeErr := s.write(ctx, verdict.steps.before...)
	if writeErr == nil {
		updated, writeErr = s.tables.Of(table.Table).Update(ctx, table.Ref, write)
	}

	// What was taken away goes back even after Ctrl-C, under whichever names the table has now.
	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	rename, columns := e.Rename, e.After
	if writeErr != nil {
		now, err := s.tables.Of(table.Table).Read(ctx, table.Ref, nil, tablestore.Parts{})
		if err != nil {
			out.leave(owed, err)
			return nil, writeErr
		}
		if e.Kind == Move && now.Table == e.From {
			return nil, writeErr
		}
		rename, columns = owed.follow(now)
	}
	s.lake.Renames.Record(rename)
	return updated, errors.Join(writeErr, s.restore(ctx, owed, rename, columns, out))
}

// follow returns how the names of the table have changed since o was taken, and its columns.
func (o Owed) follow(table *tablestore.Table) (lakeformation.Rename, []string) {
	rename := lakeformation.Rename{From: o.Table, To: table.Table}
	if table.Metadata == nil {
		return rename, nil
	}
	fields := table.Metadata.Schema().Fields
	rename.Columns = renamedFields(o.Fields, fields)
	return rename, columnNames(fields)
}

// leave records owed for a later run.
func (out *Outcome) leave(owed Owed, why error) {
	if len(owed.Grants) > 0 {
		out.Lost = append(out.Lost, fmt.Errorf("%s: %w", lakeformation.List(owed.Grants), why))
	}
	out.Owed, out.Owed.Grants = owed, nil
}
