package e2e

// These tests ask AWS itself about rows of contributing/assumptions.md that no
// other test settles. Where the provider is right under two readings, they accept both and log which holds.

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/athena"
	athenatypes "github.com/aws/aws-sdk-go-v2/service/athena/types"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"
	lftypes "github.com/aws/aws-sdk-go-v2/service/lakeformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// atEnd undoes something after the test, whose own context has ended by then.
func atEnd(t *testing.T, undo func(context.Context) error) {
	t.Cleanup(func() {
		if err := undo(context.Background()); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
}

// soon reports whether something shows within the time that the provider gives it.
func soon(t *testing.T, lag time.Duration, look func(context.Context) (bool, error)) bool {
	t.Helper()
	shown, err := consistency.Await(t.Context(), lag, look)
	must(t, err)
	return shown
}

// fresh is Lake Formation with no read remembered.
func fresh(lake *accesstest.Lake) *lakeformation.Service {
	return accesstest.Services(lake.C).LakeFormation
}

func grantsOf(ctx context.Context, lake *accesstest.Lake, holder principal.ID, on lakeformation.Target) ([]lakeformation.Grant, error) {
	grants, err := fresh(lake).GrantsOn(ctx, on)
	return slices.DeleteFunc(grants, func(g lakeformation.Grant) bool { return g.Principal != holder }), err
}

func TestAccAssumedCaseOfTagKeys(t *testing.T) {
	env := acctest.New(t)
	api, key := env.Clients().LakeFormation, env.Name("Tier")
	_, err := api.CreateLFTag(t.Context(), &lf.CreateLFTagInput{TagKey: &key, TagValues: []string{"Gold"}})
	must(t, err)
	atEnd(t, func(ctx context.Context) error {
		_, err := api.DeleteLFTag(ctx, &lf.DeleteLFTagInput{TagKey: &key})
		return err
	})
	var tag *lf.GetLFTagOutput
	missing := func(err error) bool { return fault.Is(err, "EntityNotFoundException") }
	must(t, consistency.Retry(t.Context(), consistency.LakeFormationLag, missing, func(ctx context.Context) (err error) {
		tag, err = api.GetLFTag(ctx, &lf.GetLFTagInput{TagKey: &key})
		return err
	}))
	got := aws.ToString(tag.TagKey)
	t.Logf("%s = Gold reads back as %s = %q", key, got, tag.TagValues)
	if got != key && got != strings.ToLower(key) || !slices.Equal(tag.TagValues, []string{"gold"}) {
		t.Error("want the key in lower case or as written, and the value in lower case")
	}
}

func TestAccAssumedRoleMadeAgain(t *testing.T) {
	env := acctest.New(t)
	lake, name := accesstest.New(t, env), env.Name("lakehouse-again")
	database := lakeformation.DatabaseTarget(env.Default(), env.CatalogDatabase("again"))
	trust := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":%q}}]}`, env.Account)
	create := func() (role *iamtypes.Role) {
		taken := func(err error) bool { return fault.Is(err, "EntityAlreadyExists") }
		must(t, consistency.Retry(t.Context(), consistency.IAMWriteLag, taken, func(ctx context.Context) error {
			out, err := lake.C.IAM.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust})
			if err == nil {
				role = out.Role
			}
			return err
		}))
		return role
	}
	remove := func(ctx context.Context) error {
		_, err := lake.C.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
		return err
	}
	holder := principal.ID(aws.ToString(create().Arn))
	atEnd(t, remove)
	lake.Grant(holder, database, lakeformation.Describe)
	must(t, remove(t.Context()))
	// IAM's dates are whole seconds.
	must(t, consistency.Sleep(t.Context(), 2*time.Second))
	created := aws.ToTime(create().CreateDate)

	grants, err := grantsOf(t.Context(), lake, holder, database)
	must(t, err)
	if len(grants) == 0 {
		t.Skip("the old role's grant is not listed under its ARN, so there is no date to compare")
	}
	for _, g := range grants {
		if g.Updated.IsZero() || !g.Updated.Before(created) {
			t.Errorf("the old grant was last updated at %s, and the new role made at %s", g.Updated, created)
		}
	}
}

