package tables

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

var jobType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"status":   types.StringType,
	"message":  types.StringType,
	"last_run": types.StringType,
}}

func jobsAttribute() schema.MapNestedAttribute {
	return schema.MapNestedAttribute{
		Computed: true,
		MarkdownDescription: "How each job last ran, under `compaction`, `snapshots` or `orphan_files`. " +
			"Null while `maintenance` is, or if the caller may not read it.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"status":   computedText("`not_yet_run`, `running`, `succeeded`, `failed`, `disabled` or `suspended`."),
			"message":  computedText("Why the last run failed."),
			"last_run": computedText("When the job last ran, in RFC 3339."),
		}},
	}
}

func jobsValue(jobs map[string]tablestore.JobStatus) types.Map {
	if len(jobs) == 0 {
		return types.MapNull(jobType)
	}
	elements := map[string]attr.Value{}
	for job, status := range jobs {
		elements[job] = types.ObjectValueMust(jobType.AttrTypes, map[string]attr.Value{
			"status":   types.StringValue(string(status.State)),
			"message":  tfkit.StringOrNull(status.Message),
			"last_run": tfkit.TimeOrNull(status.LastRun),
		})
	}
	return types.MapValueMust(jobType, elements)
}

// fillJobs reads the status of the jobs after an apply has set them. If that fails, the next refresh does it.
func (m *tableModel) fillJobs(ctx context.Context, call *tfkit.Call, table *tablestore.Table) {
	if !m.Jobs.IsUnknown() {
		return
	}
	m.Jobs = jobsValue(nil)
	if declared := maintenanceOf(m.Maintenance); len(declared) > 0 {
		parts := tablestore.Parts{Maintenance: true, Declared: declared}
		if read, err := call.AWS.Tables.Of(table.Table).Read(ctx, table.Ref, table.Metadata, parts); err == nil {
			m.Jobs = jobsValue(read.Jobs)
		}
	}
}

// warnOfFailingJobs goes by the last refresh.
func warnOfFailingJobs(report tfkit.Report, state tableModel, planned tablestore.Maintenance) {
	jobs := state.Jobs.Elements()
	for _, job := range slices.Sorted(maps.Keys(jobs)) {
		object, _ := jobs[job].(types.Object)
		status, _ := object.Attributes()["status"].(types.String)
		message, _ := object.Attributes()["message"].(types.String)
		why := tfkit.Sentence(cmp.Or(message.ValueString(), "AWS gave no reason"))
		subject := "The " + job + " job of table " + state.label()
		switch tablestore.JobState(status.ValueString()) {
		case tablestore.Failed:
			report.On("maintenance").Warnf(subject+" is failing",
				"Its last run failed: %s\n\nAWS tries again by itself once the cause is fixed.", why)
		case tablestore.Suspended:
			if planned[tablestore.CompactionEnabled] == "false" {
				continue
			}
			report.On("maintenance").Warnf(subject+" is suspended", "Glue has stopped it after repeated failures. The last one: %s\n\n"+
				"Fix that first. An apply then switches the job on again.", why)
		default:
		}
	}
}
