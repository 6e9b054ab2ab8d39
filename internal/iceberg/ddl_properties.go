package iceberg

import (
	"fmt"
	"strconv"
	"strings"
)

// InertProperty reports whether key is a name from an engine's DDL, and what to write in its place.
// The engine translates such a name when it runs the DDL, or reads it only in statements that S3
// Tables does not have. Stored as a property, it does nothing. value is empty if it is not known.
//
// The names are those of https://docs.aws.amazon.com/athena/latest/ug/querying-iceberg-creating-tables.html,
// https://docs.aws.amazon.com/athena/latest/ug/create-table-as.html and
// https://trino.io/docs/current/connector/iceberg.html#table-properties.
func InertProperty(key, value string, inTableBucket bool) (cure string, inert bool) {
	name := strings.ToLower(key)
	if property, ok := ddlProperties[name]; ok {
		if value == "" {
			return fmt.Sprintf("Set the property %q instead.", property), true
		}
		if !strings.Contains(property, "bloom") {
			value = strings.ToLower(value)
		}
		return fmt.Sprintf("Write %q = %q instead.", property, value), true
	}
	if !inTableBucket && (strings.HasPrefix(name, "vacuum_") || strings.HasPrefix(name, "optimize_rewrite_")) {
		return "", false
	}
	n, _ := strconv.ParseInt(value, 10, 64)
	switch name {
	case "vacuum_max_snapshot_age_seconds":
		const hour = 3600
		return setting("maintenance.snapshots.max_age_hours", (n+hour-1)/hour) + snapshotsNote, true
	case "vacuum_min_snapshots_to_keep":
		return setting("maintenance.snapshots.min_to_keep", n) + snapshotsNote, true
	case "write_target_data_file_size_bytes":
		return `Set the property "write.target-file-size-bytes" for writers, ` +
			"and maintenance.compaction.target_file_size_mb for compaction.", true
	case "partitioning", "partitioned_by", "bucketed_by", "bucket_count":
		return "Set partition_by instead.", true
	case "sorted_by":
		return "Set sort_by instead.", true
	case "parquet_bloom_filter_columns":
		return `Write "write.parquet.bloom-filter-enabled.column.NAME" = "true" for each column instead.`, true
	case "extra_properties":
		return "Put its entries straight into properties.", true
	case "table_type", "is_external":
		return "Remove it: the table is always an Iceberg table.", true
	case "location", "external_location", "data_location", "write_data_path_enabled":
		if !inTableBucket {
			return "Set location instead.", true
		}
		return "Remove it: S3 Tables chooses where a table's files lie.", true
	}
	if strings.HasPrefix(name, "optimize_rewrite_") {
		return "S3 Tables compacts by itself, with no OPTIMIZE and no such threshold. " +
			"Remove it; the settings are in maintenance.compaction.", true
	}
	return "", false
}

const snapshotsNote = " S3 Tables has no VACUUM, and expires snapshots by maintenance alone, " +
	"which by default keeps 120 hours and one snapshot."

func setting(name string, n int64) string {
	if n < 1 {
		return "Set " + name + " instead."
	}
	return fmt.Sprintf("Set %s = %d instead.", name, n)
}

// ddlProperties maps the names that have a plain counterpart to Iceberg's.
var ddlProperties = map[string]string{
	"format":                            "write.format.default",
	"format_version":                    FormatVersionProperty,
	"write_compression":                 "write.parquet.compression-codec",
	"compression_codec":                 "write.parquet.compression-codec",
	"parquet_compression":               "write.parquet.compression-codec",
	"parquet.compression":               "write.parquet.compression-codec",
	"orc_compression":                   "write.orc.compression-codec",
	"orc.compress":                      "write.orc.compression-codec",
	"compression_level":                 "write.parquet.compression-level",
	"vacuum_max_metadata_files_to_keep": "write.metadata.previous-versions-max",
	"max_previous_versions":             "write.metadata.previous-versions-max",
	"delete_after_commit_enabled":       "write.metadata.delete-after-commit.enabled",
	"max_commit_retry":                  "commit.retry.num-retries",
	"object_store_layout_enabled":       "write.object-storage.enabled",
	"orc_bloom_filter_columns":          "write.orc.bloom.filter.columns",
	"orc_bloom_filter_fpp":              "write.orc.bloom.filter.fpp",
}
