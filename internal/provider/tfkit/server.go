package tfkit

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Configure gives the server the provider's configuration, which the framework hands only to its own calls.
func (t *Types) Configure(data *Provider) { t.provider.Store(data) }

// Server returns a provider that registers these types, as a protocol server.
//
// Most of a large plan is three requests for each resource that does not change: to open its state, to refresh it,
// and to plan it. For each, the framework walks every value many times, looking for features that few types use.
// So where those walks can change nothing, the server calls the type itself. All else goes to the framework.
func (t *Types) Server(p provider.Provider) tfprotov6.ProviderServer {
	framework := providerserver.NewProtocol6(p)().(frameworkServer) //nolint:forcetypeassert // it serves the whole protocol
	return &server{frameworkServer: framework, types: t}
}

// frameworkServer includes the parts of the protocol that the plugin library finds by a type assertion.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// shortcut answers requests about one resource type just as the framework would. A nil answer leaves it to the framework.
type shortcut interface {
	openState(*tfprotov6.UpgradeResourceStateRequest) *tfprotov6.UpgradeResourceStateResponse
	refresh(context.Context, *Provider, *tfprotov6.ReadResourceRequest) *tfprotov6.ReadResourceResponse
	planUnedited(context.Context, *Provider, *tfprotov6.PlanResourceChangeRequest) *tfprotov6.PlanResourceChangeResponse
}

type server struct {
	frameworkServer
	types *Types
}

func (s *server) UpgradeResourceState(
	ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest,
) (*tfprotov6.UpgradeResourceStateResponse, error) {
	if direct := s.types.shortcuts[req.TypeName]; direct != nil {
		if resp := direct.openState(req); resp != nil {
			return resp, nil
		}
	}
	return s.frameworkServer.UpgradeResourceState(ctx, req)
}

func (s *server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if direct, data := s.types.shortcuts[req.TypeName], s.types.provider.Load(); direct != nil && data != nil {
		if resp := direct.refresh(ctx, data, req); resp != nil {
			return resp, nil
		}
	}
	return s.frameworkServer.ReadResource(ctx, req)
}

func (s *server) PlanResourceChange(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	if direct, data := s.types.shortcuts[req.TypeName], s.types.provider.Load(); direct != nil && data != nil {
		if resp := direct.planUnedited(ctx, data, req); resp != nil {
			return resp, nil
		}
	}
	return s.frameworkServer.PlanResourceChange(ctx, req)
}
