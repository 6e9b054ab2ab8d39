package views

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/view"
)

func planView(ctx context.Context, p *tfkit.Plan[viewModel]) {
	m := &p.Planned
	if p.Step != tfkit.Keep {
		// A Delete that failed has left its successor in state, where a plain destroy must not find it.
		nextViewKey.Clear(ctx, p.Call)
	}
	switch {
	case p.Step == tfkit.Destroy:
		return
	case p.Step == tfkit.Create && tfkit.Known(m.Database, m.Name):
		nextViewKey.Set(ctx, p.Call, m.succession())
	case p.Step != tfkit.Create && p.State.unread():
		p.Errorf("View has not been read yet",
			"A moved block has just brought view %s from another resource type. Plan once without -refresh=false.", p.State.label())
		return
	}
	switch {
	case p.Configured("definer_role_arn"):
	case m.security() == view.Invoker:
		m.Definer = types.StringNull()
	case p.Step != tfkit.Create && !p.Changed("security"):
		m.Definer = p.State.Definer
	}
	if !tfkit.Known(m.Catalog, m.Database, m.Name) || !p.TryConnect(ctx) {
		return
	}
	spec := m.spec(p.Call)
	if m.Query.IsUnknown() {
		p.AWS.Views.ExpectAny(spec.Name)
		return
	}
	writes := p.Step == tfkit.Create || p.Changed("database", "name", "query", "definer_role_arn", "security")
	if p.Step != tfkit.Create {
		writes = planStaleness(ctx, p, spec, writes)
		warnOfRename(p)
		planConversion(ctx, p, spec)
	}
	if writes || p.Step != tfkit.Keep {
		m.Sources = sourcesValue(p.Scope(), spec.Sources())
	}
	if writes || viewNotesKey.Get(ctx, p.Call).Connection {
		m.Columns = types.ListUnknown(columnType)
	}
	if writes {
		p.AWS.Views.ExpectAny(spec.Name)
	}
	// A Data Catalog view takes a description only with its whole definition.
	if !writes && !p.Changed("description") || p.Failed() {
		return
	}
	// Once an apply has begun, the write itself checks.
	definerKnown := !p.Configured("definer_role_arn") || tfkit.Known(m.Definer)
	if spec.Security == view.Definer && definerKnown && tfkit.Known(m.Accepted) && !p.AWS.Overlap.Closed() {
		previewDefiner(ctx, p, spec)
	}
}

// planStaleness reports whether the view is written: because it is edited, or because its sources no longer fit it.
func planStaleness(ctx context.Context, p *tfkit.Plan[viewModel], spec view.Spec, edited bool) bool {
	notes, name := viewNotesKey.Get(ctx, p.Call), p.State.label()
	switch changing := p.AWS.Views.ExpectedChanges(spec); {
	case len(notes.Elsewhere) > 0:
		p.On("query").Warnf("View "+name+" looks names up in another database", "It reads %s. Made again in place, it will read %s. "+
			"To keep a source, write its database before its name.", strings.Join(notes.Elsewhere, " and "), lakeformation.List(spec.Sources()))
	case edited:
	case len(changing) > 0:
		p.Warnf("View "+name+" may be made again", "This apply changes %s, which it reads. "+
			"If that changes its columns, it is made again in place, and keeps its grants.", lakeformation.List(changing))
	case notes.Stale:
		p.Warnf("View "+name+" is stale", "The columns of its sources have changed since it was made, and Athena refuses "+
			"to read such a view. It will be made again in place, and keeps its grants.")
	case len(notes.Missing) > 0:
		p.On("query").Warnf("View "+name+" has a missing source", "Its readers fail until %s is back, or its query is changed.",
			strings.Join(notes.Missing, " and "))
		return false
	default:
		return false
	}
	return true
}

func warnOfRename(p *tfkit.Plan[viewModel]) {
	if p.Changed("database", "name") {
		p.On("name").Warnf("View "+p.State.label()+" gets another name", "It is made as %s, and then the old one is dropped. "+
			"Grants and LF-tags that this configuration does not declare do not follow, and queries that use the old name are not updated.",
			p.Planned.label())
	}
}

// planConversion is for a change of security under the same name.
func planConversion(ctx context.Context, p *tfkit.Plan[viewModel], spec view.Spec) {
	if !p.Changed("security") || p.Changed("database", "name") || !tfkit.Known(p.Planned.Security) {
		return
	}
	if err := p.AWS.Views.CheckConvertible(ctx, spec.Name); err != nil {
		failView(p.Report, "change the security of", spec.Name, err)
		return
	}
	p.On("security").Warnf("View "+p.State.label()+" will be dropped and made again", "Its security cannot change in place, so its "+
		"readers are refused for a moment. If the caller is a data lake administrator, its grants and LF-tags are put back. "+
		"Otherwise the apply after this one makes those that the configuration declares.")
}

// previewDefiner checks the conditions for a Data Catalog view, and what it would expose.
func previewDefiner(ctx context.Context, p *tfkit.Plan[viewModel], spec view.Spec) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var recorded *string
	if p.Step != tfkit.Create {
		recorded = new(p.State.Query.ValueString())
	}
	verdict, err := p.AWS.Views.Preview(ctx, spec, recorded)
	name := spec.Name.String()
	for _, obstacle := range verdict.Obstacles {
		if p.OthersChange() {
			p.Warn("View "+name+" needs something that is not there yet", obstacle,
				"If this plan provides it, name that resource in the view's depends_on. Otherwise the apply will fail.")
		} else {
			p.Error("AWS would refuse view "+name, obstacle)
		}
	}
	for _, doubt := range verdict.Doubts {
		p.Warn("The readers of view "+name+" may be refused", doubt)
	}
	for _, risk := range verdict.Risks {
		p.Warn("AWS may refuse view "+name, risk)
	}
	if errors.As(err, new(*access.ExposureError)) {
		failView(p.Report, "plan", spec.Name, err)
	} else if err != nil {
		lfschema.WarnOfUnknownExposure(p.Report, "view "+name, err)
	}
}