func TestAccAssumedDenialComesFirst(t *testing.T) {
	env := acctest.New(t)
	role := env.Role("analyst")
	api := env.ClientsAs(role).LakeFormation
	_, revokeErr := api.RevokePermissions(t.Context(), &lf.RevokePermissionsInput{
		Principal:   &lftypes.DataLakePrincipal{DataLakePrincipalIdentifier: &role},
		Resource:    &lftypes.Resource{Database: &lftypes.DatabaseResource{Name: aws.String(env.Name("absent"))}},
		Permissions: []lftypes.Permission{lftypes.PermissionDescribe},
	})
	location := "arn:" + env.Partition + ":s3:::" + env.S3Bucket("lake-data") + "/absent"
	_, deregisterErr := api.DeregisterResource(t.Context(), &lf.DeregisterResourceInput{ResourceArn: &location})
	for _, err := range []error{revokeErr, deregisterErr} {
		if !fault.AccessDenied(err) || !fault.Mentions(fault.Message(err), "not authorized to perform") {
			t.Errorf("want IAM's denial, got %v", err)
		}
	}
}

func TestAccAssumedRename(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireNoCatalog(t, env)
	id := catalog.ID{Account: env.Account, Bucket: env.Name("renames")}
	lake, w := accesstest.Stack(t, env, "mode-switch", id.Bucket)
	w.Set("allow_permission_reset", "true")
	if !acctest.Real() {
		// Stack sees to real AWS. Here it shows that the test leaves nothing in the stack's way.
		t.Cleanup(func() { w.Destroy() })
	}
	w.Apply()
	w.Set("access_mode", "lake_formation")
	w.Apply()

	// The table is the test's own, so that the stack's is as Terraform left it.
	sales, bucketARN := lakeformation.DatabaseTarget(id, "sales"), env.BucketARN(id)
	table, reader, key := lake.EmptyTable(sales, "before"), lake.Principal("analyst"), env.Name("moved")
	atEnd(t, func(ctx context.Context) error {
		_, err := lake.C.S3Tables.DeleteTable(ctx,
			&s3tables.DeleteTableInput{TableBucketARN: &bucketARN, Namespace: &table.Database, Name: &table.Table})
		return err
	})
	createTime := func(t *testing.T) (created time.Time) {
		missing := func(err error) bool { return fault.Is(err, "EntityNotFoundException") || fault.AccessDenied(err) }
		must(t, consistency.Retry(t.Context(), consistency.GlueTableLag, missing, func(ctx context.Context) error {
			out, err := lake.C.Glue.GetTable(ctx,
				&glue.GetTableInput{CatalogId: aws.String(id.Glue()), DatabaseName: &table.Database, Name: &table.Table})
			if err == nil {
				created = aws.ToTime(out.Table.CreateTime)
			}
			return err
		}))
		return created
	}
	created := createTime(t)
	lake.Grant(reader, table, lakeformation.Select)
	must(t, lake.LF.CreateTag(t.Context(), key, []string{"yes"}))
	atEnd(t, func(ctx context.Context) error { return fresh(lake).DeleteTag(ctx, key, []string{"yes"}) })

	tagged := t.Run("tag", func(t *testing.T) {
		must(t, lake.LF.Assign(t.Context(), []lakeformation.Assignment{{Target: table, Tags: map[string]string{key: "yes"}}}))
	})
	if !tagged {
		return
	}
	t.Run("search", func(t *testing.T) {
		found := soon(t, consistency.LakeFormationLag, func(ctx context.Context) (bool, error) {
			assigned, err := fresh(lake).AssignmentsOf(ctx, key, []string{"yes"})
			return len(assigned) == 1 && assigned[0].Target.Key() == table.Key(), err
		})
		if !found {
			t.Error("a search by the table's tag does not find it")
		}
	})

	// A date in whole seconds must be able to change.
	must(t, consistency.Sleep(t.Context(), time.Until(created.Add(2*time.Second))))
	_, err := lake.C.S3Tables.RenameTable(t.Context(),
		&s3tables.RenameTableInput{TableBucketARN: &bucketARN, Namespace: &table.Database, Name: &table.Table, NewName: aws.String("after")})
	must(t, err)
	table.Table = "after"

	t.Run("create_time", func(t *testing.T) {
		if now := createTime(t); now.IsZero() || !now.Equal(created) {
			t.Errorf("CreateTime went from %s to %s", created, now)
		}
	})
	t.Run("governance", func(t *testing.T) {
		if acctest.Real() {
			must(t, consistency.Sleep(t.Context(), consistency.LakeFormationLag))
		}
		grants, err := grantsOf(t.Context(), lake, reader, table)
		must(t, err)
		tags, err := fresh(lake).AssignedTags(t.Context(), table)
		must(t, err)
		keptGrant, keptTag := len(grants) > 0, tags.Table[key] != ""
		t.Logf("the grant was kept: %t; the tag was kept: %t", keptGrant, keptTag)
		if keptGrant != keptTag {
			t.Error("want both kept, or neither")
		}
	})
}

