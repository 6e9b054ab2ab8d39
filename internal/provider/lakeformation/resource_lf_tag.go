package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type tagModel struct {
	Key    types.String `tfsdk:"key"`
	Values types.Set    `tfsdk:"values"`
}

func newTagModel(key string, values []string) tagModel {
	return tagModel{Key: types.StringValue(key), Values: tfkit.SetValue(values)}
}

func (m tagModel) key() string      { return lakeformation.Fold(m.Key.ValueString()) }
func (m tagModel) values() []string { return lakeformation.FoldAll(tfkit.Strings(m.Values)) }

func (m tagModel) describe() string { return "LF-tag " + m.key() }

func (m tagModel) part(value string) string { return "the value " + value + " of " + m.describe() }

func (m tagModel) identity() tfkit.Identity { return tfkit.Identity{"key": types.StringValue(m.key())} }

// holding returns m with those of owned that the tag has.
func (m tagModel) holding(owned, actual []string) tagModel {
	held := lakeformation.Without(owned, lakeformation.Without(owned, actual))
	m.Values = tfkit.SetValue(tfkit.KeepSpelling(held, tfkit.Strings(m.Values), fold))
	return m
}

func tagResource() tfkit.Resource[tagModel] {
	return tfkit.Resource[tagModel]{
		Name:        "lakehouse_lf_tag",
		Description: "An LF-tag and its values. AWS stores both in lower case; any letter case may be written here.",
		Attributes: map[string]schema.Attribute{
			"key": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Required:            true,
					MarkdownDescription: "The key. Another key is another tag.",
					Validators:          tfkit.Checked(lakeformation.CheckTagKey),
				},
				Same:            tfkit.SameParsed(fold),
				Replaces:        tfkit.Always,
				UnknownReplaces: tagUsage.ifUnused(),
			},
			"values": tfkit.Argument{
				Attribute: schema.SetAttribute{
					Required:            true,
					ElementType:         types.StringType,
					MarkdownDescription: "The values that this resource owns. Values added elsewhere are left alone.",
					Validators:          []validator.Set{tfkit.Each{Fewest: 1, Check: lakeformation.CheckTagValue}},
				},
				Same: sameFoldedSet,
			},
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[tagModel]{
			Attributes: map[string]identityschema.Attribute{"key": tfkit.RequiredID("The tag's key.")},
			Scoped:     true,
			Mutable:    true,
			Of:         func(_ *tfkit.Call, m tagModel) tfkit.Identity { return m.identity() },
			ImportID:   func(id tfkit.Identity) string { return id.Text("key") },
		},
		Describe: tagModel.describe,
		Plan:     planTag,
		Create:   createTag,
		Read:     readTag,
		Update:   updateTag,
		Delete:   tagUsage.guard(deleteTag),
		Import:   importTag,
		Moves:    []tfkit.Mover[tagModel]{tfkit.MoveFrom(moveTag, "aws_lakeformation_lf_tag")},
	}
}

func tagParts(_ catalog.Scope, m tagModel) (parts []string) {
	if tfkit.Known(m.Key, m.Values) {
		for _, value := range m.values() {
			parts = append(parts, m.part(value))
		}
	}
	return parts
}

func planTag(ctx context.Context, p *tfkit.Plan[tagModel]) {
	name := ""
	if tfkit.IsSet(p.Planned.Key) {
		name = p.Planned.describe()
	}
	var part []string
	if tfkit.Known(p.Planned.Values) {
		part = p.Planned.values()
	}
	planNamesake(ctx, p, name, part...)
	if p.Step == tfkit.Replace {
		p.Consequence = "Deleting the tag ends its assignments and every grant that names it." + regrantAdvice
	}
	if !p.TryConnect(ctx) {
		return
	}
	subject, deleted, values := p.State, "", p.State.values()
	switch {
	case p.Step == tfkit.Create:
		subject = p.Planned
	case p.Step == tfkit.Destroy, p.Step == tfkit.Replace:
		deleted = subject.describe()
	case p.Step == tfkit.Update && tfkit.Known(p.Planned.Values):
		values = lakeformation.Without(values, p.Planned.values())
		if len(values) > 0 {
			deleted = "values of " + subject.describe()
		}
	}
	clash := p.Overlap(tagParts)
	if len(clash.Parts) > 0 {
		values = slices.DeleteFunc(lakeformation.FoldAll(slices.Concat(p.State.values(), p.Planned.values())),
			func(value string) bool { return !slices.Contains(clash.Parts, subject.part(value)) })
	} else if deleted != "" && !mayForecast(p.Call) {
		return
	}
	planDeletion(p, "LF-tag", clash, deleted, func() (dependents, error) {
		return dependentsOfTag(ctx, p.AWS, subject.key(), values, p.Step == tfkit.Update)
	})
}

