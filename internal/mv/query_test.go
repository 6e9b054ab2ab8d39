package mv

import (
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/sqltext"
)

func TestParseQuery(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a FROM c.d.t ORDER BY a":                         "ORDER BY",
		"SELECT a FROM (SELECT a FROM c.d.t\nsort  /**/ by a) x": "line 2: a materialized view cannot have SORT BY",
		"(SELECT a FROM c.d.t) CLUSTER BY a":                     "CLUSTER BY",
		"SELECT a FROM c.d.t limit 10":                           "LIMIT",
		"SELECT a FROM c.d.t LIMIT ALL":                          "LIMIT",
		"SELECT a FROM c.d.t OFFSET 1":                           "OFFSET",
		"SELECT a AS `__IVM_x` FROM c.d.t":                       "__ivm",
		"SELECT rand() AS r":                                     "different result",
		"SELECT a FROM c.d.t WHERE d < current_date":             "different result",
		"CREATE MATERIALIZED VIEW v AS SELECT 1":                 "only the SELECT",
		"DROP TABLE t":                                           "must start with SELECT",
		"SELECT 1; DROP TABLE t":                                 "only one statement",
		"SELECT 1) AS x --":                                      "no opening one",
		"SELECT '" + strings.Repeat("x", MaxQueryLength) + "'":   "limit is 65536",

		`SELECT 'order by', "limit 1", 'it\'s __ivm_x' /* LIMIT 1 */ FROM c.d.t -- ORDER BY a`: "",
		"SELECT rank() OVER (PARTITION BY a ORDER BY b) AS r FROM c.d.t":                       "",
		"SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a) AS p FROM c.d.t":                "",
		"SELECT limit, t.offset, a AS limit, `order`, now, t.uuid FROM c.d.t WHERE limit > 1":  "",
		"\uFEFFWITH x AS (SELECT 1 AS a)\r\nSELECT a FROM x;\r\n":                              "",
	} {
		_, err := ParseQuery(sql)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("ParseQuery(%.70q) = %v; want %q", sql, err, want)
		}
	}
}

func TestIncrementalBlockers(t *testing.T) {
	for sql, want := range map[string][]string{
		"SELECT a, count(*), SUM(b), 'avg(x) left join' FROM c.d.t WHERE a IS DISTINCT FROM left(b, 1) GROUP BY a": {},
		"SELECT a, avg(b), max(b), MAX(c) FROM c.d.t GROUP BY a":                                                   {"AVG", "MAX"},
		"SELECT count(DISTINCT a) FROM c.d.t":                                                                      {"DISTINCT"},
		"SELECT sum(a) OVER (ORDER BY b) FROM c.d.t":                                                               {"window function"},
		"SELECT sum(a) FROM c.d.t LEFT OUTER JOIN c.d.u USING (a)":                                                 {"LEFT JOIN", "join with an aggregate"},
		"SELECT sum(a) FROM c.d.t, c.d.u":                                                                          {"join with an aggregate"},
		"SELECT sum(a) FROM c.d.t UNION ALL (SELECT 1)":                                                            {"UNION"},
		"SELECT sum(a) FROM c.d.t WHERE a IN (SELECT a FROM c.d.u)":                                                {"subquery"},
		"WITH x AS (SELECT a FROM c.d.t) SELECT sum(a) FROM x":                                                     {"WITH"},
		"SELECT a FROM c.d.t JOIN c.d.u USING (a)":                                                                 {"no aggregate"},
		"SELECT sum(a) FROM Spark_Catalog.d.t":                                                                     {"Hive source"},
	} {
		var got []string
		for _, blocker := range IncrementalBlockers(sql) {
			cause, _, _ := strings.Cut(blocker, ":")
			got = append(got, cause)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q; want %q", sql, got, want)
		}
	}
}

