package engine_test

import (
	"fmt"
	"testing"

	st "lakehouse-sandbox/internal/sandboxtest"
)

const (
	sharedRows = "INSERT INTO sales.orders VALUES (1, 'a', 'eu'), (2, 'b', 'eu'), (3, 'c', 'us')"
	readShared = "SELECT * FROM theirs.orders ORDER BY id"
	allShared  = "id|secret|region;1|a|eu;2|b|eu;3|c|us"
)

// sharedTables holds each kind of table, with its catalog and the location to register.
var sharedTables = map[string]struct{ catalog, location, create string }{
	"Iceberg": {st.Account, "arn:aws:s3:::lake-data",
		"CREATE TABLE sales.orders (id int, secret string, region string) LOCATION 's3://lake-data/orders' TBLPROPERTIES ('table_type'='ICEBERG')"},
	"Hive": {st.Account, "arn:aws:s3:::lake-data",
		"CREATE EXTERNAL TABLE sales.orders (id int, secret string) PARTITIONED BY (region string) STORED AS PARQUET LOCATION 's3://lake-data/orders'"},
	"S3 Tables": {st.Bucket, st.AllBuckets,
		"CREATE TABLE sales.orders (id int, secret string, region string) TBLPROPERTIES ('table_type'='ICEBERG')"},
}

// linked returns the owner of a table with three rows, closed to IAM, and a receiver with the link theirs.
func linked(t *testing.T, kind string) (owner, receiver *st.Lake) {
	table := sharedTables[kind]
	owner = st.New(t)
	owner.Version(4)
	if table.catalog == st.Bucket {
		owner.Sales()
	} else {
		owner.Run("CREATE DATABASE sales")
	}
	owner.Run(table.create, sharedRows)
	if table.catalog == st.Bucket {
		owner.Revoke(st.IAP, st.Table(st.Bucket, "sales", "orders"), "ALL")
		owner.Revoke(st.IAP, `{"Database":{"CatalogId":"`+st.Bucket+`","Name":"sales"}}`, "ALL")
	}
	receiver = owner.In(st.Partner)
	receiver.Version(4)
	receiver.Link("theirs", table.catalog, "sales")
	return owner, receiver
}

func TestReadingASharedTable(t *testing.T) {
	for kind, table := range sharedTables {
		t.Run(kind, func(t *testing.T) {
			owner, receiver := linked(t, kind)
			analyst, orders := receiver.As("analyst"), st.Table(table.catalog, "sales", "orders")
			owner.Grant(st.Partner, orders, "SELECT+")
			analyst.Refuses(readShared, "no resource-based policy")
			receiver.Accept()
			receiver.Grant(st.PartnerAnalyst, orders, "SELECT")
			analyst.Refuses(readShared, "no resource-based policy allows the s3")
			owner.Register(table.location, false)
			analyst.Gives(readShared, allShared)
			analyst.Gives("SHOW TABLES IN theirs", "orders")
			analyst.Refuses("INSERT INTO theirs.orders VALUES (4, 'd', 'us')", "Required Insert on orders")
			receiver.Call("CreateTable", `{"DatabaseName":"default","TableInput":{"Name":"alias",
				"TargetTable":{"CatalogId":%q,"DatabaseName":"sales","Name":"orders"}}}`, table.catalog)
			analyst.Gives("SELECT count(*) AS n FROM default.alias", "n;3")

			etl := receiver.As("etl")
			receiver.Grant(etl.Caller.ARN, orders, "SELECT")
			etl.Refuses(readShared, "Required Describe on theirs")
			for _, action := range []string{"lakeformation:GetDataAccess", "glue:GetTable"} {
				receiver.Deny("analyst", action)
				analyst.Refuses(readShared, action)
			}
			receiver.Deny("analyst", "")
			local := receiver.Role("local", []string{"athena:*", "s3:*", "glue:*", "lakeformation:GetDataAccess"},
				[]string{"arn:aws:*:*:" + st.Partner + ":*", "arn:aws:s3:::*"})
			receiver.Grant(local.Caller.ARN, st.Database("theirs"), "DESCRIBE")
			receiver.Grant(local.Caller.ARN, orders, "SELECT")
			local.Refuses(readShared, st.Account+":catalog because no identity-based policy")

			owner.Revoke(st.Partner, orders, "SELECT")
			analyst.Refuses(readShared, "no resource-based policy")
			owner.Grant(st.PartnerAnalyst, orders, "SELECT")
			receiver.Accept()
			analyst.Gives(readShared, allShared)
		})
	}
}

func TestFiltersOfOwnerAndReceiverIntersect(t *testing.T) {
	for kind, table := range sharedTables {
		t.Run(kind, func(t *testing.T) {
			owner, receiver := linked(t, kind)
			owner.Register(table.location, false)
			filter := func(l *st.Lake, name, rows, columns string) string {
				id := fmt.Sprintf(`"TableCatalogId":%q,"DatabaseName":"sales","TableName":"orders","Name":%q`, table.catalog, name)
				l.Call("CreateDataCellsFilter", `{"TableData":{%s,"RowFilter":{"FilterExpression":%q},%s}}`, id, rows, columns)
				return `{"DataCellsFilter":{` + id + `}}`
			}
			eu := filter(owner, "eu", "region = 'eu'", `"ColumnNames":["id","region"]`)
			owner.Grant(st.Partner, eu, "SELECT+")
			receiver.Accept()
			receiver.Gives(readShared, "id|region;1|eu;2|eu")
			receiver.Equal(receiver.Call("ListDataCellsFilter", "{}").At("DataCellsFilters.Name"), "[eu]")
			receiver.Fails("Resource does not exist", "GrantPermissions", "%s",
				st.Change(st.PartnerAnalyst, st.Table(table.catalog, "sales", "orders"), "SELECT"))

			analyst := receiver.As("analyst")
			receiver.Grant(st.PartnerAnalyst, filter(receiver, "late", "id > 1", `"ColumnWildcard":{"ExcludedColumnNames":["region"]}`), "SELECT")
			analyst.Gives(readShared, "id;2")
			analyst.Refuses("SELECT secret FROM theirs.orders", "COLUMN_NOT_FOUND")
			receiver.Grant(st.PartnerAnalyst, eu, "SELECT")
			analyst.Gives(readShared, "id|region;1|eu;2|eu")
		})
	}
}

func TestSharedColumnsArePassedOnAsAWholeTable(t *testing.T) {
	owner, receiver := linked(t, "Iceberg")
	owner.Register(sharedTables["Iceberg"].location, false)
	owner.Grant(st.Partner, st.Columns("sales", "orders", "id"), "SELECT+")
	receiver.Accept()
	receiver.Grant(st.PartnerAnalyst, st.Table(st.Account, "sales", "orders"), "SELECT")
	receiver.As("analyst").Gives(readShared, "id;1;2;3")
}
