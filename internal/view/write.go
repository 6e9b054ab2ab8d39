package view

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/sqltext"
)

// Outcome is a view that has been written. It may come with an error, which is then about a later step.
type Outcome struct {
	View
	Notes Notes
}

// Create makes a view. If the name is taken, the error is fault.ErrExists.
func (s *Service) Create(ctx context.Context, spec Spec) (*Outcome, error) {
	// A view that this process has just dropped may still show.
	taken := func(err error) bool { return errors.Is(err, fault.ErrExists) }
	err := consistency.Retry(ctx, s.aws.LagLeft(consistency.ListingLag, "Glue"), taken, func(ctx context.Context) error {
		entry, err := s.glue.Table(ctx, spec.Name)
		switch {
		case err == nil:
			return fault.Exists(&glue.WrongKindError{Name: spec.Name, Kind: glue.KindOf(entry)})
		// Lake Formation answers alike for a missing table and a hidden one. The write will tell.
		case errors.Is(err, fault.ErrNotFound), fault.AccessDenied(err):
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.write(ctx, spec.resolve(), nil)
}

// Update changes a view in place, which keeps its grants. query is the one on record. It writes only
// if the view differs from spec or has gone stale, and makes the view again if it has been deleted or has the other security.
func (s *Service) Update(ctx context.Context, spec Spec, query string, last Notes) (*Outcome, error) {
	return s.update(ctx, spec, query, last, false)
}

// Redefine writes a view in place, whatever it is now. query is the one on record.
func (s *Service) Redefine(ctx context.Context, spec Spec, query string) (*Outcome, error) {
	return s.update(ctx, spec, query, Notes{}, true)
}

func (s *Service) update(ctx context.Context, spec Spec, query string, last Notes, force bool) (*Outcome, error) {
	current, notes, err := s.Read(ctx, spec.Name, query, last)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return s.write(ctx, spec.resolve(), nil)
	case err != nil:
		return nil, err
	case current.Security != spec.Security:
		return s.convert(ctx, spec.resolve(), current)
	}
	var leftOver error
	if notes.Connection {
		leftOver = s.deleteConnection(ctx, spec.Name)
		notes.Connection = leftOver != nil
	}
	sameDefiner := spec.Definer == "" || principal.SameRole(spec.Definer, current.Definer)
	if force || notes.Stale || len(notes.Elsewhere) > 0 || !SameQuery(current.Query, spec.Query) || !sameDefiner ||
		spec.Security == Definer && spec.Description != current.Description {
		return s.write(ctx, spec.resolve(), &current)
	}
	outcome := &Outcome{current, notes}
	return outcome, errors.Join(leftOver, s.describe(ctx, outcome, spec.Description))
}

// write creates a view, or redefines current.
func (s *Service) write(ctx context.Context, spec resolved, current *View) (*Outcome, error) {
	if err := spec.check(); err != nil {
		return nil, fault.At(fault.Argument("query"), err)
	}
	if spec.Security == Definer {
		if err := s.judge(ctx, spec, current); err != nil && !access.CannotSee(err) {
			return nil, err
		}
	}
	// Taken before the write, a shape can only be older than the view, which costs one needless write later.
	now, err := s.shapeOf(ctx, spec)
	if err != nil {
		return nil, err
	}
	var leftOver error
	if s.athenaCanWrite(spec.Spec, current) {
		err = s.writeWithAthena(ctx, spec, current != nil)
	} else {
		err = s.writeWithGlue(ctx, spec, current)
		leftOver = s.deleteConnection(ctx, spec.Name)
	}
	s.ExpectAny(spec.Name)
	s.lake.Forget()
	unconfirmed := errors.As(err, new(*athena.Unconfirmed))
	if err != nil && !unconfirmed {
		return nil, err
	}

	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	written, shown, readErr := s.awaitWritten(ctx, spec.Spec, current)
	notes := Notes{Shape: now.digest, Connection: leftOver != nil}
	if shown {
		notes.Stored = written.stored
	} else if current != nil {
		notes.Stored, notes.Unshown = current.stored, true
	}
	switch {
	case unconfirmed && !shown:
		return nil, err
	case readErr != nil:
		return &Outcome{View: View{Spec: spec.Spec}, Notes: notes}, fmt.Errorf("reading the view back: %w", readErr)
	}
	outcome := &Outcome{written, notes}
	if shown && spec.Definer != "" && !principal.SameRole(spec.Definer, written.Definer) {
		kept := fault.At(fault.Argument("definer_role_arn"), fmt.Errorf("its definer is still %s", written.Definer))
		return outcome, fault.WithCure(kept, fault.Cure{Text: "Remove the view from the configuration, apply, and declare it again."})
	}
	return outcome, errors.Join(leftOver, s.describe(ctx, outcome, spec.Description))
}

// athenaCanWrite goes by what Athena's DDL cannot say: another definer than the caller, the description of
// a Data Catalog view, or anything about a view that other engines have dialects in.
func (s *Service) athenaCanWrite(spec Spec, current *View) bool {
	if spec.Security == Invoker {
		return true
	}
	return s.isCaller(spec.Definer) && spec.Description == "" &&
		(current == nil || current.Description == "" && len(definitionOf(current.entry).Representations) == 1)
}

func (s *Service) isCaller(definer string) bool {
	return definer == "" || principal.SameRole(definer, s.aws.CallerARN)
}

func (s *Service) writeWithAthena(ctx context.Context, spec resolved, replaces bool) error {
	sql, name := "CREATE ", sqltext.DoubleQuotes(spec.Name.Database, spec.Name.Name)
	if replaces {
		sql += "OR REPLACE "
	}
	if spec.Security == Definer {
		sql += "PROTECTED MULTI DIALECT VIEW " + name + " SECURITY DEFINER"
	} else {
		sql += "VIEW " + name
	}
	_, err := s.athena.Run(ctx, athena.Statement{Catalog: spec.Name.Catalog, Database: spec.Name.Database, SQL: sql + " AS " + spec.model.Query.Text})
	if errors.As(err, new(*athena.Failure)) {
		return fault.At(fault.Argument("query"), err)
	}
	return err
}

// awaitWritten reads a view until it is another version than before, which is nil for a new view.
// One of the other kind has been dropped, and still shows.
func (s *Service) awaitWritten(ctx context.Context, spec Spec, before *View) (v View, shown bool, err error) {
	shown, _ = consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (bool, error) {
		v, err = s.Get(ctx, spec.Name)
		if err == nil && v.Security != spec.Security {
			err = &glue.WrongKindError{Name: spec.Name, Kind: glue.KindOf(v.entry)}
		}
		return err == nil && (before == nil || aws.ToString(v.entry.VersionId) != aws.ToString(before.entry.VersionId)), nil
	})
	return v, shown, err
}

// describe sets the description of an Athena view, for which Athena has no statement.
func (s *Service) describe(ctx context.Context, o *Outcome, description string) error {
	if o.Description == description || o.Security != Invoker {
		return nil
	}
	err := consistency.Retry(ctx, consistency.ListingLag, glue.Transient, func(ctx context.Context) error {
		// The version keeps this from putting back a query that has been replaced since it was read.
		t, err := s.glue.NewTable(ctx, o.Name, consistency.ListingLag)
		if err != nil || aws.ToString(t.Description) == description {
			return err
		}
		_, err = s.aws.Glue.UpdateTable(ctx, &sdk.UpdateTableInput{
			DatabaseName: &o.Name.Database,
			VersionId:    t.VersionId,
			TableInput: &types.TableInput{
				Name: t.Name, Description: &description, Owner: t.Owner, Retention: t.Retention, TableType: t.TableType,
				Parameters: t.Parameters, PartitionKeys: t.PartitionKeys, StorageDescriptor: t.StorageDescriptor,
				ViewOriginalText: t.ViewOriginalText, ViewExpandedText: t.ViewExpandedText,
			},
		})
		return err
	})
	if err != nil {
		return fault.At(fault.Argument("description"), fmt.Errorf("setting the view's description: %w", err))
	}
	o.Description = description
	s.awaitShown(ctx, o.Name, func(t *types.Table) bool { return t != nil && aws.ToString(t.Description) == description })
	return nil
}

// awaitShown gives reads time to show a write that has succeeded. shown gets nil for a view that cannot be read.
func (s *Service) awaitShown(ctx context.Context, name catalog.Table, shown func(*types.Table) bool) {
	_, _ = consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (bool, error) {
		entry, _ := s.glue.Table(ctx, name)
		return shown(entry), nil
	})
}

