package iceberg

import (
	"fmt"
	"strings"
)

// Part names the part of a Definition that a Problem is about. The values are
// the names of the table resource's attributes.
type Part string

// The parts of a Definition.
const (
	PartColumns     Part = "columns"
	PartRenames     Part = "renames"
	PartIdentifiers Part = "identifier_fields"
	PartPartitionBy Part = "partition_by"
	PartSortBy      Part = "sort_by"
	PartProperties  Part = "properties"
)

// Whole is the Index of a Problem that is about no one element.
const Whole = -1

// Problem is a fault in a definition, or a warning about it, with its cure.
type Problem struct {
	Part Part
	// Index is the element of a list at fault, or Whole.
	Index int
	// Key is the property at fault, if any.
	Key     string
	Summary string
	Detail  string
}

// Problems is the error of a definition that cannot be applied.
type Problems []Problem

// Error lists the details, one a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Detail
	}
	return strings.Join(lines, "\n")
}

// mostProblems keeps one mistake in a generated schema from filling the screen.
const mostProblems = 20

func (ps *Problems) addf(part Part, index int, summary, format string, args ...any) {
	if len(*ps) < mostProblems {
		*ps = append(*ps, Problem{Part: part, Index: index, Summary: summary, Detail: fmt.Sprintf(format, args...)})
	}
}
