package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

// mostStrays is how many grants a warning names. The attribute undeclared has them all.
const mostStrays = 20

type exclusiveModel struct {
	Target     types.Object `tfsdk:"target"`
	Grants     types.List   `tfsdk:"grants"`
	Ignored    types.Set    `tfsdk:"ignore_principals"`
	Undeclared types.List   `tfsdk:"undeclared"`
}

func exclusiveResource() tfkit.Resource[exclusiveModel] {
	// While OpenTofu validates, a reference to a whole resource has only nulls. So nothing is required here, and the plan asks instead.
	principals, _ := principalsArgument("Required. Who holds the permissions.").Attribute.(schema.ListAttribute)
	principals.Required, principals.Optional = false, true
	target := lfschema.TargetAttribute("Required. What the permissions are on.")
	target.Required, target.Optional = false, true
	permissions := lfschema.PermissionsAttribute()
	permissions.Required, permissions.Optional, permissions.Validators = false, true, grantableAttribute().Validators
	permissions.MarkdownDescription = "Required. The permissions, such as `SELECT` or `DESCRIBE`."
	listed := map[string]schema.Attribute{
		"principals":  principals,
		"target":      target,
		"permissions": permissions,
		"grantable":   grantableAttribute(),
	}
	return tfkit.Resource[exclusiveModel]{
		Name: "lakehouse_lf_grants_exclusive",
		Description: "Revokes every Lake Formation grant on and beneath a catalog, database or table that is not listed. " +
			"It makes no grant itself.",
		Attributes: map[string]schema.Attribute{
			"target": targetArgument("The catalog, database or table to keep to the listed grants.", access.TargetKinds...),
			"grants": schema.ListNestedAttribute{
				Required:            true,
				NestedObject:        schema.NestedAttributeObject{Attributes: listed},
				MarkdownDescription: "The grants that may exist. Each has the shape of a `lakehouse_lf_grant`, so such resources can be listed whole.",
			},
			"ignore_principals": schema.SetAttribute{
				Optional:    true,
				ElementType: types.StringType,
				Validators: []validator.Set{tfkit.Each{Check: func(text string) error {
					_, err := access.ParseConsent("", []string{text})
					return err
				}}},
				MarkdownDescription: "Those whose grants are left alone: principals, or patterns such as `role/AWSReservedSSO_Audit_*`.",
			},
			"undeclared": schema.ListAttribute{
				Computed:    true,
				ElementType: types.StringType,
				Default:     listdefault.StaticValue(tfkit.ListValue[string](nil)),
				MarkdownDescription: "The grants that the last refresh found and `grants` lacks, as import ids of `lakehouse_lf_grant`. " +
					"The next apply revokes them, so this is empty after every successful apply.",
			},
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[exclusiveModel]{
			Attributes: map[string]identityschema.Attribute{"target": targetID},
			Scoped:     true,
			Mutable:    true,
			Of: func(call *tfkit.Call, m exclusiveModel) tfkit.Identity {
				target := lfschema.Resolve(call.On("target"), call.Scope(), m.Target)
				return tfkit.Identity{"target": types.StringValue(target.Spec(call.Scope()).ID())}
			},
			ImportID: func(id tfkit.Identity) string { return id.Text("target") },
		},
		Validate: func(_ context.Context, report tfkit.Report, config exclusiveModel) {
			lfschema.CheckTarget(report.On("target"), config.Target, access.TargetKinds...)
		},
		Plan:   planExclusive,
		Create: revokeUndeclared,
		Read:   readExclusive,
		Update: revokeUndeclared,
		Import: importExclusive,
	}
}

func (m exclusiveModel) exclusive(call *tfkit.Call) access.Exclusive {
	c := access.Exclusive{Target: lfschema.Resolve(call.On("target"), call.Scope(), m.Target), Ignored: lfschema.Consent(call, m.Ignored)}
	for i, element := range m.Grants.Elements() {
		object, _ := element.(types.Object)
		if object.IsNull() {
			continue
		}
		var grant grantModel
		fields := object.Attributes()
		grant.Target, _ = fields["target"].(types.Object)
		grant.Principals, _ = fields["principals"].(types.List)
		grant.Permissions, _ = fields["permissions"].(types.Set)
		grant.Grantable, _ = fields["grantable"].(types.Set)
		if grant.Principals.IsNull() || grant.Target.IsNull() || len(grant.Permissions.Elements()) == 0 {
			call.On("grants").Index(i).Errorf("Incomplete grant", "Give it principals, a target and at least one permission, or take it out of the list.")
			continue
		}
		c.Declared = append(c.Declared, grant.Declared(grant.target(call.On("grants").Index(i), call.Scope()))...)
	}
	return c
}

// beforeRenames allows for a table or column that is yet to be renamed, and has its grants under the old name until then.
func beforeRenames(call *tfkit.Call, c access.Exclusive) access.Exclusive {
	undo := call.AWS.LakeFormation.Renames.Undo()
	c.Target, c.Declared = undo.Target(c.Target), slices.Clip(c.Declared)
	for _, g := range c.Declared {
		if old := undo.Target(g.Target); !old.Equal(g.Target) {
			g.Target = old
			c.Declared = append(c.Declared, g)
		}
	}
	return c
}

func grantIDs(scope catalog.Scope, grants []lakeformation.Grant) types.List {
	ids := make([]string, len(grants))
	for i, g := range grants {
		ids[i] = g.ID(scope)
	}
	return tfkit.ListValue(ids)
}

func readExclusive(ctx context.Context, op *tfkit.Operation[exclusiveModel]) {
	m, c := op.State, op.State.exclusive(op.Call)
	if op.Failed() {
		return
	}
	strays, err := op.AWS.Access.Strays(ctx, c, true)
	if !found(op, "grants on "+c.Target.String(), err) {
		return
	}
	m.Undeclared = grantIDs(op.Scope(), strays.Undeclared)
	op.Save(m)
	reportedKey.Set(ctx, op.Call, reportedOf(strays))
}

// reportedKey passes from a refresh to its plan what is only reported, so that an empty plan reads once.
const reportedKey tfkit.Private[reported] = "reported"

type reported struct {
	Open          string `json:"open,omitempty"`
	ByTag         string `json:"by_tag,omitempty"`
	NotUnderstood string `json:"not_understood,omitempty"`
	Unseen        string `json:"unseen,omitempty"`
}

func listOf(grants []lakeformation.Grant) string {
	text := access.Lines(grants[:min(len(grants), mostStrays)])
	if more := len(grants) - mostStrays; more > 0 {
		text += fmt.Sprintf("\n- and %d more", more)
	}
	return text
}

func reportedOf(strays access.Strays) reported {
	r := reported{Open: listOf(strays.Open), ByTag: listOf(strays.ByTag), NotUnderstood: listOf(strays.NotUnderstood)}
	if strays.Unseen != nil {
		r.Unseen = strays.Unseen.Error()
	}
	return r
}

func planExclusive(ctx context.Context, p *tfkit.Plan[exclusiveModel]) {
	m := p.Planned
	if p.Step == tfkit.Destroy || !p.TryConnect(ctx) {
		return
	}
	if !tfkit.Known(m.Target, m.Grants, m.Ignored) {
		p.Warnf("Grants that are not listed may be revoked", "The target or the list is not known until apply, so the plan cannot name them. "+
			"lakehouse audit shows what is granted now.")
		return
	}
	on, r := lfschema.Resolve(p.On("target"), p.Scope(), m.Target).String(), reportedKey.Get(ctx, p.Call)
	if p.Step != tfkit.Keep {
		c := m.exclusive(p.Call)
		if p.Failed() {
			return
		}
		strays, err := p.AWS.Access.Strays(ctx, beforeRenames(p.Call, c), true)
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			strays.Unseen = err
		}
		if r = reportedOf(strays); len(strays.Undeclared) > 0 {
			p.On("grants").Warnf("Grants on "+on+" will be revoked", "These are not listed:\n\n%s\n\n"+
				"To keep one, add it to grants, or its principal to ignore_principals.", listOf(strays.Undeclared))
		}
	}
	for _, warning := range []struct{ found, summary, detail string }{
		{r.Open, "IAM alone decides in " + on, "Whoever IAM allows needs no grant here. lakehouse_lf_enforcement removes these:"},
		{r.ByTag, "Tag policies reach " + on, "These cover the whole account, and are not revoked. List them in grants to accept them:"},
		{r.NotUnderstood, "Some grants on " + on + " are left alone", "These have a condition, or a permission that this provider does not know:"},
		{r.Unseen, "Grants on " + on + " may be missed", "Not all of them could be read."},
	} {
		if warning.found != "" {
			p.On("target").Warnf(warning.summary, "%s\n\n%s", warning.detail, warning.found)
		}
	}
}

