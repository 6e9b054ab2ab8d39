package tablestore

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/iceberg"
)

// ProtectionProperty marks a table in a database, which takes no tags, as protected. It is never among a table's Properties.
const ProtectionProperty = "lakehouse.deletion-protection"

// IsMarked reports whether a table's metadata, which may be nil, has the ProtectionProperty.
func IsMarked(metadata *iceberg.Metadata) bool {
	return metadata != nil && metadata.Properties[ProtectionProperty] != ""
}

// ErrProtectionUnknown means that a table's mark of protection cannot be read.
var ErrProtectionUnknown = errors.New("cannot tell whether the table is protected")

// ProtectedError is the refusal to delete tables that are marked as protected.
type ProtectedError struct{ Tables []Ref }

func (e *ProtectedError) Error() string {
	return fmt.Sprintf("table %s is protected from deletion", e.Tables[0].Table)
}

// CheckUnprotected runs a Store's check of one table on many. Its *ProtectedError names all that are protected.
func CheckUnprotected(ctx context.Context, tables []Ref, check func(context.Context, Ref) error) error {
	protected := make([]bool, len(tables))
	err := consistency.Each(ctx, len(tables), func(ctx context.Context, i int) error {
		err := check(ctx, tables[i])
		if protected[i] = errors.As(err, new(*ProtectedError)); protected[i] {
			return nil
		}
		return err
	})
	refusal := &ProtectedError{}
	for i, table := range tables {
		if protected[i] {
			refusal.Tables = append(refusal.Tables, table)
		}
	}
	if len(refusal.Tables) > 0 {
		return refusal
	}
	return err
}
