package s3tables

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/s3tables/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/tablestore"
)

// DefaultMaintenance is what a new table has:
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-maintenance.html.
func DefaultMaintenance() tablestore.Maintenance {
	return tablestore.Maintenance{
		tablestore.CompactionEnabled:  "true",
		tablestore.CompactionSizeMB:   "512",
		tablestore.CompactionStrategy: "auto",
		tablestore.SnapshotsEnabled:   "true",
		tablestore.SnapshotsMinToKeep: "1",
		tablestore.SnapshotsMaxHours:  "120",
	}
}

func statusOf(m tablestore.Maintenance, key string) types.MaintenanceStatus {
	if m.Enabled(key) {
		return types.MaintenanceStatusEnabled
	}
	return types.MaintenanceStatusDisabled
}

func (s *Tables) maintenance(ctx context.Context, t catalog.Table) (tablestore.Maintenance, error) {
	out, err := s.aws.S3Tables.GetTableMaintenanceConfiguration(ctx, &sdk.GetTableMaintenanceConfigurationInput{
		TableBucketARN: s.bucket(t),
		Namespace:      &t.Database,
		Name:           &t.Name,
	})
	if err != nil {
		return nil, err
	}
	m := DefaultMaintenance()
	compaction := out.Configuration[string(types.TableMaintenanceTypeIcebergCompaction)]
	m[tablestore.CompactionEnabled] = strconv.FormatBool(compaction.Status != types.MaintenanceStatusDisabled)
	if settings, ok := compaction.Settings.(*types.TableMaintenanceSettingsMemberIcebergCompaction); ok {
		m.SetNumber(tablestore.CompactionSizeMB, settings.Value.TargetFileSizeMB)
		if settings.Value.Strategy != "" {
			m[tablestore.CompactionStrategy] = string(settings.Value.Strategy)
		}
	}
	snapshots := out.Configuration[string(types.TableMaintenanceTypeIcebergSnapshotManagement)]
	m[tablestore.SnapshotsEnabled] = strconv.FormatBool(snapshots.Status != types.MaintenanceStatusDisabled)
	if settings, ok := snapshots.Settings.(*types.TableMaintenanceSettingsMemberIcebergSnapshotManagement); ok {
		m.SetNumber(tablestore.SnapshotsMinToKeep, settings.Value.MinSnapshotsToKeep)
		m.SetNumber(tablestore.SnapshotsMaxHours, settings.Value.MaxSnapshotAgeHours)
	}
	return m, nil
}

// putMaintenance sends each job whose settings differ from have. It sends a job
// whole, since the SDK says that Put replaces and AWS was seen to merge; and one
// job at a time, since two at once conflict.
func (s *Tables) putMaintenance(ctx context.Context, t catalog.Table, have, changes tablestore.Maintenance) error {
	want := have.With(changes)
	put := func(
		job types.TableMaintenanceType, settings types.TableMaintenanceSettings, enabled, first, second string,
	) error {
		if want[enabled] == have[enabled] && want[first] == have[first] && want[second] == have[second] {
			return nil
		}
		err := consistency.Retry(ctx, consistency.ConflictLag, conflict, func(ctx context.Context) error {
			_, err := s.aws.S3Tables.PutTableMaintenanceConfiguration(ctx, &sdk.PutTableMaintenanceConfigurationInput{
				TableBucketARN: s.bucket(t),
				Namespace:      &t.Database,
				Name:           &t.Name,
				Type:           job,
				Value:          &types.TableMaintenanceConfigurationValue{Status: statusOf(want, enabled), Settings: settings},
			})
			return err
		})
		if err != nil {
			return fmt.Errorf("setting %s on table %s: %w", job, t, err)
		}
		return nil
	}
	err := put(types.TableMaintenanceTypeIcebergSnapshotManagement,
		&types.TableMaintenanceSettingsMemberIcebergSnapshotManagement{Value: types.IcebergSnapshotManagementSettings{
			MinSnapshotsToKeep:  new(want.Number(tablestore.SnapshotsMinToKeep)),
			MaxSnapshotAgeHours: new(want.Number(tablestore.SnapshotsMaxHours)),
		}}, tablestore.SnapshotsEnabled, tablestore.SnapshotsMinToKeep, tablestore.SnapshotsMaxHours)
	if err != nil {
		return err
	}
	return put(types.TableMaintenanceTypeIcebergCompaction,
		&types.TableMaintenanceSettingsMemberIcebergCompaction{Value: types.IcebergCompactionSettings{
			TargetFileSizeMB: new(want.Number(tablestore.CompactionSizeMB)),
			Strategy:         types.IcebergCompactionStrategy(want[tablestore.CompactionStrategy]),
		}}, tablestore.CompactionEnabled, tablestore.CompactionSizeMB, tablestore.CompactionStrategy)
}

// jobs is nil for a caller who may not read how they ran, which managing their settings does not take.
func (s *Tables) jobs(ctx context.Context, t catalog.Table) (map[string]tablestore.JobStatus, error) {
	out, err := s.aws.S3Tables.GetTableMaintenanceJobStatus(ctx, &sdk.GetTableMaintenanceJobStatusInput{
		TableBucketARN: s.bucket(t),
		Namespace:      &t.Database,
		Name:           &t.Name,
	})
	if fault.AccessDenied(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	jobs := map[string]tablestore.JobStatus{}
	for kind, status := range out.Status {
		if job := jobNames[types.TableMaintenanceJobType(kind)]; job != "" {
			jobs[job] = tablestore.JobStatus{
				State:   cmp.Or(jobStates[status.Status], tablestore.JobState(strings.ToLower(string(status.Status)))),
				Message: aws.ToString(status.FailureMessage),
				LastRun: aws.ToTime(status.LastRunTimestamp),
			}
		}
	}
	return jobs, nil
}

var (
	jobNames = map[types.TableMaintenanceJobType]string{
		types.TableMaintenanceJobTypeIcebergCompaction:              tablestore.Compaction,
		types.TableMaintenanceJobTypeIcebergSnapshotManagement:      tablestore.Snapshots,
		types.TableMaintenanceJobTypeIcebergUnreferencedFileRemoval: tablestore.OrphanFiles,
	}
	jobStates = map[types.JobStatus]tablestore.JobState{
		types.JobStatusNotYetRun:  tablestore.NotYetRun,
		types.JobStatusSuccessful: tablestore.Succeeded,
		types.JobStatusFailed:     tablestore.Failed,
		types.JobStatusDisabled:   tablestore.Disabled,
	}
)
