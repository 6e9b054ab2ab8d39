package access

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/catalog"
	lf "terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

const (
	account              = "111122223333"
	analyst principal.ID = "arn:aws:iam::" + account + ":role/teams/analyst"
)

func table(name string) *Table {
	return &Table{Table: catalog.Table{Catalog: catalog.ID{Account: account}, Database: "sales", Name: name}, Columns: []string{"id", "secret"}}
}

func byTags(tags lf.Expression) lf.Grant {
	policy := lf.Target{Kind: lf.KindTagPolicy, Catalog: catalog.ID{Account: account}, ResourceType: lf.KindTable, Tags: tags}
	return lf.Grant{Principal: analyst, Target: policy, Permissions: lf.Permissions{lf.Select}}
}

func TestTagGrantsAddUpOnlyOnDifferentKeys(t *testing.T) {
	orders := table("orders")
	orders.Tags = map[string]string{"level": "low", "team": "blue"}
	for name, c := range map[string]struct {
		grants        []lf.Grant
		reads, addsUp bool
	}{
		"two keys in one grant": {[]lf.Grant{byTags(lf.Expression{"level": {"low"}, "team": {"red"}})}, false, false},
		"one key in two grants": {[]lf.Grant{byTags(lf.Expression{"level": {"low"}}), byTags(lf.Expression{"level": {"high"}})}, true, false},
		"a grant for each key":  {[]lf.Grant{byTags(lf.Expression{"level": {"low"}}), byTags(lf.Expression{"team": {"red"}})}, true, true},
	} {
		r := Evaluate(&Snapshot{Account: account, Tables: []*Table{orders}, Principals: []Principal{{ID: analyst}}, Grants: c.grants})
		addsUp := len(r.Findings) == 1 && r.Findings[0].Code == TagGrantsAddUp
		if (len(r.Access) == 1) != c.reads || addsUp != c.addsUp {
			t.Errorf("%s: access %v, findings %v", name, r.Access, r.Findings)
		}
	}
}

