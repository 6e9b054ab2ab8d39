package lakeformation

import (
	"context"

	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// usage finds what would end with a tag, expression or filter. A value that
// is unknown at plan may stay the same, so it replaces only one that nothing uses.
type usage[M any] func(ctx context.Context, call *tfkit.Call, state M) (dependents, error)

// isUnused needs an administrator, since anybody else is shown only some grants.
func (find usage[M]) isUnused(ctx context.Context, call *tfkit.Call, state M) bool {
	if !call.TryConnect(ctx) || call.AWS.LakeFormation.RequireAdmin(ctx) != nil {
		return false
	}
	found, err := find(ctx, call, state)
	return err == nil && len(found.grants)+len(found.assignments) == 0
}

// ifUnused is the UnknownReplaces of the arguments that name the object.
func (find usage[M]) ifUnused() tfkit.Condition {
	return tfkit.If(func(ctx context.Context, p *tfkit.Plan[M]) bool { return find.isUnused(ctx, p.Call, p.State) })
}

// guard makes a Delete that ifUnused has allowed check again.
func (find usage[M]) guard(remove func(context.Context, *tfkit.Operation[M])) func(context.Context, *tfkit.Operation[M]) {
	return func(ctx context.Context, op *tfkit.Operation[M]) {
		if op.ReplacedOnUnknown(ctx) && !find.isUnused(ctx, op.Call, op.State) {
			op.Errorf("Object may be in use now", "The plan was to replace %s, because an argument was unknown and no grant "+
				"or assignment used it. One may use it now, so it was not deleted. Plan again.", op.Describe())
			return
		}
		remove(ctx, op)
	}
}

var (
	tagUsage usage[tagModel] = func(ctx context.Context, call *tfkit.Call, m tagModel) (dependents, error) {
		return dependentsOfTag(ctx, call.AWS, m.key(), m.values(), false)
	}
	expressionUsage usage[expressionModel] = func(ctx context.Context, call *tfkit.Call, m expressionModel) (dependents, error) {
		grants, err := call.AWS.Access.GrantsThroughExpression(ctx, m.name())
		return dependents{grants: grants}, err
	}
	filterUsage usage[filterModel] = func(ctx context.Context, call *tfkit.Call, m filterModel) (dependents, error) {
		grants, err := call.AWS.Access.GrantsThroughFilter(ctx, m.filter(call).Target())
		return dependents{grants: grants}, err
	}
)
