package iam

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

type documentModel struct {
	Allow             types.List   `tfsdk:"allow"`
	AccessMode        types.String `tfsdk:"access_mode"`
	Athena            types.Object `tfsdk:"athena"`
	GlueJob           types.Object `tfsdk:"glue_job"`
	LakeFormationRole types.String `tfsdk:"lake_formation_role"`
	KMSKeyARNs        types.List   `tfsdk:"kms_key_arns"`
	AccountID         types.String `tfsdk:"account_id"`
	Region            types.String `tfsdk:"region"`
	JSON              types.String `tfsdk:"json"`
	Size              types.Int64  `tfsdk:"size"`
	Documents         types.List   `tfsdk:"documents"`
	Explanation       types.Map    `tfsdk:"explanation"`
}

type allowModel struct {
	Access, Catalog, Database, Location, AccessMode, Link types.String
	Tables                                                types.List
}

// allowOf reads an element of allow. ok is false while that is null or wholly unknown.
func allowOf(element attr.Value) (m allowModel, ok bool) {
	object, _ := element.(types.Object)
	fields := object.Attributes()
	m.Access, _ = fields["access"].(types.String)
	m.Catalog, _ = fields["catalog"].(types.String)
	m.Database, _ = fields["database"].(types.String)
	m.Location, _ = fields["location"].(types.String)
	m.AccessMode, _ = fields["access_mode"].(types.String)
	m.Link, _ = fields["link"].(types.String)
	m.Tables, _ = fields["tables"].(types.List)
	return m, tfkit.IsSet(object)
}

type athenaModel struct {
	Workgroup      types.String `tfsdk:"workgroup"`
	OutputLocation types.String `tfsdk:"output_location"`
}

type glueJobModel struct {
	Role            types.String `tfsdk:"role"`
	ScratchLocation types.String `tfsdk:"scratch_location"`
}

func (m allowModel) entry(id catalog.ID) policy.Allow {
	entry := policy.Allow{
		Access:   policy.Access(strings.ToLower(m.Access.ValueString())),
		Catalog:  id,
		Database: tfkit.Trimmed(m.Database),
		Location: optionalLocation(m.Location.ValueString()),
		Link:     strings.ToLower(tfkit.Trimmed(m.Link)),
	}
	if tfkit.IsSet(m.AccessMode) {
		entry.LakeFormation = new(isLakeFormation(m.AccessMode))
	}
	if tfkit.IsSet(m.Tables) {
		entry.Tables = []string{}
	}
	for _, element := range m.Tables.Elements() {
		name, _ := element.(types.String)
		if name.IsUnknown() {
			name = types.StringValue("unknown")
		}
		entry.Tables = append(entry.Tables, tfkit.Trimmed(name))
	}
	return entry
}

func isLakeFormation(mode types.String) bool {
	return strings.EqualFold(mode.ValueString(), "lake_formation")
}

// optionalLocation reads a validated location, which may be absent.
func optionalLocation(text string) *catalog.Location {
	location, err := catalog.ParseLocation(text)
	if err != nil {
		return nil
	}
	return &location
}

func documentDataSource() tfkit.DataSource[documentModel] {
	return tfkit.DataSource[documentModel]{
		Name: "lakehouse_streamlined_policy_document",
		Schema: schema.Schema{
			MarkdownDescription: "Turns a statement of intent into one least-privilege IAM policy " +
				"across S3 Tables, Glue, Lake Formation, Athena, S3, KMS and CloudWatch.",
			Attributes: documentAttributes(),
		},
		Validate: validateDocument,
		Read:     readDocument,
		Offline:  true,
	}
}

