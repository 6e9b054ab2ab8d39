package gluetables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/tablestore"
)

// FileSizeProperty is where Glue's compaction takes its target from:
// https://docs.aws.amazon.com/glue/latest/dg/compaction-management.html.
const FileSizeProperty = "write.target-file-size-bytes"

const (
	// HoursPerDay is the step of a snapshot's age, which Glue counts in days.
	HoursPerDay = 24
	// autoStrategy is S3 Tables' word for sorting if the table has a sort order. Glue has to be told which.
	autoStrategy = "auto"
	// directoryBucketSuffix ends the name of every bucket in S3 Express One Zone.
	directoryBucketSuffix = "--x-s3"
)

// jobs has the optimizer behind each maintenance job.
var jobs = map[string]types.TableOptimizerType{
	tablestore.Compaction:  types.TableOptimizerTypeCompaction,
	tablestore.Snapshots:   types.TableOptimizerTypeRetention,
	tablestore.OrphanFiles: types.TableOptimizerTypeOrphanFileDeletion,
}

func jobNames() []string { return slices.Sorted(maps.Keys(jobs)) }

// DefaultMaintenance is what a table with these properties has without optimizers, and what
// an optimizer does where it is not told. The SDK's documentation has the numbers.
func DefaultMaintenance(properties map[string]string) tablestore.Maintenance {
	const day = HoursPerDay * 60 * 60 * 1000
	days := int64(5)
	if ms, err := strconv.ParseInt(properties[tablestore.MaxAgeProperty], 10, 64); err == nil {
		days = (ms + day - 1) / day
	}
	return tablestore.Maintenance{
		tablestore.CompactionEnabled:  "false",
		tablestore.CompactionSizeMB:   "512",
		tablestore.CompactionStrategy: "binpack",
		tablestore.SnapshotsEnabled:   "false",
		tablestore.SnapshotsMinToKeep: cmp.Or(properties[tablestore.MinToKeepProperty], "1"),
		tablestore.SnapshotsMaxHours:  strconv.FormatInt(days*HoursPerDay, 10),
		tablestore.OrphansEnabled:     "false",
		tablestore.OrphansMinDays:     "3",
	}
}

func fileSizeMB(properties map[string]string) string {
	if bytes, err := strconv.ParseInt(properties[FileSizeProperty], 10, 64); err == nil {
		return strconv.FormatInt(bytes>>20, 10)
	}
	return DefaultMaintenance(nil)[tablestore.CompactionSizeMB]
}

func strategyFor(table *iceberg.Metadata, strategy string) string {
	switch {
	case strategy != autoStrategy:
		return strategy
	case len(table.SortOrder().Fields) > 0:
		return string(types.CompactionStrategySort)
	}
	return string(types.CompactionStrategyBinpack)
}

// optimizers holds those that a table has, by job. Each has a Configuration.
type optimizers map[string]*types.TableOptimizer

// owns is false for an optimizer that the table inherits from its catalog.
func (all optimizers) owns(job string) bool {
	return all[job] != nil && all[job].ConfigurationSource != types.ConfigurationSourceCatalog
}

// of returns the settings that one job's optimizer holds, or would start with.
func (all optimizers) of(job string, table *iceberg.Metadata) tablestore.Maintenance {
	m := DefaultMaintenance(table.Properties)
	delete(m, tablestore.CompactionSizeMB)
	if all[job] == nil {
		return m.Of(job)
	}
	c := all[job].Configuration
	m[tablestore.EnabledKey(job)] = strconv.FormatBool(aws.ToBool(c.Enabled))
	compaction, retention, orphans := partsOf(c)
	m[tablestore.CompactionStrategy] = cmp.Or(string(compaction.Strategy), m[tablestore.CompactionStrategy])
	m.SetNumber(tablestore.SnapshotsMinToKeep, retention.NumberOfSnapshotsToRetain)
	if days := retention.SnapshotRetentionPeriodInDays; days != nil {
		m.SetNumber(tablestore.SnapshotsMaxHours, new(*days*HoursPerDay))
	}
	m.SetNumber(tablestore.OrphansMinDays, orphans.OrphanFileRetentionPeriodInDays)
	return m.Of(job)
}

