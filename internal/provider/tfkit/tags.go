package tfkit

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

const (
	tagsName    = "tags"
	tagsAllName = "tags_all"
	// maxTags is AWS's limit for table buckets, tables and roles alike.
	maxTags = 50
)

// Tags is the argument named tags. A resource that has it also has [TagsAll].
func Tags() Argument {
	return Argument{
		Attribute: schema.MapAttribute{
			Optional:            true,
			Computed:            true,
			ElementType:         types.StringType,
			Validators:          []validator.Map{tagRules{}},
			MarkdownDescription: "Tags. Tags with other keys, set by anything else, are left alone.",
		},
		Owns: ByKey,
	}
}

// TagsAll is the attribute named tags_all, which tfkit plans.
func TagsAll() schema.MapAttribute {
	return schema.MapAttribute{
		Computed:            true,
		ElementType:         types.StringType,
		MarkdownDescription: "The tags that this resource owns: `tags` over the provider's `default_tags`.",
	}
}

// ImportedTags gives an imported or listed object its tags, apart from AWS's own and the ignored ones.
// Those that default_tags accounts for are only in all.
func (p *Provider) ImportedTags(remote map[string]string) (tags, all types.Map) {
	found := p.IgnoredTags.Without(remote)
	maps.DeleteFunc(found, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
	beyondDefaults, _ := EntryChanges(p.DefaultTags, found, nil)
	return MapOrNull(beyondDefaults), MapValue(found)
}

func (p *Provider) withDefaultTags(tags map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, p.DefaultTags)
	maps.Copy(all, tags)
	return all
}

// storedAs names the attribute that holds all of an owned argument's entries.
func storedAs(argument string) string {
	if argument == tagsName {
		return tagsAllName
	}
	return argument
}

// unownedTags are those that an import found, default tags among them.
func (p *Plan[M]) unownedTags(ctx context.Context) map[string]string {
	tags := p.resource.attribute(tagsName).entries(ctx, p.Report, p.prior[tagsAllName])
	for _, key := range p.Owned(tagsName) {
		delete(tags, key)
	}
	return tags
}

// heeded leaves out the ignored tags, unless the object is new: it is created with all that are declared.
func (p *Plan[M]) heeded(tags map[string]string) map[string]string {
	if p.Step == Create {
		return tags
	}
	return p.Provider.IgnoredTags.Without(tags)
}

func (p *Plan[M]) planTagsAll(ctx context.Context) {
	a, before, tags := p.resource.attribute(tagsName), p.prior[tagsAllName], p.planned[tagsName]
	p.planned[tagsAllName], p.changed[tagsAllName] = tftypes.NewValue(tags.Type(), tftypes.UnknownValue), true
	if untagged := p.config[p.resource.UntaggedWith]; p.resource.UntaggedWith != "" && !untagged.IsNull() {
		if p.Step == Update {
			p.planned[tagsAllName], p.changed[tagsAllName] = before, false
		} else if untagged.IsKnown() {
			p.planned[tagsAllName] = tftypes.NewValue(tags.Type(), map[string]tftypes.Value{})
		}
		return
	}
	if !tags.IsFullyKnown() || p.Provider.DefaultTagsUnknown {
		return
	}
	// An import's tags may be in the plan, and must not hide a default tag with another value.
	declared := p.heeded(p.Provider.withDefaultTags(a.entries(ctx, p.Report, p.config[tagsName])))
	if !before.IsNull() && covers(a.entries(ctx, p.Report, before), declared, p.Owned(tagsName)) {
		p.planned[tagsAllName], p.changed[tagsAllName] = before, false
		return
	}
	p.checkDefaultTags(declared)
	all := p.heeded(a.entries(ctx, p.Report, tags))
	maps.Copy(all, declared)
	if len(all) > maxTags {
		p.On(tagsName).Errorf("Too many tags",
			"This resource would have %d tags, the provider's default_tags included, and AWS allows %d. Remove some.", len(all), maxTags)
	}
	values := make(map[string]tftypes.Value, len(all))
	for key, value := range all {
		values[key] = tftypes.NewValue(tftypes.String, value)
	}
	p.planned[tagsAllName] = tftypes.NewValue(tags.Type(), values)
}
