package acctest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
)

const readerPolicy = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Resource":"*",` +
	`"Action":["glue:*","athena:*","s3:*","s3tables:*","lakeformation:GetDataAccess"]}]}`

// Role returns the ARN of "analyst" or "etl", which the sandbox starts with.
// On real AWS it makes a role with the same rights, and removes it afterwards.
func (e *Env) Role(name string) string {
	e.t.Helper()
	return e.IAMARN("role/" + e.RoleName(name))
}

// RoleName is the name of the role that Role returns.
func (e *Env) RoleName(name string) string {
	e.t.Helper()
	return e.fixture("role", name, e.makeRole)
}

// S3Bucket returns the name of "scratch" or "lake-data", which the sandbox
// starts with. On real AWS it makes a bucket, and removes it afterwards.
func (e *Env) S3Bucket(name string) string {
	e.t.Helper()
	return e.fixture("bucket", name, e.makeBucket)
}

func (e *Env) fixture(kind, name string, create func(context.Context, *client.Clients, string) error) string {
	e.t.Helper()
	if !Real() {
		return name
	}
	e.fixturesMu.Lock()
	defer e.fixturesMu.Unlock()
	key := kind + " " + name
	if e.fixtures[key] == "" {
		unique := "lakehouse-" + name + "-" + e.suffix
		if err := create(context.Background(), e.Clients(), unique); err != nil {
			e.t.Fatalf("making %s %s: %v", kind, unique, err)
		}
		e.fixtures[key] = unique
	}
	return e.fixtures[key]
}

func (e *Env) cleanUp(what string, remove func() error) {
	e.t.Cleanup(func() {
		if err := remove(); err != nil {
			e.t.Errorf("%s is left in the account: %v", what, err)
		}
	})
}

func (e *Env) makeRole(ctx context.Context, c *client.Clients, name string) error {
	trust := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":%q}}]}`, e.Account)
	role, err := c.IAM.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust})
	if err != nil {
		return err
	}
	e.cleanUp("role "+name, func() error {
		_, policyErr := c.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &name, PolicyName: &name})
		_, roleErr := c.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
		return errors.Join(policyErr, roleErr)
	})
	if _, err := c.IAM.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &name, PolicyName: &name, PolicyDocument: aws.String(readerPolicy)}); err != nil {
		return err
	}
	settings := e.Settings()
	settings.AssumeRoles = []client.AssumeRole{{Session: client.Session{RoleARN: aws.ToString(role.Role.Arn)}}}
	return consistency.Retry(ctx, 2*time.Minute, fault.AccessDenied, func(ctx context.Context) error {
		_, err := client.NewConnector(settings).Connect(ctx)
		return err
	})
}

func (e *Env) makeBucket(ctx context.Context, c *client.Clients, name string) error {
	in := &s3.CreateBucketInput{Bucket: &name}
	// S3 refuses us-east-1 as a location constraint.
	if e.Region != "us-east-1" {
		in.CreateBucketConfiguration = &s3types.CreateBucketConfiguration{LocationConstraint: s3types.BucketLocationConstraint(e.Region)}
	}
	if _, err := c.S3.CreateBucket(ctx, in); err != nil {
		return err
	}
	e.cleanUp("S3 bucket "+name, func() error {
		for pages := s3.NewListObjectsV2Paginator(c.S3, &s3.ListObjectsV2Input{Bucket: &name}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, object := range page.Contents {
				if _, err := c.S3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &name, Key: object.Key}); err != nil {
					return err
				}
			}
		}
		_, err := c.S3.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: &name})
		return err
	})
	return nil
}
