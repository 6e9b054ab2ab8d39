package provider

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-jsontypes/jsontypes"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func providerSchema() schema.Schema {
	atMostOne := []validator.List{listvalidator.SizeAtMost(1)}
	return schema.Schema{
		MarkdownDescription: "Sets up and governs an Iceberg lakehouse on AWS: S3 Tables, their Glue catalog, IAM and Lake Formation access, materialized views and table upkeep.",
		Attributes: map[string]schema.Attribute{
			"region":     providerString("AWS Region. Defaults to `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's.", tfkit.Checked(unlessEmpty(tfkit.Parses(policy.ParseRegion)))),
			"profile":    providerString("Profile in the shared AWS files. Defaults to `AWS_PROFILE`.", nil),
			"access_key": providerString("Access key id. Needs `secret_key`.", nil),
			"secret_key": providerSecret("Secret access key. Needs `access_key`."),
			"token":      providerSecret("Session token of temporary credentials."),
			"shared_config_files": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Shared configuration files. Defaults to `AWS_CONFIG_FILE` or `~/.aws/config`.",
			},
			"shared_credentials_files": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Shared credentials files. Defaults to `AWS_SHARED_CREDENTIALS_FILE` or `~/.aws/credentials`.",
			},
			"allowed_account_ids": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Accounts that the credentials may belong to. With any other, plan stops.",
				Validators:          []validator.Set{setvalidator.ValueStringsAre(tfkit.Checked(policy.CheckAccount)...)},
			},
			"forbidden_account_ids": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Accounts that the credentials must not belong to. Conflicts with `allowed_account_ids`.",
				Validators: []validator.Set{
					setvalidator.ValueStringsAre(tfkit.Checked(policy.CheckAccount)...),
					setvalidator.ConflictsWith(path.MatchRoot("allowed_account_ids")),
				},
			},
			"use_fips_endpoint": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Use FIPS endpoints. `AWS_USE_FIPS_ENDPOINT` or the profile can also turn this on.",
			},
			"use_dualstack_endpoint": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Use endpoints that have IPv6 too. `AWS_USE_DUALSTACK_ENDPOINT` or the profile can also turn this on.",
			},
			"http_proxy": providerSecret("URL of a proxy for HTTP requests, and for HTTPS requests unless `https_proxy` or " +
				"`HTTPS_PROXY` is set. Defaults to `HTTP_PROXY`."),
			"https_proxy": providerSecret("URL of a proxy for HTTPS requests, or `\"\"` for none. Defaults to `HTTPS_PROXY`."),
			"no_proxy": providerString("Domains, addresses and CIDR ranges to reach without a proxy, separated by commas, "+
				"or `*` for all. Defaults to `NO_PROXY`.", nil),
			"custom_ca_bundle": providerString("PEM file of the certificates to trust, in place of the system's. "+
				"Defaults to `AWS_CA_BUNDLE`.", nil),
			"max_retries": schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: fmt.Sprintf("How often a throttled or failed request is sent again. Defaults to `AWS_MAX_ATTEMPTS` less one, or %d.", client.DefaultMaxRetries),
				Validators:          []validator.Int64{int64validator.Between(0, 1000)},
			},
			"s3_use_path_style": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Name S3 buckets in the URL's path instead of its host. An endpoint given as an IP address always does.",
			},
			"scratch_location": providerString("S3 folder for the scripts and temporary files of Glue jobs, for views that set none of their own.", tfkit.Parsed(catalog.ParseLocation)),
			"athena": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "Where Athena statements run.",
				Attributes: map[string]schema.Attribute{
					"workgroup":       providerString("Workgroup. Defaults to `"+athena.DefaultWorkgroup+"`.", nil),
					"output_location": providerString("S3 folder for query results. Leave it out if the workgroup has one, or manages its results.", tfkit.Parsed(catalog.ParseLocation)),
					"encryption_option": providerString("How query results are encrypted: `SSE_S3`, `SSE_KMS` or `CSE_KMS`. "+
						"Defaults to `SSE_KMS` if `kms_key_arn` is set, and otherwise to the workgroup's choice.",
						tfkit.Checked(unlessEmpty(tfkit.Parses(athena.ParseEncryption)))),
					"kms_key_arn": providerString("KMS key of query results, for `SSE_KMS` and `CSE_KMS`.",
						tfkit.Checked(unlessEmpty(catalog.CheckKeyARN))),
					"expected_bucket_owner": providerString("Account that must own the bucket of query results.",
						tfkit.Checked(unlessEmpty(policy.CheckAccount))),
				},
			},
		},
		Blocks: map[string]schema.Block{
			"assume_role": schema.ListNestedBlock{
				MarkdownDescription: "Role to assume. Several blocks form a chain, in order.",
				NestedObject: schema.NestedBlockObject{Attributes: sessionAttributes(map[string]schema.Attribute{
					"external_id":         providerString("External id that the role's trust policy asks for.", nil),
					"source_identity":     providerString("Source identity of the session.", nil),
					"tags":                schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Session tags."},
					"transitive_tag_keys": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Session tags that pass on to later roles of the chain."},
				})},
			},
			"assume_role_with_web_identity": schema.ListNestedBlock{
				MarkdownDescription: "Role to assume with an OpenID Connect token, before any `assume_role`.",
				Validators:          atMostOne,
				NestedObject: schema.NestedBlockObject{Attributes: sessionAttributes(map[string]schema.Attribute{
					"web_identity_token":      providerSecret("The token."),
					"web_identity_token_file": providerString("File that holds the token. Defaults to `AWS_WEB_IDENTITY_TOKEN_FILE`.", nil),
				})},
			},
			"default_tags": schema.ListNestedBlock{
				MarkdownDescription: "Tags for every table bucket, table and role.",
				Validators:          atMostOne,
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"tags": schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "The tags. A resource's own `tags` win over them."},
				}},
			},
			"ignore_tags": schema.ListNestedBlock{
				MarkdownDescription: "Tags that something else manages. They are never imported, compared, changed or removed.",
				Validators:          atMostOne,
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"keys": schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Whole keys."},
					"key_prefixes": schema.SetAttribute{
						Optional: true, ElementType: types.StringType, MarkdownDescription: "Beginnings of keys.",
						Validators: []validator.Set{setvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1))},
					},
				}},
			},
			"endpoints": schema.ListNestedBlock{
				MarkdownDescription: "URLs that replace AWS's own. They win over `AWS_ENDPOINT_URL` and `AWS_ENDPOINT_URL_<SERVICE>`.",
				Validators:          atMostOne,
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"athena":        endpointAttribute("Athena"),
					"glue":          endpointAttribute("Glue"),
					"iam":           endpointAttribute("IAM"),
					"lakeformation": endpointAttribute("Lake Formation"),
					"ram":           endpointAttribute("Resource Access Manager"),
					"s3":            endpointAttribute("S3"),
					"s3tables":      endpointAttribute("S3 Tables, and under `/iceberg` of its Iceberg REST catalog"),
					"sts":           endpointAttribute("STS"),
				}},
			},
		},
	}
}

func sessionAttributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(own, map[string]schema.Attribute{
		"role_arn":     providerString("The role's ARN.", tfkit.Checked(unlessEmpty(principal.CheckRoleARN))),
		"session_name": providerString("Name of the session.", nil),
		"duration":     providerString("How long each session lasts, from `15m` to `12h`. Sessions are renewed as needed.", tfkit.Parsed(parseSessionDuration)),
		"policy":       schema.StringAttribute{Optional: true, CustomType: jsontypes.NormalizedType{}, MarkdownDescription: "Policy document that narrows the session."},
		"policy_arns":  schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Managed policies that narrow the session."},
	})
	return own
}

func providerString(description string, validators []validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

func providerSecret(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description}
}

func endpointAttribute(service string) schema.StringAttribute {
	return providerString("URL of "+service+".", tfkit.Checked(unlessEmpty(checkEndpoint)))
}

// unlessEmpty lets "" mean unset, as hashicorp/aws does and module variables rely on.
func unlessEmpty(check func(string) error) func(string) error {
	return func(s string) error {
		if s == "" {
			return nil
		}
		return check(s)
	}
}

func checkEndpoint(s string) error {
	// The URL stays out of the message, since it may hold a password.
	if u, err := url.Parse(catalog.Trim(s)); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New(`an endpoint is a URL that starts with "https://" or "http://"`)
	}
	return nil
}

func parseSessionDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(catalog.Trim(s)))
	if err != nil || d < 15*time.Minute || d > 12*time.Hour {
		return 0, fmt.Errorf(`%q is not a duration from 15 minutes to 12 hours; write one such as "1h" or "45m"`, s)
	}
	return d, nil
}
