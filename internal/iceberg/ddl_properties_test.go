package iceberg

import (
	"strings"
	"testing"
)

func TestAnEnginesPropertyComesWithTheSettingThatWorks(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"vacuum_max_snapshot_age_seconds", "604800", "maintenance.snapshots.max_age_hours = 168"},
		{"vacuum_max_snapshot_age_seconds", "3601", "max_age_hours = 2"},
		{"vacuum_max_snapshot_age_seconds", "", "max_age_hours instead"},
		{"VACUUM_MIN_SNAPSHOTS_TO_KEEP", "7", "maintenance.snapshots.min_to_keep = 7"},
		{"write_compression", "ZSTD", `"write.parquet.compression-codec" = "zstd"`},
		{"format_version", "3", `"format-version" = "3"`},
		{"format", "", `"write.format.default"`},
		{"optimize_rewrite_delete_file_threshold", "2", "maintenance.compaction"},
		{"partitioning", "ARRAY['day(at)']", "partition_by"},
		{"format-version", "2", ""},
		{"write.format.default", "parquet", ""},
		{"owner", "sales", ""},
	} {
		if cure, inert := InertProperty(c.key, c.value, true); inert != (c.want != "") || !strings.Contains(cure, c.want) {
			t.Errorf("%s = %q: got %q, %t; want %q", c.key, c.value, cure, inert, c.want)
		}
	}
}
