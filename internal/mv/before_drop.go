package mv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iamsim"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/view"
)

// This file finds out, while the old view still stands, whether what follows its drop will work.

// proveRebuild fails if AWS would refuse the new view, its access or a roll-back. The job must be defined.
func (c *change) proveRebuild(ctx context.Context, spec Spec, old View) error {
	if err := c.retryWhileRoleIsNew(ctx, func(ctx context.Context) error { return c.checkMayCreate(ctx, spec, old) }); err != nil {
		return err
	}
	if err := c.checkCreateGrant(ctx, spec, old); err != nil {
		return err
	}
	k := c.lockCustody(old.Table)
	defer k.Unlock()
	// The record is read again, since another process may have corrected it.
	rec := c.job.record
	saved, err := c.latest(ctx, old.Table, k, rec)
	if err != nil {
		return err
	}
	rec.Saved = saved
	if err := c.job.rewrite(ctx, rec); err != nil {
		return fmt.Errorf("updating Glue job %s, as a roll-back would have to: %w", c.job.name, err)
	}
	if err := c.repeatAccess(ctx, old, rec, k.later); err != nil {
		return fmt.Errorf("its grants, tags and opt-ins could not be put back after a rebuild: %w", err)
	}
	return nil
}

// repeatAccess sends each kind of write that restore will, with what the view has already, so that none changes anything.
// Data filters are left out, as AWS allows none on a materialized view.
func (c *change) repeatAccess(ctx context.Context, view View, rec record, later lakeformation.Amendment) error {
	now, err := c.lake.GovernanceOf(ctx, view.Table)
	if err != nil {
		return err
	}
	open := slices.ContainsFunc(slices.Concat(now.Grants, rec.Saved.Grants), isIAM)
	// What anybody has changed since it was saved, or is about to, is left alone.
	moving := lakeformation.Difference(rec.Saved.Governance, now)
	for _, some := range []lakeformation.Governance{moving.Added, later.Added, later.Removed} {
		now = now.Amended(lakeformation.Amendment{Removed: some})
	}
	if !open {
		if err := c.lake.Revoke(ctx, iamGrants(view.Table, nil)); err != nil {
			return err
		}
	}
	unheard := &change{Service: c.Service}
	if err := c.repeatTags(ctx, view, now.Tags); err != nil {
		return err
	}
	if err := putBack(ctx, unheard, now.OptIns[:min(1, len(now.OptIns))], c.lake.OptIn); err != nil {
		return err
	}
	grants := unheard.fittingGrants(ctx, view, now.Grants, now.Grants)
	if slices.ContainsFunc(now.Grants, opensToIAM) {
		grants = append(grants, iamGrants(view.Table, &savedAccess{Governance: now})...)
	}
	return putBack(ctx, unheard, grants[:min(grantsPerStep, len(grants))], c.lake.Grant)
}

// repeatTags assigns those of listed that are certainly the view's own. Assigning an inherited one would pin it.
func (c *change) repeatTags(ctx context.Context, view View, listed []lakeformation.Assignment) error {
	if len(listed) == 0 {
		return nil
	}
	assigned, err := c.lake.AssignedTags(ctx, lakeformation.TableTarget(view.Table))
	if err != nil {
		return err
	}
	tags := lakeformation.Governance{Tags: listed}
	others := lakeformation.Difference(tags, lakeformation.Governance{Tags: ownTags(view, assigned)})
	return c.lake.Assign(ctx, tags.Amended(lakeformation.Amendment{Removed: others.Removed}).
		Amended(lakeformation.Amendment{Removed: others.Added}).Tags)
}

