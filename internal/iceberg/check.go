package iceberg

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// CheckColumns reports what makes a list of columns no schema at all.
func CheckColumns(columns []Field) Problems {
	var problems Problems
	all := places(columns)
	switch {
	case len(all) == 0:
		problems.addf(PartColumns, Whole, "Table has no columns",
			"Give the table at least one column. AWS would create it without any, but no engine could use it.")
	case len(all) > MaxFields:
		problems.addf(PartColumns, Whole, "Too many columns",
			"The table has %d columns and nested fields; this provider's limit is %d.", len(all), MaxFields)
		return problems
	}
	seen := make(map[string]bool, len(all))
	for _, p := range all {
		if seen[p.path] {
			problems.addf(PartColumns, p.column, "Duplicate column",
				"Two columns are named %q. Rename or remove one.", p.path)
		}
		seen[p.path] = true
	}
	return problems
}

// CheckColumnName reports why a new column or struct field may not have a name.
func CheckColumnName(name string) error {
	switch {
	case name == "":
		return errors.New("a column name must not be empty")
	case len(name) > MaxNameLength:
		return fmt.Errorf("%q is %d bytes long, and Glue takes at most %d", shorten(name), len(name), MaxNameLength)
	case name != strings.ToLower(name):
		// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-integrating-aws.html
		return fmt.Errorf("%q has upper-case letters. AWS would accept it, but Glue, Lake Formation and Athena "+
			"could then not use the table. Write it in lower case: %q", name, strings.ToLower(name))
	case name != strings.TrimSpace(name):
		return fmt.Errorf("%q starts or ends with white space. Write %q", name, strings.TrimSpace(name))
	case strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == '\uFEFF' }):
		return fmt.Errorf("%q holds a control character or a byte order mark. Remove it", name)
	}
	return nil
}

// checkNew reports what a field may not be when it is first given its name or
// type. Fields that a table already has are left in peace, so that any table
// can be imported, and then repaired.
func (d *differ) checkNew(p *place) {
	old := d.before.byID[p.ID]
	if old == nil || old.Name != p.Name {
		if err := CheckColumnName(p.Name); err != nil {
			d.problems.addf(PartColumns, p.column, "Invalid column name", "In column %s: %s.", shorten(p.path), err)
		}
	}
	if old != nil {
		return
	}
	switch need := p.Type.minFormatVersion(); {
	case need > d.formatVersion:
		d.problems.addf(PartColumns, p.column, "Type needs a newer table format",
			"%s has type %s, which needs format version %d. Set properties = { %q = \"%d\" }, "+
				"if every engine that reads the table supports it.",
			p.path, p.Type, need, FormatVersionProperty, need)
	case p.Type.Kind == Struct && len(p.Type.Fields) == 0:
		d.problems.addf(PartColumns, p.column, "Empty struct",
			"%s is a struct without fields, which Parquet cannot store. Give it a field.", p.path)
	case p.Type.Name == "unknown" && p.Required:
		d.problems.addf(PartColumns, p.column, "Column cannot be required",
			"%s has type unknown, which is always null. Make it optional.", p.path)
	}
}
