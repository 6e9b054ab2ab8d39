package glue

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/catalog"
)

const account = "111122223333"

func viewSources(text string) ([]catalog.Table, error) {
	query, err := QueryOf(&types.Table{DatabaseName: new("sales"), TableType: new("VIRTUAL_VIEW"), ViewOriginalText: &text})
	if err != nil {
		return nil, err
	}
	_, sources, err := query.Resolve(account)
	return Distinct(sources), err
}

func prestoView(sql string) string {
	definition, _ := json.Marshal(map[string]string{"originalSql": sql, "catalog": "awsdatacatalog", "schema": "sales"})
	return "/* Presto View: " + base64.StdEncoding.EncodeToString(definition) + " */"
}

var viewCases = map[string]string{
	`SELECT * FROM a, hr.b x LEFT JOIN "C" ON x.id = c.id, d WHERE 1 IN (1, 2) ORDER BY x, y`:  "[sales.a hr.b sales.c sales.d]",
	`WITH a AS (SELECT * FROM a), w (n, m) AS (SELECT 1, 2 FROM a) SELECT * FROM w, b`:         "[sales.a sales.b]",
	`SELECT extract(year FROM day), x IS DISTINCT FROM y, 'from z' FROM (a JOIN b ON true)`:    "[sales.a sales.b]",
	`SELECT (SELECT max(n) FROM a), m FROM b CROSS JOIN UNNEST(l) WITH ORDINALITY t (i, j), c`: "[sales.a sales.b sales.c]",
	`SELECT * FROM (VALUES (p), (q)) v UNION ALL TABLE a`:                                      "[sales.a]",
	`SELECT * FROM "s3tablescatalog/lake".ns.t`:                                                "[s3tablescatalog/lake.ns.t]",
}

func TestViewSources(t *testing.T) {
	for sql, want := range viewCases {
		if got, err := viewSources(prestoView(sql)); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", sql, got, err, want)
		}
	}
	for _, text := range []string{"SELECT 1", "/* Presto View: ! */", prestoView("SELECT * FROM mysql.db.t")} {
		if got, err := viewSources(text); err == nil {
			t.Errorf("%s: got %v, want an error", text, got)
		}
	}
}

func FuzzViewSources(f *testing.F) {
	for sql := range viewCases {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		sources, _ := viewSources(prestoView(sql))
		for _, source := range sources {
			if source.Catalog.Account != account {
				t.Errorf("%q reads %v", sql, source)
			}
		}
	})
}
