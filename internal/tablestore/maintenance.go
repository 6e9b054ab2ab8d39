package tablestore

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iceberg"
)

// Maintenance holds some or all of a table's maintenance settings. It is a map
// because settings are owned one by one, like tags and properties.
type Maintenance map[string]string

// The maintenance jobs.
const (
	Compaction  = "compaction"
	Snapshots   = "snapshots"
	OrphanFiles = "orphan_files"
)

// The keys of Maintenance. Each is the setting's path in a configuration. The last three are for a table in a database.
const (
	CompactionEnabled  = Compaction + ".enabled"
	CompactionSizeMB   = Compaction + ".target_file_size_mb"
	CompactionStrategy = Compaction + ".strategy"
	SnapshotsEnabled   = Snapshots + ".enabled"
	SnapshotsMinToKeep = Snapshots + ".min_to_keep"
	SnapshotsMaxHours  = Snapshots + ".max_age_hours"
	OrphansEnabled     = OrphanFiles + ".enabled"
	OrphansMinDays     = OrphanFiles + ".min_age_days"
	MaintenanceRole    = "role_arn"
)

// EnabledKey is the key of a job's switch.
func EnabledKey(job string) string { return job + ".enabled" }

// These table properties have a say in maintenance.
const (
	MaxAgeProperty    = "history.expire.max-snapshot-age-ms"
	MinToKeepProperty = "history.expire.min-snapshots-to-keep"
	GCProperty        = "gc.enabled"
	CodecProperty     = "write.parquet.compression-codec"
)

var upkeepProperties = []string{MaxAgeProperty, MinToKeepProperty, GCProperty, CodecProperty}

// CompactionStrategies are the values of CompactionStrategy. The last two need a sort order.
var CompactionStrategies = []string{"auto", "binpack", "sort", "z-order"}

// With returns m overlaid with changes.
func (m Maintenance) With(changes Maintenance) Maintenance {
	merged := Maintenance{}
	maps.Copy(merged, m)
	maps.Copy(merged, changes)
	return merged
}

// Only returns those of m's settings that have one of the keys.
func (m Maintenance) Only(keys []string) Maintenance {
	kept := m.With(nil)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(keys, key) })
	return kept
}

// Of returns the settings of one job.
func (m Maintenance) Of(job string) Maintenance {
	kept := m.With(nil)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !strings.HasPrefix(key, job+".") })
	return kept
}

// Enabled returns a switch's value.
func (m Maintenance) Enabled(key string) bool { return m[key] == "true" }

// Number returns a numeric setting's value, or 0 if m lacks it.
func (m Maintenance) Number(key string) int32 {
	n, _ := strconv.ParseInt(m[key], 10, 32)
	return int32(n)
}

// SetNumber sets a numeric setting, unless n is nil.
func (m Maintenance) SetNumber(key string, n *int32) {
	if n != nil {
		m[key] = strconv.Itoa(int(*n))
	}
}

// ShortensHistory reports whether going from the settings m to next lets AWS
// expire snapshots that it would have kept. Both must have every setting of that job.
func (m Maintenance) ShortensHistory(next Maintenance) bool {
	return next.Enabled(SnapshotsEnabled) && (!m.Enabled(SnapshotsEnabled) ||
		next.Number(SnapshotsMaxHours) < m.Number(SnapshotsMaxHours) ||
		next.Number(SnapshotsMinToKeep) < m.Number(SnapshotsMinToKeep))
}

// JobState is how a maintenance job stands.
type JobState string

// The states of a job. Glue suspends a compaction that keeps failing.
const (
	NotYetRun JobState = "not_yet_run"
	Running   JobState = "running"
	Succeeded JobState = "succeeded"
	Failed    JobState = "failed"
	Disabled  JobState = "disabled"
	Suspended JobState = "suspended"
)

// JobStatus is what AWS says of a maintenance job.
type JobStatus struct {
	State JobState
	// Message says why the last run failed.
	Message string
	LastRun time.Time
}

// Upkeep is what decides whether a table's maintenance jobs can run.
type Upkeep struct {
	// Maintenance holds the settings that are known; the rest count as defaults.
	Maintenance Maintenance
	Properties  map[string]string
	Unsorted    bool
	SortBy      []iceberg.SortTerm
	Columns     []iceberg.Field
	// Location is zero for an S3 table, and while it is not known.
	Location catalog.Location
	// Refs are the names of the table's branches and tags.
	Refs map[string]struct{}
}

// Obstacle is a reason why a job that is switched on will not do its work. AWS
// reports most of these only in the job's status, hours later.
type Obstacle struct {
	// Setting is the maintenance setting that is defeated.
	Setting string
	// Property is the table property that defeats it, if it is one.
	Property string
	// Avoidable marks a contradiction that can be written away at no cost.
	Avoidable bool
	Summary   string
	Detail    string
}

// Blocks reports whether the obstacle should stop a plan that declares these properties.
// What a table already has, say from an import, stops none that leaves its upkeep unedited.
func (o Obstacle) Blocks(edited bool, declared map[string]string) bool {
	_, ours := declared[o.Property]
	return o.Avoidable && edited && (ours || o.Property == "")
}

// MissingOrder is the obstacle, if any, to a strategy that sorts. It holds even while compaction is off.
func (u Upkeep) MissingOrder() []Obstacle {
	strategy := u.Maintenance[CompactionStrategy]
	if !u.Unsorted || strategy != "sort" && strategy != "z-order" {
		return nil
	}
	return []Obstacle{{
		Setting:   CompactionStrategy,
		Avoidable: true,
		Summary:   "Compaction needs a sort order",
		Detail: fmt.Sprintf("The %s strategy orders files by the table's sort order, and the table has none, "+
			"so compaction would not run. Set sort_by, or choose the strategy auto or binpack.", strategy),
	}}
}
