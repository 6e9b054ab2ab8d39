package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type assignmentModel struct {
	setAttributes
	Tags types.Map `tfsdk:"tags"`
}

func newAssignmentModel(target lakeformation.Spec, tags map[string]string) assignmentModel {
	return assignmentModel{setAttributes: newSetAttributes(target), Tags: tfkit.MapValue(tags)}
}

func foldedTags(tags types.Map) map[string]string {
	folded := map[string]string{}
	for key, value := range tfkit.StringMap(tags) {
		folded[lakeformation.Fold(key)] = lakeformation.Fold(value)
	}
	return folded
}

func (m assignmentModel) Known() bool { return tfkit.Known(m.Target, m.Tags) }

func (m assignmentModel) Declared(target lakeformation.Target) []lakeformation.Assignment {
	return []lakeformation.Assignment{{Target: target, Tags: foldedTags(m.Tags)}}
}

func (m assignmentModel) Holding(
	scope catalog.Scope, target lakeformation.Target, held []lakeformation.Assignment,
) assignmentModel {
	tags, leftovers := lakeformation.SummarizeTags(target, held)
	// Keys, and values that have not changed, keep their spelling.
	for key, value := range tfkit.StringMap(m.Tags) {
		actual, ok := tags[lakeformation.Fold(key)]
		if !ok {
			continue
		}
		if actual == lakeformation.Fold(value) {
			actual = value
		}
		delete(tags, lakeformation.Fold(key))
		tags[key] = actual
	}
	var ids []string
	for _, a := range leftovers {
		ids = append(ids, a.IDs(scope)...)
	}
	m.Tags, m.Leftovers = tfkit.MapValue(tags), tfkit.ListValue(ids)
	return m
}

func (m assignmentModel) identity(target lakeformation.Spec) tfkit.Identity {
	return tfkit.Identity{
		"target": types.StringValue(target.ID()),
		"keys":   tfkit.ListValue(slices.Sorted(maps.Keys(foldedTags(m.Tags)))),
	}
}

var assignmentImportID = setImportID("keys")

var ownedAssignments = &ownedSet[assignmentModel, lakeformation.Assignment]{
	noun:         "LF-tag assignment",
	cannotCreate: "Cannot assign the LF-tags",
	cannotChange: cannotChangeTags,
	cannotDelete: "Cannot remove the LF-tags",
	parseLeftover: func(scope catalog.Scope, id string) ([]lakeformation.Assignment, error) {
		a, err := lakeformation.ParseAssignment(scope, id)
		return []lakeformation.Assignment{a}, err
	},
	refresh:      (*lakeformation.Service).RefreshTags,
	reconcile:    reconcileTags,
	reportExists: reportAssignedElsewhere,
	targetOf:     func(a *lakeformation.Assignment) *lakeformation.Target { return &a.Target },
	common:       lakeformation.CommonTags,
	parts:        lakeformation.TagParts,
	protection: &protection[assignmentModel, lakeformation.Assignment]{
		plural: "LF-tags",
		split:  lakeformation.SplitTags,
		target: func(a lakeformation.Assignment) lakeformation.Target { return a.Target },
		add:    func(set []lakeformation.Assignment) access.Change { return access.Assign(set) },
		remove: func(set []lakeformation.Assignment) access.Change { return access.Unassign(set) },
		claim:  (*lakeformation.Service).ClaimTags,
		mayDeclare: func(m assignmentModel, removal access.Change) []lakeformation.Assignment {
			removed, _ := removal.(access.Unassign)
			if !m.Tags.IsUnknown() {
				keys := lakeformation.FoldAll(slices.Collect(maps.Keys(m.Tags.Elements())))
				removed = lakeformation.TagsWithKeys(removed, keys...)
			}
			return slices.DeleteFunc(lakeformation.SplitTags(removed), func(a lakeformation.Assignment) bool {
				return !mayCover(m.Target, a.Target)
			})
		},
	},
}

const cannotChangeTags = "Cannot change the LF-tags"

