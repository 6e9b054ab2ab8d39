package iceberg

import (
	"fmt"
	"slices"
	"strings"
)

// Action is what a Step does.
type Action int

// The actions.
const (
	UpgradeFormat Action = iota
	AddField
	DropField
	RenameField
	WidenField
	MakeOptional
	SetDoc
	RemoveDoc
	ReorderFields
	Repartition
	Resort
	SetProperty
	RemoveProperty
	Identify
)

// Step is one part of a Change. Equal steps do the same to the same field.
type Step struct {
	Action Action
	// FieldID is the field that is changed or dropped, since its name may pass to another.
	FieldID int
	// Name is the field's full name, or the property's key. It is empty for the table itself.
	Name string
	// From and To are the full names, types, terms or format versions before and after.
	From, To string
}

// String says the step in words, such as "widen id from int to long".
func (s Step) String() string {
	switch s.Action {
	case UpgradeFormat:
		return "upgrade to format version " + s.To + ", which cannot be undone"
	case AddField:
		return "add " + s.Name
	case DropField:
		return "drop " + s.Name + " and its data"
	case RenameField:
		return "rename " + s.From + " to " + s.To
	case WidenField:
		return "widen " + s.Name + " from " + s.From + " to " + s.To
	case MakeOptional:
		return "make " + s.Name + " optional"
	case SetDoc:
		return "document " + s.Name
	case RemoveDoc:
		return "remove the doc of " + s.Name
	case ReorderFields:
		if s.Name == "" {
			return "reorder the columns"
		}
		return "reorder the fields of " + s.Name
	case Repartition:
		return s.layout("partition", "partitioning", "new data")
	case Resort:
		return s.layout("sort", "sorting", "new data")
	case Identify:
		return s.layout("identify", "identifying", "rows")
	case SetProperty:
		return "set property " + s.Name
	case RemoveProperty:
		return "remove property " + s.Name
	}
	return fmt.Sprintf("action %d", s.Action)
}

func (s Step) layout(verb, gerund, object string) string {
	switch {
	case s.From == "":
		return verb + " " + object + " by " + s.To
	case s.To == "":
		return "stop " + gerund + " " + object + " by " + s.From
	}
	return verb + " " + object + " by " + s.To + " instead of " + s.From
}

// Steps are the parts of a Change, in order.
type Steps []Step

// String says the steps in words.
func (steps Steps) String() string { return join(steps, "; ") }

// Rename reports whether a column or a nested field gets a new name.
func (steps Steps) Rename() bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return s.Action == RenameField })
}

func join[T fmt.Stringer](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, separator)
}
