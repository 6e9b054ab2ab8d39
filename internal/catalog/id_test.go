package catalog

import "testing"

func TestSparkNameQuotesWhatLooksLikeANumber(t *testing.T) {
	bucket := ID{Bucket: "lake"}
	for table, want := range map[Table]string{
		{bucket, "2024", "q1"}:           "s3t_catalog.`2024`.q1",
		{bucket, "b_my-logs", "journal"}: "s3t_catalog.`b_my-logs`.journal",
		{ID{}, "sales", "orders"}:        "glue_catalog.sales.orders",
	} {
		if got := table.SparkName(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestIDsOfTheDefaultCatalog(t *testing.T) {
	scope := Scope{Partition: "aws", Region: "us-east-1", Account: "111122223333"}
	const arn = "arn:aws:glue:us-east-1:111122223333:"
	for _, id := range []string{"sales.orders", " Sales.Orders\r\n", "sales/orders", "111122223333:sales:orders", arn + "table/sales/orders"} {
		if got, err := scope.ParseTableID(id); err != nil || got != (Table{scope.Default(), "sales", "orders"}) {
			t.Errorf("%q gave %v, %v", id, got, err)
		}
	}
	for _, id := range []string{"orders", "lake.sales.orders", "sales.", "arn:aws:glue:eu-west-1:111122223333:table/sales/orders"} {
		if got, err := scope.ParseTableID(id); err == nil {
			t.Errorf("%q gave %v, want an error", id, got)
		}
	}
	for _, id := range []string{"sales", "SALES/", "111122223333:sales", arn + "database/sales"} {
		if in, name, err := scope.ParseDatabaseID(id); err != nil || in != scope.Default() || name != "sales" {
			t.Errorf("%q gave %v, %s, %v", id, in, name, err)
		}
	}
	for _, id := range []string{"", "sales.orders", arn + "database/s3tablescatalog/lake/sales"} {
		if _, name, err := scope.ParseDatabaseID(id); err == nil {
			t.Errorf("%q gave %s, want an error", id, name)
		}
	}
}