func assignmentResource() tfkit.Resource[assignmentModel] {
	return tfkit.Resource[assignmentModel]{
		Name: "lakehouse_lf_tag_assignment",
		Description: "LF-tags on a database, a table or columns. " +
			"A changed value replaces the old one in a single call, so its key is never absent.",
		Attributes: map[string]schema.Attribute{
			"target": targetArgument("A database, a table, or some `columns` of a table.",
				lakeformation.AssignmentKinds...),
			"tags": tfkit.Argument{
				Attribute: schema.MapAttribute{
					Required:    true,
					ElementType: types.StringType,
					MarkdownDescription: "One value for each key, in any letter case. " +
						"Other keys on the target are left alone.",
				},
				Same: tfkit.SameValue(func(a, b types.Map) bool { return maps.Equal(foldedTags(a), foldedTags(b)) }),
			},
			"leftovers": leftoversAttribute(
				"Tags of this resource that are on only some of the columns, or remain on an earlier target."),
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[assignmentModel]{
			Attributes: map[string]identityschema.Attribute{
				"target": targetID,
				"keys":   optionalIDList("The tags' keys. Left out, all that are assigned to the target."),
			},
			Scoped:   true,
			Mutable:  true,
			Of:       ownedAssignments.identity,
			ImportID: assignmentImportID,
		},
		Validate: validateAssignment,
		Plan:     planAssignment,
		Create:   ownedAssignments.create,
		Read:     ownedAssignments.read,
		Update:   ownedAssignments.update,
		Delete:   ownedAssignments.delete,
		Import:   importAssignment,
		Moves: []tfkit.Mover[assignmentModel]{
			tfkit.MoveFrom(moveAssignment, "aws_lakeformation_resource_lf_tag", "aws_lakeformation_resource_lf_tags"),
		},
	}
}

func validateAssignment(_ context.Context, report tfkit.Report, config assignmentModel) {
	target, valid := lfschema.CheckTarget(report.On("target"), config.Target, lakeformation.AssignmentKinds...)
	if valid && target.ExcludedColumns != nil {
		report.On("target", "excluded_columns").Errorf("Invalid target",
			"Tags go on named columns, since a column added later would not get them. "+
				"Use columns, or tag the table and give the exceptions another value.")
	}
	if !tfkit.IsSet(config.Tags) {
		return
	}
	tags := config.Tags.Elements()
	err := lakeformation.CheckDistinctKeys(slices.Collect(maps.Keys(tags)))
	if len(tags) == 0 {
		err = errors.New("it is empty; give at least one, or leave the whole resource out with count")
	}
	if err != nil {
		report.On("tags").Invalid(err)
	}
	for key, element := range tags {
		value, _ := element.(types.String)
		if err := lakeformation.CheckTagValue(value.ValueString()); err != nil && !value.IsUnknown() {
			report.On("tags").Key(key).Error("Invalid tags", err)
		}
	}
}

// refuseSharedTarget follows https://docs.aws.amazon.com/lake-formation/latest/dg/lf-tag-considerations.html.
func refuseSharedTarget(call *tfkit.Call, target lakeformation.Target) {
	if owner := target.Catalog.Account; owner != call.Scope().Account && !call.Failed() {
		call.On("target", "catalog").Errorf("The target belongs to another account",
			"An account cannot put its own LF-tags on what is shared with it. Assign them in account %s, or tag the resource link.", owner)
	}
}

func planAssignment(ctx context.Context, p *tfkit.Plan[assignmentModel]) {
	ownedAssignments.plan(ctx, p)
	if p.Changed("target") && tfkit.Known(p.Planned.Target) && p.TryConnect(ctx) {
		refuseSharedTarget(p.Call, p.Planned.target(p.Report, p.Scope()))
	}
	if p.Step != tfkit.Update || !p.Planned.Known() || p.Failed() || !p.TryConnect(ctx) {
		return
	}
	_, from := ownedAssignments.owned(p.Report, p.Scope(), p.State)
	_, to := ownedAssignments.owned(p.Report, p.Scope(), p.Planned)
	// What cannot be told has been reported, as the question of who gains.
	if _, exposed, _ := p.AWS.Access.OrderKeys(ctx, access.Retagging{From: from, To: to}, true); len(exposed) > 0 {
		p.On("tags").Error(cannotChangeTags, errNoSafeOrder(exposed))
	}
}

func errNoSafeOrder(exposed []access.Effect) error {
	return fmt.Errorf("whichever key changes first, the mixture of old and new values matches a grant:\n\n%s\n\n"+
		"Give one of the keys a value that no grant names in one apply, and the new values in the next",
		access.Summarize(exposed))
}

func reconcileTags(
	ctx context.Context, call *tfkit.Call, from, to []lakeformation.Assignment,
) ([]lakeformation.Assignment, error) {
	var order []string
	if len(from) > 0 && len(to) > 0 {
		var exposed []access.Effect
		// A caller who may not read the grants was warned at plan, and adds before it removes.
		order, exposed, _ = call.AWS.Access.OrderKeys(ctx, access.Retagging{From: from, To: to}, false)
		if len(exposed) > 0 {
			return from, errNoSafeOrder(exposed)
		}
	}
	return call.AWS.LakeFormation.ReconcileTags(ctx, from, to, order...)
}

func reportAssignedElsewhere(op *tfkit.Operation[assignmentModel], creating bool, err error) {
	if !creating {
		op.Error(cannotChangeTags, err, "Nothing was changed. That value was assigned elsewhere: "+
			"remove it there, or give the key that value here first, which takes it over.")
		return
	}
	identity := op.Plan.identity(op.Plan.target(op.Report, op.Scope()).Spec(op.Scope()))
	op.AlreadyExists("An assignment with another value", assignmentImportID(identity), tfkit.Sentence(err.Error()))
}

func importAssignment(ctx context.Context, op *tfkit.Operation[assignmentModel], id string) {
	target, fields, err := lakeformation.ParseTarget(op.Scope(), id, lakeformation.AssignmentKinds, "keys")
	if err != nil {
		invalidImportID(op.Report, err, "database=sales;table=orders;keys=confidential,team")
		return
	}
	tags, err := op.AWS.LakeFormation.FindTags(ctx, target, fields["keys"])
	if err != nil {
		op.Error("Cannot import the LF-tag assignment", err)
		return
	}
	op.Save(newAssignmentModel(target.Spec(op.Scope()), tags))
}

func moveAssignment(_ context.Context, source awsstate.Assignment, to *tfkit.Moved[assignmentModel]) error {
	target, tags, err := source.Parse()
	to.State = newAssignmentModel(target, tags)
	to.Identity = to.State.identity(target)
	return err
}
