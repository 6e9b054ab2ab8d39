package iam

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/roles"
)

type roleModel struct {
	Name     types.String `tfsdk:"name"`
	Service  types.String `tfsdk:"service"`
	Policy   types.String `tfsdk:"policy"`
	Policies types.List   `tfsdk:"policies"`
	Path     types.String `tfsdk:"path"`
	Boundary types.String `tfsdk:"permissions_boundary"`
	Tags     types.Map    `tfsdk:"tags"`
	TagsAll  types.Map    `tfsdk:"tags_all"`
	ARN      types.String `tfsdk:"arn"`
}

func (m roleModel) role() roles.Role {
	return roles.Role{
		Name:     m.Name.ValueString(),
		Path:     m.Path.ValueString(),
		Trusts:   []roles.Service{roles.Service(m.Service.ValueString())},
		Boundary: m.Boundary.ValueString(),
		Tags:     tfkit.StringMap(m.TagsAll),
		Inline:   m.Policy.ValueString(),
		Managed:  tfkit.Strings(m.Policies),
	}
}

// refreshed keeps the spelling of each policy while AWS's means the same.
func (m roleModel) refreshed(role roles.Role) roleModel {
	if !slices.Contains(role.Trusts, roles.Service(m.Service.ValueString())) {
		m.Service = types.StringValue("")
	}
	if tfkit.IsSet(m.Boundary) {
		m.Boundary = tfkit.StringOrNull(role.Boundary)
	}
	if !policy.Equivalent(m.Policy.ValueString(), role.Inline) {
		m.Policy = tfkit.StringOrNull(role.Inline)
	}
	if tfkit.IsSet(m.Policies) || len(role.Managed) > 0 {
		for i, prior := range tfkit.Strings(m.Policies) {
			if i < len(role.Managed) && policy.Equivalent(prior, role.Managed[i]) {
				role.Managed[i] = prior
			}
		}
		m.Policies = tfkit.ListValue(role.Managed)
	}
	m.Path = types.StringValue(role.Path)
	m.Tags, m.TagsAll = tfkit.RefreshEntries(m.Tags, role.Tags), tfkit.RefreshEntries(m.TagsAll, role.Tags)
	return m
}

