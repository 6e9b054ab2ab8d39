package sqltext

import "strings"

// Backticks quotes each part of a name for Spark or for Athena's DDL, and
// joins the parts with dots.
func Backticks(parts ...string) string { return qualify("`", parts) }

// DoubleQuotes quotes each part of a name for Athena's queries and DML, and
// joins the parts with dots.
func DoubleQuotes(parts ...string) string { return qualify(`"`, parts) }

// Literal writes s as a string literal for Athena's queries and DML.
func Literal(s string) string { return qualify("'", []string{s}) }

// IsPlainName reports whether name consists of ASCII letters, digits and
// underscores only, and is not empty.
func IsPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r > 127 || !isWordRune(r) })
}

func qualify(quote string, parts []string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = quote + strings.ReplaceAll(part, quote, quote+quote) + quote
	}
	return strings.Join(quoted, ".")
}

// SparkLiteral writes s as a string literal for Spark, in which a backslash escapes.
func SparkLiteral(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}
