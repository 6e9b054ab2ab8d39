package views

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

var lastRefreshTypes = map[string]attr.Type{
	"status":   types.StringType,
	"type":     types.StringType,
	"ended_at": types.StringType,
	"error":    types.StringType,
}

func lastRefreshAttribute() schema.SingleNestedAttribute {
	return schema.SingleNestedAttribute{
		Computed:            true,
		MarkdownDescription: "The latest refresh that has ended. Null if there is none, or if the caller may not list them.",
		Attributes: map[string]schema.Attribute{
			"status":   computedString("`SUCCEEDED`, `FAILED` or `STOPPED`."),
			"type":     computedString("`FULL` or `INCREMENTAL`."),
			"ended_at": computedString("When it ended, in RFC 3339."),
			"error":    computedString("Why it failed."),
		},
	}
}

func lastRefreshValue(last mv.LastRefresh) types.Object {
	if last.Status == "" {
		return types.ObjectNull(lastRefreshTypes)
	}
	return types.ObjectValueMust(lastRefreshTypes, map[string]attr.Value{
		"status":   types.StringValue(last.Status),
		"type":     tfkit.StringOrNull(last.Type),
		"ended_at": tfkit.TimeOrNull(last.Ended),
		"error":    tfkit.StringOrNull(last.Error),
	})
}

func warnOfFailedRefresh(report tfkit.Report, state mvModel) {
	last := state.LastRefresh.Attributes()
	if status, _ := last["status"].(types.String); status.ValueString() == mv.FailedRefresh {
		why, _ := last["error"].(types.String)
		report.Warnf("The last refresh of materialized view "+state.label()+" failed",
			"%s\n\nReaders still get the rows of the last refresh that succeeded. Fix the cause, "+
				"then refresh it with lakehouse_mv_refresh or wait for its schedule.",
			tfkit.Sentence(cmp.Or(why.ValueString(), "AWS gave no reason")))
	}
}
