package catalog

import (
	"cmp"
	"fmt"
	"strings"
)

// Scope is the partition, Region and account that the provider works in.
type Scope struct {
	Partition string
	Region    string
	Account   string
}

// PartitionOf returns the partition that a Region lies in.
func PartitionOf(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}

// Resolve fills in the account that ref left out. An ARN of another Region is
// an error: the request would reach a namesake in this Region instead.
func (s Scope) Resolve(ref Ref) (ID, error) {
	if ref.Region != "" && (ref.Region != s.Region || ref.Partition != s.Partition) {
		return ID{}, fmt.Errorf("the ARN is in Region %s of partition %s, but the provider works in %s of %s; "+
			"use a provider configuration for that Region",
			ref.Region, ref.Partition, s.Region, s.Partition)
	}
	return ID{Account: cmp.Or(ref.Account, s.Account), Bucket: ref.Bucket, Parent: ref.Parent}, nil
}

// Catalog parses and resolves a catalog.
func (s Scope) Catalog(text string) (ID, error) {
	ref, err := Parse(text)
	if err != nil {
		return ID{}, err
	}
	return s.Resolve(ref)
}

// Bucket parses and resolves a table bucket's name or ARN.
func (s Scope) Bucket(text string) (ID, error) {
	ref, err := ParseBucket(text)
	if err != nil {
		return ID{}, err
	}
	return s.Resolve(ref)
}

// Default is the account's default catalog.
func (s Scope) Default() ID { return ID{Account: s.Account} }

// Parent is the account's s3tablescatalog.
func (s Scope) Parent() ID { return ID{Account: s.Account, Parent: true} }

// Short is the shortest form of a catalog that means id in this scope: the form
// that import writes to state. It is empty for the account's default catalog.
func (s Scope) Short(id ID) string {
	if id.Account == s.Account {
		return id.Path()
	}
	return id.Glue()
}

// ARN is the ARN of a regional resource of the scope's account.
func (s Scope) ARN(service, resource string) string {
	return s.arnIn(s.Account, service, resource)
}

// IAMARN is the ARN of one of the account's roles, users or policies, given as in "role/PATH/NAME".
func (s Scope) IAMARN(resource string) string {
	return "arn:" + s.Partition + ":iam::" + s.Account + ":" + resource
}

// BucketARN is the ARN of the table bucket behind id.
func (s Scope) BucketARN(id ID) string {
	return s.arnIn(id.Account, "s3tables", "bucket/"+id.Bucket)
}

// CatalogARN is the Glue ARN of id.
func (s Scope) CatalogARN(id ID) string {
	return s.arnIn(id.Account, "glue", joinPath("catalog", id.Path()))
}

// DatabaseARN is the Glue ARN of a database.
func (s Scope) DatabaseARN(id ID, database string) string {
	return s.arnIn(id.Account, "glue", joinPath("database", id.Path())+"/"+database)
}

// Reported is Short, and the account's id for its default catalog.
func (s Scope) Reported(id ID) string { return cmp.Or(s.Short(id), s.Account) }

// TableARN is the Glue ARN of a table.
func (s Scope) TableARN(t Table) string {
	return s.arnIn(t.Catalog.Account, "glue", joinPath("table", t.Catalog.Path())+"/"+t.Database+"/"+t.Name)
}

func (s Scope) arnIn(account, service, resource string) string {
	return "arn:" + s.Partition + ":" + service + ":" + s.Region + ":" + account + ":" + resource
}

func joinPath(kind, path string) string {
	if path == "" {
		return kind
	}
	return kind + "/" + path
}