func roleResource() tfkit.Resource[roleModel] {
	return tfkit.Resource[roleModel]{
		Name: "lakehouse_service_role",
		Description: "An IAM role that Glue or Lake Formation can assume, " +
			"with the trust policy that the service needs and your permissions policy.",
		Attributes: map[string]schema.Attribute{
			"name": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Required:            true,
					MarkdownDescription: "The role's name. A change replaces the role.",
					Validators: matching(`^[\w+=,.@-]{1,64}$`,
						"must have 1 to 64 letters, digits and characters of _+=,.@- (a path goes in path)"),
				},
				Replaces:        tfkit.Always,
				UnknownReplaces: tfkit.Always,
			},
			"service": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Required: true,
					MarkdownDescription: "`glue`, for a job, a table's optimizers or the definer of a materialized view; " +
						"`lakeformation`, for a registered location; or `view_definer`, which trusts both, for a Data Catalog view. " +
						"A change replaces the role, unless it is to `view_definer`.",
					Validators: []validator.String{stringvalidator.OneOf(string(roles.Glue), string(roles.LakeFormation), string(roles.ViewDefiner))},
				},
				// An empty service in state is trust lost outside, which an update restores.
				Replaces: tfkit.If(func(_ context.Context, p *tfkit.Plan[roleModel]) bool {
					return p.State.Service.ValueString() != "" && p.Planned.Service.ValueString() != string(roles.ViewDefiner)
				}),
				UnknownReplaces: tfkit.Always,
			},
			"policy": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional: true,
					MarkdownDescription: "A policy of up to 10,240 characters, kept inline under the name `lakehouse`. " +
						"It is compared by meaning.",
					Validators: append(checkedPolicy(policy.InlineLimit), stringvalidator.ConflictsWith(path.MatchRoot("policies"))),
				},
				Same: tfkit.SameText(policy.Equivalent),
			},
			"policies": tfkit.Argument{
				Attribute: schema.ListAttribute{
					Optional:    true,
					ElementType: types.StringType,
					MarkdownDescription: "In place of `policy`, policies of up to 6,144 characters each, " +
						"such as the `documents` of `lakehouse_streamlined_policy_document`. " +
						"They become the managed policies `NAME-lakehouse-1`, `-2` and so on.",
					Validators: []validator.List{
						listvalidator.SizeAtMost(roles.MaxManaged),
						listvalidator.NoNullValues(),
						listvalidator.ValueStringsAre(checkedPolicy(policy.ManagedLimit)...),
					},
				},
				Same: tfkit.SameElements(func(a, b []string) bool { return slices.EqualFunc(a, b, policy.Equivalent) }),
				// IAM's spelling stays in state after an import, and must not show beside every other edit.
				AlwaysKeepsSpelling: true,
			},
			"path": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional: true,
					Computed: true,
					Default:  stringdefault.StaticString("/"),
					MarkdownDescription: "The path of the role and its managed policies. The default is `/`. " +
						"A change replaces the role.",
					Validators: matching(`^/([!-~]{1,510}/)?$`, `must start and end with a slash, as in "/lakehouse/"`),
				},
				Replaces:        tfkit.Always,
				UnknownReplaces: tfkit.Always,
			},
			"permissions_boundary": tfkit.Argument{
				Attribute: schema.StringAttribute{
					Optional: true,
					Computed: true,
					MarkdownDescription: "The ARN of the policy that caps the role's permissions. " +
						"Left out, a boundary set by anything else is left alone.",
					Validators: matching(`^arn:[a-z-]+:iam::(\d{12}|aws):policy/.+$`, "must be a managed policy's ARN"),
				},
				Owns: tfkit.Whole,
			},
			"tags":     tfkit.Tags(),
			"tags_all": tfkit.TagsAll(),
			"arn":      tfkit.FixedString("The role's ARN."),
		},
		Timeouts: tfkit.WriteTimeouts(5 * time.Minute),
		Identity: &tfkit.IdentitySpec[roleModel]{
			Attributes: map[string]identityschema.Attribute{"name": tfkit.RequiredID("The role's name.")},
			// IAM's names ignore case, and an import may use any.
			Of: func(_ *tfkit.Call, m roleModel) tfkit.Identity {
				return tfkit.Identity{"name": types.StringValue(strings.ToLower(m.Name.ValueString()))}
			},
			ImportID: func(id tfkit.Identity) string { return id.Text("name") },
		},
		Describe: func(m roleModel) string { return "role " + m.Name.ValueString() },
		Plan:     planRole,
		Create:   createRole,
		Read:     readRole,
		Update:   updateRole,
		Delete:   deleteRole,
		Import:   importRole,
		Global:   true,

		ReleasedHome: func(m roleModel) tfkit.Home { return tfkit.HomeOf(m.ARN) },
	}
}

func matching(pattern, message string) []validator.String {
	return []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(pattern), message)}
}

func checkedPolicy(limit int) []validator.String {
	return tfkit.Checked(func(text string) error {
		if arn.IsARN(catalog.Trim(text)) {
			return errors.New("this takes a policy's JSON text, not its ARN; " +
				"attach an existing policy with aws_iam_role_policy_attachment")
		}
		if size := policy.Size(catalog.Trim(text)); size > limit {
			return fmt.Errorf("the policy has %d characters and IAM's limit here is %d; set policies to "+
				"the documents of lakehouse_streamlined_policy_document, which are split to fit", size, limit)
		}
		document, err := policy.Parse(text)
		if err == nil && document.HasPrincipal() {
			return errors.New("a role's permissions policy names no Principal; the trust policy comes from service")
		}
		return err
	})
}

