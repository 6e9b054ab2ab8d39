package s3tables_test

import (
	"maps"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

func TestObstacles(t *testing.T) {
	retention := map[string]string{"history.expire.min-snapshots-to-keep": "5"}
	fixed := []iceberg.Field{{Name: "s", Type: iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{{Type: iceberg.Type{Name: "fixed[8]"}}}}}}
	for _, c := range []struct {
		upkeep tablestore.Upkeep
		says   string
	}{
		{tablestore.Upkeep{Unsorted: true, Refs: map[string]struct{}{"main": {}}, Properties: map[string]string{"gc.enabled": "true"}}, ""},
		{tablestore.Upkeep{Maintenance: tablestore.Maintenance{tablestore.CompactionStrategy: "sort"}}, ""},
		{tablestore.Upkeep{Maintenance: tablestore.Maintenance{tablestore.CompactionStrategy: "z-order"}, Unsorted: true}, "Set sort_by"},
		{tablestore.Upkeep{Properties: retention}, "use maintenance.snapshots.min_to_keep"},
		{tablestore.Upkeep{Properties: retention, Maintenance: tablestore.Maintenance{tablestore.SnapshotsEnabled: "false"}}, ""},
		{tablestore.Upkeep{Properties: map[string]string{"gc.enabled": "FALSE"}}, "gc.enabled"},
		{tablestore.Upkeep{Refs: map[string]struct{}{"main": {}, "audit": {}}}, `"audit"`},
		{tablestore.Upkeep{Properties: map[string]string{"write.parquet.compression-codec": "LZ4"}}, "lz4"},
		{tablestore.Upkeep{Columns: fixed}, "fixed, which s has"},
		{tablestore.Upkeep{Columns: fixed, Maintenance: tablestore.Maintenance{tablestore.CompactionEnabled: "false"}}, ""},
	} {
		found := s3tables.Obstacles(c.upkeep)
		if len(found) != min(len(c.says), 1) || len(found) == 1 && !strings.Contains(found[0].Detail, c.says) {
			t.Errorf("%+v gave %+v, want %q", c.upkeep, found, c.says)
		}
	}
}

func TestShortensHistory(t *testing.T) {
	for _, c := range []struct {
		from, to tablestore.Maintenance
		want     bool
	}{
		{nil, tablestore.Maintenance{tablestore.SnapshotsMaxHours: "24"}, true},
		{nil, tablestore.Maintenance{tablestore.SnapshotsMaxHours: "1000"}, false},
		{tablestore.Maintenance{tablestore.SnapshotsMinToKeep: "10"}, nil, true},
		{tablestore.Maintenance{tablestore.SnapshotsEnabled: "false"}, nil, true},
		{nil, tablestore.Maintenance{tablestore.SnapshotsEnabled: "false", tablestore.SnapshotsMaxHours: "1"}, false},
	} {
		if got := s3tables.DefaultMaintenance().With(c.from).ShortensHistory(s3tables.DefaultMaintenance().With(c.to)); got != c.want {
			t.Errorf("from %v to %v: %t", c.from, c.to, got)
		}
	}
}

func TestMaintenanceGivenUpGoesBackToTheDefault(t *testing.T) {
	got := s3tables.DefaultMaintenance().Only([]string{tablestore.SnapshotsMaxHours}).With(tablestore.Maintenance{tablestore.CompactionSizeMB: "128"})
	if want := (tablestore.Maintenance{tablestore.CompactionSizeMB: "128", tablestore.SnapshotsMaxHours: "120"}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyAnEditOfOursIsBlockedByAnObstacle(t *testing.T) {
	gcOff := map[string]string{tablestore.GCProperty: "false"}
	record := tablestore.Record{Metadata: &iceberg.Metadata{Properties: gcOff}}
	if left := s3tables.Obstacles(record.Upkeep(nil, nil, []string{tablestore.GCProperty})); len(left) > 0 {
		t.Errorf("a property that is given up still gives %+v", left)
	}
	found := s3tables.Obstacles(record.Upkeep(nil, nil, nil))
	if len(found) != 1 {
		t.Fatalf("got %+v, want one obstacle", found)
	}
	if o := found[0]; !o.Blocks(true, gcOff) || o.Blocks(false, gcOff) || o.Blocks(true, nil) {
		t.Errorf("%+v must block only an edit that declares the property", o)
	}
}