func TestWaysToAGovernedTable(t *testing.T) {
	orders := table("orders")
	on := func(p principal.ID, target lf.Target, permission lf.Permission, condition string) []lf.Grant {
		return []lf.Grant{{Principal: p, Target: target, Permissions: lf.Permissions{permission}, Condition: condition}}
	}
	whole, itsCatalog := lf.TableTarget(orders.Table), lf.CatalogTarget(orders.Catalog)
	for name, c := range map[string]struct {
		grants []lf.Grant
		who    Principal
		want   string
	}{
		"an administrator only sees it":     {nil, Principal{Admin: lf.Admin}, "admin [DESCRIBE]"},
		"every IAM principal of an account": {on(account+":IAMPrincipals", whole, lf.Select, ""), Principal{}, "grant [SELECT]"},
		"a grant to the account itself":     {on(account, whole, lf.Select, ""), Principal{}, ""},
		"SUPER_USER on the catalog":         {on(analyst, itsCatalog, lf.SuperUser, ""), Principal{}, "grant [ALTER DELETE DESCRIBE DROP INSERT SELECT]"},
		"ALL on the catalog":                {on(analyst, itsCatalog, lf.All, ""), Principal{}, ""},
		"a conditional grant":               {on(analyst, whole, lf.Select, "context.x"), Principal{}, ""},
		"IAM denies the writes": {
			on(analyst, whole, lf.All, ""), Principal{Rights: []Rights{{WriteFiles: Denied, UpdateTable: Denied, DeleteTable: Denied}}}, "grant [DESCRIBE SELECT]",
		},
	} {
		c.who.ID = analyst
		got := ""
		for _, e := range Evaluate(&Snapshot{Account: account, Tables: []*Table{orders}, Principals: []Principal{c.who}, Grants: c.grants}).Access {
			got += fmt.Sprint(e.Via, " ", e.Permissions.Names())
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func closing(s *Snapshot, consent Consent) Lockout {
	return consent.Lockout(s, Effects(s, Close{lf.CatalogTarget(catalog.ID{Account: account})}))
}

func TestALockoutIsSilentAboutWhomConsentCovers(t *testing.T) {
	const etl = "arn:aws:iam::" + account + ":role/etl"
	orders := table("orders")
	for name, c := range map[string]struct {
		accepted []string
		blind    bool
		shutOut  int
		passes   bool
	}{
		"nobody":                      {nil, false, 2, false},
		"one of two":                  {[]string{etl}, false, 1, false},
		"both":                        {[]string{etl, "role/teams/*"}, false, 0, true},
		"every role, but some unseen": {[]string{"role/*"}, true, 0, false},
		"anybody":                     {[]string{" * "}, true, 0, true},
	} {
		s := &Snapshot{
			Account:    account,
			Tables:     []*Table{orders},
			Principals: []Principal{{ID: analyst}, {ID: etl}},
			Grants:     []lf.Grant{Opening(orders.Table, lf.Permissions{lf.All})},
		}
		if c.blind {
			s.blindSpot("roles cannot be listed")
			s.Principals = append(s.Principals, Principal{ID: unlisted(account)})
		}
		consent, err := ParseConsent(account, c.accepted)
		l := closing(s, consent)
		if err != nil || len(l.ShutOut) != c.shutOut || l.Passes() != c.passes || c.passes && len(l.Gaps)+len(l.Reduced) > 0 {
			t.Errorf("%s: %+v, %v", name, l, err)
		}
	}
}

func TestWhoOnlySeesMetadataIsNotLockedOut(t *testing.T) {
	orders, view := table("orders"), table("summary")
	view.Kind, view.Sources = AthenaView, []catalog.Table{orders.Table}
	for name, c := range map[string]struct {
		rights           Rights
		shutOut, reduced int
	}{
		"an auditor": {Rights{ReadFiles: Denied, WriteFiles: Denied, UpdateTable: Denied, DeleteTable: Denied}, 0, 2},
		"a reader":   {Rights{WriteFiles: Denied, UpdateTable: Denied, DeleteTable: Denied}, 2, 0},
		"a writer":   {Rights{ReadFiles: Denied, UpdateTable: Denied, DeleteTable: Denied}, 1, 1},
	} {
		l := closing(&Snapshot{
			Account:    account,
			Tables:     []*Table{orders, view},
			Principals: []Principal{{ID: analyst, Rights: []Rights{c.rights, c.rights}}},
			Grants:     []lf.Grant{Opening(orders.Table, lf.Permissions{lf.All}), Opening(view.Table, lf.Permissions{lf.All})},
		}, Consent{})
		if len(l.ShutOut) != c.shutOut || len(l.Reduced) != c.reduced {
			t.Errorf("%s: shut out %q, reduced %q", name, brief(l.ShutOut), brief(l.Reduced))
		}
	}
}

func TestATagGrantThatMatchesSomeColumnsOnlyReads(t *testing.T) {
	for _, c := range []struct {
		granted       lf.Permission
		table, secret string
		want          string
	}{
		{lf.All, "low", "low", "+ALTER,DELETE,DESCRIBE,DROP,INSERT,SELECT orders [id secret]"},
		{lf.All, "low", "high", "+DESCRIBE,SELECT orders [id]"},
		{lf.All, "high", "low", "+DESCRIBE,SELECT orders [secret]"},
		{lf.Insert, "low", "high", "+DESCRIBE orders []"},
		{lf.Insert, "high", "high", ""},
	} {
		grant := byTags(lf.Expression{"level": {"low"}})
		grant.Permissions = lf.Permissions{c.granted}
		s := lakeAfter(Assign(level(ofOrders, c.table)), Assign(level(onColumns([]string{"secret"}, nil), c.secret)))
		if got := brief(Effects(s, Grant{grant})); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAFilterOnNestedFieldsShowsAPartOfTheirColumn(t *testing.T) {
	filter := func(included, excluded []string) SetFilter {
		return SetFilter{Table: orders, Name: "f", Columns: included, ExcludedColumns: excluded}
	}
	id, pin := []string{"id"}, []string{`"secret"."pin"`}
	const gain = "+SELECT orders [secret]"
	for name, c := range map[string]struct {
		from, to SetFilter
		want     string
	}{
		"a field is included":      {filter(id, nil), filter([]string{"id", `"secret"."pin"`}, nil), gain},
		"without quotes":           {filter(id, nil), filter([]string{"id", "secret.pin"}, nil), gain},
		"then its whole column":    {filter(pin, nil), filter([]string{"secret"}, nil), gain},
		"an exclusion ends":        {filter(nil, pin), filter(nil, nil), gain},
		"another one is excluded":  {filter(nil, pin), filter(nil, []string{`"secret"."hint"`}), gain},
		"an exclusion starts":      {filter(nil, nil), filter(nil, pin), ""},
		"the same, spelt unquoted": {filter(nil, pin), filter(nil, []string{"secret.pin"}), ""},
	} {
		s := lakeAfter(c.from, Grant{selecting(c.from.target())})
		exposed := Exposure(s, c.to)
		if got := brief(exposed); got != c.want || got != "" && !strings.Contains(Summarize(exposed), "some nested fields") {
			t.Errorf("%s: got %q: %s", name, got, Summarize(exposed))
		}
	}
}

func TestClosingTellsLockOutsFromLesserLosses(t *testing.T) {
	orders := table("orders")
	whole := lf.TableTarget(orders.Table)
	for name, c := range map[string]struct {
		holds            lf.Permissions
		admin            lf.AdminRole
		shutOut, reduced int
	}{
		"no grant":        {nil, lf.NotAdmin, 1, 0},
		"DESCRIBE only":   {lf.Permissions{lf.Describe}, lf.NotAdmin, 1, 0},
		"SELECT only":     {lf.Permissions{lf.Select}, lf.NotAdmin, 0, 1},
		"ALL":             {lf.Permissions{lf.All}, lf.NotAdmin, 0, 0},
		"administrator":   {nil, lf.Admin, 0, 1},
		"read-only admin": {nil, lf.ReadOnlyAdmin, 1, 0},
	} {
		im := closing(&Snapshot{Account: account, Tables: []*Table{orders}, Principals: []Principal{{ID: analyst, Admin: c.admin}}, Grants: []lf.Grant{
			{Principal: principal.IAMAllowed, Target: whole, Permissions: lf.Permissions{lf.All}}, {Principal: analyst, Target: whole, Permissions: c.holds},
		}}, Consent{})
		if len(im.ShutOut) != c.shutOut || len(im.Reduced) != c.reduced {
			t.Errorf("%s: shut out %v, reduced %v", name, im.ShutOut, im.Reduced)
		}
	}
}

var mermaidLine = regexp.MustCompile(`^(flowchart LR|  \w+\["[\w ./,#;-]*"\]|  p\d+ (-->|-\.->)\|"[\w ,]*"\| t\d+)$`)

func FuzzMermaidKeepsNamesAsText(f *testing.F) {
	for _, name := range []string{"orders", "end", `a"] --> b["c`, "x\nclick p0 href", "<b>é</b>", "`md`", "%%{init}%%"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		diagram := Report{Access: []Entry{{Principal: name, Table: table(name), Via: ViaGrant, Permissions: Describe}}}.Mermaid()
		lines := strings.Split(strings.TrimSuffix(diagram, "\n"), "\n")
		if len(lines) != 4 || slices.ContainsFunc(lines, func(line string) bool { return !mermaidLine.MatchString(line) }) {
			t.Errorf("%q broke the diagram:\n%s", name, diagram)
		}
	})
}

func TestLargeDiagramsAreGroupedAndSayWhatTheyLeaveOut(t *testing.T) {
	var alike, distinct Report
	for p := range 40 {
		for i := range 40 {
			e := Entry{Principal: fmt.Sprint("p", p), Table: table(fmt.Sprint("t", i)), Via: ViaIAM, Permissions: Describe}
			if alike.Access = append(alike.Access, e); i <= p {
				distinct.Access = append(distinct.Access, e)
			}
		}
	}
	if d := alike.Mermaid(); strings.Count(d, "-.->") != 1 || strings.Count(d, "and 37 more") != 2 {
		t.Errorf("equal access was not grouped:\n%s", d)
	}
	if d := distinct.Mermaid(); strings.Count(d, "-.->") != maxEdges || !strings.Contains(d, "320 more arrows") {
		t.Errorf("%d arrows, ending %q", strings.Count(d, "-.->"), d[len(d)-100:])
	}
}

func TestOnlyResourcesThatNoStatementTellsApartShareASimulation(t *testing.T) {
	probes := []probe{{"t/a1", "n", "a1"}, {"t/a2", "n", "a2"}, {"t/b1", "m", "b1"}}
	for statement, want := range map[string]string{
		`"Resource":"*"`:              "[0 0 0]",
		`"Resource":["t/a1","t/b?"]`:  "[0 1 0]",
		`"NotResource":"t/a*"`:        "[0 0 1]",
		`"Resource":"t/a${aws:name}"`: "[0 1 2]",
		`"Resource":"*","Condition":{"ForAnyValue:StringLikeIfExists":{"S3Tables:TableName":"*1"}}`: "[0 1 0]",
		`"Resource":"*","Condition":{"StringEquals":{"s3tables:namespace":["*","m"]}}`:              "[0 0 1]",
		`"Resource":"*","Condition":{"StringEqualsIgnoreCase":{"s3tables:tableName":"A1"}}`:         "[0 1 2]",
		`"Resource":7`: "[0 1 2]",
	} {
		document := `{"Statement":{"Effect":"Allow","NotAction":"iam:*",` + statement + `}}`
		if _, got := sample(readPolicy(&document).about([]string{"s3tables:GetTableData"}), probes); fmt.Sprint(got) != want {
			t.Errorf("%s: classes %v, want %s", statement, got, want)
		}
	}
}

func FuzzUnreadablePoliciesAreOpaque(f *testing.F) {
	for _, document := range []string{`{"Statement":[{"Effect":"Allow","Action":null,"Principal":"*"}]}`, "%7B%22Statement%22%3A%7B%7D%7D", "%", ""} {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		set := readPolicy(&document)
		if !set.opaque && document[0] != '%' && !json.Valid([]byte(catalog.Trim(document))) {
			t.Errorf("%q was taken for a policy", document)
		}
	})
}

func TestClosingNamesAReaderWhoKeepsOnlySomeColumns(t *testing.T) {
	orders := table("orders")
	some := lf.TableTarget(orders.Table)
	some.Kind, some.Columns = lf.KindColumns, orders.Columns[:1]
	im := closing(&Snapshot{Account: account, Tables: []*Table{orders}, Principals: []Principal{{ID: analyst}}, Grants: []lf.Grant{
		{Principal: principal.IAMAllowed, Target: lf.TableTarget(orders.Table), Permissions: lf.Permissions{lf.Select}},
		{Principal: analyst, Target: some, Permissions: lf.Permissions{lf.Select}},
	}}, Consent{})
	if len(im.ShutOut) > 0 || !strings.Contains(Summarize(im.Reduced), "lose SELECT on sales.orders (column secret)") {
		t.Errorf("shut out %v, reduced %v", im.ShutOut, im.Reduced)
	}
}
