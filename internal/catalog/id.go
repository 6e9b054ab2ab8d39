package catalog

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// TableID is the readable id of a table or view: its catalog, database and name
// joined by dots, without the catalog if that is the account's default one.
func (s Scope) TableID(t Table) string {
	return strings.TrimPrefix(s.Short(t.Catalog)+"."+t.Database+"."+t.Name, ".")
}

// SplitTableID reads a TableID, whose catalog may have any of its forms or be a table bucket's name, a Glue
// ARN, or hashicorp/aws's ACCOUNT:DATABASE:NAME. A slash or a comma may stand for either dot.
func SplitTableID(id string) (catalogText, database, name string, ok bool) {
	rest := Trim(id)
	if table, ok := TableOfARN(rest); ok {
		// The catalog's ARN keeps the Region, so that a wrong one is noticed.
		prefix, _, _ := strings.Cut(rest, ":table/")
		rest = strings.TrimSuffix(prefix+":catalog/"+table.Catalog.Path(), "/") + "." + table.Database + "." + table.Name
	} else if parts := strings.Split(rest, ":"); len(parts) == 3 && IsAccountID(parts[0]) {
		rest = strings.Join(parts, ".")
	}
	cutLast := func() string {
		i := strings.LastIndexAny(rest, "./,")
		last := strings.ToLower(rest[i+1:])
		rest = rest[:max(i, 0)]
		return last
	}
	name, database = cutLast(), cutLast()
	if rest != ParentName && !IsAccountID(rest) && CheckBucketName(rest) == nil {
		rest = ID{Bucket: rest}.Path()
	}
	_, err := Parse(rest)
	return rest, database, name, err == nil && CheckGlueName(database) == nil && CheckGlueName(name) == nil
}

// ParseTableID reads the id of a table or view in a default catalog.
func (s Scope) ParseTableID(id string) (Table, error) {
	catalogText, database, name, ok := SplitTableID(id)
	in, err := s.Catalog(catalogText)
	if !ok || err == nil && !in.IsDefault() {
		return Table{}, fmt.Errorf("%q is not the id of a table or view in a database; write DATABASE.NAME, or its Glue ARN", id)
	}
	return Table{Catalog: in, Database: database, Name: name}, err
}

// ParseDatabaseID reads the name or ARN of a database in a default catalog, or hashicorp/aws's ACCOUNT:NAME.
func (s Scope) ParseDatabaseID(id string) (in ID, name string, err error) {
	text, catalogText := strings.ToLower(trimPath(id)), ""
	if prefix, rest, ok := strings.Cut(text, ":database/"); ok {
		catalogText, text = prefix+":catalog", rest
	} else if account, rest, ok := strings.Cut(text, ":"); ok && IsAccountID(account) {
		catalogText, text = account, rest
	}
	if CheckGlueName(text) != nil {
		return ID{}, "", fmt.Errorf("%q is not the id of a database in the default catalog; write its name or its ARN", id)
	}
	in, err = s.Catalog(catalogText)
	return in, text, err
}

// TableOfARN reads the Glue ARN of a table in a default or S3 Tables catalog.
func TableOfARN(text string) (Table, bool) {
	a, err := arn.Parse(text)
	parts := strings.Split(a.Resource, "/")
	switch {
	case err != nil || a.Service != "glue" || parts[0] != "table":
	case len(parts) == 3:
		return Table{Catalog: ID{Account: a.AccountID}, Database: parts[1], Name: parts[2]}, true
	case len(parts) == 5 && parts[1] == ParentName:
		return Table{Catalog: ID{Account: a.AccountID, Bucket: parts[2]}, Database: parts[3], Name: parts[4]}, true
	}
	return Table{}, false
}

// SparkName is the table's three-part name in the query of a materialized view.
// An S3 table has this name only in a view of its own bucket.
func (t Table) SparkName() string {
	parts := []string{t.Catalog.Spark(), t.Database, t.Name}
	for i, part := range parts {
		// Spark would read a name such as 2024 or 1e5 as a number, and a hyphen as a minus.
		if strings.IndexAny(part, "0123456789") == 0 || strings.Contains(part, "-") {
			parts[i] = "`" + part + "`"
		}
	}
	return strings.Join(parts, ".")
}