// dependentsOfTag finds what ends with values of a tag. Unless the key stays, it goes with its last value.
func dependentsOfTag(ctx context.Context, aws *session.Session, key string, values []string, keyStays bool) (dependents, error) {
	all, err := aws.LakeFormation.TagValues(ctx, key)
	if errors.Is(err, fault.ErrNotFound) {
		return dependents{}, nil
	} else if err != nil {
		return dependents{}, err
	}
	values = lakeformation.Without(values, lakeformation.Without(values, all))
	if len(values) == 0 {
		return dependents{}, nil
	}
	named := values
	if !keyStays && len(values) == len(all) {
		named = append(slices.Clone(values), "*")
	}
	grants, err := aws.Access.GrantsThroughTag(ctx, key, named)
	if err != nil {
		return dependents{}, err
	}
	assignments, err := aws.LakeFormation.AssignmentsOf(ctx, key, values)
	return dependents{grants: grants, assignments: assignments, blocked: len(named) == len(values)}, err
}

func createTag(ctx context.Context, op *tfkit.Operation[tagModel]) {
	key, values := op.Plan.key(), op.Plan.values()
	switch err := op.AWS.LakeFormation.CreateTag(ctx, op.Plan.Key.ValueString(), values); {
	case succeedsNamesake(op, op.Plan.describe(), err, values...):
		updateTag(ctx, op)
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("LF-tag %q", key), key+";"+strings.Join(values, ","),
			"To share the key with another stack instead, list only values that it does not have yet.")
	case err != nil:
		op.Error("Cannot create the LF-tag", fmt.Errorf("LF-tag %s: %w", key, err))
	default:
		op.Save(op.Plan)
	}
}

func readTag(ctx context.Context, op *tfkit.Operation[tagModel]) {
	actual, err := op.AWS.LakeFormation.TagValues(ctx, op.State.key())
	if found(op, op.State.describe(), err) {
		op.Save(op.State.holding(op.State.values(), actual))
	}
}

func updateTag(ctx context.Context, op *tfkit.Operation[tagModel]) {
	key, from, to := op.Plan.key(), op.State.values(), op.Plan.values()
	err := op.AWS.LakeFormation.UpdateTag(ctx, key, from, to)
	if err == nil {
		op.Save(op.Plan)
		return
	}
	op.Error("Cannot change the LF-tag", err)
	owned := lakeformation.FoldAll(slices.Concat(from, to))
	actual, err := op.AWS.LakeFormation.TagValues(ctx, key)
	if err != nil {
		// Claim every value that may exist; the next refresh drops those that do not.
		actual = owned
	}
	op.Save(op.Plan.holding(owned, actual))
}

func deleteTag(ctx context.Context, op *tfkit.Operation[tagModel]) {
	if leaveToNamesake(ctx, op, op.State.describe()) {
		return
	}
	if err := op.AWS.LakeFormation.DeleteTag(ctx, op.State.key(), op.State.values()); err != nil {
		op.Error("Cannot delete the LF-tag", fmt.Errorf("LF-tag %s: %w", op.State.key(), err))
	}
}

// importTag takes "KEY" for all values, or "KEY;VALUE,VALUE". Neither separator can be part of a key or value.
func importTag(ctx context.Context, op *tfkit.Operation[tagModel], id string) {
	key, list, some := strings.Cut(id, ";")
	if err := lakeformation.CheckTagKey(key); err != nil {
		invalidImportID(op.Report, err, "confidential;true,false")
		return
	}
	values, err := op.AWS.LakeFormation.TagValues(ctx, key)
	if err != nil {
		op.Error("Cannot import the LF-tag "+key, err)
		return
	}
	m := newTagModel(lakeformation.Fold(key), values)
	if some {
		m = m.holding(lakeformation.FoldAll(strings.Split(list, ",")), values)
	}
	op.Save(m)
}

func moveTag(_ context.Context, source awsstate.Tag, to *tfkit.Moved[tagModel]) error {
	to.State = newTagModel(source.Key, source.Values)
	to.Identity = to.State.identity()
	return nil
}

func tagList() tfkit.List[struct{}, tagModel] {
	return tfkit.List[struct{}, tagModel]{
		Resource:    tagResource(),
		Description: "Lists the account's own LF-tags.",
		Attributes:  map[string]listschema.Attribute{},
		Find: func(ctx context.Context, q *tfkit.Query[tagModel], _ struct{}) {
			tags, err := q.AWS.LakeFormation.AllTags(ctx)
			if err != nil {
				q.Error("Cannot list the LF-tags", err)
				return
			}
			warnUnlessAdmin(ctx, q.Call)
			for _, tag := range tags {
				if !q.Emit(tag.Key, newTagModel(tag.Key, tag.Values)) {
					return
				}
			}
		},
	}
}
