// Package provider configures the provider and registers its types, which the packages beneath it hold by area.
package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/provider/athena"
	"terraform-provider-lakehouse/internal/provider/catalog"
	"terraform-provider-lakehouse/internal/provider/iam"
	"terraform-provider-lakehouse/internal/provider/lakeformation"
	"terraform-provider-lakehouse/internal/provider/session"
	"terraform-provider-lakehouse/internal/provider/tables"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/provider/views"
)

// Address is the provider's source address.
const Address = "terraform.local/lakehouse/lakehouse"

var (
	_ provider.ProviderWithActions       = (*lakehouseProvider)(nil)
	_ provider.ProviderWithListResources = (*lakehouseProvider)(nil)
)

type lakehouseProvider struct {
	version string
	types   *tfkit.Types
}

// Server returns the provider as a protocol server.
func Server(version string) tfprotov6.ProviderServer {
	types := tfkit.Register(slices.Concat(
		athena.Types(),
		catalog.Types(),
		iam.Types(),
		lakeformation.Types(),
		tables.Types(),
		views.Types(),
	)...)
	return types.Server(&lakehouseProvider{version: version, types: types})
}

func (p *lakehouseProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "lakehouse"
	resp.Version = p.version
}

func (p *lakehouseProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = providerSchema()
}

func (p *lakehouseProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var config providerModel
	report := tfkit.ReportTo(&resp.Diagnostics)
	report.Add(req.Config.Get(ctx, &config))
	if report.Failed() {
		return
	}
	data := config.defaults(ctx, report)
	resp.ResourceData, resp.DataSourceData, resp.ActionData, resp.ListResourceData = data, data, data, data
	p.types.Configure(data)

	// With an unknown profile or role, ambient credentials would reach the wrong account.
	data.Unknown = unknownConnectionArguments(req.Config)
	if len(data.Unknown) > 0 {
		return
	}
	settings := config.settings(ctx, report)
	settings.AppID = "terraform-provider-lakehouse-" + p.version
	settings.Observe = logAttempt
	data.Connector = session.NewConnector(settings, data.Athena)
	if len(settings.AllowedAccountIDs)+len(settings.ForbiddenAccountIDs) == 0 || report.Failed() {
		return
	}
	// A plan that only creates may send no request, and must still stop in the wrong account.
	switch _, err := data.Connector.Connect(ctx); {
	case !errors.Is(err, client.ErrWrongAccount):
	case len(settings.ForbiddenAccountIDs) > 0:
		report.On("forbidden_account_ids").Error("AWS account not allowed", err,
			"Use another account's credentials, or take this account off the list.")
	default:
		report.On("allowed_account_ids").Error("AWS account not allowed", err,
			"Use that account's credentials, or add this account to the list.")
	}
}

func logAttempt(ctx context.Context, a client.Attempt) {
	fields := map[string]any{"operation": a.Operation, "took_ms": a.Took.Milliseconds()}
	if a.Failed {
		fields["http_status"], fields["error_code"] = a.Status, a.Code
	}
	tflog.Debug(ctx, "AWS request", fields)
}

func (p *lakehouseProvider) Resources(context.Context) []func() resource.Resource {
	return p.types.Resources
}

func (p *lakehouseProvider) DataSources(context.Context) []func() datasource.DataSource {
	return p.types.DataSources
}

func (p *lakehouseProvider) ListResources(context.Context) []func() list.ListResource {
	return p.types.Lists
}

func (p *lakehouseProvider) Actions(context.Context) []func() action.Action {
	return p.types.Actions
}
