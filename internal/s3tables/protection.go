package s3tables

import (
	"context"
	"fmt"
	"maps"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

// ProtectionTag marks a table that must not be deleted, for whoever does not hold its
// state. AWS attaches no meaning to it. It is never among the tags that are read of a table.
const ProtectionTag = "lakehouse:deletion-protection"

// LeavesRoomForProtection reports whether a table with these tags can have the ProtectionTag too.
func LeavesRoomForProtection(tags map[string]string) bool { return len(tags) < maxTags }

func withProtection(tags map[string]string) map[string]string {
	all := map[string]string{ProtectionTag: "true"}
	maps.Copy(all, tags)
	return all
}

// SetProtection puts the ProtectionTag on a table or takes it off. It writes nothing if that is so already.
func (s *Tables) SetProtection(ctx context.Context, ref tablestore.Ref, on bool) error {
	has, err := isProtected(ctx, s.aws, ref)
	switch {
	case err == nil && has == on:
	case on:
		err = retag(ctx, s.aws, ref.ARN, withProtection(nil), nil)
	default:
		err = retag(ctx, s.aws, ref.ARN, nil, []string{ProtectionTag})
	}
	if err != nil {
		return fmt.Errorf("changing the tag %s of table %s: %w", ProtectionTag, ref.Table, err)
	}
	return nil
}

// CheckUnprotected looks for the ProtectionTag.
func (s *Tables) CheckUnprotected(ctx context.Context, ref tablestore.Ref) error {
	return checkUnprotected(ctx, s.aws, ref)
}

func checkUnprotected(ctx context.Context, c *client.Clients, ref tablestore.Ref) error {
	protected, err := isProtected(ctx, c, ref)
	if protected {
		return &tablestore.ProtectedError{Tables: []tablestore.Ref{ref}}
	}
	return err
}

// TablesToEmpty lists a bucket's tables. If any of them may not be deleted, the
// list comes with a *tablestore.ProtectedError or tablestore.ErrProtectionUnknown.
func (m Buckets) TablesToEmpty(ctx context.Context, id catalog.ID) ([]tablestore.Ref, error) {
	tables, err := m.Tables(ctx, id, "")
	if err != nil {
		return nil, err
	}
	return tables, tablestore.CheckUnprotected(ctx, tables, func(ctx context.Context, t tablestore.Ref) error { return checkUnprotected(ctx, m.Clients, t) })
}

// isProtected is false for a table that is gone.
func isProtected(ctx context.Context, c *client.Clients, ref tablestore.Ref) (bool, error) {
	out, err := c.S3Tables.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: &ref.ARN})
	if err != nil {
		if missing(err) {
			return false, nil
		}
		return false, fmt.Errorf("%w: %s: %w", tablestore.ErrProtectionUnknown, ref.Table, err)
	}
	_, has := out.Tags[ProtectionTag]
	return has, nil
}

// createProtected is createTable with the ProtectionTag, if that is asked for, and reports whether
// the table has it. Tags take a permission of their own, without which the table is still made.
func (s *Tables) createProtected(ctx context.Context, n tablestore.NewTable, in *sdk.CreateTableInput) (tableVersion, bool, error) {
	if n.Protected && LeavesRoomForProtection(n.Tags) {
		tagged := *in
		tagged.Tags = withProtection(n.Tags)
		if at, err := s.createTable(ctx, n, &tagged); !fault.AccessDenied(err) {
			return at, true, err
		}
	}
	at, err := s.createTable(ctx, n, in)
	return at, false, err
}
