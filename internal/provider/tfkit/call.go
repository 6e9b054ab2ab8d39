package tfkit

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/session"
)

// Provider is one configuration of the provider, as every type sees it.
type Provider struct {
	// Connector is nil while any of the arguments in Unknown is.
	Connector *session.Connector
	Unknown   []string

	// The defaults may be unknown during plan.
	Athena             athena.Settings
	AthenaUnknown      bool
	DefaultTags        map[string]string
	DefaultTagsUnknown bool
	IgnoredTags        IgnoredTags
	// ScratchLocation is null if unset.
	ScratchLocation types.String

	// refreshed is set once this process has refreshed a resource. It only
	// decides whether a respelled collection may plan empty; see settle.
	refreshed atomic.Bool
	// changing holds the names of the types of which this process has planned a change.
	changing sync.Map
}

// Call is one request from Terraform to one of the provider's types.
type Call struct {
	Report
	Provider *Provider
	// AWS is nil until Connect or TryConnect has succeeded.
	AWS *session.Session

	private privateStore
	// creating hides what is in private. The plan of a new object is given that of the one it follows.
	creating bool
	owned    Ownership
	// admits, if set, says whether the call may work in a scope, and reports why not.
	admits func(context.Context, catalog.Scope) bool
}

// configured is embedded by what the framework hands the provider's configuration to.
type configured struct{ provider *Provider }

func (c configured) newCall(diags *diag.Diagnostics, private privateStore) *Call {
	provider := c.provider
	if provider == nil {
		provider = &Provider{}
	}
	return &Call{Report: ReportTo(diags), Provider: provider, private: private}
}

// With returns the same call with another report, such as [Aside].
func (c *Call) With(report Report) *Call {
	other := *c
	other.Report = report
	return &other
}

// Scope is the account and Region of a call that is connected.
func (c *Call) Scope() catalog.Scope { return c.AWS.Scope }

// Connect sets AWS, or reports why it cannot.
func (c *Call) Connect(ctx context.Context) bool { return c.connect(ctx, c.Report) }

// TryConnect is Connect for a check at plan that apply repeats. It reports
// nothing, unless the resource is managed in another account or Region.
func (c *Call) TryConnect(ctx context.Context) bool { return c.connect(ctx, Aside()) }

func (c *Call) connect(ctx context.Context, report Report) bool {
	if c.AWS != nil {
		return true
	}
	connector := c.Provider.connector(report)
	if connector == nil {
		return false
	}
	switch aws, err := connector.Connect(ctx); {
	case err != nil:
		report.Error("Cannot connect to AWS", err, "Check the provider's credentials, region and endpoints.")
	case c.admits == nil || c.admits(ctx, aws.Scope):
		c.AWS = aws
	}
	return c.AWS != nil
}

// Region returns the provider's Region without looking for credentials.
func (c *Call) Region(ctx context.Context) string {
	connector := c.Provider.connector(c.Report)
	if connector == nil {
		return ""
	}
	region, err := connector.Region(ctx)
	if err != nil {
		c.On("region").Error("Cannot find the Region", err, "Set region here or on the provider.")
	}
	return region
}

func (p *Provider) connector(report Report) *session.Connector {
	switch {
	case p.Connector != nil:
	case len(p.Unknown) == 0:
		report.Errorf("Provider not configured", "Terraform asked for AWS before it configured the provider. %s", providerFault)
	default:
		report.Errorf("Provider configuration not known yet",
			"This step has to read from AWS during plan, but the provider's %s will not be known until apply, "+
				"and other credentials could reach the wrong account. Apply what that value depends on first, "+
				"with -target, or add it to this object's depends_on if it is a data source.", strings.Join(p.Unknown, ", "))
	}
	return p.Connector
}
