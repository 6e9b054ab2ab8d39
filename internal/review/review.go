// Package review says what a whole plan does to access and to data. It turns the plan's
// resources into changes of the access model, which judges them, and has no rules of access of its own.
package review

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/sharing"
)

// Review reads from AWS what the plan touches, and writes nothing.
func Review(ctx context.Context, clients *client.Clients, plan *planfile.Plan, rules []Rule) (*Report, error) {
	dataCatalog := glue.New(clients)
	lake := lakeformation.New(clients, dataCatalog)
	reader := access.NewReader(clients, dataCatalog, lake)
	t := &translator{
		clients:  clients,
		scope:    clients.Scope,
		lake:     lake,
		sharing:  sharing.New(clients, dataCatalog, lake, reader),
		report:   &Report{},
		followed: map[*planfile.Resource]map[string]string{},
	}
	if err := t.translate(ctx, plan); err != nil {
		return nil, err
	}
	hide, err := newRedactor(t.secrets)
	if err != nil {
		return nil, err
	}
	rehearsal, err := reader.Rehearse(ctx, slices.Concat(t.steps[:]...), t.views)
	if err != nil {
		return nil, errors.New(hide.text(err.Error()))
	}
	t.report.Gaps = append(t.report.Gaps, rehearsal.Before.Gaps...)
	for _, shift := range rehearsal.Shifts {
		t.report.Changes = append(t.report.Changes, changeOf(t.scope, shift))
	}
	t.report.VoidRules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return !t.isVoid(ctx, r) })
	t.findBreaks(rehearsal)
	t.findContents(rehearsal)
	t.report.finish(hide)
	return t.report, nil
}