func TestBlockerThatNamesFormatVersion3GivesItsLimits(t *testing.T) {
	got := strings.Join(IncrementalBlockers("SELECT a FROM c.d.t"), "\n")
	for _, want := range []string{"only for EMR 8.2", "version 3, which Athena cannot read"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

func TestQueryDoubt(t *testing.T) {
	for sql, want := range map[string]bool{
		"WITH x AS (SELECT 1 AS a) SELECT a FROM x":                   true,
		"SELECT a FROM (WITH x AS (SELECT 1 AS a) SELECT a FROM x) y": true,
		"SELECT a, 'with' AS b FROM c.d.t GROUP BY a WITH ROLLUP":     false,
	} {
		if q, _ := ParseQuery(sql); (q.Doubt() != nil) != want {
			t.Errorf("%s: %v", sql, q.Doubt())
		}
	}
}

func TestNamesOnly(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT o.A, sum(`b`) AS total FROM c.d.t o WHERE b IS NOT NULL GROUP BY a": true,
		"SELECT gone AS a FROM c.d.t":         false,
		"SELECT a FROM c.d.t o WHERE o.gone":  false,
		"SELECT a FROM c.d.t WHERE `end` > 0": false,
	} {
		if q, _ := ParseQuery(sql); q.namesOnly([]string{"a", "b"}) != want {
			t.Errorf("%s: want %t", sql, want)
		}
	}
}

func TestSchedule(t *testing.T) {
	for text, want := range map[string]string{
		"1h": "1 HOUR", " 6 Hours ": "6 HOURS", "360m": "6 HOURS", "1h30m": "90 MINUTES", "1.5h": "90 MINUTES", "2d": "48 HOURS", "90d": "2160 HOURS",
	} {
		if s, err := ParseSchedule(text); err != nil || s.clause() != "SCHEDULE REFRESH EVERY "+want {
			t.Errorf("ParseSchedule(%q) = %s, %v", text, s.clause(), err)
		}
	}
	for text, want := range map[string]string{
		"": "not an interval", "6": "not an interval", "-1h": "not an interval", "1mo": "not an interval", "0h": "too short", "9m": "too short",
		"91d": "90 days", "999999999w": "90 days", "1h1s": "whole number",
	} {
		if _, err := ParseSchedule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSchedule(%q) = %v; want %q", text, err, want)
		}
	}
	if half := Schedule(30 * time.Minute); half.Check(DefaultGlueVersion) == nil || half.Check(MinutesGlueVersion) != nil {
		t.Error("30 minutes must need Glue 6.0")
	}
}

func TestGlueVersion(t *testing.T) {
	for text, want := range map[string]string{"5.1": "5.1", "6": "6.0", "5.10": "5.10", "5.0": "", "4.9": "", "five": ""} {
		if v, err := ParseGlueVersion(text); (err != nil) != (want == "") || err == nil && v.String() != want {
			t.Errorf("ParseGlueVersion(%q) = %s, %v", text, v, err)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("WITH x (a) AS (SELECT a FROM c.d.t, (u JOIN v)) SELECT sum(a) OVER (ORDER BY a) FROM x -- \\")
	f.Fuzz(func(t *testing.T, sql string) {
		q, err := ParseQuery(sql)
		if err != nil {
			return
		}
		// However the query ends, it must stay inside the statement that wraps it.
		wrapped, err := scanQuery(q.CheckSQL())
		if err != nil || len(wrapped.parent) != len(q.parent)+9 || IncrementalBlockers(sql) == nil {
			t.Fatalf("%q does not stay one query: %v", sql, err)
		}
		if slices.ContainsFunc(q.statement.Tables(), func(name sqltext.TableName) bool { return len(name) == 0 }) {
			t.Fatalf("%q reads a table without a name", sql)
		}
	})
}

func FuzzSchedule(f *testing.F) {
	f.Add("1d 2.5h30m")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseSchedule(text)
		if again, againErr := ParseSchedule(s.String()); err == nil && (againErr != nil || again != s) {
			t.Fatalf("%q prints as %s, which reads as %s, %v", text, s, again, againErr)
		}
	})
}

func TestParseID(t *testing.T) {
	scope := catalog.Scope{Partition: "aws", Region: "us-east-1", Account: "111122223333"}
	for id, want := range map[string]string{
		"Sales.Totals\n":                                                              "sales.totals",
		"111122223333.sales.totals":                                                   "sales.totals",
		"s3tablescatalog/lake/sales/totals":                                           "s3tablescatalog/lake.sales.totals",
		"111122223333:s3tablescatalog/lake.sales.totals":                              "s3tablescatalog/lake.sales.totals",
		"arn:aws:s3tables:us-east-1:111122223333:bucket/lake.sales.totals":            "s3tablescatalog/lake.sales.totals",
		"arn:aws:glue:us-east-1:111122223333:table/s3tablescatalog/lake/sales/totals": "s3tablescatalog/lake.sales.totals",
		"arn:aws:glue:us-east-1:111122223333:table/sales/totals":                      "sales.totals",
		"totals": "", "s3tablescatalog/lake.totals": "", "lake/sales/totals": "s3tablescatalog/lake.sales.totals",
	} {
		text, database, name, err := ParseID(id)
		in, _ := scope.Catalog(text)
		if got := scope.TableID(catalog.Table{Catalog: in, Database: database, Name: name}); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("ParseID(%q) = %s, %v; want %s", id, got, err, want)
		}
	}
}

func FuzzParseID(f *testing.F) {
	f.Add("444455556666:s3tablescatalog/lake.sales.totals")
	f.Add("arn:aws:glue:us-east-1:111122223333:table/sales/totals")
	scope := catalog.Scope{Partition: "aws", Region: "us-east-1", Account: "111122223333"}
	f.Fuzz(func(t *testing.T, id string) {
		text, database, name, err := ParseID(id)
		in, scopeErr := scope.Catalog(text)
		if err != nil || scopeErr != nil {
			return
		}
		printed := scope.TableID(catalog.Table{Catalog: in, Database: database, Name: name})
		if text2, database2, name2, err := ParseID(printed); err != nil || text2 != scope.Short(in) || database2 != database || name2 != name {
			t.Fatalf("%q prints as %q, which reads differently: %v", id, printed, err)
		}
	})
}
