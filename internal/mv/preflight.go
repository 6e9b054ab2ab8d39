package mv

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iamsim"
	"terraform-provider-lakehouse/internal/principal"
)

// maxDeniedRuns bounds the billed runs that are put down to consistency.PolicyLag.
const maxDeniedRuns = 3

// ErrDefiner is wrapped by errors that the definer role is to blame for.
var ErrDefiner = fault.At(fault.Argument("definer_role_arn"), errors.New("no job was started"))

// checkJob makes sure that a job has a place for its script and a role that
// Glue can assume, and notes how new the role is.
func (c *change) checkJob(ctx context.Context, spec Spec) error {
	if spec.Scratch.Bucket == "" {
		return ErrNoScratch
	}
	definer := spec.Definer
	account, _, name, _ := principal.ID(catalog.Trim(definer)).IAM()
	if account != c.clients.Scope.Account {
		return fmt.Errorf("%w: role %s is in another account, and a Glue job runs as a role of its own",
			ErrDefiner, definer)
	}
	c.roleChanged = c.clients.LastWrite("IAM")
	return c.retryWhileRoleIsNew(ctx, func(ctx context.Context) error {
		out, err := c.clients.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
		if fault.Is(err, "NoSuchEntity") {
			return fmt.Errorf("%w: role %s does not exist", ErrDefiner, definer)
		}
		if err != nil || out.Role == nil {
			return nil //nolint:nilerr // a caller need not be able to read roles; Glue will tell
		}
		if created := aws.ToTime(out.Role.CreateDate); created.After(c.roleChanged) {
			c.roleChanged = created
		}
		trust, err := url.PathUnescape(aws.ToString(out.Role.AssumeRolePolicyDocument))
		if err == nil && !strings.Contains(trust, "glue.amazonaws.com") && !strings.Contains(trust, `"*"`) {
			return fault.Needing(fmt.Errorf("%w: role %s does not trust glue.amazonaws.com", ErrDefiner, definer),
				fault.NeedsGlueRole)
		}
		return nil
	})
}

// checkDefiner is checkJob for a statement that hands the view to its definer.
func (c *change) checkDefiner(ctx context.Context, spec Spec) error {
	if err := c.checkJob(ctx, spec); err != nil {
		return err
	}
	return c.checkPassRole(ctx, spec.Definer)
}

// checkPassRole saves a billed job that would fail at its last step.
func (c *change) checkPassRole(ctx context.Context, definer string) error {
	return c.retryWhileRoleIsNew(ctx, func(ctx context.Context) error {
		result, err := iamsim.Check(ctx, c.clients.IAM, iamsim.Request{
			Principal: definer, Region: c.clients.Scope.Region, Actions: []string{"iam:PassRole"}, Resources: []string{definer},
			Context: map[string]string{"iam:PassedToService": "glue.amazonaws.com"},
		})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, iamsim.ErrOrganization):
			c.warn("Could not check iam:PassRole", "Role %s must pass itself, and %v. The job ran without that check.", definer, err)
		case err != nil:
			cure := passRoleCure(definer)
			c.warnNeeding(cure.Needs, "Could not check iam:PassRole",
				"%v\n\nThe job ran without that check, which needs iam:SimulatePrincipalPolicy. %s", err, cure.Text)
		case !result.Decision.Denied():
		case len(result.MissingContext) > 0:
			c.warn("Could not check iam:PassRole",
				"Whether %s may pass itself depends on %s, which only the real request has. "+
					"The job ran without that check.",
				definer, strings.Join(result.MissingContext, ", "))
		default:
			return fault.WithCure(fmt.Errorf("%w: role %s is not allowed iam:PassRole on itself", ErrDefiner, definer),
				passRoleCure(definer))
		}
		return nil
	})
}

func (c *change) retryWhileRoleIsNew(ctx context.Context, check func(context.Context) error) error {
	return consistency.Retry(ctx, consistency.IAMReadLag, func(error) bool {
		return time.Since(c.roleChanged) < consistency.IAMReadLag
	}, check)
}

