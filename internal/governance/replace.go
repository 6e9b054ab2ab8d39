package governance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Predecessor is the governance of a table that has been deleted, for its successor to take over.
type Predecessor struct {
	table catalog.Table
	owed  Owed
	// policy is its resource policy, if that has a Deny, and arn the name by which that knows it.
	policy, arn string
}

// Lost names what goes with p if it gets no successor.
func (p Predecessor) Lost() (lost []string) {
	if !p.owed.IsZero() {
		lost = append(lost, "its Lake Formation settings")
	}
	if p.policy != "" {
		lost = append(lost, "its resource policy, which has a Deny")
	}
	return lost
}

// Delete deletes a table that is being replaced, unless that would expose what it hides.
// The error may be an ExposureError.
func (s *Service) Delete(ctx context.Context, ref tablestore.Ref, next Successor, consent access.Consent) (Predecessor, error) {
	defer s.lake.Renames.HoldOwners()()
	e := next.Replacing(ref.Table)
	verdict, err := s.judge(ctx, e, consent, false)
	if errors.Is(err, tablestore.ErrNoNamespace) {
		// The successor's namespace is yet to be made. It is taken to be like this one, but open by default.
		inPlace := e
		inPlace.To = e.From
		verdict, err = s.judge(ctx, inPlace, consent, false)
		if verdict.seen && !verdict.steps.wasOpen {
			verdict.steps.after.Close = lakeformation.Permissions{lakeformation.All}
		}
	}
	if err != nil {
		return Predecessor{}, err
	}
	old := Predecessor{table: ref.Table, owed: verdict.steps.after, arn: ref.ARN}
	old.policy, err = s.denyingPolicy(ctx, ref)
	if err != nil {
		return Predecessor{}, fmt.Errorf("reading the policy of table %s, which its successor must have: %w", ref.Table, err)
	}
	defer s.lake.Forget()
	return old, s.tables.Of(ref.Table).Delete(ctx, ref)
}

func holderOf(ref tablestore.Ref) s3tables.BucketOrTable {
	return s3tables.BucketOrTable{Bucket: ref.Catalog, Namespace: ref.Database, Table: ref.Name, ARN: ref.ARN}
}

// denyingPolicy is empty also for a caller who may not read a table's policy.
func (s *Service) denyingPolicy(ctx context.Context, ref tablestore.Ref) (string, error) {
	if !ref.Catalog.IsS3Tables() {
		return "", nil
	}
	document, err := s3tables.NewBuckets(s.clients).Policy(ctx, holderOf(ref))
	if errors.Is(err, fault.ErrNotFound) || fault.AccessDenied(err) {
		return "", nil
	}
	if parsed, problem := policy.Parse(document); problem == nil && !parsed.HasDeny() {
		return "", nil
	}
	return document, err
}

// InheritPolicy gives a table that has just been created the Deny of the one
// that it replaces, with the rest of that policy. It returns what it wrote, if anything.
// A table in a database has no policy of its own, and Succeed reports that loss.
func (s *Service) InheritPolicy(ctx context.Context, old Predecessor, ref tablestore.Ref) (string, error) {
	if old.policy == "" || !ref.Catalog.IsS3Tables() {
		return "", nil
	}
	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	document := strings.ReplaceAll(old.policy, old.arn, ref.ARN)
	return document, s3tables.NewBuckets(s.clients).SetPolicy(ctx, holderOf(ref), "", document)
}

// Succeed gives a table that has just been created the governance of the one that it replaces.
func (s *Service) Succeed(ctx context.Context, old Predecessor, made Successor) (out Outcome, err error) {
	if old.policy != "" && !made.Table.Catalog.IsS3Tables() {
		out.Lost = append(out.Lost, fmt.Errorf("table %s had a resource policy with a Deny, and a table in a database can have none; "+
			"deny the same in the policy of its S3 bucket, or in IAM", old.table))
	}
	if old.owed.IsZero() {
		return out, nil
	}
	defer s.lake.Renames.HoldOwners()()
	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	// The plan may not have known the successor's columns.
	e, owed := made.Replacing(old.table), old.owed
	owed.Grants = s.lake.StillWanted(owed.Grants)
	// The successor's fields have ids of their own, so the names change now.
	owed.Table, owed.Governance = e.To, e.Governance(owed.Governance)
	s.lake.Renames.Record(e.Rename)
	err = s.restore(ctx, owed, lakeformation.Rename{From: owed.Table, To: owed.Table}, e.After, &out)
	return out, err
}