func TestAccAssumedAthena(t *testing.T) {
	env := acctest.New(t)
	api, output := env.Clients().Athena, "s3://"+env.S3Bucket("scratch")+"/athena/"
	// run returns the id of a query that succeeded.
	run := func(ctx context.Context, owner string) (string, error) {
		started, err := api.StartQueryExecution(ctx, &athena.StartQueryExecutionInput{
			QueryString:         aws.String("SELECT '" + rand.Text() + "'"),
			ResultConfiguration: &athenatypes.ResultConfiguration{OutputLocation: &output, ExpectedBucketOwner: &owner},
		})
		if err != nil {
			return "", err
		}
		return *started.QueryExecutionId, consistency.Until(ctx, func(ctx context.Context) (bool, string, error) {
			out, err := api.GetQueryExecution(ctx, &athena.GetQueryExecutionInput{QueryExecutionId: started.QueryExecutionId})
			if err != nil {
				return false, "", err
			}
			status := out.QueryExecution.Status
			if status.State == athenatypes.QueryExecutionStateFailed || status.State == athenatypes.QueryExecutionStateCancelled {
				err = fmt.Errorf("the query failed: %s", aws.ToString(status.StateChangeReason))
			}
			return status.State == athenatypes.QueryExecutionStateSucceeded, string(status.State), err
		})
	}
	first, err := run(t.Context(), env.Account)
	must(t, err)
	second, err := run(t.Context(), env.Account)
	must(t, err)

	t.Run("newest_first", func(t *testing.T) {
		inOrder := soon(t, consistency.ListingLag, func(ctx context.Context) (bool, error) {
			var ids []string
			for pages := athena.NewListQueryExecutionsPaginator(api, &athena.ListQueryExecutionsInput{}); pages.HasMorePages() && len(ids) < 50; {
				page, err := pages.NextPage(ctx)
				if err != nil {
					return false, err
				}
				ids = append(ids, page.QueryExecutionIds...)
			}
			return slices.Contains(ids, second) && slices.Index(ids, second) < slices.Index(ids, first), nil
		})
		if !inOrder {
			t.Error("the listing does not start with the newest queries")
		}
	})
	t.Run("bucket_owner", func(t *testing.T) {
		primary, err := api.GetWorkGroup(t.Context(), &athena.GetWorkGroupInput{WorkGroup: aws.String("primary")})
		if must(t, err); aws.ToBool(primary.WorkGroup.Configuration.EnforceWorkGroupConfiguration) {
			t.Skip("the workgroup overrides a query's own settings")
		}
		if _, err := run(t.Context(), "000000000001"); err == nil || !fault.Mentions(err.Error(), "bucket", "owner", "denied") {
			t.Errorf("want a refusal to write to a bucket of another owner, got %v", err)
		}
	})
}

func TestAccAssumedSimulatorArguments(t *testing.T) {
	env := acctest.New(t)
	role := env.Role("analyst")
	out, err := env.Clients().IAM.SimulatePrincipalPolicy(t.Context(), &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: &role,
		ActionNames:     []string{"glue:GetTable"},
		ContextEntries: []iamtypes.ContextEntry{
			{ContextKeyName: aws.String("aws:RequestedRegion"), ContextKeyType: "string", ContextKeyValues: []string{env.Region}},
			{ContextKeyName: aws.String("aws:PrincipalArn"), ContextKeyType: "string", ContextKeyValues: []string{role}},
			{ContextKeyName: aws.String("aws:PrincipalAccount"), ContextKeyType: "string", ContextKeyValues: []string{env.Account}},
			{ContextKeyName: aws.String("aws:PrincipalIsAWSService"), ContextKeyType: "boolean", ContextKeyValues: []string{"false"}},
			{ContextKeyName: aws.String("aws:SecureTransport"), ContextKeyType: "boolean", ContextKeyValues: []string{"true"}},
		},
		PolicyExclusionList: []iamtypes.PolicyIdentifier{
			&iamtypes.PolicyIdentifierMemberPolicyType{Value: iamtypes.PolicyIdentifierPolicyTypeScp},
		},
	})
	must(t, err)
	if slices.ContainsFunc(out.EvaluationResults, func(r iamtypes.EvaluationResult) bool { return r.EvalDecision != "allowed" }) {
		t.Errorf("the role's own policy allows the action, and the simulator says %+v", out.EvaluationResults)
	}
	if len(out.EvaluationResults) == 0 && !out.IsTruncated {
		t.Error("the simulator gave no answer")
	}
}
