package glue

import (
	"fmt"

	"terraform-provider-lakehouse/internal/catalog"
)

// WrongKindError says that a name belongs to another kind of entry than was looked for.
type WrongKindError struct {
	Name catalog.Table
	Kind Kind
	// Wanted is empty if several kinds would do.
	Wanted Kind
}

func (e *WrongKindError) Error() string {
	if e.Wanted == "" {
		return fmt.Sprintf("%s is %s", e.Name, e.Kind)
	}
	return fmt.Sprintf("%s is %s, not %s", e.Name, e.Kind, e.Wanted)
}
