package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-lakehouse/internal/catalog"
)

const account = "111122223333"

var (
	scope     = catalog.Scope{Partition: "aws", Region: "us-east-1", Account: account}
	analytics = catalog.ID{Account: account, Bucket: "analytics"}
	job       = &GlueJob{Role: "subject", Scratch: &catalog.Location{Bucket: "scratch", Prefix: "glue"}}
	queries   = &Athena{Workgroup: "primary", Output: &catalog.Location{Bucket: "query-results", Prefix: "athena"}}
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func generate(t failer, in Intent) Document {
	t.Helper()
	if in.Scope == (catalog.Scope{}) {
		in.Scope = scope
	}
	d, _, err := Generate(in)
	if err != nil {
		t.Fatalf("Generate: %v", err)
	}
	return d
}

var patternToken = regexp.MustCompile(`\$\{[^}]*\}|(?s).`)

// matches follows IAM: * and ? are wildcards, ${*}, ${?} and ${$} are literal
// characters, and any other variable could be anything.
func matches(pattern, text string) bool {
	expression := patternToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "${*}" || token == "${?}" || token == "${$}":
			return regexp.QuoteMeta(token[2:3])
		case token == "*" || strings.HasPrefix(token, "${"):
			return ".*"
		case token == "?":
			return "."
		}
		return regexp.QuoteMeta(token)
	})
	return regexp.MustCompile("(?s)^" + expression + "$").MatchString(text)
}

func allows(d Document, action, resource string, keys map[string]string) bool {
	return slices.ContainsFunc(d, func(s Statement) bool {
		if !slices.Contains(s.Actions, action) || !slices.ContainsFunc(s.Resources, func(p string) bool { return matches(p, resource) }) {
			return false
		}
		return !slices.ContainsFunc(s.Conditions, func(c Condition) bool {
			value, sent := keys[c.Key]
			if !sent {
				return !strings.HasSuffix(c.Operator, "IfExists")
			}
			return !slices.ContainsFunc(c.Values, func(p string) bool { return p == value || c.Operator == "StringLike" && matches(p, value) })
		})
	})
}

func allowsOnTable(d Document, action string, t catalog.Table) bool {
	return allows(d, action, scope.BucketARN(t.Catalog)+"/table/0a", map[string]string{"s3tables:namespace": t.Database, "s3tables:tableName": t.Name})
}

func allowsInGlue(d Document, action string, t catalog.Table) bool {
	chain := []string{scope.CatalogARN(scope.Default()), scope.CatalogARN(t.Catalog), scope.DatabaseARN(t.Catalog, t.Database), scope.TableARN(t)}
	if t.Catalog.IsS3Tables() {
		chain = append(chain, scope.CatalogARN(scope.Parent()))
	}
	return !slices.ContainsFunc(chain, func(resource string) bool { return !allows(d, action, resource, nil) })
}

