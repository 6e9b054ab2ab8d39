package s3tables

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Obstacles returns what stands in the way of the jobs that are switched on. See
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-considerations.html and
// https://docs.aws.amazon.com/prescriptive-guidance/latest/apache-iceberg-on-aws/maintenance-in-amazon-s3-tables.html.
func Obstacles(u tablestore.Upkeep) []tablestore.Obstacle {
	m := DefaultMaintenance().With(u.Maintenance)
	found := u.MissingOrder()
	if m.Enabled(tablestore.CompactionEnabled) {
		found = append(found, compactionObstacles(u)...)
	}
	if m.Enabled(tablestore.SnapshotsEnabled) {
		found = append(found, snapshotObstacles(u)...)
	}
	return found
}

func compactionObstacles(u tablestore.Upkeep) []tablestore.Obstacle {
	const summary, off = "Compaction will not run", "or set maintenance.compaction.enabled = false."
	var found []tablestore.Obstacle
	if codec := strings.ToLower(u.Properties[tablestore.CodecProperty]); codec == "brotli" || codec == "lz4" {
		found = append(found, tablestore.Obstacle{
			Setting:  tablestore.CompactionEnabled,
			Property: tablestore.CodecProperty,
			Summary:  summary,
			Detail: fmt.Sprintf("S3 Tables does not compact files that are compressed with %s. Choose zstd, "+
				"snappy or gzip, %s", codec, off),
		})
	}
	if i := slices.IndexFunc(u.Columns, holdsFixed); i >= 0 {
		found = append(found, tablestore.Obstacle{
			Setting: tablestore.CompactionEnabled,
			Summary: summary,
			Detail: fmt.Sprintf("S3 Tables does not compact a table with the type fixed, which %s has. Use binary, %s",
				u.Columns[i].Name, off),
		})
	}
	return found
}

func holdsFixed(f iceberg.Field) bool {
	return strings.HasPrefix(f.Type.Name, "fixed[") || slices.ContainsFunc(f.Type.Fields, holdsFixed)
}

func snapshotObstacles(u tablestore.Upkeep) []tablestore.Obstacle {
	const (
		summary = "Snapshot management will not run"
		effect  = "S3 Tables expires no snapshot of the table, and its storage keeps growing."
		off     = "or set maintenance.snapshots.enabled = false and expire snapshots with an engine."
	)
	var found []tablestore.Obstacle
	for _, p := range [][2]string{{tablestore.MaxAgeProperty, tablestore.SnapshotsMaxHours}, {tablestore.MinToKeepProperty, tablestore.SnapshotsMinToKeep}} {
		if _, set := u.Properties[p[0]]; set {
			found = append(found, tablestore.Obstacle{
				Setting:   tablestore.SnapshotsEnabled,
				Property:  p[0],
				Avoidable: true,
				Summary:   summary,
				Detail: fmt.Sprintf("While the property %s is set, %s Remove it and use maintenance.%s, %s", p[0],
					effect, p[1], off),
			})
		}
	}
	if strings.EqualFold(u.Properties[tablestore.GCProperty], "false") {
		found = append(found, tablestore.Obstacle{
			Setting:   tablestore.SnapshotsEnabled,
			Property:  tablestore.GCProperty,
			Avoidable: true,
			Summary:   summary,
			Detail: fmt.Sprintf("While the property %s is false, %s Remove it, "+
				"or set maintenance.snapshots.enabled = false.", tablestore.GCProperty, effect),
		})
	}
	refs := slices.DeleteFunc(slices.Sorted(maps.Keys(u.Refs)), func(name string) bool { return name == "main" })
	if len(refs) > 0 {
		found = append(found, tablestore.Obstacle{
			Setting: tablestore.SnapshotsEnabled,
			Summary: summary,
			Detail: fmt.Sprintf("While the table has a tag or a branch other than main (it has %d, such as %q), "+
				"%s Drop them, %s", len(refs), refs[0], effect, off),
		})
	}
	return found
}
