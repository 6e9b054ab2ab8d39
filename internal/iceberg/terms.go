package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/sqltext"
)

const (
	identity = "identity"
	// void marks a partition field that was removed from a format version 1 table.
	void = "void"
)

// Term is a transform of a column, as partitions and sort orders use it.
type Term struct {
	// Transform is in the spelling of table metadata: "day", "bucket[16]", "identity".
	Transform string
	// Column is the field's full name.
	Column string
}

// SortTerm is one key of a sort order.
type SortTerm struct {
	Term
	Descending bool
	NullsLast  bool
}

// ParseTerm reads a column name or a transform of one: "region",
// "day(order_date)", "bucket(16, id)". CreateTable stores any text as a
// transform, leaving a table that no engine can write, so this is the only check.
func ParseTerm(text string) (Term, error) {
	s := scanner{rest: text}
	t := s.term()
	if err := s.end(); err != nil {
		return Term{}, err
	}
	return t, nil
}

// ParseSortTerm reads a term followed by an optional direction and null order:
// "amount desc nulls first". As in Spark, nulls sort as the smallest value
// unless the text says otherwise.
func ParseSortTerm(text string) (SortTerm, error) {
	s := scanner{rest: text}
	t := SortTerm{Term: s.term()}
	t.Descending = !s.keywords("asc") && s.keywords("desc")
	t.NullsLast = !s.keywords("nulls", "first") && (s.keywords("nulls", "last") || t.Descending)
	s.skipSpace()
	if s.rest != "" {
		s.expected("asc or desc, then nulls first or nulls last,")
	}
	if s.err != nil {
		return SortTerm{}, s.err
	}
	return t, nil
}

func (s *scanner) term() Term {
	name := s.path()
	if s.accept("[") {
		s.failf("write a transform as a function of its column, as in bucket(16, id)")
	}
	if !s.accept("(") {
		return Term{identity, name}
	}
	var t Term
	switch function := strings.ToLower(name); {
	case plainTransforms[function] != "":
		t = Term{plainTransforms[function], s.path()}
	case function == "bucket", function == "truncate":
		t = s.sizedTerm(function)
	default:
		s.failf("%q is not a transform. Write a column name, year(COLUMN), month(COLUMN), day(COLUMN), "+
			"hour(COLUMN), bucket(N, COLUMN) or truncate(N, COLUMN)", shorten(name))
	}
	s.expect(")")
	return t
}

// plainTransforms maps each spelling of a transform that takes only a column to Iceberg's.
// The plurals, date and date_hour are Spark's.
var plainTransforms = map[string]string{
	identity: identity,
	"year":   "year", "years": "year",
	"month": "month", "months": "month",
	"day": "day", "days": "day", "date": "day",
	"hour": "hour", "hours": "hour", "date_hour": "hour",
}

// sizedTerm reads the arguments of bucket or truncate. Spark and Athena put the number first, and Trino last.
func (s *scanner) sizedTerm(function string) Term {
	var column string
	n, numberFirst := s.number()
	// A minus sign starts no column, and is left to fail below.
	if !numberFirst && !s.accept("-") {
		column = s.path()
	}
	separated := s.accept(",")
	if separated && numberFirst {
		column = s.path()
	} else if separated {
		n, _ = s.number()
	}
	if n < 1 || !separated {
		s.failf("%[1]s takes a positive number and a column, as in %[1]s(16, id)", function)
	}
	return Term{fmt.Sprintf("%s[%d]", function, n), column}
}

// function splits "bucket[16]" into "bucket" and "16".
func (t Term) function() (name, width string) {
	name, width, _ = strings.Cut(strings.TrimSuffix(t.Transform, "]"), "[")
	return name, width
}

// String returns the term in the form that ParseTerm reads.
func (t Term) String() string {
	column := quotePath(t.Column)
	name, width := t.function()
	switch {
	case name == identity:
		return column
	case width != "":
		return fmt.Sprintf("%s(%s, %s)", name, width, column)
	}
	return fmt.Sprintf("%s(%s)", name, column)
}

// String returns the term in the form that ParseSortTerm reads.
func (t SortTerm) String() string {
	text := t.Term.String()
	if t.Descending {
		text += " desc"
	}
	switch {
	case t.Descending && !t.NullsLast:
		text += " nulls first"
	case !t.Descending && t.NullsLast:
		text += " nulls last"
	}
	return text
}

// Matches reports whether t, as a configuration wrote it, stands for a table's term.
func (t Term) Matches(actual Term) bool {
	return t.Transform == actual.Transform && (t.Column == actual.Column || strings.ToLower(t.Column) == actual.Column)
}

// Matches reports whether t, as a configuration wrote it, stands for a table's term.
func (t SortTerm) Matches(actual SortTerm) bool {
	return t.Term.Matches(actual.Term) && t.Descending == actual.Descending && t.NullsLast == actual.NullsLast
}

var (
	timestamps = []string{"timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns"}
	dates      = append([]string{"date"}, timestamps...)
	truncated  = []string{"int", "long", "decimal", "string", "binary"}
	hashed     = slices.Concat(truncated, dates, []string{"time", "uuid", "fixed"})
	// sourceTypes follows https://iceberg.apache.org/spec/#partition-transforms.
	sourceTypes = map[string][]string{
		"year": dates, "month": dates, "day": dates, "hour": timestamps,
		"truncate": truncated, "bucket": hashed,
		identity: slices.Concat(hashed, []string{"boolean", "float", "double"}),
	}
)

// check reports why the term cannot be computed from source.
func (t Term) check(source *place) error {
	name, _ := t.function()
	switch allowed := sourceTypes[name]; {
	case source.repeated:
		return fmt.Errorf("%s is inside a list or a map, so a row has no single value for it", source.path)
	case slices.Contains(allowed, source.Type.family()):
		return nil
	case name == identity:
		return fmt.Errorf("%s has type %s, whose values have no order", source.path, source.Type.brief())
	default:
		return fmt.Errorf("%s has type %s, and %s takes one of %s", source.path, source.Type.brief(), name,
			strings.Join(allowed, ", "))
	}
}

// IsIdentity reports whether the term is a plain column.
func (t Term) IsIdentity() bool { return t.Transform == identity }

// Spark writes the term for Spark's PARTITIONED BY.
func (t Term) Spark() string {
	column := sqltext.Backticks(strings.Split(t.Column, ".")...)
	switch name, width := t.function(); {
	case name == identity:
		return column
	case width != "":
		return fmt.Sprintf("%s(%s, %s)", name, width, column)
	default:
		return fmt.Sprintf("%ss(%s)", name, column)
	}
}
