package glue_test

import (
	"fmt"
	"testing"
	"time"

	"lakehouse-sandbox/internal/glue"
	st "lakehouse-sandbox/internal/sandboxtest"
)

const viewColumns = `,"StorageDescriptor":{"Columns":[{"Name":"id","Type":"int"}]}`

// view returns the members of a request for the view sales.v over sales.orders, defined by etl.
func view(representation, more string) string {
	return fmt.Sprintf(`"DatabaseName":"sales","TableInput":{"Name":"v","ViewDefinition":{"Definer":%q,"IsProtected":true,
		"SubObjects":["%stable/sales/orders"],"Representations":[{%s}]}%s}`, st.ETL, arnPrefix, representation, more)
}

func TestDataCatalogView(t *testing.T) {
	const spark = `"Dialect":"SPARK","ViewOriginalText":"select 1"`
	l := st.New(t)
	l.Database("sales", true, "orders")
	orders := st.Table("", "sales", "orders")
	l.Fails("only reference Lake Formation managed tables", "CreateTable", "{%s}", view(spark, viewColumns))
	l.Revoke(st.IAP, orders, "ALL")
	l.Fails("Default Permissions should be empty", "CreateTable", "{%s}", view(spark, viewColumns))
	l.Call("UpdateDatabase", `{"Name":"sales","DatabaseInput":{"Name":"sales","CreateTableDefaultPermissions":[]}}`)
	l.Fails("is not registered", "CreateTable", "{%s}", view(spark, viewColumns))
	l.Switch("glue_view_needs_registration=false")
	l.Fails("with the grant option", "CreateTable", "{%s}", view(spark, viewColumns))
	l.Switch("glue_view_needs_registration=true")
	l.Register("arn:aws:s3:::lake-data/sales", true)
	l.Grant(st.ETL, orders, "SELECT")
	l.Fails("with the grant option", "CreateTable", "{%s}", view(spark, viewColumns))
	l.Grant(st.ETL, orders, "SELECT+")

	const validated = `"Dialect":"ATHENA","ViewOriginalText":"select 1","ValidationConnection":"c"`
	l.Fails("Storage Descriptor and columns must be provided", "CreateTable", "{%s}", view(spark, ""))
	l.Fails("Storage descriptor may not be defined", "CreateTable", "{%s}", view(validated, viewColumns))
	l.Fails("View Expanded Text is not supported", "CreateTable", "{%s}", view(validated+`,"ViewExpandedText":"x"`, ""))
	l.Call("CreateTable", "{%s}", view(spark, viewColumns))

	analyst := l.As("analyst")
	l.Equal(analyst.Reads("", "sales", "v"), "denied")
	l.Grant(st.Analyst, st.Table("", "sales", "v"), "SELECT")
	l.Fails("View update action must be one of: [ADD, REPLACE, ADD_OR_REPLACE, DROP]", "UpdateTable", "{%s}", view(validated, ""))
	l.Fails("does not have the dialect", "UpdateTable", `{%s,"ViewUpdateAction":"REPLACE"}`, view(validated, ""))
	l.Call("UpdateTable", `{%s,"ViewUpdateAction":"ADD"}`, view(validated, ""))
	got := l.Call("GetTable", `{"DatabaseName":"sales","Name":"v"}`).At("Table")
	l.Equal([]st.Reply{got.At("TableType"), got.At("IsMultiDialectView"), got.At("ViewDefinition.Representations.ViewOriginalText")}, "[VIRTUAL_VIEW true [select 1,null]]")
	l.Equal([]string{analyst.Reads("", "sales", "v"), analyst.Reads("", "sales", "orders")}, "[all denied]")
}

func materialize(l *st.Lake, catalog string) error {
	_, err := l.Glue.CreateTable(l.Caller, glue.Name{Catalog: catalog, Database: "sales"}, glue.NewTable{
		Materialized: true, Iceberg: st.Definition("total"),
		TableInput: glue.TableInput{
			Name: "mv", StorageDescriptor: &glue.StorageDescriptor{Location: "s3://lake-data/mv"},
			ViewDefinition: &glue.ViewDefinition{Definer: l.Caller.ARN, Representations: []glue.ViewRepresentation{{Dialect: "SPARK", ViewOriginalText: "select 1"}}},
		},
	})
	return err
}