// runAsDefiner runs the job, and again while a denial may only be IAM lagging.
// statements is asked before each run, as a failed one may have got partway.
func (c *change) runAsDefiner(ctx context.Context, statements func() ([]string, error)) error {
	for denials, pause := 0, time.Second; ; pause = min(3*pause, consistency.IAMReadLag) {
		sql, err := statements()
		if err != nil || len(sql) == 0 {
			return err
		}
		settled := time.Since(c.roleChanged) > consistency.PolicyLag &&
			c.clients.LagLeft(consistency.IAMReadLag, "LakeFormation") == 0
		err = c.job.run(ctx, sql)
		failure, failed := errors.AsType[*runFailure](err)
		if !failed || settled || !denied(failure.message) {
			return err
		}
		// A run that could not assume its role did nothing, and costs nothing.
		if !cannotAssume(failure.message) {
			denials++
		}
		if denials > maxDeniedRuns || consistency.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// checkTables makes sure that the view's database and its sources exist. What
// the caller cannot see the definer may, so only a certain absence counts.
func (c *change) checkTables(ctx context.Context, view catalog.Table, sources []catalog.Table) error {
	lag := max(c.lagAfterWrite("Glue"), c.lagAfterWrite("S3Tables"), c.lagAfterWrite("Athena"))
	return consistency.Retry(ctx, lag, func(error) bool { return true }, func(ctx context.Context) error {
		if _, err := c.glue.Database(ctx, view.Catalog, view.Database); errors.Is(err, fault.ErrNotFound) {
			err := fmt.Errorf("database %s does not exist in catalog %s, so no job was started; check the name",
				view.Database, view.Catalog)
			return fault.Needing(err, orderNeeds(view))
		}
		for _, source := range sources {
			if _, err := c.getTable(ctx, source); errors.Is(err, fault.ErrNotFound) {
				err := fmt.Errorf("the query reads %s, which does not exist, so no job was started; check the name%s",
					source, bucketCure(view, source))
				return fault.Needing(err, orderNeeds(source))
			}
		}
		return nil
	})
}

func orderNeeds(t catalog.Table) fault.Need {
	if t.Catalog.IsS3Tables() {
		return fault.NeedsCreatingFirst | fault.NeedsCatalog
	}
	return fault.NeedsCreatingFirst
}

// bucketCure explains a spark_name that was taken from a table of another bucket.
func bucketCure(view, source catalog.Table) string {
	if source.Catalog != view.Catalog || !view.Catalog.IsS3Tables() {
		return ""
	}
	return ". s3t_catalog, with which every spark_name starts, is the view's own bucket: " +
		"give any other bucket a name in catalog_aliases"
}

// checkFullTableAccess is for a job that asks Lake Formation for credentials to a general bucket:
// https://docs.aws.amazon.com/glue/latest/dg/security-access-control-fta.html
func (c *change) checkFullTableAccess(ctx context.Context) error {
	// To anybody else, a table that is open to IAM looks governed too.
	if !c.seesAllGrants(ctx) {
		return nil
	}
	off := errors.New("the view or one of its sources is in a registered general bucket, which a Glue job can reach only " +
		"if Lake Formation's setting AllowFullTableExternalDataAccess is on. It is off, so no job was started")
	return consistency.Retry(ctx, c.lagAfterWrite("LakeFormation"), func(error) bool { return true }, func(ctx context.Context) error {
		if settings, err := c.lake.Settings(ctx); err != nil || aws.ToBool(settings.AllowFullTableExternalDataAccess) {
			return nil //nolint:nilerr // the job will tell
		}
		return fault.WithCure(off, fault.Cure{
			Text: "In Lake Formation's console, under Application integration settings, allow external engines to access " +
				"data with full table access. That holds for every engine, and every table, in the account and Region.",
		})
	})
}

// governedCatalogs finds out which catalogs Lake Formation vends credentials for.
func (c *change) governedCatalogs(ctx context.Context, spec Spec, tables []catalog.Table) (map[catalog.ID]bool, error) {
	governed := map[catalog.ID]bool{}
	var buckets []catalog.ID
	for _, id := range spec.catalogs() {
		if id.IsS3Tables() {
			buckets = append(buckets, id)
		}
	}
	if len(buckets) > 0 {
		all := c.clients.Scope.ARN("s3tables", "bucket/*")
		_, err := c.clients.LakeFormation.DescribeResource(ctx, &lf.DescribeResourceInput{ResourceArn: &all})
		for _, id := range buckets {
			governed[id] = err == nil
		}
	}
	// That leaves general buckets, single table buckets, and callers who may not ask.
	for _, name := range tables {
		if governed[name.Catalog] {
			continue
		}
		if table, err := c.getTable(ctx, name); err == nil && table.IsRegisteredWithLakeFormation {
			open, err := c.openToIAM(ctx, name)
			governed[name.Catalog] = err != nil || !open
		}
	}
	return governed, ctx.Err()
}
