package iceberg

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// FormatVersionProperty asks for a version of the table format. Engines take it
// as a property, but it is a field of the metadata.
const FormatVersionProperty = "format-version"

const maxFormatVersion = 3

// reservedProperties are computed by Iceberg, which refuses or drops them.
var reservedProperties = []string{
	"uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary", "current-snapshot-timestamp-ms",
	"current-schema", "default-partition-spec", "default-sort-order",
}

// Definition is what a configuration asks of a table. A nil slice leaves that
// part of the table as it is; an empty one asks for none.
type Definition struct {
	Columns []Field
	Renames []Rename
	// AllowDrop holds the full names of the columns that may be dropped.
	AllowDrop []string
	// Foreign holds the ids of fields that others added. If Columns lacks one
	// and AllowDrop does not name it, it stays, where any other is a Problem.
	Foreign []int
	// IdentifierFields holds the full names of the fields that identify a row.
	IdentifierFields []string
	PartitionBy      []Term
	SortBy           []SortTerm
	// Properties are set; RemoveProperties are removed; all others stay.
	Properties       map[string]string
	RemoveProperties []string
}

// IsEmpty reports whether the definition asks for nothing.
func (d Definition) IsEmpty() bool {
	return d.Columns == nil && d.IdentifierFields == nil && d.PartitionBy == nil && d.SortBy == nil &&
		len(d.Properties)+len(d.RemoveProperties) == 0
}

// Change is what takes a table to a definition.
type Change struct {
	// Steps is empty if the table is as defined.
	Steps Steps
	// Warnings are things that are allowed, but may not have been meant.
	Warnings Problems

	// The table's shape after the change, with ids.
	Schema        Schema
	Spec          Spec
	SortOrder     SortOrder
	FormatVersion int

	// Commit makes the change, provided the table still has the shape it had.
	Commit Commit
}

// Diff works out how to take a table to a definition, without touching either.
// A nil table is one that does not exist yet. The error is always Problems.
func Diff(table *Metadata, want Definition) (*Change, error) {
	return diff(table, want, nil)
}

// IsNewAs reports whether a table has the shape that it would have if it had just been created from a
// definition. One with a snapshot holds someone's data, and never has.
func (m *Metadata) IsNewAs(d Definition) bool {
	change, err := Diff(m, Definition{Columns: d.Columns, PartitionBy: d.PartitionBy, SortBy: d.SortBy})
	return len(m.Refs) == 0 && err == nil && len(change.Steps) == 0
}

// StaleError says that a table changed after it was planned, in a way that
// applying the plan would undo.
type StaleError struct{ Reason string }

// Error gives the reason and the cure.
func (e *StaleError) Error() string {
	return "someone changed the table's schema, partitioning or sort order after the plan was made, " +
		"so nothing was committed. Plan again. Applying the old plan would have meant: " + e.Reason
}

// Rebase is Diff for the time of apply: planned is the table that the plan saw,
// and fresh the table now. Columns that others have added since are kept. Any
// step that the plan did not announce gives a StaleError.
func Rebase(planned, fresh *Metadata, want Definition) (*Change, error) {
	announced, err := Diff(planned, want)
	if err != nil {
		return nil, err
	}
	change, err := diff(fresh, want, planned)
	if err != nil {
		return nil, &StaleError{err.Error()}
	}
	known := make(map[Step]bool, len(announced.Steps))
	for _, step := range announced.Steps {
		known[step] = true
	}
	for _, step := range change.Steps {
		if !known[step] {
			return nil, &StaleError{step.String()}
		}
	}
	return change, nil
}

// differ holds the working of one Diff.
type differ struct {
	table *Metadata
	want  Definition
	// creating is true for a table that does not exist yet.
	creating bool
	// planned, if set, is the table that the plan saw.
	planned *Metadata

	before, after index
	formatVersion int
	lastColumnID  int
	renames       *renamer
	allowDrop     map[string]bool
	foreign       map[int]bool

	change   Change
	problems Problems
}