func TestMaterializedViewDefaults(t *testing.T) {
	for mode, want := range map[string]string{"default_catalog": "[iam denied]", "always": "[iam iam]", "never": "[denied denied]"} {
		l := lake(t, "glue_mv_default_permissions="+mode)
		l.Database("sales", true)
		var reads []string
		for _, catalog := range []string{st.Account, st.Bucket} {
			l.Check(materialize(l.As("etl"), catalog))
			reads = append(reads, l.As("analyst").Reads(catalog, "sales", "mv"))
			if l.As("etl").Reads(catalog, "sales", "mv") == "denied" {
				t.Errorf("%s: the definer cannot read its view in %s", mode, catalog)
			}
		}
		l.Equal(reads, want)
		l.Equal(l.Inventory("glue:materialized_view"), "[s3tablescatalog/lake/sales/mv sales/mv]")
	}
}

func TestMaterializedViewThroughTheAPI(t *testing.T) {
	const where = `"CatalogId":"` + st.Bucket + `","DatabaseName":"sales","Name":"mv"`
	l := lake(t)
	weak := l.Role("weak", []string{"glue:*", "s3tables:CreateTable", "s3tables:PutTableData"}, []string{"*"})
	if materialize(weak, st.Bucket) == nil {
		t.Error("a view was made without s3tables:PutTableMaintenanceConfiguration")
	}
	l.Equal(l.Inventory("s3tables:table"), "[lake/sales/orders]")

	l.Check(materialize(l, st.Bucket))
	shown := func() []st.Reply {
		got := l.Call("GetTable", "{%s}", where).At("Table")
		return []st.Reply{got.At("IsMaterializedView"), got.At("ViewDefinition.RefreshSeconds"), got.At("ViewDefinition.Representations.ViewOriginalText")}
	}
	l.Equal(shown(), "[true null [select 1]]")
	l.Switch("glue_mv_text=absent")
	l.Equal(shown(), "[true null [null]]")
	l.Fails("not supported on materialized views", "GrantPermissions", "%s", st.Change(st.Analyst, `{"TableWithColumns":{`+where+`,"ColumnNames":["total"]}}`, "SELECT"))
	l.Fails("UpdateTable is not supported", "UpdateTable", `{%s,"TableInput":{"Name":"mv"}}`, where)
	l.Switch("glue_mv_api_writes=neither")
	l.Fails("DeleteTable is not supported", "DeleteTable", "{%s}", where)
	l.Switch("glue_mv_api_writes=delete_only")
	l.Call("DeleteTable", "{%s}", where)
	l.Equal(l.Inventory("s3tables:table"), "[lake/sales/orders]")
}

func TestDefinerNotRegisteredRoleSetsMaintenance(t *testing.T) {
	l := lake(t)
	l.Register(st.AllBuckets, false)
	l.Role("vendor", []string{"s3tables:CreateTable", "s3tables:PutTableData"}, []string{"*"})
	actions := []string{"glue:*", "lakeformation:GetDataAccess"}
	if materialize(l.Role("definer", actions, []string{"*"}), st.Bucket) == nil {
		t.Error("a view was made without s3tables:PutTableMaintenanceConfiguration")
	}
	l.Check(materialize(l.Role("definer", append(actions, "s3tables:PutTableMaintenanceConfiguration"), []string{"*"}), st.Bucket))
}

func TestViewIsValidatedAfterTheReply(t *testing.T) {
	l := st.New(t, "view_validation_duration=1h")
	l.Database("sales", false)
	_, err := l.IAM.PutRole("etl", `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",
		"Principal":{"Service":["glue.amazonaws.com","lakeformation.amazonaws.com"]}}]}`)
	l.Check(err)
	l.Call("CreateConnection", `{"ConnectionInput":{"Name":"c","ConnectionType":"VIEW_VALIDATION_ATHENA","ConnectionProperties":{"WORKGROUP_NAME":"primary"}}}`)
	request := func(query string) string {
		return fmt.Sprintf(`"DatabaseName":"sales","TableInput":{"Name":"v","ViewDefinition":{"Definer":%q,
			"Representations":[{"Dialect":"ATHENA","ViewOriginalText":%q,"ValidationConnection":"c"}]}}`, st.ETL, query)
	}
	shows := func(want string) {
		t.Helper()
		v := l.Call("GetTable", `{"DatabaseName":"sales","Name":"v","IncludeStatusDetails":true}`).At("Table")
		l.Equal([]st.Reply{v.At("Status.State"), v.At("StorageDescriptor.Columns.Name")}, want)
	}
	l.Call("CreateTable", "{%s}", request("SELECT 1 AS n"))
	shows("[IN_PROGRESS null]")
	l.Fails("ConcurrentModificationException", "UpdateTable", `{%s,"ViewUpdateAction":"REPLACE"}`, request("SELECT 1 AS m"))
	l.Advance(time.Hour)
	shows("[SUCCESS [n]]")
	l.Call("UpdateTable", `{%s,"ViewUpdateAction":"REPLACE"}`, request("SELECT nope"))
	l.Advance(time.Hour)
	shows("[FAILED [n]]")
}