func documentAttributes() map[string]schema.Attribute {
	location, role := tfkit.Parsed(catalog.ParseLocation), tfkit.Checked(principal.CheckRole)
	optional := func(validators []validator.String, description string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
	}
	modes := tfkit.OneOf("iam", "lake_formation")
	kinds := tfkit.Strings(tfkit.ListValue(policy.Kinds))
	return map[string]schema.Attribute{
		"allow": schema.ListNestedAttribute{
			Required:            true,
			MarkdownDescription: "What the principal may do. Entries add up, and their order makes no difference.",
			Validators:          []validator.List{listvalidator.SizeBetween(1, policy.MaxTargets), listvalidator.NoNullValues()},
			NestedObject: schema.NestedAttributeObject{
				Validators: []validator.Object{misnamedInAllow},
				Attributes: tfkit.Declare(misnamedInAllow, map[string]schema.Attribute{
					// validateDocument requires it: the framework reports a Required child of an unknown element as missing.
					"access":  optional(nil, "Required. One of `"+strings.Join(kinds, "`, `")+"`."),
					"catalog": optional(tfkit.Parsed(catalog.ParseWithParent), tfkit.CatalogDescription),
					"database": optional(tfkit.Checked(checkDatabase),
						"A database, or S3 Tables namespace. Left out, the entry covers the whole catalog."),
					"tables": schema.ListAttribute{
						Optional:    true,
						ElementType: types.StringType,
						MarkdownDescription: "Names of tables or views, which need not exist yet. " +
							"Left out, the entry covers the whole database.",
						Validators: []validator.List{listvalidator.NoNullValues()},
					},
					"location": optional(location, "For tables in a general-purpose bucket, "+
						"the `s3://` folder that holds their files. Everything beneath it is covered."),
					"access_mode": optional(modes, "`iam` or `lake_formation`, for this entry alone. Left out, it is the policy's."),
					"link": optional(nil, "For a database that another account shares, the name of its resource link in this account. "+
						"`catalog` and `database` are then the owner's, and the mode is `lake_formation`."),
				}),
			},
		},
		"access_mode": optional(modes,
			"`iam` (the default) or `lake_formation`. In Lake Formation mode the policy gives no direct access "+
				"to table data, and the principal also needs grants."),
		"athena": schema.SingleNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Lets the principal run Athena queries. `{}` takes both values from the provider's `athena`.",
			Attributes: map[string]schema.Attribute{
				"workgroup": optional(tfkit.Checked(policy.CheckWorkgroup), "The workgroup. Left out, it is the provider's."),
				"output_location": optional(location, "The folder of query results. "+
					"Left out, it is the provider's if the workgroup is too, and otherwise none, as for managed results."),
			},
		},
		"glue_job": schema.SingleNestedAttribute{
			Optional: true,
			MarkdownDescription: "Lets the principal be a Glue job's role: scratch files, logs and metrics. " +
				"Required for `materialized_view`.",
			Attributes: map[string]schema.Attribute{
				"role": schema.StringAttribute{
					Required: true,
					MarkdownDescription: "The name or ARN of the role that carries this policy. " +
						"The name avoids a cycle with `lakehouse_service_role`.",
					Validators: role,
				},
				"scratch_location": optional(location,
					"The folder of the job's script and temporary files. Left out, it is the provider's."),
			},
		},
		"lake_formation_role": optional(role,
			"For `catalog_admin`, the name or ARN of the role that it may hand to Lake Formation."),
		"kms_key_arns": schema.ListAttribute{
			Optional:            true,
			ElementType:         types.StringType,
			MarkdownDescription: "KMS keys that encrypt the tables, query results or scratch files. Null entries are skipped.",
			Validators:          []validator.List{listvalidator.ValueStringsAre(tfkit.Checked(catalog.CheckKeyARN)...)},
		},
		"account_id": schema.StringAttribute{
			Optional: true,
			Computed: true,
			MarkdownDescription: "The account in the policy's ARNs. " +
				"Left out, it is the caller's, and only then are credentials needed.",
			Validators: tfkit.Checked(policy.CheckAccount),
		},
		"region": schema.StringAttribute{
			Optional: true,
			Computed: true,
			MarkdownDescription: "The Region in the policy's ARNs, which also decides the partition. " +
				"Left out, it is the provider's.",
			Validators: tfkit.Parsed(policy.ParseRegion),
		},
		"json": schema.StringAttribute{Computed: true, MarkdownDescription: "The policy."},
		"size": schema.Int64Attribute{
			Computed:            true,
			MarkdownDescription: "The characters of `json` that IAM counts: all but white space.",
		},
		"documents": schema.ListAttribute{
			Computed:    true,
			ElementType: types.StringType,
			MarkdownDescription: "The same permissions as policies that each fit IAM's 6,144 characters for a managed policy. " +
				"A policy that fits is the only element.",
		},
		"explanation": schema.MapAttribute{
			Computed:            true,
			ElementType:         types.StringType,
			MarkdownDescription: "Why each statement is there, by its `Sid`.",
		},
	}
}

// checkDatabase keeps an empty variable from widening an entry to the whole catalog.
func checkDatabase(name string) error {
	if catalog.Trim(name) == "" {
		return errors.New("database is empty; name one, or leave it out to allow the whole catalog")
	}
	return nil
}

// validateDocument catches an entry's faults at plan even when the read must wait
// for apply. Each unknown value is replaced by one that cannot be at fault.
func validateDocument(_ context.Context, report tfkit.Report, config documentModel) {
	for i, element := range config.Allow.Elements() {
		m, ok := allowOf(element)
		if !ok || m.Access.IsUnknown() {
			continue
		}
		ref, err := catalog.ParseWithParent(m.Catalog.ValueString())
		if err != nil {
			continue
		}
		entry := m.entry(catalog.ID{Bucket: ref.Bucket, Parent: ref.Parent})
		if m.Database.IsUnknown() && (entry.Tables != nil || entry.Link != "") {
			entry.Database = "unknown"
		}
		if entry.Access == policy.Maintain && entry.Catalog.IsDefault() && (m.Catalog.IsUnknown() || !m.Location.IsNull()) {
			entry.Location = &catalog.Location{}
		}
		if argument, err := entry.Check(!config.GlueJob.IsNull()); err != nil {
			report.On("allow").Index(i).On(argument).Error("Invalid policy entry", err)
		}
	}
}

