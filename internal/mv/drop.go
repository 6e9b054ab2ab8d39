package mv

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

func (c *change) drop(ctx context.Context, spec Spec, last LastSeen) error {
	view, err := c.Get(ctx, spec.View)
	saved := c.handOver(ctx, spec, view, err == nil, last)
	if gone(err) {
		return nil
	}
	// The definer can drop a view that Lake Formation hides from the caller.
	hidden := fault.Says(err, "AccessDeniedException", "Lake Formation")
	if err != nil && !hidden {
		return err
	}
	defer c.lake.Forget()
	c.phase = idle
	stopWatching := c.watch(ctx, spec.View, record{Replaces: view.incarnation(), Saved: saved, Definer: spec.Definer})
	takeBack := c.lend(ctx, view, lakeformation.Drop)
	err = c.dropAsDefiner(ctx, spec)
	stopWatching()
	// A destroy must not hang on a definer that has lost its rights or is gone.
	failure, failed := errors.AsType[*runFailure](err)
	if !hidden && (errors.Is(err, ErrDefiner) || errors.Is(err, ErrNoScratch) || failed && denied(failure.message)) {
		err = c.dropAsCaller(ctx, view, err)
	}
	timeout := consistency.GlueTableLag
	if err != nil {
		timeout = 0
	}
	after, cancel := consistency.Outlast(ctx)
	defer cancel()
	_, readErr := c.await(after, spec.View, timeout, func(_ View, err error) bool { return err != nil })
	switch {
	case gone(readErr) && !errors.Is(err, errMayBeRunning):
		return nil
	case err == nil && readErr == nil:
		err = errors.New("the view was dropped without an error, but the Data Catalog still shows it")
	}
	if err != nil && !errors.Is(err, errMayBeRunning) {
		c.deleted.Take(spec.View)
		return errors.Join(err, takeBack())
	}
	return err
}

// handOver leaves a view's access for a Create that may follow. It returns that access if it is the view's present one.
func (c *change) handOver(ctx context.Context, spec Spec, view View, stands bool, last LastSeen) *savedAccess {
	earlier := c.job.record
	var present *savedAccess
	if stands && (earlier.Saved != nil || !last.AccessOwed && !earlier.builds()) {
		// Most deletes are for good, so none waits on the rights to read this.
		present, _ = c.saveAccess(ctx, view)
	}
	saved := present
	switch {
	case earlier.Saved != nil && (present == nil || earlier.built(view)):
		saved, present = earlier.Saved.beside(present), nil
	case present == nil:
		return nil
	default:
		saved.Sources = spec.openOver(view)
	}
	saved.dropped = oldView{View: view, spec: spec}
	c.deleted.Leave(spec.View, saved)
	return present
}

// dropUnmounted deletes a view that outlived the account's s3tablescatalog, and
// would keep its namespace from being deleted. Without Glue, only its location
// tells it from a table that has since taken its name.
func (c *change) dropUnmounted(ctx context.Context, view catalog.Table, location string) error {
	table, err := c.unmountedTable(ctx, view)
	if table == nil {
		return err
	}
	if location == "" || strings.TrimRight(aws.ToString(table.WarehouseLocation), "/") != strings.TrimRight(location, "/") {
		err := errors.New("the account has no s3tablescatalog, so the provider cannot check that the table of that name " +
			"is this view; create the catalog, and destroy again")
		return fault.Needing(err, fault.NeedsCatalogKept)
	}
	_, err = c.clients.S3Tables.DeleteTable(ctx, &s3tables.DeleteTableInput{
		TableBucketARN: aws.String(c.clients.Scope.BucketARN(view.Catalog)),
		Namespace:      &view.Database,
		Name:           &view.Name,
		VersionToken:   table.VersionToken,
	})
	if err != nil && !fault.Is(err, "NotFoundException") {
		return fault.Needing(fmt.Errorf("the account has no s3tablescatalog, "+
			"and deleting the view from its table bucket failed: %w", err), fault.NeedsCatalogKept)
	}
	c.warnNeeding(fault.NeedsCatalogKept, "Materialized view was deleted without its catalog",
		"The account has no s3tablescatalog, so the caller deleted %s from its table bucket.", view)
	return nil
}

func (c *change) dropAsDefiner(ctx context.Context, spec Spec) error {
	if err := c.checkJob(ctx, spec); err != nil {
		return err
	}
	statements := []string{spec.dropSQL()}
	if err := c.define(ctx, spec, record{}, statements); fault.Is(err, "NoSuchBucket") {
		return errors.Join(ErrNoScratch, err)
	} else if err != nil {
		return err
	}
	return c.job.run(ctx, statements)
}

func (c *change) dropAsCaller(ctx context.Context, view View, cause error) error {
	err := c.glue.DeleteTable(ctx, view.Table)
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return fmt.Errorf("%w\n\nDeleting the view as the caller failed too: %w", cause, err)
	}
	files := ""
	if !view.Catalog.IsS3Tables() {
		files = " Its files may remain under " + view.Location + "."
	}
	c.warn("Materialized view was deleted without its definer",
		"The caller deleted %s from the Data Catalog.%s Dropping it as the definer was not possible: %v",
		view.Table, files, cause)
	return nil
}
