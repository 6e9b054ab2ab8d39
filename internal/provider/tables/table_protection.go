package tables

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

// leftoverTagKey is set while the protection tag is on a table only because this resource could not take it off.
const leftoverTagKey tfkit.Private[bool] = "leftover_protection_tag"

type tableOperation = func(context.Context, *tfkit.Operation[tableModel])

// taggingProtection makes an update bring the protection tag in line with deletion_protection.
// A table that lacks it, as an imported one does, gets it from an update that writes anyway.
// The mark of a table in a database is a property, which goes with the update's own commit.
func taggingProtection(update tableOperation) tableOperation {
	return func(ctx context.Context, op *tfkit.Operation[tableModel]) {
		if op.State.inDatabase() {
			update(ctx, op)
			return
		}
		was, is := op.State.DeletionProtection.ValueBool(), op.Plan.DeletionProtection.ValueBool()
		ref := op.State.ref(op.Call)
		if was && !op.Failed() && !s3tables.LeavesRoomForProtection(tfkit.StringMap(op.Plan.TagsAll)) {
			// The user's tags come first. If this one stays in their way, the update says so.
			_ = op.AWS.S3Tables.SetProtection(ctx, ref, false)
		}
		update(ctx, op)
		due := op.Plan.marksProtection(op.State) || leftoverTagKey.Get(ctx, op.Call)
		if op.Failed() || !due {
			return
		}
		err := op.AWS.S3Tables.SetProtection(ctx, ref, is)
		leftoverTagKey.Clear(ctx, op.Call)
		if is {
			warnIfUntagged(op.About(op.Plan.label()), err)
		} else if err != nil {
			leftoverTagKey.Set(ctx, op.Call, true)
			op.About(op.Plan.label()).On("deletion_protection").Warn("Table may keep its protection tag", err,
				"This resource can destroy the table all the same. Its bucket's force_destroy cannot while the tag is there. "+
					"The table's next change tries to remove it again.")
		}
	}
}

// marksProtection reports whether an update from state to m sets or takes off the table's mark of protection.
func (m *tableModel) marksProtection(state tableModel) bool {
	return !m.DeletionProtection.Equal(state.DeletionProtection) || m.DeletionProtection.ValueBool() && m.writesOver(state)
}

// writesOver reports whether an update from state to m changes anything in AWS.
func (m *tableModel) writesOver(state tableModel) bool {
	return m.label() != state.label() || !m.Columns.Equal(state.Columns) || !m.Identifiers.Equal(state.Identifiers) ||
		!partitionTerms.same(state.PartitionBy, m.PartitionBy) || !sortTerms.same(state.SortBy, m.SortBy) ||
		!m.Properties.Equal(state.Properties) || !m.Maintenance.Equal(state.Maintenance) || !m.TagsAll.Equal(state.TagsAll)
}

func warnIfUntagged(report tfkit.Report, err error) {
	if err != nil {
		report.On("deletion_protection").Warn("Table is protected only in this state", err,
			"Without that tag, its bucket's force_destroy or another state can delete the table. "+
				"Allow the caller s3tables:TagResource, and leave room for one tag. The table's next change then sets it.")
	}
}

// unlessProtected refuses a delete that the state, the table's mark or rows that are new since the plan forbid.
// Taint and -replace get here without a plan that the provider could refuse.
func unlessProtected(remove tableOperation) tableOperation {
	return func(ctx context.Context, op *tfkit.Operation[tableModel]) {
		refuseIfProtected(op.Report, op.State)
		ref := op.State.ref(op.Call)
		// A purge looks for the mark in the table that it loads anyway.
		if !op.Failed() && !op.State.purges() && !leftoverTagKey.Get(ctx, op.Call) {
			switch err := op.AWS.Tables.Of(ref.Table).CheckUnprotected(ctx, ref); {
			case err == nil, refusedAsProtected(op.Report, err):
			case fault.AccessDenied(err) && !op.State.inDatabase():
				op.About(op.State.label()).Warn("Table deleted without checking its protection tag", err,
					"Allow the caller s3tables:ListTagsForResource, so that a table that another state protects is not deleted.")
			default:
				op.Error("Cannot delete the table", err)
			}
		}
		if !op.Failed() && op.ReplacedOnUnknown(ctx) {
			refuseIfHoldsData(ctx, op.Call, ref)
		}
		if !op.Failed() {
			remove(ctx, op)
		}
	}
}

func refuseIfProtected(report tfkit.Report, state tableModel) {
	if state.DeletionProtection.ValueBool() {
		report.On("deletion_protection").Errorf("Table is protected from deletion",
			"Deleting the table %s would %s, and deletion_protection is on. "+
				"To delete it, apply deletion_protection = false first. "+
				"To keep it but stop managing it, use a removed block with destroy = false.\n\n"+
				"If create_before_destroy has left it deposed, neither works. Then run terraform state rm with its "+
				"address, which forgets its successor too, and import the table that is to stay.", state.label(), state.loss())
	}
}

func refuseIfHoldsData(ctx context.Context, call *tfkit.Call, ref tablestore.Ref) {
	switch holds, err := call.AWS.S3Tables.HoldsData(ctx, ref); {
	case err != nil:
		call.Error("Cannot delete the table", err, tableCure(err)...)
	case holds:
		call.Errorf("Table is no longer empty", "The plan was to replace table %s, because an argument was unknown "+
			"and the table was empty. It has been written to since, so it was not deleted. Plan again.", ref.Table)
	}
}

// refusedAsProtected reports err if that is a refusal to delete tables that have the mark of protection.
func refusedAsProtected(report tfkit.Report, err error, cure ...string) bool {
	refusal, refused := errors.AsType[*tablestore.ProtectedError](err)
	if !refused {
		return false
	}
	first := refusal.Tables[0]
	names := "table " + first.Database + "." + first.Name
	if len(refusal.Tables) > 1 {
		names = tableNames(refusal.Tables)
	}
	mark := "tag " + s3tables.ProtectionTag
	unmark := fmt.Sprintf("take the tag off:\n\n  aws s3tables untag-resource --resource-arn %s --tag-keys %s", first.ARN, s3tables.ProtectionTag)
	if !first.Catalog.IsS3Tables() {
		mark, unmark = "property "+tablestore.ProtectionProperty, "import it as a lakehouse_table, and apply that there."
	}
	report.Error("Table is protected from deletion",
		fmt.Errorf("deletion_protection is on for %s, as the %s shows", names, mark),
		append(cure, "To lose a table, first apply deletion_protection = false where it is managed. If it no longer is, "+unmark)...)
	return true
}
