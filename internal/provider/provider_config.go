package provider

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/provider/tfkit"

	"github.com/hashicorp/terraform-plugin-framework-jsontypes/jsontypes"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
)

type providerModel struct {
	Region                 types.String `tfsdk:"region"`
	Profile                types.String `tfsdk:"profile"`
	AccessKey              types.String `tfsdk:"access_key"`
	SecretKey              types.String `tfsdk:"secret_key"`
	Token                  types.String `tfsdk:"token"`
	SharedConfigFiles      types.List   `tfsdk:"shared_config_files"`
	SharedCredentialsFiles types.List   `tfsdk:"shared_credentials_files"`
	AllowedAccountIDs      types.Set    `tfsdk:"allowed_account_ids"`
	ForbiddenAccountIDs    types.Set    `tfsdk:"forbidden_account_ids"`
	UseFIPS                types.Bool   `tfsdk:"use_fips_endpoint"`
	UseDualStack           types.Bool   `tfsdk:"use_dualstack_endpoint"`
	HTTPProxy              types.String `tfsdk:"http_proxy"`
	HTTPSProxy             types.String `tfsdk:"https_proxy"`
	NoProxy                types.String `tfsdk:"no_proxy"`
	CABundle               types.String `tfsdk:"custom_ca_bundle"`
	MaxRetries             types.Int64  `tfsdk:"max_retries"`
	S3UsePathStyle         types.Bool   `tfsdk:"s3_use_path_style"`
	ScratchLocation        types.String `tfsdk:"scratch_location"`
	Athena                 types.Object `tfsdk:"athena"`
	AssumeRole             types.List   `tfsdk:"assume_role"`
	WebIdentity            types.List   `tfsdk:"assume_role_with_web_identity"`
	DefaultTags            types.List   `tfsdk:"default_tags"`
	IgnoreTags             types.List   `tfsdk:"ignore_tags"`
	Endpoints              types.List   `tfsdk:"endpoints"`
}

type providerAthenaModel struct {
	Workgroup      types.String `tfsdk:"workgroup"`
	OutputLocation types.String `tfsdk:"output_location"`
	Encryption     types.String `tfsdk:"encryption_option"`
	KMSKey         types.String `tfsdk:"kms_key_arn"`
	BucketOwner    types.String `tfsdk:"expected_bucket_owner"`
}

type sessionModel struct {
	RoleARN     types.String         `tfsdk:"role_arn"`
	SessionName types.String         `tfsdk:"session_name"`
	Duration    types.String         `tfsdk:"duration"`
	Policy      jsontypes.Normalized `tfsdk:"policy"`
	PolicyARNs  types.Set            `tfsdk:"policy_arns"`
}

type assumeRoleModel struct {
	sessionModel
	ExternalID        types.String `tfsdk:"external_id"`
	SourceIdentity    types.String `tfsdk:"source_identity"`
	Tags              types.Map    `tfsdk:"tags"`
	TransitiveTagKeys types.Set    `tfsdk:"transitive_tag_keys"`
}

type webIdentityModel struct {
	sessionModel
	Token     types.String `tfsdk:"web_identity_token"`
	TokenFile types.String `tfsdk:"web_identity_token_file"`
}

type defaultTagsModel struct {
	Tags types.Map `tfsdk:"tags"`
}

type ignoreTagsModel struct {
	Keys        types.Set `tfsdk:"keys"`
	KeyPrefixes types.Set `tfsdk:"key_prefixes"`
}

type endpointsModel struct {
	Athena        types.String `tfsdk:"athena"`
	Glue          types.String `tfsdk:"glue"`
	IAM           types.String `tfsdk:"iam"`
	LakeFormation types.String `tfsdk:"lakeformation"`
	RAM           types.String `tfsdk:"ram"`
	S3            types.String `tfsdk:"s3"`
	S3Tables      types.String `tfsdk:"s3tables"`
	STS           types.String `tfsdk:"sts"`
}