func TestPolicyAllowsExactlyTheIntent(t *testing.T) {
	catalogs := []catalog.ID{analytics, {Account: account, Bucket: "analytics-dev"}}
	databases, tables := []string{"sales", "sales_eu", "hr"}, []string{"orders", "orders_old", "staff"}
	entry := rapid.Custom(func(t *rapid.T) Allow {
		a := Allow{
			Access:   rapid.SampledFrom([]Access{Read, Write, Own, MaterializedView, Refresh, Maintain}).Draw(t, "access"),
			Catalog:  rapid.SampledFrom(catalogs).Draw(t, "catalog"),
			Database: rapid.SampledFrom(append(databases, "")).Draw(t, "database"),
		}
		if a.Database != "" && rapid.Bool().Draw(t, "named") {
			a.Tables = rapid.SliceOfN(rapid.SampledFrom(tables), 1, 3).Draw(t, "tables")
		}
		return a
	})
	needs := map[string][]Access{
		"s3tables:GetTable":                        {Read, Write, Own, MaterializedView, Refresh, Maintain},
		"s3tables:GetTableData":                    {Read, Write, Own, MaterializedView},
		"s3tables:PutTableData":                    {Write, Own, MaterializedView},
		"s3tables:DeleteTable":                     {Own, MaterializedView},
		"glue:UpdateTable":                         {Write, Own, MaterializedView},
		"glue:StartMaterializedViewRefreshTaskRun": {MaterializedView, Refresh},
		"glue:StopMaterializedViewRefreshTaskRun":  {MaterializedView, Refresh},
	}
	rapid.Check(t, func(t *rapid.T) {
		in := Intent{Allow: rapid.SliceOfN(entry, 1, 5).Draw(t, "allow"), GlueJob: job}
		whole := generate(t, in)
		parts, err := whole.Split(1200)
		if err != nil {
			t.Fatal(err)
		}
		table := catalog.Table{
			Catalog: rapid.SampledFrom(catalogs).Draw(t, "in"), Database: rapid.SampledFrom(databases).Draw(t, "of"), Name: rapid.SampledFrom(tables).Draw(t, "table"),
		}
		for action, kinds := range needs {
			want := slices.ContainsFunc(in.Allow, func(a Allow) bool {
				return slices.Contains(kinds, a.Access) && a.Catalog == table.Catalog &&
					(a.Database == "" || a.Database == table.Database) && (a.Tables == nil || slices.Contains(a.Tables, table.Name))
			})
			decide := allowsOnTable
			if strings.HasPrefix(action, "glue:") {
				decide = allowsInGlue
			}
			if got, split := decide(whole, action, table), decide(slices.Concat(parts...), action, table); got != want || split != want {
				t.Fatalf("%s on %s: allowed=%v, split=%v, want %v\n%s", action, table, got, split, want, whole.JSON())
			}
		}
		in.Allow = append(rapid.Permutation(in.Allow).Draw(t, "shuffled"), in.Allow[0])
		if again := generate(t, in); again.JSON() != whole.JSON() {
			t.Fatalf("order or repetition changed the policy:\n%s\n%s", whole.JSON(), again.JSON())
		}
	})
}