func revokeUndeclared(ctx context.Context, op *tfkit.Operation[exclusiveModel]) {
	c := op.Plan.exclusive(op.Call)
	if op.Failed() {
		return
	}
	defer op.AWS.LakeFormation.Renames.AsOwner()()
	strays, err := access.PastDeletions(ctx, func(ctx context.Context) (access.Strays, error) {
		return op.AWS.Access.Strays(ctx, beforeRenames(op.Call, c), false)
	})
	if err == nil && len(strays.Undeclared) > 0 {
		// What the same principals are to keep is given on both sides, since AWS may take it along with a revoke.
		var held []lakeformation.Grant
		held, err = reconcileGrants(ctx, op.Call, slices.Concat(strays.Undeclared, strays.Beside), strays.Beside)
		if left := lakeformation.CommonGrants(held, strays.Undeclared); err == nil && len(left) > 0 {
			op.About(c.Target.String()).On("grants").Warnf("Grants that are not listed stay",
				"Another resource of this apply makes these. List them in grants:\n\n%s", listOf(left))
		}
	}
	if err != nil {
		op.Error("Cannot revoke the grants on "+c.Target.String()+" that are not listed", err, "The next plan shows what is left.")
		return
	}
	reportedKey.Set(ctx, op.Call, reportedOf(strays))
	op.Save(op.Plan)
}

func importExclusive(ctx context.Context, op *tfkit.Operation[exclusiveModel], id string) {
	target, _, err := lakeformation.ParseTarget(op.Scope(), id, access.TargetKinds)
	if err != nil {
		invalidImportID(op.Report, err, "database=sales")
		return
	}
	m := op.State
	m.Target, m.Grants = lfschema.TargetValue(target.Spec(op.Scope())), types.ListValueMust(m.Grants.ElementType(ctx), []attr.Value{})
	op.Save(m)
}
