package s3tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/tablestore"
)

// AWS accepts a rule whose role or destination is missing. A minute later it fails for each table, and it
// stays failed until the rule is put again: docs/api-semantics/table-replication-status.md.

const replicationService = "replication.s3tables.amazonaws.com"

// checkReplication refuses a rule that is certain to fail. What the caller may not read is taken on trust,
// and so is a destination in another account or Region.
func (m Buckets) checkReplication(ctx context.Context, r Replication) error {
	absent := func(what string) error {
		return fault.WithCure(fmt.Errorf("%s does not exist", what), fault.Cure{
			Text:  "Nothing was written: AWS would accept the rule, and then replicate nothing there.",
			Needs: fault.NeedsCreatingFirst,
		})
	}
	for _, arn := range r.Destinations {
		id, err := m.Scope.Bucket(arn)
		if err == nil && id.Account == m.Scope.Account && errors.Is(m.Exists(ctx, id), fault.ErrNotFound) {
			return fault.At(fault.Argument("destinations"), absent("the destination, table bucket "+id.Bucket+","))
		}
	}
	if _, err := m.trustPolicy(ctx, r.Role); fault.Is(err, "NoSuchEntity") {
		return fault.At(fault.Argument("role_arn"), absent("role "+r.Role))
	}
	return nil
}

// trustPolicy gives a new role time to show, and gives up on an IAM that the network does not reach.
func (m Buckets) trustPolicy(ctx context.Context, role string) (document string, err error) {
	if !strings.Contains(role, "::"+m.Scope.Account+":") {
		return "", errors.New("the role is another account's")
	}
	ctx, cancel := context.WithTimeout(ctx, consistency.IAMWriteLag)
	defer cancel()
	unseen := func(err error) bool { return fault.Is(err, "NoSuchEntity") }
	err = consistency.Retry(ctx, consistency.IAMReadLag, unseen, func(ctx context.Context) error {
		out, err := m.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: new(path.Base(role))})
		if err == nil && out.Role != nil {
			document = policy.Decode(out.Role.AssumeRolePolicyDocument)
		}
		return err
	})
	return document, err
}

// CheckReplicationTrust returns an error if the role's trust policy can be read, and does not name replication.
func (m Buckets) CheckReplicationTrust(ctx context.Context, role string) error {
	document, err := m.trustPolicy(ctx, role)
	trust, parseErr := policy.Parse(document)
	if err != nil || parseErr != nil || trust.Trusts(replicationService, "sts:AssumeRole") {
		return nil
	}
	return fault.At(fault.Argument("role_arn"), fmt.Errorf("role %s does not trust %s", role, replicationService))
}

// Replica is how one table's replication to one bucket stands.
type Replica struct {
	Source catalog.Table
	// Destination is a table bucket's ARN.
	Destination string
	// Status is pending, completed or failed.
	Status, Failure string
}

// Replicas returns the status of a table, or of each table of a bucket or namespace, in the order of their names.
// A table has none if no rule covers it, or for about a minute after the first does.
func (m Buckets) Replicas(ctx context.Context, of BucketOrTable) ([]Replica, error) {
	tables, err := m.tablesOf(ctx, of)
	if err != nil {
		return nil, err
	}
	var (
		mu       sync.Mutex
		replicas []Replica
	)
	err = inParallel(ctx, tables, func(ctx context.Context, t tablestore.Ref) error {
		out, err := m.S3Tables.GetTableReplicationStatus(ctx, &sdk.GetTableReplicationStatusInput{TableArn: &t.ARN})
		// A table that is itself a replica has no status.
		if missing(err) || fault.Says(err, "BadRequestException", "service managed") {
			return nil
		} else if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, d := range out.Destinations {
			replicas = append(replicas,
				Replica{t.Table, aws.ToString(d.DestinationTableBucketArn), string(d.ReplicationStatus), aws.ToString(d.FailureMessage)})
		}
		return nil
	})
	slices.SortFunc(replicas, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Source.Database, b.Source.Database), cmp.Compare(a.Source.Name, b.Source.Name),
			cmp.Compare(a.Destination, b.Destination))
	})
	return replicas, err
}

func (m Buckets) tablesOf(ctx context.Context, s BucketOrTable) ([]tablestore.Ref, error) {
	if !s.IsTable() {
		return m.Tables(ctx, s.Bucket, s.Namespace)
	}
	s, err := m.Locate(ctx, s)
	return []tablestore.Ref{{Table: catalog.Table{Catalog: s.Bucket, Database: s.Namespace, Name: s.Table}, ARN: s.ARN}}, err
}