// partsOf returns copies, which are zero where the configuration has no such part.
func partsOf(c *types.TableOptimizerConfiguration) (
	compaction types.IcebergCompactionConfiguration,
	retention types.IcebergRetentionConfiguration,
	orphans types.IcebergOrphanFileDeletionConfiguration,
) {
	if part := c.CompactionConfiguration; part != nil && part.IcebergConfiguration != nil {
		compaction = *part.IcebergConfiguration
	}
	if part := c.RetentionConfiguration; part != nil && part.IcebergConfiguration != nil {
		retention = *part.IcebergConfiguration
	}
	if part := c.OrphanFileDeletionConfiguration; part != nil && part.IcebergConfiguration != nil {
		orphans = *part.IcebergConfiguration
	}
	return compaction, retention, orphans
}

// shown lists the jobs that are declared or, with none, those of the table's own optimizers.
func (all optimizers) shown(declared tablestore.Maintenance) []string {
	return slices.DeleteFunc(jobNames(), func(job string) bool {
		return len(declared.Of(job)) == 0 && (len(declared) > 0 || !all.owns(job))
	})
}

// settings answers in the words of declared. The role is the first that differs from the declared one, if any does.
func (all optimizers) settings(table *iceberg.Metadata, declared tablestore.Maintenance) tablestore.Maintenance {
	m, role := tablestore.Maintenance{}, declared[tablestore.MaintenanceRole]
	for _, job := range slices.Backward(all.shown(declared)) {
		m = m.With(all.of(job, table))
		if o := all[job]; o != nil && !principal.SameRole(aws.ToString(o.Configuration.RoleArn), declared[tablestore.MaintenanceRole]) {
			role = cmp.Or(aws.ToString(o.Configuration.RoleArn), role)
		}
	}
	if role != "" {
		m[tablestore.MaintenanceRole] = role
	}
	if asked := declared[tablestore.CompactionStrategy]; asked != "" && strategyFor(table, asked) == m[tablestore.CompactionStrategy] {
		m[tablestore.CompactionStrategy] = asked
	}
	if declared[tablestore.CompactionSizeMB] != "" {
		m[tablestore.CompactionSizeMB] = fileSizeMB(table.Properties)
	}
	return m
}

func (all optimizers) statuses(declared tablestore.Maintenance) map[string]tablestore.JobStatus {
	statuses := map[string]tablestore.JobStatus{}
	for _, job := range all.shown(declared) {
		statuses[job] = statusOf(all[job])
	}
	return statuses
}

// statusOf takes a compaction that failed and is off to be suspended. AWS does that after four
// failures, and says to enable it again: https://docs.aws.amazon.com/glue/latest/dg/optimizer-notes.html.
func statusOf(o *types.TableOptimizer) tablestore.JobStatus {
	if o == nil {
		return tablestore.JobStatus{State: tablestore.Disabled}
	}
	run := cmp.Or(o.LastRun, &types.TableOptimizerRun{})
	status := tablestore.JobStatus{Message: aws.ToString(run.Error), LastRun: aws.ToTime(cmp.Or(run.EndTimestamp, run.StartTimestamp))}
	failed, enabled := run.EventType == types.TableOptimizerEventTypeFailed, aws.ToBool(o.Configuration.Enabled)
	switch {
	case !enabled && failed && o.Type == types.TableOptimizerTypeCompaction:
		status.State = tablestore.Suspended
	case !enabled:
		status.State = tablestore.Disabled
	case failed:
		status.State = tablestore.Failed
	case run.EventType == "":
		status.State = tablestore.NotYetRun
	case run.EventType == types.TableOptimizerEventTypeCompleted:
		status.State = tablestore.Succeeded
	default:
		status.State = tablestore.Running
	}
	return status
}

