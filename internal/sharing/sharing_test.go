package sharing

import (
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/ram"
)

const receiver = "444455556666"

var (
	owner  = catalog.Scope{Partition: "aws", Region: "us-east-1", Account: "111122223333"}
	sales  = lakeformation.DatabaseTarget(owner.Default(), "sales")
	orders = lakeformation.TableTarget(catalog.Table{Catalog: owner.Default(), Database: "sales", Name: "orders"})
)

func TestWhichInvitationsConcernADatabase(t *testing.T) {
	for _, c := range []struct {
		resources []string
		want      bool
	}{
		{[]string{"database/sales"}, true},
		{[]string{"database/other", "table/sales/orders"}, true},
		{[]string{"table/sales/*"}, true},
		{[]string{"database/*"}, true},
		{[]string{"table/*/*"}, true},
		{[]string{"catalog"}, true},
		{[]string{"catalog", "database/other"}, false},
		{[]string{"database/sales_eu", "table/sales_eu/orders"}, false},
		{[]string{"table/other/sales"}, false},
		{[]string{"database/s3tablescatalog/lake/sales", "table/s3tablescatalog/lake/sales/orders"}, false},
		{nil, false},
	} {
		var arns []string
		for _, resource := range c.resources {
			arns = append(arns, owner.ARN("glue", resource))
		}
		if got := concerns(owner, arns, sales); got != c.want {
			t.Errorf("%q: got %t", c.resources, got)
		}
	}
}

func TestHowRAMsAssociationsAreRead(t *testing.T) {
	table := func(name string, state ram.State) ram.Association {
		return ram.Association{Entity: owner.ARN("glue", "table/sales/"+name), State: state}
	}
	invited := func(state ram.State, age time.Duration) []ram.Association {
		return []ram.Association{{Entity: receiver, State: state, External: true, Updated: time.Now().Add(-age)}}
	}
	in, accepted := []ram.Association{table("orders", ram.Associated)}, invited(ram.Associated, 0)
	for name, c := range map[string]struct {
		share ram.Share
		want  Status
	}{
		"accepted":                {ram.Share{Resources: in, Principals: accepted}, Active},
		"invited":                 {ram.Share{Resources: in, Principals: invited(ram.Associating, time.Hour)}, Pending},
		"invited long ago":        {ram.Share{Resources: in, Principals: invited(ram.Associating, 13*time.Hour)}, Expired},
		"rejected":                {ram.Share{Resources: in, Principals: invited("DISASSOCIATED", 0)}, Expired},
		"invited again":           {ram.Share{Resources: in, Principals: append(invited("DISASSOCIATED", 0), invited(ram.Associating, 0)...)}, Pending},
		"joining the own org":     {ram.Share{Resources: in, Principals: []ram.Association{{Entity: receiver, State: ram.Associating}}}, Unconfirmed},
		"another table failed":    {ram.Share{Resources: append(in, table("notes", ram.Failed)), Principals: accepted}, Active},
		"this table failed":       {ram.Share{Resources: []ram.Association{table("notes", ram.Associated), table("orders", ram.Failed)}, Principals: accepted}, Failed},
		"a pattern on its way":    {ram.Share{Resources: []ram.Association{table("*", ram.Associating)}, Principals: accepted}, Unconfirmed},
		"the share has been gone": {ram.Share{}, Failed},
	} {
		d := Delivery{Status: Active}
		if d.judge(owner, lakeformation.Grant{Principal: receiver, Target: orders}, "share", c.share); d.Status != c.want {
			t.Errorf("%s: got %s, want %s", name, d.Status, c.want)
		}
	}
}

func TestCatalogPoliciesThatBlockAShare(t *testing.T) {
	statement := func(effect, principal, action, resource string) string {
		return `{"Effect":"` + effect + `","Principal":` + principal + `,"Action":"` + action + `","Resource":"` + owner.ARN("glue", resource) + `"}`
	}
	const ramService = `{"Service":"ram.amazonaws.com"}`
	all := statement("Allow", ramService, "glue:ShareResource", "*")
	for statements, blocks := range map[string]bool{
		all: false,
		statement("Allow", ramService, "glue:*", "*"):                           false,
		all + "," + statement("Deny", `"*"`, "glue:*", "database/other"):        false,
		all + "," + statement("Deny", `"*"`, "glue:*", "database/sales"):        true,
		statement("Allow", ramService, "glue:ShareResource", "catalog"):         true,
		statement("Allow", ramService, "glue:Get*", "*"):                        true,
		statement("Allow", `{"AWS":"`+receiver+`"}`, "glue:ShareResource", "*"): true,
	} {
		share := Share{Target: orders, Recipients: []principal.ID{receiver}}
		if err := share.checkCatalogPolicy(owner, `{"Statement":[`+statements+`]}`); (err != nil) != blocks {
			t.Errorf("%s: got %v", statements, err)
		}
	}
}
