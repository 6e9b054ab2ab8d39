package athena

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/upkeep"
)

// This file holds what lakehouse_iceberg_maintenance and its two actions share.

type targetModel struct {
	Catalog   types.String `tfsdk:"catalog"`
	Database  types.String `tfsdk:"database"`
	Table     types.String `tfsdk:"table"`
	MaxRounds types.Int64  `tfsdk:"max_rounds"`
}

// complete adds the table and the cap on rounds to a job's steps.
func (m targetModel) complete(call *tfkit.Call, job upkeep.Job) upkeep.Job {
	job.Table = catalog.Table{Catalog: call.Catalog(m.Catalog), Database: glueName(m.Database), Name: glueName(m.Table)}
	job.MaxRounds = cmp.Or(int(m.MaxRounds.ValueInt64()), upkeep.DefaultMaxRounds)
	return job
}

// about names the table in a report's summaries, if it is known.
func (m targetModel) about(report tfkit.Report) tfkit.Report {
	if !tfkit.Known(m.Database, m.Table) {
		return report
	}
	return report.About("table " + glueName(m.Database) + "." + glueName(m.Table))
}

type optimizeModel struct {
	Where types.String `tfsdk:"where"`
}

func (m optimizeModel) step() *upkeep.Optimize { return &upkeep.Optimize{Where: m.Where.ValueString()} }

type vacuumModel struct {
	MaxAgeSeconds       types.Int64 `tfsdk:"max_snapshot_age_seconds"`
	MinSnapshots        types.Int64 `tfsdk:"min_snapshots_to_keep"`
	SkipPermissionCheck types.Bool  `tfsdk:"skip_permission_check"`
}

func (m vacuumModel) step() *upkeep.Vacuum {
	return &upkeep.Vacuum{
		Retention: upkeep.Retention{
			MaxAgeSeconds: m.MaxAgeSeconds.ValueInt64(),
			MinSnapshots:  m.MinSnapshots.ValueInt64(),
		},
		SkipPermissionCheck: m.SkipPermissionCheck.IsUnknown() || m.SkipPermissionCheck.ValueBool(),
	}
}

var (
	databaseAttribute = glueNameAttribute("The table's Glue database.")
	tableAttribute    = glueNameAttribute("An Iceberg table in a general-purpose bucket.")
	catalogAttribute  = schema.StringAttribute{
		Optional: true,
		Validators: tfkit.Checked(func(text string) error {
			ref, err := catalog.Parse(text)
			return cmp.Or(err, upkeep.CheckCatalog(ref.Bucket != ""))
		}),
		MarkdownDescription: "The account's default catalog, which is what leaving it out means. " +
			"S3 Tables catalogs are refused.",
	}
	maxRoundsAttribute = schema.Int64Attribute{
		Optional:   true,
		Validators: []validator.Int64{int64validator.Between(1, upkeep.MaxRounds)},
		MarkdownDescription: fmt.Sprintf("How often a statement may run while Athena reports that more runs are needed: "+
			"1 to %d. The default is %d.", upkeep.MaxRounds, upkeep.DefaultMaxRounds),
	}
	whereAttribute = schema.StringAttribute{
		Optional:   true,
		Validators: tfkit.Checked(upkeep.CheckWhere),
		MarkdownDescription: "A condition on partition columns, without the word `WHERE`. " +
			"Left out, the whole table is compacted.",
	}
	maxAgeAttribute       = retentionAttribute("Snapshots older than this expire.", "432000 (5 days)")
	minSnapshotsAttribute = retentionAttribute("This many of the newest snapshots are kept whatever their age.", "1")
	skipCheckAttribute    = schema.BoolAttribute{
		Optional: true,
		MarkdownDescription: "Runs VACUUM without first checking `s3:DeleteObject`, " +
			"for a caller who has it only through a bucket policy or only through Athena.",
	}
)

func glueNameAttribute(description string) schema.StringAttribute {
	return schema.StringAttribute{
		Required:            true,
		Validators:          tfkit.Checked(upkeep.CheckName),
		MarkdownDescription: description,
	}
}

