// Package mv creates, changes, refreshes and drops materialized views in the
// Glue Data Catalog. Only Spark can run their DDL, so each change is a
// short-lived Glue job that runs as the view's definer.
//
// AWS's rules for such views are at
// https://docs.aws.amazon.com/glue/latest/dg/materialized-views.html.
package mv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/sqltext"
)

// MaxQueryLength is the longest query, in bytes. A rebuild passes the query to
// its job twice, in base64, and Glue allows 260 KB of arguments.
const MaxQueryLength = 64 << 10

// nondeterministic lists Spark's functions whose result varies between runs.
// Those marked true may also be written without parentheses.
var nondeterministic = map[string]bool{
	"current_date": true, "current_timestamp": true, "curdate": false, "now": false, "localtimestamp": false,
	"rand": false, "randn": false, "random": false, "uuid": false, "shuffle": false,
	"monotonically_increasing_id": false, "spark_partition_id": false, "input_file_name": false,
}

// Query is the SELECT statement that defines a view.
type Query struct {
	statement sqltext.Statement
	// parent holds, for each token, the index of the opening parenthesis that
	// encloses it, or -1.
	parent []int
}

// ParseQuery reads a view's query, and refuses what AWS does not allow in one.
func ParseQuery(sql string) (Query, error) {
	q, err := scanQuery(sql)
	if err != nil {
		return Query{}, err
	}
	if size := len(q.Text()); size > MaxQueryLength {
		return Query{}, fmt.Errorf("the query is %d bytes long and the limit is %d, "+
			"because it travels in a Glue job's arguments; shorten it or split the view", size, MaxQueryLength)
	}
	switch q.statement.Verb() {
	case "select", "with", "from", "table", "values":
	case "create":
		return Query{}, errors.New("give only the SELECT that follows AS; " +
			"the provider writes the CREATE MATERIALIZED VIEW around it")
	default:
		return Query{}, errors.New("the query must start with SELECT or WITH")
	}
	for i, t := range q.statement.Tokens {
		if reason := q.forbidden(i); reason != "" {
			return Query{}, fmt.Errorf("line %d: %s", q.statement.Line(t), reason)
		}
	}
	return q, nil
}

// scanQuery reads a query without judging it, as for one that AWS has accepted.
func scanQuery(sql string) (Query, error) {
	statement, err := sqltext.Parse(sqltext.Spark, sql)
	if err != nil {
		return Query{}, err
	}
	if err := statement.CheckParentheses(); err != nil {
		return Query{}, err
	}
	q := Query{statement: statement, parent: make([]int, len(statement.Tokens))}
	open := -1
	for i, t := range statement.Tokens {
		if t.Is(")") {
			open = q.parent[open]
		}
		q.parent[i] = open
		if t.Is("(") {
			open = i
		}
	}
	return q, nil
}

// Text returns the query as it is sent to Spark.
func (q Query) Text() string { return q.statement.Text }

// CheckSQL is a statement that fails if the query does not resolve, and reads
// no rows. EXPLAIN would not do: Spark returns its errors as rows.
func (q Query) CheckSQL() string { return q.limitedTo(0) }

// TrialSQL is a statement that runs the query as far as its first row, which for an aggregate is all the way.
func (q Query) TrialSQL() string { return q.limitedTo(1) }

// sourceTrialsSQL reads one row of each source, and so fails if the definer cannot read or decrypt its files.
func (q Query) sourceTrialsSQL() (statements []string) {
	for _, name := range q.statement.Tables() {
		trial := "SELECT * FROM " + sqltext.Backticks(name...) + " LIMIT 1"
		if len(name) == 3 && !slices.Contains(statements, trial) {
			statements = append(statements, trial)
		}
	}
	return statements
}

func (q Query) limitedTo(rows int) string {
	return fmt.Sprintf("SELECT * FROM (\n%s\n) AS checked LIMIT %d", q.Text(), rows)
}

// Doubt says why AWS may be unable to refresh a view that it has created from the query.
func (q Query) Doubt() error {
	for i := range q.statement.Tokens {
		if q.opensWith(i) {
			return errors.New("the query has a WITH clause. AWS's guides say that such a view is refreshed in full, " +
				"but there is a report that its refreshes are refused. Write the clause as a subquery, " +
				"or try a refresh before you rely on the view")
		}
	}
	return nil
}

func (q Query) opensWith(i int) bool {
	return q.statement.Keyword(i, "with") && (i == 0 || q.statement.At(i-1).Is("(") && q.statement.At(i+1).IsName())
}

// SameQuery reports whether two queries differ only in their formatting.
func SameQuery(a, b string) bool { return sqltext.Equal(sqltext.Spark, a, b) }

func (q Query) forbidden(i int) string {
	s := q.statement
	t, after := s.At(i), s.At(i+1)
	bare, varies := nondeterministic[t.Name()]
	switch {
	case strings.HasPrefix(t.Name(), glue.InternalPrefix):
		return fmt.Sprintf("the name %s starts with %s, which AWS reserves for a view's own bookkeeping columns; "+
			"choose another name", t.Text, glue.InternalPrefix)
	case s.Keyword(i, "order", "sort", "cluster", "distribute") && after.Is("by") && s.OpensQuery(q.parent[i]):
		return fmt.Sprintf("a materialized view cannot have %s BY; remove it, "+
			"and sort in the queries that read the view", strings.ToUpper(t.Text))
	case s.Keyword(i, "limit", "offset") && s.OpensQuery(q.parent[i]) && q.isRowCount(i):
		return fmt.Sprintf("a materialized view cannot have %s; remove it, "+
			"and limit the rows in the queries that read the view", strings.ToUpper(t.Text))
	case varies && s.Keyword(i, t.Text) && (bare || after.Is("(")):
		return fmt.Sprintf("%s gives a different result on each run, "+
			"which AWS does not allow in a materialized view; use it in the queries that read the view", t.Text)
	}
	return ""
}

// isRowCount tells the clause LIMIT 10 from a column that is named limit.
func (q Query) isRowCount(i int) bool {
	before, after := q.statement.At(i-1), q.statement.At(i+1)
	if before.Is("select", "distinct", "where", "by", "and", "or", "on", "having", "when", "then", "else", ",") {
		return false
	}
	return after.Kind == sqltext.Number || after.Is("all", "(") || after.Is("cast") && q.statement.At(i+2).Is("(")
}