func readDocument(ctx context.Context, call *tfkit.Call, m *documentModel) {
	intent := m.intent(ctx, call)
	if call.Failed() {
		return
	}
	blame := func(p policy.Problem) error { return fault.At(p.At(), errors.New(p.Message)) }
	document, warnings, err := policy.Generate(intent)
	faults, _ := errors.AsType[policy.Problems](err)
	for _, problem := range faults {
		call.Error("Invalid policy entry", blame(problem))
	}
	if err != nil {
		return
	}
	for _, warning := range warnings {
		call.Warn("Policy may not do what was meant", blame(warning))
	}
	parts, err := document.Split(policy.ManagedLimit)
	if err != nil {
		call.On("allow").Error("Policy too large", err)
		return
	}

	text := document.JSON()
	size := policy.Size(text)
	if size > policy.ManagedLimit {
		call.On("allow").Warnf("Policy exceeds IAM's size limit", "The policy has %d characters. "+
			"IAM's limit is %d for a managed policy, and %d for all of a role's inline policies together.\n\n"+
			"documents holds the same permissions as %d policies that each fit: "+
			"pass it to the policies argument of lakehouse_service_role. A role takes 10 managed policies "+
			"unless its quota is raised. Leaving out tables allows a whole database in a few lines.",
			size, policy.ManagedLimit, policy.InlineLimit, len(parts))
	}
	documents := make([]string, len(parts))
	for i, part := range parts {
		documents[i] = part.JSON()
	}
	reasons := map[string]string{}
	for _, statement := range document {
		reasons[statement.Sid] = statement.Why
	}
	m.AccountID = types.StringValue(intent.Scope.Account)
	m.Region = types.StringValue(cmp.Or(m.Region.ValueString(), intent.Scope.Region))
	m.JSON, m.Size = types.StringValue(text), types.Int64Value(int64(size))
	m.Documents, m.Explanation = tfkit.ListValue(documents), tfkit.MapValue(reasons)
}

func (m *documentModel) intent(ctx context.Context, call *tfkit.Call) policy.Intent {
	intent := policy.Intent{
		Scope:             m.scope(ctx, call),
		LakeFormation:     isLakeFormation(m.AccessMode),
		LakeFormationRole: m.LakeFormationRole.ValueString(),
		KMSKeys:           tfkit.Strings(m.KMSKeyARNs),
	}
	if call.Failed() {
		return intent
	}
	for i, element := range m.Allow.Elements() {
		allow, _ := allowOf(element)
		ref, parseErr := catalog.ParseWithParent(allow.Catalog.ValueString())
		id, resolveErr := intent.Scope.Resolve(ref)
		if err := cmp.Or(parseErr, resolveErr); err != nil {
			call.On("allow").Index(i).On("catalog").Error("Invalid catalog", err,
				"A policy covers one Region, which its region argument can also set.")
		}
		intent.Allow = append(intent.Allow, allow.entry(id))
	}

	defaults := call.Provider
	notKnownYet := func(argument string) {
		call.On(argument).Errorf("Provider default not known yet", "This falls back on a provider setting "+
			"that will not be known until apply. Give the value here too, and the policy will wait for it.")
	}
	if tfkit.IsSet(m.Athena) {
		var a athenaModel
		call.Add(m.Athena.As(ctx, &a, basetypes.ObjectAsOptions{}))
		if defaults.AthenaUnknown && (a.Workgroup.IsNull() || a.OutputLocation.IsNull()) {
			notKnownYet("athena")
		}
		workgroup, output := cmp.Or(a.Workgroup.ValueString(), defaults.Athena.Workgroup), a.OutputLocation.ValueString()
		if workgroup == defaults.Athena.Workgroup {
			output = cmp.Or(output, defaults.Athena.OutputLocation)
		}
		intent.Athena = &policy.Athena{Workgroup: workgroup, Output: optionalLocation(output)}
	}
	if tfkit.IsSet(m.GlueJob) {
		var job glueJobModel
		call.Add(m.GlueJob.As(ctx, &job, basetypes.ObjectAsOptions{}))
		if defaults.ScratchLocation.IsUnknown() && job.ScratchLocation.IsNull() {
			notKnownYet("glue_job")
		}
		scratch := cmp.Or(job.ScratchLocation.ValueString(), defaults.ScratchLocation.ValueString())
		intent.GlueJob = &policy.GlueJob{Role: job.Role.ValueString(), Scratch: optionalLocation(scratch)}
	}
	return intent
}

// scope asks the provider only for what the configuration left out.
func (m *documentModel) scope(ctx context.Context, call *tfkit.Call) catalog.Scope {
	region, _ := policy.ParseRegion(m.Region.ValueString())
	scope := catalog.Scope{Account: m.AccountID.ValueString(), Region: region}
	switch {
	case scope.Account == "":
		if call.Connect(ctx) {
			scope.Account, scope.Region = call.Scope().Account, cmp.Or(region, call.Scope().Region)
		}
	case region == "":
		scope.Region = call.Region(ctx)
	}
	scope.Partition = catalog.PartitionOf(scope.Region)
	return scope
}