// unknownConnectionArguments names the unknown arguments that decide who the
// provider is, where it connects and which tags it reads.
func unknownConnectionArguments(config tfsdk.Config) []string {
	var unknown []string
	for name, value := range tfkit.Fields(config.Raw) {
		if !value.IsFullyKnown() && !slices.Contains([]string{"athena", "scratch_location", "default_tags"}, name) {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	return unknown
}

// defaults reads what resources fall back on. Any of it may be unknown during plan.
func (m providerModel) defaults(ctx context.Context, report tfkit.Report) *tfkit.Provider {
	var queries providerAthenaModel
	report.Add(m.Athena.As(ctx, &queries, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true, UnhandledUnknownAsEmpty: true}))
	data := &tfkit.Provider{
		Athena:             queries.settings(report),
		AthenaUnknown:      !tfkit.Known(m.Athena),
		DefaultTagsUnknown: !tfkit.Known(m.DefaultTags),
		ScratchLocation:    m.ScratchLocation,
	}
	if tfkit.Known(m.IgnoreTags) {
		for _, block := range tfkit.Elements[ignoreTagsModel](ctx, report, m.IgnoreTags) {
			data.IgnoredTags = tfkit.IgnoredTags{Keys: tfkit.Strings(block.Keys), Prefixes: tfkit.Strings(block.KeyPrefixes)}
		}
	}
	if !data.DefaultTagsUnknown {
		for _, block := range tfkit.Elements[defaultTagsModel](ctx, report, m.DefaultTags) {
			data.DefaultTags = tfkit.StringMap(block.Tags)
		}
	}
	return data
}

func (m providerAthenaModel) settings(report tfkit.Report) athena.Settings {
	s := athena.Settings{
		Workgroup:   cmp.Or(tfkit.Trimmed(m.Workgroup), athena.DefaultWorkgroup),
		KMSKey:      tfkit.Trimmed(m.KMSKey),
		BucketOwner: tfkit.Trimmed(m.BucketOwner),
	}
	// The validators have refused what does not parse, unless it is unset.
	s.Encryption, _ = athena.ParseEncryption(m.Encryption.ValueString())
	if output, err := catalog.ParseLocation(m.OutputLocation.ValueString()); err == nil {
		s.OutputLocation = output.String() + "/"
	}
	if err := s.CheckEncryption(); err != nil && !m.KMSKey.IsUnknown() {
		report.On("athena").On("kms_key_arn").Error("Invalid encryption of query results", err)
	}
	return s
}

// settings needs every connection argument to be known.
func (m providerModel) settings(ctx context.Context, report tfkit.Report) client.Settings {
	s := client.Settings{
		Region:                 strings.ToLower(tfkit.Trimmed(m.Region)),
		Profile:                tfkit.Trimmed(m.Profile),
		AccessKey:              tfkit.Trimmed(m.AccessKey),
		SecretKey:              tfkit.Trimmed(m.SecretKey),
		Token:                  tfkit.Trimmed(m.Token),
		SharedConfigFiles:      tfkit.Strings(m.SharedConfigFiles),
		SharedCredentialsFiles: tfkit.Strings(m.SharedCredentialsFiles),
		AllowedAccountIDs:      tfkit.Strings(m.AllowedAccountIDs),
		S3UsePathStyle:         m.S3UsePathStyle.ValueBool(),
		ForbiddenAccountIDs:    tfkit.Strings(m.ForbiddenAccountIDs),
		UseFIPS:                m.UseFIPS.ValueBool(),
		UseDualStack:           m.UseDualStack.ValueBool(),
		CABundle:               tfkit.Trimmed(m.CABundle),
		Proxy: client.Proxy{
			HTTP:   proxyURL(report, "http_proxy", m.HTTPProxy),
			HTTPS:  proxyURL(report, "https_proxy", m.HTTPSProxy),
			Except: tfkit.Trimmed(m.NoProxy),
		},
	}
	if (s.AccessKey == "") != (s.SecretKey == "") || (s.Token != "" && s.AccessKey == "") {
		missing := "secret_key"
		if s.AccessKey == "" {
			missing = "access_key"
		}
		report.On(missing).Errorf("Incomplete AWS credentials",
			"Set access_key and secret_key together, or leave out both and token to use a profile or the AWS_* variables.")
	}
	if !m.MaxRetries.IsNull() {
		s.MaxRetries = new(int(m.MaxRetries.ValueInt64()))
	}
	for _, e := range tfkit.Elements[endpointsModel](ctx, report, m.Endpoints) {
		url := func(v types.String) string { return strings.TrimRight(tfkit.Trimmed(v), "/") }
		s.Endpoints = client.Endpoints{
			Athena: url(e.Athena), Glue: url(e.Glue), IAM: url(e.IAM), LakeFormation: url(e.LakeFormation),
			RAM: url(e.RAM), S3: url(e.S3), S3Tables: url(e.S3Tables), STS: url(e.STS),
		}
	}
	for i, r := range tfkit.Elements[assumeRoleModel](ctx, report, m.AssumeRole) {
		if tfkit.Trimmed(r.RoleARN) == "" {
			report.On("assume_role").Index(i).On("role_arn").Warnf("No role to assume",
				"This assume_role block has no role_arn, so it is ignored. Set role_arn, or remove the block.")
			continue
		}
		s.AssumeRoles = append(s.AssumeRoles, client.AssumeRole{
			Session: r.session(), ExternalID: r.ExternalID.ValueString(), SourceIdentity: r.SourceIdentity.ValueString(),
			Tags: tfkit.StringMap(r.Tags), TransitiveTagKeys: tfkit.Strings(r.TransitiveTagKeys),
		})
	}
	for _, w := range tfkit.Elements[webIdentityModel](ctx, report, m.WebIdentity) {
		s.WebIdentity = w.webIdentity(report)
	}
	return s
}

// proxyURL blames the block rather than the argument, whose line Terraform would print with its password.
func proxyURL(report tfkit.Report, argument string, value types.String) *string {
	if value.IsNull() {
		return nil
	}
	url := tfkit.Trimmed(value)
	if err := client.CheckProxy(url); err != nil {
		report.Error("Invalid "+argument, err)
	}
	return &url
}

func (m sessionModel) session() client.Session {
	// An unset duration does not parse, and zero asks for STS's default.
	duration, _ := parseSessionDuration(m.Duration.ValueString())
	return client.Session{
		RoleARN: tfkit.Trimmed(m.RoleARN), Name: tfkit.Trimmed(m.SessionName), Duration: duration,
		Policy: m.Policy.ValueString(), PolicyARNs: tfkit.Strings(m.PolicyARNs),
	}
}

func (m webIdentityModel) webIdentity(report tfkit.Report) *client.WebIdentity {
	w := &client.WebIdentity{Session: m.session(), Token: m.Token.ValueString(), TokenFile: m.TokenFile.ValueString()}
	block := report.On("assume_role_with_web_identity").Index(0)
	if w.Token != "" && w.TokenFile != "" {
		block.On("web_identity_token").Errorf("Two web identity tokens", "Set web_identity_token or web_identity_token_file, not both.")
	}
	w.RoleARN = cmp.Or(w.RoleARN, os.Getenv("AWS_ROLE_ARN"))
	w.Name = cmp.Or(w.Name, os.Getenv("AWS_ROLE_SESSION_NAME"))
	w.TokenFile = cmp.Or(w.TokenFile, os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if w.RoleARN == "" {
		block.On("role_arn").Errorf("No role to assume", "Set role_arn, or AWS_ROLE_ARN.")
	}
	if w.Token == "" && w.TokenFile == "" {
		block.On("web_identity_token_file").Errorf("No web identity token",
			"Set web_identity_token or web_identity_token_file, or AWS_WEB_IDENTITY_TOKEN_FILE.")
	}
	return w
}
