package gluetables

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/tablestore"
)

// optimizers reads all three with their last runs, in one request.
func (s *Service) optimizers(ctx context.Context, table catalog.Table) (optimizers, error) {
	in := &sdk.BatchGetTableOptimizerInput{}
	for _, job := range jobNames() {
		in.Entries = append(in.Entries, types.BatchGetTableOptimizerEntry{
			CatalogId:    new(table.Catalog.Glue()),
			DatabaseName: &table.Database,
			TableName:    &table.Name,
			Type:         jobs[job],
		})
	}
	out, err := s.aws.Glue.BatchGetTableOptimizer(ctx, in)
	if err == nil {
		err = firstFailure(out.Failures)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the optimizers of table %s: %w", table, err)
	}
	found := optimizers{}
	for _, entry := range out.TableOptimizers {
		for job, kind := range jobs {
			if o := entry.TableOptimizer; o != nil && o.Type == kind && o.Configuration != nil {
				found[job] = o
			}
		}
	}
	return found, nil
}

// firstFailure passes over the optimizers that do not exist.
func firstFailure(failures []types.BatchGetTableOptimizerError) error {
	for _, f := range failures {
		if f.Error == nil {
			continue
		}
		err := &smithy.GenericAPIError{Code: aws.ToString(f.Error.ErrorCode), Message: aws.ToString(f.Error.ErrorMessage)}
		if !fault.Mentions(err.Code, "NotFound") {
			return err
		}
	}
	return nil
}

// setOptimizers writes only the optimizers that differ from what is declared, and deletes those that changes gives up.
func (s *Service) setOptimizers(ctx context.Context, table *tablestore.Table, changes, declared tablestore.Maintenance) error {
	if len(changes)+len(declared) == 0 {
		return nil
	}
	have, err := s.optimizers(ctx, table.Table)
	if err != nil {
		return err
	}
	// next is the configuration that a job lacks, or says that it is to be deleted.
	next := func(job string) (c *types.TableOptimizerConfiguration, surplus bool) {
		if len(declared.Of(job)) == 0 {
			return nil, len(changes.Of(job)) > 0 && have.owns(job)
		}
		return have.configure(job, table.Metadata, changes.With(declared), declared[tablestore.MaintenanceRole]), false
	}
	differs := func(job string) bool {
		c, surplus := next(job)
		return c != nil || surplus
	}
	if !slices.ContainsFunc(jobNames(), differs) {
		return nil
	}
	for _, job := range jobNames() {
		if c, surplus := next(job); surplus {
			err = s.deleteOptimizer(ctx, table.Table, job)
		} else if c != nil {
			if StartsCleanUp(have.of(job, table.Metadata), declared.Of(job)) {
				err = s.CheckCleanUp(ctx, table.Table, table.Metadata.Location)
			}
			if err == nil {
				err = s.putOptimizer(ctx, table.Table, job, c, have.owns(job))
			}
		}
		if err != nil {
			return fault.At(fault.Argument("maintenance"), fmt.Errorf("setting the %s optimizer of table %s: %w", jobs[job], table.Table, err))
		}
	}
	// The writes have succeeded, whatever the reads say.
	_, _ = consistency.Await(ctx, consistency.ListingLag, func(ctx context.Context) (_ bool, err error) {
		have, err = s.optimizers(ctx, table.Table)
		return !slices.ContainsFunc(jobNames(), differs), err
	})
	return nil
}

// CheckCleanUp refuses to have files deleted under a location that is not the table's alone.
func (s *Service) CheckCleanUp(ctx context.Context, table catalog.Table, locationText string) error {
	location, err := catalog.ParseLocation(locationText)
	if err == nil {
		err = s.CheckLocation(ctx, table, location)
	}
	if errors.Is(err, ErrUnchecked) {
		return nil
	}
	return err
}

func (s *Service) putOptimizer(ctx context.Context, table catalog.Table, job string, c *types.TableOptimizerConfiguration, exists bool) error {
	id := new(table.Catalog.Glue())
	send := func(ctx context.Context) (err error) {
		if !exists {
			_, err = s.aws.Glue.CreateTableOptimizer(ctx, &sdk.CreateTableOptimizerInput{
				CatalogId: id, DatabaseName: &table.Database, TableName: &table.Name, Type: jobs[job], TableOptimizerConfiguration: c,
			})
			exists = fault.Is(err, "AlreadyExistsException")
		}
		if exists {
			_, err = s.aws.Glue.UpdateTableOptimizer(ctx, &sdk.UpdateTableOptimizerInput{
				CatalogId: id, DatabaseName: &table.Database, TableName: &table.Name, Type: jobs[job], TableOptimizerConfiguration: c,
			})
		}
		return err
	}
	// Glue assumes the role at once. hashicorp/aws retries on these two texts.
	untrusting := func(err error) bool { return fault.Says(err, "AccessDeniedException", "correct trust policies") }
	powerless := func(err error) bool { return fault.Says(err, "AccessDeniedException", "proper IAM permissions") }
	lag := max(s.aws.LagLeft(consistency.PolicyLag, "IAM"), consistency.IAMReadLag)
	err := consistency.Retry(ctx, lag, func(err error) bool { return untrusting(err) || powerless(err) || glue.Transient(err) }, send)
	switch {
	case untrusting(err):
		return fault.Needing(err, fault.NeedsGlueRole)
	case powerless(err):
		return fault.Needing(err, fault.NeedsOptimizerPolicy)
	case fault.AccessDenied(err):
		return fault.WithCure(err, fault.Cure{
			Text: "The caller needs glue:CreateTableOptimizer and glue:UpdateTableOptimizer, and iam:PassRole on " + *c.RoleArn + ".",
		})
	}
	return err
}

func (s *Service) deleteOptimizer(ctx context.Context, table catalog.Table, job string) error {
	_, err := s.aws.Glue.DeleteTableOptimizer(ctx, &sdk.DeleteTableOptimizerInput{
		CatalogId:    new(table.Catalog.Glue()),
		DatabaseName: &table.Database,
		TableName:    &table.Name,
		Type:         jobs[job],
	})
	if fault.Is(err, "EntityNotFoundException") {
		return nil
	}
	return err
}

func (s *Service) deleteOptimizers(ctx context.Context, table catalog.Table) error {
	have, err := s.optimizers(ctx, table)
	for _, job := range jobNames() {
		if err == nil && have.owns(job) {
			err = s.deleteOptimizer(ctx, table, job)
		}
	}
	return err
}