func diff(table *Metadata, want Definition, planned *Metadata) (*Change, error) {
	d := &differ{table: table, want: want, planned: planned, creating: table == nil}
	if d.creating {
		d.table = &Metadata{FormatVersion: DefaultFormatVersion, LastPartitionID: firstPartitionID - 1}
	}
	if want.Columns != nil || d.creating {
		problems := slices.Concat(CheckColumns(want.Columns), CheckRenames(want.Renames, want.Columns))
		if len(problems) > 0 {
			return nil, problems
		}
	}
	d.diffFormatVersion()
	beforeShape := len(d.change.Commit.Updates)
	d.diffSchema()
	d.diffSpec()
	d.diffSortOrder()
	d.checkSources()
	reshaped := len(d.change.Commit.Updates) > beforeShape
	d.diffProperties()
	if len(d.problems) > 0 {
		return nil, d.problems
	}
	d.change.Commit.Requirements = requirements(d.table, reshaped)
	return &d.change, nil
}

func (d *differ) step(s Step) { d.change.Steps = append(d.change.Steps, s) }

func (d *differ) update(u ...Update) {
	d.change.Commit.Updates = append(d.change.Commit.Updates, u...)
}

// CheckProperty reports why a table property cannot be set.
func CheckProperty(key, value string) error {
	switch {
	case key == "" || key != strings.TrimSpace(key):
		return fmt.Errorf("the key %q is empty or has white space around it; AWS would store it, "+
			"and no engine would find it", key)
	case slices.Contains(reservedProperties, key):
		return fmt.Errorf("%s is computed by Iceberg and cannot be set; remove it", key)
	case key == FormatVersionProperty:
		if n, err := strconv.Atoi(value); err != nil || n < 1 || n > maxFormatVersion || value != strconv.Itoa(n) {
			return fmt.Errorf("%s must be 1, 2 or 3, not %q", key, value)
		}
	}
	return nil
}

func (d *differ) propertyProblem(key, summary, detail string) {
	d.problems = append(d.problems, Problem{
		Part:    PartProperties,
		Index:   Whole,
		Key:     key,
		Summary: summary,
		Detail:  detail,
	})
}

func (d *differ) diffFormatVersion() {
	d.formatVersion = d.table.FormatVersion
	switch asked, err := strconv.Atoi(d.want.Properties[FormatVersionProperty]); {
	case err != nil: // Not asked for, or left for diffProperties to refuse.
	case asked < d.formatVersion && !d.creating:
		d.propertyProblem(FormatVersionProperty, "Table format cannot be downgraded", fmt.Sprintf(
			"The table has format version %d, and Iceberg cannot go back to %d. Set %[3]s to %[1]d, or leave it out.",
			d.formatVersion, asked, FormatVersionProperty))
	case asked != d.formatVersion:
		d.formatVersion = asked
		d.step(Step{Action: UpgradeFormat, To: strconv.Itoa(asked)})
		d.update(Update{Action: "upgrade-format-version", FormatVersion: asked})
	}
	d.change.FormatVersion = d.formatVersion
}

func (d *differ) diffProperties() {
	set := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(d.want.Properties)) {
		value := d.want.Properties[key]
		if err := CheckProperty(key, value); err != nil {
			d.propertyProblem(key, "Invalid table property", err.Error()+".")
		}
		if old, ok := d.table.Properties[key]; key != FormatVersionProperty && (!ok || old != value) {
			set[key] = value
			d.step(Step{Action: SetProperty, Name: key})
		}
	}
	if len(set) > 0 {
		d.update(Update{Action: "set-properties", Updates: set})
	}
	var remove []string
	for _, key := range slices.Sorted(slices.Values(d.want.RemoveProperties)) {
		if _, ok := d.table.Properties[key]; ok {
			remove = append(remove, key)
			d.step(Step{Action: RemoveProperty, Name: key})
		}
	}
	if len(remove) > 0 {
		d.update(Update{Action: "remove-properties", Removals: remove})
	}
}
