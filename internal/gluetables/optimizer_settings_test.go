package gluetables

import (
	"testing"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

func TestCompactionDoesNotRunInADirectoryBucket(t *testing.T) {
	for _, c := range []struct {
		bucket, enabled string
		want            int
	}{
		{"fast--use1-az4--x-s3", "true", 1},
		{"fast--use1-az4--x-s3", "false", 0},
		{"fast--use1-az4--x-s3", "", 0},
		{"lake-data", "true", 0},
	} {
		found := Obstacles(tablestore.Upkeep{
			Maintenance: tablestore.Maintenance{tablestore.CompactionEnabled: c.enabled},
			Location:    catalog.Location{Bucket: c.bucket, Prefix: "orders"},
		})
		if len(found) != c.want {
			t.Errorf("in %s, with enabled = %q, the obstacles are %v", c.bucket, c.enabled, found)
		}
	}
}
