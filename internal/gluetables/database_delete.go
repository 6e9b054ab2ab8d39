package gluetables

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/tablestore"
)

// NotEmptyError is the refusal to delete a database that holds tables or views.
type NotEmptyError struct {
	// Tables is empty if the caller is shown none of them.
	Tables []tablestore.Ref
}

func (e *NotEmptyError) Error() string { return "the database is not empty" }

// Entry is a table or view of a database.
type Entry struct {
	tablestore.Ref
	iceberg bool
}

// Refs names entries.
func Refs(entries []Entry) (refs []tablestore.Ref) {
	for _, e := range entries {
		refs = append(refs, e.Ref)
	}
	return refs
}

func (s *Service) entries(ctx context.Context, database string) (entries []Entry, err error) {
	in := s.aws.Scope.Default()
	listed, err := s.glue.Tables(ctx, in, database)
	for i, t := range listed {
		name := catalog.Table{Catalog: in, Database: database, Name: aws.ToString(t.Name)}
		// An entry that has lost its pointer has no properties to read.
		isIceberg := glue.KindOf(&listed[i]) == glue.IcebergTable && t.Parameters["metadata_location"] != ""
		entries = append(entries, Entry{tablestore.Ref{Table: name}, isIceberg})
	}
	return entries, err
}

// EntriesToEmpty lists what a database holds. If any of that may not be deleted, the
// list comes with a *tablestore.ProtectedError or tablestore.ErrProtectionUnknown.
func (s *Service) EntriesToEmpty(ctx context.Context, database string) ([]Entry, error) {
	entries, err := s.entries(ctx, database)
	if err != nil {
		return nil, err
	}
	tables := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.iceberg })
	return entries, tablestore.CheckUnprotected(ctx, Refs(tables), s.CheckUnprotected)
}

// DeleteDatabase deletes a database that is empty or, with force, first the entries in it. Their files stay.
// Glue's own DeleteDatabase would also take the tables that the caller is not shown, or that are made
// meanwhile. The REST endpoint refuses instead: https://docs.aws.amazon.com/glue/latest/dg/iceberg-rest-apis.html.
func (s *Service) DeleteDatabase(ctx context.Context, name string, force bool) error {
	var err error
	if force {
		err = s.emptyDatabase(ctx, name)
	}
	if err == nil {
		notEmpty := func(err error) bool { return errors.As(err, new(*NotEmptyError)) }
		err = consistency.Retry(ctx, s.listingLag(), notEmpty, func(ctx context.Context) error { return s.dropIfEmpty(ctx, name) })
	}
	s.lake.Forget()
	if err == nil || errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return fmt.Errorf("database %s: %w", name, err)
}

func (s *Service) emptyDatabase(ctx context.Context, name string) error {
	entries, err := s.EntriesToEmpty(ctx, name)
	if err != nil {
		return err
	}
	return consistency.Each(ctx, len(entries), func(ctx context.Context, i int) error {
		return s.deleteEntry(ctx, entries[i].Table, entries[i].iceberg)
	})
}

func (s *Service) dropIfEmpty(ctx context.Context, name string) error {
	switch entries, err := s.entries(ctx, name); {
	case err != nil:
		return err
	case len(entries) > 0:
		return &NotEmptyError{Refs(entries)}
	}
	switch err := s.rest.DropNamespace(ctx, s.aws.Scope.Default(), name); {
	case fault.Status(err) == http.StatusNotFound:
		return nil
	case fault.Status(err) == http.StatusConflict:
		return fmt.Errorf("%w: %w", &NotEmptyError{}, err)
	default:
		return err
	}
}