func planRole(_ context.Context, p *tfkit.Plan[roleModel]) {
	if p.Step != tfkit.Destroy && tfkit.IsSet(p.State.Boundary) && p.Planned.Boundary.IsNull() {
		p.About("role "+p.State.Name.ValueString()).On("permissions_boundary").Warnf("Permissions boundary will be removed",
			"Role %s will no longer be limited by %s. Set permissions_boundary to keep it.",
			p.State.Name, p.State.Boundary.ValueString())
	}
}

func createRole(ctx context.Context, op *tfkit.Operation[roleModel]) {
	role := op.Plan.role()
	switch err := op.AWS.Roles.Create(ctx, role); {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("Role %q", role.Name), role.Name)
		return
	case errors.Is(err, roles.ErrLeftBehind):
		op.Error("Cannot create role", fmt.Errorf("role %s: %w", role.Name, err),
			"The role is recorded as tainted, and the next apply replaces it.")
	case err != nil:
		op.Error("Cannot create role", fmt.Errorf("role %s: %w", role.Name, err),
			"Nothing was left behind. Fix that error and apply again.")
		return
	}
	op.Plan.ARN = types.StringValue(op.AWS.Roles.ARN(role))
	op.Save(op.Plan)
}

func readRole(ctx context.Context, op *tfkit.Operation[roleModel]) {
	m := op.State
	role, err := op.AWS.Roles.Read(ctx, m.Name.ValueString())
	if err != nil {
		err = fmt.Errorf("role %s: %w", m.Name.ValueString(), err)
	}
	if !op.Found("Cannot read role", err) {
		return
	}
	if imported := m.ARN.IsNull(); imported {
		if len(role.Trusts) == 0 {
			op.Errorf("Cannot import role", "Role %s trusts neither Glue nor Lake Formation with all that the service needs. "+
				"Add that trust first, or manage the role with aws_iam_role.", role.Name)
			return
		}
		m.Name, m.Service = types.StringValue(role.Name), types.StringValue(string(role.Trusts[0]))
		m.Boundary = tfkit.StringOrNull(role.Boundary)
		m.Tags, m.TagsAll = op.Provider.ImportedTags(role.Tags)
	}
	m.ARN = types.StringValue(op.AWS.Roles.ARN(role))
	op.Save(m.refreshed(role))
}

func updateRole(ctx context.Context, op *tfkit.Operation[roleModel]) {
	from, to := op.State.role(), op.Plan.role()
	// Update is shown only the tags that change, so it touches no other.
	set, remove := op.Changes(ctx, "tags")
	maps.DeleteFunc(from.Tags, func(key, _ string) bool { return !slices.Contains(remove, key) })
	to.Tags = set
	if err := op.AWS.Roles.Update(ctx, from, to); err != nil {
		op.Error("Cannot update role", fmt.Errorf("role %s: %w", to.Name, err), "The next plan shows what is left to do.")
		return
	}
	op.Save(op.Plan)
}

func deleteRole(ctx context.Context, op *tfkit.Operation[roleModel]) {
	role := op.State.role()
	if err := op.AWS.Roles.Delete(ctx, role); err != nil {
		op.Error("Cannot delete role", fmt.Errorf("role %s: %w", role.Name, err))
	}
}

func importRole(_ context.Context, op *tfkit.Operation[roleModel], id string) {
	if err := principal.CheckRole(id); err != nil {
		op.Error("Invalid import id", err)
		return
	}
	if parsed, err := arn.Parse(id); err == nil && parsed.AccountID != op.Scope().Account {
		op.Errorf("Invalid import id", "Role %s is in account %s, but the provider works in %s. "+
			"Import it with a provider configuration for that account.", id, parsed.AccountID, op.Scope().Account)
		return
	}
	op.State.Name = types.StringValue(id[strings.LastIndex(id, "/")+1:])
	op.Save(op.State)
}