// Rename makes the view under its new name and then drops the old one, or leaves everything as it was.
func (s *Service) Rename(ctx context.Context, from catalog.Table, to Spec) (*Outcome, error) {
	outcome, err := s.Create(ctx, to)
	if outcome == nil {
		return nil, err
	}
	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	if dropErr := s.Delete(ctx, from); dropErr != nil {
		// The drop may have landed all the same, and then the new view is the only one.
		if _, still := s.Get(ctx, from); still == nil && s.Delete(ctx, to.Name) == nil {
			return nil, fmt.Errorf("the view keeps its name, because %s could not be dropped: %w", from, dropErr)
		}
		return outcome, fault.WithCure(errors.Join(err, fmt.Errorf("%s may still exist beside it, with its grants: %w", from, dropErr)),
			fault.Cure{Text: "No later apply drops it. Run:\n" + glue.DeleteCommand(from)})
	}
	return outcome, err
}

// Delete drops a view. It leaves alone a table that has taken its name.
func (s *Service) Delete(ctx context.Context, name catalog.Table) error {
	entry, err := s.glue.NewTable(ctx, name, s.aws.LagLeft(consistency.ListingLag, "Athena"))
	if err == nil && glue.KindOf(entry) == glue.CatalogView {
		// There is one only after a failure, and a caller who makes views with Athena alone may not ask.
		_ = s.deleteConnection(ctx, name)
	}
	if err == nil && glue.KindOf(entry).IsPlainView() {
		if err = s.glue.DeleteTable(ctx, name); err == nil {
			s.awaitShown(ctx, name, func(t *types.Table) bool { return t == nil })
		}
		s.lake.Forget()
	}
	if errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}
