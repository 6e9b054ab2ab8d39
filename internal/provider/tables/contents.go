package tables

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

// holdsNoTables reports whether a bucket, or one namespace of it, is known to be
// empty. A value that is unknown at plan replaces only what is, since whatever
// holds an empty one may have to be deleted in the same apply.
func holdsNoTables(ctx context.Context, call *tfkit.Call, bucket types.String, namespace string) bool {
	id, ok := tryBucket(ctx, call, bucket)
	if !ok {
		return false
	}
	inUse, err := call.AWS.Buckets.HoldsTables(ctx, id, namespace)
	return err == nil && !inUse
}

// tryBucket connects and resolves a bucket, for a plan that can do without. It reports nothing.
func tryBucket(ctx context.Context, call *tfkit.Call, bucket types.String) (catalog.ID, bool) {
	if !call.TryConnect(ctx) {
		return catalog.ID{}, false
	}
	id, err := call.Scope().Bucket(bucket.ValueString())
	return id, err == nil
}

// notEmptyCure names what keeps a bucket, or one namespace of it, from being deleted. Other errors have no cure.
func notEmptyCure(ctx context.Context, call *tfkit.Call, err error, id catalog.ID, namespace, cure string) []string {
	if !errors.Is(err, s3tables.ErrNotEmpty) {
		return nil
	}
	if tables, _ := call.AWS.Buckets.Tables(ctx, id, namespace); len(tables) > 0 {
		return []string{"It still holds " + tableNames(tables) + ".", cure}
	}
	return []string{cure}
}

// tableNames counts tables and names the first few.
func tableNames(tables []tablestore.Ref) string {
	const shown = 10
	var names []string
	for _, t := range tables[:min(shown, len(tables))] {
		names = append(names, t.Database+"."+t.Name)
	}
	if len(tables) > shown {
		names = append(names, "and more")
	}
	if len(tables) == 1 {
		return "1 table (" + names[0] + ")"
	}
	return fmt.Sprintf("%d tables (%s)", len(tables), strings.Join(names, ", "))
}

// container is a table bucket or a database.
type container struct{ noun, name, arn string }

func bucketContainer(arn types.String) container {
	ref, _ := catalog.ParseBucket(arn.ValueString())
	return container{"table bucket", ref.Bucket, arn.ValueString()}
}

func databaseContainer(scope catalog.Scope, name types.String) container {
	return container{"database", name.ValueString(), scope.DatabaseARN(scope.Default(), name.ValueString())}
}

func (c container) String() string { return c.noun + " " + c.name }

func (c container) keepCure() string {
	return fmt.Sprintf("The %s's force_destroy does not override that, and deletes no table. "+
		"Keep the %[1]s; if it is tainted, run terraform untaint on it.", c.noun)
}

// record adds to what this plan knows of the container, and refuses a plan that empties it of a protected table.
func (c container) record(ctx context.Context, call *tfkit.Call, change func(*session.ContainerPlan)) {
	if !call.TryConnect(ctx) {
		return
	}
	plan := call.AWS.ContainerPlans.Record(c.arn, change)
	if plan.Emptied && plan.ProtectedTable != "" {
		call.Errorf("Table is protected from deletion",
			"This plan deletes or replaces the %s, whose force_destroy would delete the table %s, "+
				"and that table has deletion_protection. Keep the %s; if it is tainted, run terraform untaint on it. "+
				"Or, to lose the table, apply deletion_protection = false on it first.", c, plan.ProtectedTable, c.noun)
	}
}

func (c container) recordForceDestroy(ctx context.Context, call *tfkit.Call, forceDestroy types.Bool) {
	if forceDestroy.ValueBool() {
		c.record(ctx, call, func(plan *session.ContainerPlan) { plan.ForceDestroy = true })
	}
}

var errNotConnected = errors.New("AWS cannot be reached yet")

// planEmptying says what force_destroy is about to delete, and refuses if that is protected.
// needs is what it takes to tell, and fate what becomes of the tables' data.
func (c container) planEmptying(
	ctx context.Context, call *tfkit.Call, list func() ([]tablestore.Ref, error), needs, fate string,
) {
	c.record(ctx, call, func(plan *session.ContainerPlan) { plan.Emptied = true })
	what := "every table in it"
	tables, err := list()
	if len(tables) > 0 {
		what = tableNames(tables)
	} else if err == nil {
		return
	}
	if !call.Failed() {
		refusedAsProtected(call.Report, err, c.keepCure())
	}
	if errors.Is(err, tablestore.ErrProtectionUnknown) {
		call.Warn("The apply may be unable to empty "+c.String(), err, needs)
	}
	call.About(c.name).Warnf(strings.ToUpper(c.noun[:1])+c.noun[1:]+" will be emptied",
		"force_destroy is set, so destroying %s deletes %s. %s", c, what, fate)
}