// checkMayCreate asks IAM whether the definer may create the view. A resource
// policy, which the simulator does not see, can allow what nothing else does.
func (c *change) checkMayCreate(ctx context.Context, spec Spec, old View) error {
	scope := c.clients.Scope
	check := func(action, resource string, keys map[string]string, hasNoPolicy func() bool) error {
		result, err := iamsim.Check(ctx, c.clients.IAM, iamsim.Request{
			Principal: spec.Definer, Region: c.clients.Scope.Region, Actions: []string{action}, Resources: []string{resource}, Context: keys,
		})
		certain := err == nil && result.Decision.Denied() && len(result.MissingContext) == 0
		if !certain || result.Decision == iamsim.ImplicitDeny && !hasNoPolicy() {
			return ctx.Err()
		}
		return fault.Needing(fmt.Errorf("%w: role %s is not allowed %s on %s", ErrDefiner, spec.Definer, action, resource),
			fault.NeedsDefinerPolicy)
	}
	err := check("glue:CreateTable", scope.TableARN(spec.View), nil, func() bool {
		_, err := c.glue.ResourcePolicy(ctx)
		return errors.Is(err, fault.ErrNotFound)
	})
	// Lake Formation creates a table of a registered bucket as its own role.
	if err != nil || !spec.View.Catalog.IsS3Tables() || old.registered {
		return err
	}
	bucket := scope.BucketARN(spec.View.Catalog)
	return check("s3tables:CreateTable", bucket, map[string]string{"s3tables:namespace": spec.View.Database}, func() bool {
		_, err := c.clients.S3Tables.GetTableBucketPolicy(ctx, &s3tables.GetTableBucketPolicyInput{TableBucketARN: &bucket})
		return fault.Is(err, "NotFoundException")
	})
}

// checkCreateGrant fails if Lake Formation would let the definer drop the view, and then not create it.
func (c *change) checkCreateGrant(ctx context.Context, spec Spec, old View) error {
	// In IAM mode a namespace is open whatever is listed on it.
	if spec.View.Catalog.IsS3Tables() && !old.registered {
		return nil
	}
	database := lakeformation.DatabaseTarget(spec.View.Catalog, spec.View.Database)
	mayCreate, err := consistency.Await(ctx, c.lagAfterWrite("LakeFormation"), func(ctx context.Context) (bool, error) {
		return !view.CannotCreateIn(ctx, c.lake, principal.ID(spec.Definer), database) || !c.seesAllGrants(ctx), ctx.Err()
	})
	if mayCreate || err != nil {
		return err
	}
	return fault.Needing(fmt.Errorf("%w: role %s lacks Lake Formation's CREATE_TABLE on %s", ErrDefiner, spec.Definer, database),
		fault.NeedsGrant)
}

// canRemake reports whether old can be built again, given that the query of next resolves. In doubt it says no.
func (c *change) canRemake(ctx context.Context, old, next Spec) bool {
	if old.Query.Text() == "" || len(old.Unbuildable()) > 0 || !principal.SameRole(old.Definer, next.Definer) {
		return false
	}
	sources, _, err := old.Sources()
	checked, _, _ := next.Sources()
	var columns []string
	for _, source := range sources {
		// The definer may have lost its access to a table that next does not read.
		if !slices.Contains(checked, source) {
			return false
		}
		table, err := c.getTable(ctx, source)
		if err != nil {
			return false
		}
		columns = append(columns, glue.ColumnNames(table)...)
	}
	return err == nil && old.Query.namesOnly(columns)
}

// syntaxWords need not be complete: one that is missing is taken for a column that is gone.
var syntaxWords = strings.Fields(`select distinct all as from join inner left right full outer cross on using where group by
	having union intersect except with and or not in is null true false like between case when then else end over
	partition order asc desc`)

// namesOnly reports whether every name in the query that may be a column is one of columns.
func (q Query) namesOnly(columns []string) bool {
	s := q.statement
	known := map[string]bool{}
	for _, name := range columns {
		known[name] = true
	}
	for _, name := range s.Tables() {
		known[name[len(name)-1]] = true
	}
	for i, t := range s.Tokens {
		if s.At(i + 1).Is(".") {
			known[t.Name()] = true
		}
	}
	for i, t := range s.Tokens {
		if t.IsName() && !known[t.Name()] && !s.Keyword(i, syntaxWords...) && !s.At(i-1).Is("as") && !s.At(i+1).Is("(") {
			return false
		}
	}
	return true
}