// configure returns a job's configuration with these settings and this role, or nil if it has them
// already. All else stays as it is, such as the optimizer's VPC and its run rate.
func (all optimizers) configure(job string, table *iceberg.Metadata, set tablestore.Maintenance, role string) *types.TableOptimizerConfiguration {
	set = set.Of(job)
	delete(set, tablestore.CompactionSizeMB)
	if strategy := set[tablestore.CompactionStrategy]; strategy != "" {
		set[tablestore.CompactionStrategy] = strategyFor(table, strategy)
	}
	var c types.TableOptimizerConfiguration
	if all[job] != nil {
		c = *all[job].Configuration
	}
	have := all.of(job, table)
	want := have.With(set)
	if maps.Equal(want, have) && (all[job] == nil || principal.SameRole(aws.ToString(c.RoleArn), role)) {
		return nil
	}

	c.RoleArn, c.Enabled = &role, new(want.Enabled(tablestore.EnabledKey(job)))
	compaction, retention, orphans := partsOf(&c)
	number := func(key string, unit int32, was *int32) *int32 {
		if set[key] == "" {
			return was
		}
		return new(set.Number(key) / unit)
	}
	switch job {
	case tablestore.Compaction:
		compaction.Strategy = types.CompactionStrategy(want[tablestore.CompactionStrategy])
		c.CompactionConfiguration = &types.CompactionConfiguration{IcebergConfiguration: &compaction}
	case tablestore.Snapshots:
		retention.NumberOfSnapshotsToRetain = number(tablestore.SnapshotsMinToKeep, 1, retention.NumberOfSnapshotsToRetain)
		retention.SnapshotRetentionPeriodInDays = number(tablestore.SnapshotsMaxHours, HoursPerDay, retention.SnapshotRetentionPeriodInDays)
		if all[job] == nil {
			// As on S3 Tables, the files of an expired snapshot go with it.
			retention.CleanExpiredFiles = new(true)
		}
		c.RetentionConfiguration = &types.RetentionConfiguration{IcebergConfiguration: &retention}
	default:
		orphans.OrphanFileRetentionPeriodInDays = number(tablestore.OrphansMinDays, 1, orphans.OrphanFileRetentionPeriodInDays)
		c.OrphanFileDeletionConfiguration = &types.OrphanFileDeletionConfiguration{IcebergConfiguration: &orphans}
	}
	return &c
}

// StartsCleanUp reports whether a change of settings switches on a job that deletes files under the table's location.
func StartsCleanUp(before, after tablestore.Maintenance) bool {
	starts := func(key string) bool { return after.Enabled(key) && !before.Enabled(key) }
	return starts(tablestore.SnapshotsEnabled) || starts(tablestore.OrphansEnabled)
}

// Obstacles returns what stands in the way of the optimizers: https://docs.aws.amazon.com/glue/latest/dg/optimizer-notes.html.
func Obstacles(u tablestore.Upkeep) []tablestore.Obstacle {
	found := u.MissingOrder()
	if strings.HasSuffix(u.Location.Bucket, directoryBucketSuffix) && u.Maintenance[tablestore.CompactionEnabled] == "true" {
		found = append(found, tablestore.Obstacle{
			Setting: tablestore.CompactionEnabled,
			Summary: "Compaction will not run",
			Detail: fmt.Sprintf("Glue cannot compact a table in S3 Express One Zone, and %s is a directory bucket. "+
				"Take compaction out of maintenance, or keep the table in a general purpose bucket.", u.Location.Bucket),
		})
	}
	if u.Maintenance[tablestore.CompactionStrategy] != string(types.CompactionStrategyZorder) {
		return found
	}
	for _, term := range u.SortBy {
		if kind := iceberg.FamilyOf(u.Columns, term.Column); kind == "decimal" || kind == "timestamp" {
			found = append(found, tablestore.Obstacle{
				Setting:   tablestore.CompactionStrategy,
				Avoidable: true,
				Summary:   "Compaction will not run",
				Detail: fmt.Sprintf("Glue cannot z-order by %s, which has the type %s. "+
					"Take it out of sort_by, or choose the strategy sort.", term.Column, kind),
			})
		}
	}
	return found
}