func TestTextStaysText(t *testing.T) {
	for _, name := range []string{"a*", "a?", "${aws:username}", `a"b\`, "größe<😀>", "$${*}"} {
		d := generate(t, Intent{Allow: []Allow{{Access: Own, Catalog: scope.Default(), Database: name, Tables: []string{name}, Location: &catalog.Location{Bucket: "lake", Prefix: name}}}})
		for candidate, want := range map[string]bool{name: true, "ab": false} {
			glue := allowsInGlue(d, "glue:DeleteTable", catalog.Table{Catalog: scope.Default(), Database: candidate, Name: candidate})
			object := allows(d, "s3:DeleteObject", "arn:aws:s3:::lake/"+candidate+"/f", nil)
			list := allows(d, "s3:ListBucket", "arn:aws:s3:::lake", map[string]string{"s3:prefix": candidate + "/"})
			if glue != want || object != want || list != want {
				t.Errorf("policy for %q on %q: glue=%v object=%v list=%v, want %v", name, candidate, glue, object, list, want)
			}
		}
		parsed, err := Parse(d.JSON())
		if err != nil || !slices.Contains(parsed.Resources(), "arn:aws:s3:::lake/"+Literal(name)+"/*") || strings.ContainsFunc(d.JSON(), func(r rune) bool { return r > '~' }) {
			t.Errorf("%q does not survive as ASCII JSON (%v):\n%s", name, err, d.JSON())
		}
	}
}

func TestEveryKindModeAndPartition(t *testing.T) {
	for _, region := range []string{"us-east-1", "cn-north-1", "us-gov-west-1"} {
		s := catalog.Scope{Partition: catalog.PartitionOf(region), Region: region, Account: account}
		for _, kind := range Kinds {
			for _, governed := range []bool{false, true} {
				for _, id := range []catalog.ID{analytics, s.Default()} {
					a := Allow{Access: kind, Catalog: id}
					if _, onTables := profiles[kind]; onTables {
						a.Database = "sales"
					}
					if id.IsDefault() && kind != CatalogAdmin && kind != Refresh && kind != Review {
						a.Location = &catalog.Location{Bucket: "lake", Prefix: "sales"}
					}
					d := generate(t, Intent{Scope: s, LakeFormation: governed, Allow: []Allow{a}, Athena: queries, GlueJob: job})
					label, sids := fmt.Sprint(region, kind, governed, id), map[string]bool{}
					for _, statement := range d {
						if sids[statement.Sid] || statement.Why == "" {
							t.Errorf("%s: statement %s is repeated or unexplained", label, statement.Sid)
						}
						sids[statement.Sid] = true
						for _, resource := range statement.Resources {
							if resource != "*" && !strings.HasPrefix(resource, "arn:"+s.Partition+":") {
								t.Errorf("%s: %s is in another partition", label, resource)
							}
						}
					}
					if size := Size(d.JSON()); size > ManagedLimit {
						t.Errorf("%s: %d characters", label, size)
					}
					if governed && kind != LakeFormationRole && strings.Contains(d.JSON(), "TableData") {
						t.Errorf("%s: direct access to table data bypasses Lake Formation", label)
					}
				}
			}
		}
	}
}

func TestGovernedReaderGetsNoStorageAccess(t *testing.T) {
	d := generate(t, Intent{LakeFormation: true, Allow: []Allow{
		{Access: Read, Catalog: analytics, Database: "sales"},
		{Access: Read, Catalog: scope.Default(), Database: "hr", Location: &catalog.Location{Bucket: "lake"}},
	}})
	if text := d.JSON(); strings.Contains(text, `"s3tables:`) || strings.Contains(text, `"s3:`) || !allows(d, "lakeformation:GetDataAccess", "*", nil) {
		t.Error(text)
	}
}

func TestDefinerPassesOnlyItself(t *testing.T) {
	d := generate(t, Intent{GlueJob: job, Allow: []Allow{{Access: MaterializedView, Catalog: analytics, Database: "sales"}}})
	for _, c := range []struct {
		role, service string
		want          bool
	}{
		{"subject", "glue", true}, {"team/x/subject", "glue", true}, {"subject", "lambda", false}, {"other-subject", "glue", false}, {"subject/admin", "glue", false},
	} {
		if got := allows(d, "iam:PassRole", "arn:aws:iam::"+account+":role/"+c.role, map[string]string{"iam:PassedToService": c.service + ".amazonaws.com"}); got != c.want {
			t.Errorf("passing %s to %s: got %v", c.role, c.service, got)
		}
	}
	for _, action := range []string{"lakeformation:GetDataAccess", "cloudwatch:PutMetricData"} {
		if !allows(d, action, "*", nil) {
			t.Errorf("the definer lacks %s", action)
		}
	}
}

func TestWhoMayChangeHivePartitions(t *testing.T) {
	logs := catalog.Table{Catalog: scope.Default(), Database: "web", Name: "logs"}
	for kind := range profiles {
		a := Allow{Access: kind, Catalog: logs.Catalog, Database: logs.Database}
		if kind != Refresh {
			a.Location = &catalog.Location{Bucket: "lake"}
		}
		d := generate(t, Intent{GlueJob: job, Allow: []Allow{a}})
		for action, want := range map[string]bool{
			"glue:GetPartitions":        kind != Refresh,
			"glue:BatchCreatePartition": kind == Write || kind == Own,
			"glue:UpdatePartition":      kind == Write || kind == Own,
			"glue:DeletePartition":      kind == Own,
		} {
			if got := allowsInGlue(d, action, logs); got != want {
				t.Errorf("%s: %s allowed = %v", kind, action, got)
			}
		}
	}
}

func TestSplitFitsAndKeepsEveryTable(t *testing.T) {
	a := Allow{Access: Write, Catalog: analytics, Database: "sales"}
	for i := range 1000 {
		a.Tables = append(a.Tables, fmt.Sprintf("table_%06d", i))
	}
	whole := generate(t, Intent{Allow: []Allow{a}, Athena: queries})
	parts, err := whole.Split(ManagedLimit)
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, part := range parts {
		text := part.JSON()
		if Size(text) > ManagedLimit || !json.Valid([]byte(text)) || strings.Count(text, `"WriteTables"`) > 1 {
			t.Fatalf("a part of %d characters:\n%s", Size(text), text)
		}
		all.WriteString(text)
	}
	if got := strings.Count(all.String(), "table_0"); got != 2000 {
		t.Errorf("%d parts name tables %d times, want each table once for Glue and once for S3 Tables", len(parts), got)
	}
	if fewest := Size(whole.JSON())/ManagedLimit + 1; len(parts) > fewest*5/4 {
		t.Errorf("%d parts for a policy that fills %d", len(parts), fewest)
	}
	long := Allow{Access: Read, Catalog: scope.Default(), Location: &catalog.Location{Bucket: "lake", Prefix: strings.Repeat("x", ManagedLimit)}}
	if _, err := generate(t, Intent{Allow: []Allow{long}}).Split(ManagedLimit); err == nil {
		t.Error("an oversized location was split")
	}
}

func TestFaultsNameTheirArgument(t *testing.T) {
	lake := &catalog.Location{Bucket: "lake"}
	for _, c := range []struct {
		entry          Allow
		argument, says string
	}{
		{Allow{Access: "admin", Catalog: analytics}, "access", "one of"},
		{Allow{Access: Read, Catalog: analytics, Database: "sales", Tables: []string{}}, "tables", "is empty"},
		{Allow{Access: Read, Catalog: analytics, Database: "sales", Tables: []string{""}}, "tables", "can be called"},
		{Allow{Access: Read, Catalog: scope.Default(), Database: "sales", Tables: []string{""}}, "tables", "1 to 255"},
		{Allow{Access: Read, Catalog: analytics, Tables: []string{"orders"}}, "tables", "needs database"},
		{Allow{Access: Read, Catalog: analytics, Database: "*"}, "database", "not a name"},
		{Allow{Access: Read, Catalog: analytics, Database: "Sales"}, "database", "lower-case"},
		{Allow{Access: Read, Catalog: scope.Default(), Database: "s3tablescatalog/analytics/hr"}, "database", "slash"},
		{Allow{Access: Read, Catalog: scope.Default(), Database: "S3TablesCatalog"}, "database", "is a catalog"},
		{Allow{Access: Read, Catalog: scope.Parent()}, "catalog", "name the table bucket"},
		{Allow{Access: Read, Catalog: analytics, Location: lake}, "location", "stores"},
		{Allow{Access: Maintain, Catalog: scope.Default(), Database: "sales"}, "location", "s3:DeleteObject"},
		{Allow{Access: MaterializedView, Catalog: analytics}, "access", "glue_job"},
		{Allow{Access: CatalogAdmin, Catalog: analytics, Database: "sales"}, "access", "cannot be limited"},
		{Allow{Access: Read, Catalog: analytics, Database: "sales", Tables: make([]string, MaxTargets+1)}, "allow", "the limit is"},
	} {
		_, _, err := Generate(Intent{Scope: scope, Allow: []Allow{c.entry}})
		faults, _ := errors.AsType[Problems](err)
		if len(faults) != 1 || faults[0].Argument != c.argument || !strings.Contains(err.Error(), c.says) {
			t.Errorf("want %q on %s, got %#v", c.says, c.argument, faults)
		}
	}
}

func TestDoubts(t *testing.T) {
	view := Allow{Access: MaterializedView, Catalog: analytics, Database: "sales", Tables: []string{"summary"}}
	source := Allow{Access: Read, Catalog: analytics, Database: "sales", Tables: []string{"orders"}}
	for says, entries := range map[string][]Allow{
		"":                    {view, source},
		"source tables":       {view},
		"one table bucket":    {{Access: CatalogAdmin, Catalog: analytics}},
		"none of their files": {{Access: Read, Catalog: scope.Default(), Database: "sales"}},
		"not a pattern":       {{Access: Read, Catalog: scope.Default(), Database: "sales", Location: &catalog.Location{Bucket: "lake", Prefix: "sales/*"}}},
		"every namespace":     {source, {Access: Read, Catalog: scope.Default(), Location: &catalog.Location{Bucket: "lake"}}},
	} {
		_, doubts, err := Generate(Intent{Scope: scope, GlueJob: job, Allow: entries})
		if err != nil || len(doubts) != min(1, len(says)) || says != "" && !strings.Contains(doubts[0].Message, says) {
			t.Errorf("want %q, got %v, %v", says, doubts, err)
		}
	}
}

func TestAHyphenIsExpectedOnlyInAWSsOwnBuckets(t *testing.T) {
	for bucket, doubts := range map[string]int{"aws-s3": 0, "analytics": 1} {
		entry := Allow{Access: Read, Catalog: catalog.ID{Account: scope.Account, Bucket: bucket}, Database: "b_my-logs"}
		document, warnings, err := Generate(Intent{Scope: scope, Allow: []Allow{entry}})
		if err != nil || len(warnings) != doubts || !strings.Contains(document.JSON(), bucket+"/b_my-logs") {
			t.Errorf("%s: %v, %v", bucket, warnings, err)
		}
	}
}