func retentionAttribute(description, athenaDefault string) schema.Int64Attribute {
	return schema.Int64Attribute{
		Optional:   true,
		Validators: []validator.Int64{int64validator.AtLeast(1)},
		MarkdownDescription: description + " It is stored on the table. " +
			"Left out, the table's own value applies; Athena's default is " + athenaDefault + ".",
	}
}

// planUpkeep tells at plan what a job that is due will meet.
func planUpkeep(ctx context.Context, call *tfkit.Call, m targetModel, steps upkeep.Job) {
	preview := upkeep.Preview{Retention: upkeep.DefaultRetention}
	if tfkit.Known(m.Catalog, m.Database, m.Table) && call.TryConnect(ctx) {
		aside := call.With(tfkit.Aside())
		job := m.complete(aside, steps)
		if !aside.Failed() {
			preview = call.AWS.Upkeep.Preview(ctx, job)
		}
	}
	if preview.Unsuitable != nil {
		call.On("table").Error("Table cannot be maintained", preview.Unsuitable)
		return
	}
	report := m.about(call.Report)
	if preview.RetentionUnread != nil {
		report.Warn("Cannot read the current snapshot retention", preview.RetentionUnread,
			"If the table keeps snapshots for longer now, this VACUUM ends time travel to them. "+
				"Check its vacuum_max_snapshot_age_seconds and vacuum_min_snapshots_to_keep before you apply.")
	}
	if preview.MayNotDelete != nil {
		report.On("table").Warn("VACUUM will be refused", preview.MayNotDelete,
			"Allow the caller s3:DeleteObject there. Otherwise the apply will stop before it runs any statement.")
	}
	if steps.Vacuum != nil && steps.Vacuum.Shortens(preview.Retention) {
		report.Warnf("Shorter retention ends time travel",
			"VACUUM will keep only %s, in place of %s. Time travel and rollback to any other snapshot end for good. "+
				"It also deletes files of that age which no snapshot refers to yet, "+
				"so keep the age above the longest write to the table.",
			steps.Vacuum.Over(preview.Retention), preview.Retention)
	}
}

// warnOfUnknownRetention is for the values that planUpkeep cannot judge, since its
// warning at apply comes too late to stop VACUUM.
func warnOfUnknownRetention(report tfkit.Report, values ...attr.Value) {
	if !tfkit.Known(values...) {
		report.Warnf("Retention not known until apply", "If it turns out shorter than the table's, "+
			"this VACUUM ends time travel and rollback to the older snapshots for good.")
	}
}

// runUpkeep runs a job and reports how it went.
func runUpkeep(ctx context.Context, call *tfkit.Call, m targetModel, steps upkeep.Job) upkeep.Report {
	job := m.complete(call, steps)
	if call.Failed() {
		return upkeep.Report{}
	}
	result, err := call.AWS.Upkeep.Run(ctx, job)
	if err != nil {
		err = fmt.Errorf("table %s: %w", job.Table, err)
	}
	switch {
	case errors.Is(err, upkeep.ErrMayNotDelete):
		call.Error("VACUUM would delete nothing", err, "No statement was run. Allow s3:DeleteObject there, "+
			`as access = "maintain" in lakehouse_streamlined_policy_document does, and remove any Deny. `+
			"If the caller has it only through a bucket policy, or only through Athena, set skip_permission_check = true.")
	case errors.Is(err, upkeep.ErrWorkRemains):
		call.On("max_rounds").Error("Maintenance unfinished", err,
			"What was done so far is kept. Apply again to go on, or raise max_rounds. "+
				"If OPTIMIZE never finishes, limit it to some partitions with where.")
	case err != nil:
		call.Error("Maintenance failed", err)
	case result.Unverified != nil:
		m.about(call.Report).Warn("Cannot confirm that VACUUM may delete files",
			fmt.Errorf("could not fully check that the caller may s3:DeleteObject the files of %s: %w",
				job.Table, result.Unverified),
			"Without that permission VACUUM can succeed and delete nothing. "+
				"The check needs iam:SimulatePrincipalPolicy and iam:GetRole on the caller's own role.")
	}
	return result
}
