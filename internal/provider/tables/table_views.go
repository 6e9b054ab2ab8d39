package tables

import (
	"context"
	"strings"

	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/view"
)

// planViews tells the views of this plan how the table changes, and names those in the catalog that it would break.
func (p *tablePlanner) planViews(ctx context.Context) {
	m := &p.Planned
	renamed := p.Step == tfkit.Update && m.nameIsKnown() && m.label() != p.State.label()
	if !p.Changed("columns") && !renamed || !m.nameIsKnown() || p.Failed() || !p.TryConnect(ctx) {
		return
	}
	change := view.SourceChange{Any: true}
	if p.Step == tfkit.Update && p.change != nil {
		change = view.ChangeOf(p.change.Steps)
	}
	p.AWS.Views.Expect(m.ref(p.Call).Table, change)
	// Once an apply has begun, the plan has said it.
	if p.Step == tfkit.Create || !renamed && len(change.Broken) == 0 || p.AWS.Overlap.Closed() {
		return
	}
	at := p.On("columns")
	if renamed {
		at, change.Broken = p.On("name"), nil
	}
	dependents, err := p.AWS.Views.Dependents(ctx, p.State.ref(p.Call).Table, change.Broken)
	if len(dependents) > 0 {
		lines := make([]string, len(dependents))
		for i, d := range dependents {
			lines[i] = "  " + d.String()
		}
		at.Warnf("Changing table "+p.State.label()+" breaks views", "These fail until they are made again:\n\n%s\n\n"+
			"Change their queries in the same apply. A lakehouse_view whose query still fits is made again by itself.",
			strings.Join(lines, "\n"))
	}
	if err != nil {
		p.notes = append(p.notes, "Not every view that may read the table could be listed.")
	}
}
