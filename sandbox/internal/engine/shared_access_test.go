package engine_test

import (
	"fmt"
	"testing"

	st "lakehouse-sandbox/internal/sandboxtest"
)

func TestColumnsOfOwnerAndReceiverIntersect(t *testing.T) {
	owner, receiver := linked(t, "Iceberg")
	owner.Register("arn:aws:s3:::lake-data", false)
	columns := func(names ...string) string {
		return fmt.Sprintf(`{"TableWithColumns":{"CatalogId":%q,"DatabaseName":"sales","Name":"orders","ColumnNames":%s}}`, st.Account, st.JSON(names))
	}
	owner.Grant(st.Partner, columns("id", "region"), "SELECT+")
	receiver.Accept()
	receiver.Fails("Resource does not exist", "GrantPermissions", "%s", st.Change(st.PartnerAnalyst, columns("id", "secret"), "SELECT"))
	receiver.Grant(st.PartnerAnalyst, columns("id", "region"), "SELECT")
	receiver.As("analyst").Gives(readShared, "id|region;1|eu;2|eu;3|us")
	owner.Revoke(st.Partner, columns("region"), "SELECT")
	receiver.As("analyst").Gives(readShared, "id;1;2;3")
}

func TestSharedViewReadsAsItsDefiner(t *testing.T) {
	owner, receiver := linked(t, "Iceberg")
	owner.Register("arn:aws:s3:::lake-data", false)
	owner.Run("CREATE PROTECTED MULTI DIALECT VIEW sales.eu SECURITY DEFINER AS SELECT id FROM sales.orders WHERE region = 'eu'")
	owner.Grant(st.Partner, st.Table("", "sales", "eu"), "SELECT")
	receiver.Accept()
	receiver.Gives("SELECT * FROM theirs.eu ORDER BY id", "id;1;2")
	receiver.Refuses(readShared, "no resource-based policy")
}

func TestWritingASharedTableIsRefused(t *testing.T) {
	owner, receiver := linked(t, "Iceberg")
	owner.Register("arn:aws:s3:::lake-data", false)
	owner.Grant(st.Partner, st.Table("", "sales", "orders"), "ALL")
	receiver.Accept()
	for _, sql := range []string{
		"INSERT INTO theirs.orders VALUES (4, 'd', 'us')", "DELETE FROM theirs.orders", "DROP TABLE theirs.orders",
		"ALTER TABLE theirs.orders ADD COLUMNS (more int)", "OPTIMIZE theirs.orders REWRITE DATA USING BIN_PACK", "VACUUM theirs.orders",
	} {
		receiver.Refuses(sql, "does not support changing another account's")
	}
	receiver.Gives(readShared, allShared)
}

func TestSparkReadsASharedTableWithNoLink(t *testing.T) {
	owner, receiver := linked(t, "Iceberg")
	owner.Register("arn:aws:s3:::lake-data", false)
	owner.Call("PutDataLakeSettings", `{"DataLakeSettings":{"DataLakeAdmins":[{"DataLakePrincipalIdentifier":%q}],
		"Parameters":{"CROSS_ACCOUNT_VERSION":"4"},"AllowFullTableExternalDataAccess":true}}`, st.Admin)
	receiver.Job("5.1")
	// The job's glue_catalog has the owner's id.
	conf := st.JobArguments()
	for _, setting := range []string{"glue.lakeformation-enabled=true", "client.region=us-east-1", "glue.account-id=" + st.Account} {
		conf["--conf"] += " --conf spark.sql.catalog.glue_catalog." + setting
	}
	const read = "SELECT * FROM glue_catalog.sales.orders"
	owner.Grant(receiver.IAM.RoleARN("definer"), st.Table("", "sales", "orders"), "SELECT")
	receiver.Says(receiver.SparkWith(conf, read), "no resource-based policy")
	receiver.Accept()
	receiver.Check(receiver.SparkWith(conf, read))
}

func TestUnregisteredLocationIsReadByItsBucketPolicy(t *testing.T) {
	c := st.Start(t, "query_duration=0s")
	owner := c.Lake()
	owner.Version(4)
	owner.Run("CREATE DATABASE sales", sharedTables["Iceberg"].create, sharedRows)
	receiver := owner.In(st.Partner)
	receiver.Link("theirs", st.Account, "sales")
	owner.Grant(st.Partner, st.Table("", "sales", "orders"), "SELECT")
	receiver.Accept()
	receiver.Refuses(readShared, "PERMISSION_DENIED")
	c.Do("s3", "PUT /lake-data?policy", st.Policy(`{"Effect":"Allow","Principal":{"AWS":"`+st.Partner+`"},
		"Action":"s3:GetObject","Resource":"arn:aws:s3:::lake-data/*"}`)).OK()
	receiver.Gives(readShared, allShared)
	receiver.Deny("admin", "s3:GetObject")
	receiver.Refuses(readShared, "explicit deny in an identity-based policy")
}
