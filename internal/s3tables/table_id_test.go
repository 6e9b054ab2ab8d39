package s3tables_test

import (
	"testing"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/s3tables"
)

const (
	lakeARN  = "arn:aws:s3tables:us-east-1:111122223333:bucket/lake"
	otherARN = "arn:aws:s3tables:us-east-1:444455556666:bucket/lake"
	tableARN = lakeARN + "/table/0f8fad5b-d9cb-469f-a165-70867728950e"
)

var (
	scope = catalog.Scope{Partition: "aws", Region: "us-east-1", Account: "111122223333"}
	// importIDs maps each id to its shortest form, or to "" if it is refused.
	importIDs = map[string]string{
		"lake/sales/orders": "lake/sales/orders", " lake/sales/orders/\r\n": "lake/sales/orders",
		"s3tablescatalog/lake/sales/orders": "lake/sales/orders", lakeARN + ";sales;orders": "lake/sales/orders",
		lakeARN + "/table/orders": "lake/table/orders", otherARN + "/sales/orders": otherARN + "/sales/orders",
		"aws-s3/b_my-logs/journal": "aws-s3/b_my-logs/journal",
		tableARN:                   tableARN, "sales/orders": "", "lake/sales/Orders": "", "lake//orders": "", "a/lake/sales/orders": "", lakeARN: "",
		"arn:aws:s3tables:eu-west-1:111122223333:bucket/lake/sales/orders": "",
	}
)

func shortest(id string) (string, error) {
	ref, err := s3tables.ParseImportID(scope, id)
	if err != nil || ref.ARN != "" {
		return ref.ARN, err
	}
	return s3tables.ImportID(scope, ref.Table), nil
}

func TestParseImportID(t *testing.T) {
	for id, want := range importIDs {
		if got, err := shortest(id); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v; want %q", id, got, err, want)
		}
	}
}

func FuzzParseImportID(f *testing.F) {
	for id := range importIDs {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if short, err := shortest(id); err == nil {
			if again, err := shortest(short); err != nil || again != short {
				t.Fatalf("%q gave %q, and that %q, %v", id, short, again, err)
			}
		}
	})
}
