package tables

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/governance"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

const (
	// owedKey holds the Lake Formation settings that a failed apply did not put back.
	owedKey tfkit.Private[governance.Owed] = "owed"
	// nextTableKey is set by the plan of a new table. Terraform hands that plan's
	// private data to the Delete that goes before it, which so learns of the replacement.
	nextTableKey tfkit.Private[*nextTable] = "successor"
)

type nextTable struct {
	governance.Successor
	AcceptExposureTo []string `json:"accept_exposure_to,omitempty"`
}

// planGovernance refuses a rename that would expose something. What is unknown is judged in apply.
func (p *tablePlanner) planGovernance(ctx context.Context) {
	m := &p.Planned
	moves := !m.inDatabase() && p.Changed("namespace", "name") && tfkit.Known(m.Namespace, m.Name)
	renames := p.change != nil && p.change.Steps.Rename()
	if !moves && !renames || p.Failed() || !p.TryConnect(ctx) {
		return
	}
	from := p.State.ref(p.Call).Table
	var edits []governance.Edit
	if moves {
		to := catalog.Table{Catalog: from.Catalog, Database: m.Namespace.ValueString(), Name: m.Name.ValueString()}
		edits = append(edits, governance.MoveOf(from, to))
	}
	if renames {
		if e, ok := governance.ColumnRenamesOf(from, p.record.Metadata, p.change); ok {
			edits = append(edits, e)
		}
	}
	carried := false
	for _, e := range edits {
		p.AWS.LakeFormation.Renames.Plan(e.Rename)
		// Once an apply has begun, the update judges a move, and can wait for the new namespace to be closed.
		waits := e.From.Database != e.To.Database && p.AWS.Overlap.Closed()
		if tfkit.Known(m.AcceptExposureTo) && !waits {
			carried = previewEdit(ctx, p.Call, e, m.AcceptExposureTo) || carried
		}
	}
	if carried {
		p.notes = append(p.notes, "Lake Formation's grants, LF-tags, filters and opt-ins go along to the new names, "+
			"and readers may be refused for a moment. Give the new names to the resources that declare them.")
	}
}

// previewEdit reports what an edit does to access, and whether it has governance to take along.
func previewEdit(ctx context.Context, call *tfkit.Call, e governance.Edit, accepted types.Set) (carried bool) {
	name := e.From.Database + "." + e.From.Name
	verdict, err := call.AWS.Governance.Preview(ctx, e, lfschema.Consent(call, accepted))
	switch {
	case err != nil:
		reportTableError(call.Report, "Cannot check who may read table "+name, err)
	case verdict.Unseen != nil:
		lfschema.WarnOfUnknownExposure(call.Report, "table "+name, verdict.Unseen)
	case len(verdict.Lasting) > 0:
		call.On("namespace").Warnf("Moving table "+name+" changes who can use it",
			"It takes on the LF-tags, defaults and grants that %s passes on to its tables.\n\n%s",
			e.To.Database, access.Summarize(verdict.Lasting))
	}
	return verdict.Carried
}

// planOwed makes an update of a table whose governance an earlier apply left unfinished.
func (p *tablePlanner) planOwed(ctx context.Context) {
	if p.Step == tfkit.Create || owedKey.Get(ctx, p.Call).IsZero() {
		return
	}
	p.Planned.FieldIDs = types.MapUnknown(types.Int64Type)
	p.steps = append(p.steps, "put back the Lake Formation settings that an earlier apply could not")
}

// planSuccession checks a replacement, and tells the Delete that it is one.
func planSuccession(ctx context.Context, p *tfkit.Plan[tableModel]) {
	m := &p.Planned
	if p.Step != tfkit.Keep {
		// A Delete that failed has left its successor in state, where a plain destroy must not find it.
		nextTableKey.Clear(ctx, p.Call)
	}
	replaced := p.Step == tfkit.Replace || recordKey.Follows(ctx, p.Call)
	if p.Step != tfkit.Create && !replaced || !p.TryConnect(ctx) {
		return
	}
	var shape iceberg.Definition
	shape.Columns, _ = fieldsOf(m.Columns)
	shape.Renames = renamesOf(m.Renames)
	var table catalog.Table
	if m.nameIsKnown() {
		table = m.ref(p.Call).Table
	}
	next := governance.NewSuccessor(table, shape)
	if p.Step == tfkit.Create {
		nextTableKey.Set(ctx, p.Call, &nextTable{next, tfkit.Strings(m.AcceptExposureTo)})
	}
	if !replaced || table.Name == "" || p.Failed() || !tfkit.Known(m.AcceptExposureTo) {
		return
	}
	// A Replace is followed by a Create, which checks a table that keeps its name.
	old := table
	if p.Step == tfkit.Replace {
		old = p.State.ref(p.Call).Table
	}
	if p.Step == tfkit.Create || old != table {
		previewEdit(ctx, p.Call, next.Replacing(old), m.AcceptExposureTo)
	}
}

// deleteOrReplace deletes a table, and hands its governance to its successor if it has one.
func deleteOrReplace(ctx context.Context, call *tfkit.Call, ref tablestore.Ref) error {
	next := nextTableKey.Get(ctx, call)
	if next == nil {
		return call.AWS.Tables.Of(ref.Table).Delete(ctx, ref)
	}
	if next.Table.Name == "" {
		// A name that was unknown at plan most often stays.
		next.Table = ref.Table
	}
	consent, _ := access.ParseConsent(call.Scope().Account, next.AcceptExposureTo)
	old, err := call.AWS.Governance.Delete(ctx, ref, next.Successor, consent)
	if err == nil {
		call.AWS.Handover.Tables.Leave(next.Table, old)
	}
	return err
}

// takeOverGovernance gives a new table the policy and governance of the one that it
// replaces, if any. It reports false if the table has been deleted again.
func takeOverGovernance(ctx context.Context, call *tfkit.Call, ref tablestore.Ref, shape iceberg.Definition) (stands bool) {
	name, old := ref.Database+"."+ref.Name, call.AWS.Handover.Tables.Take(ref.Table)
	switch document, err := call.AWS.Governance.InheritPolicy(ctx, old, ref); {
	case err != nil:
		call.Error("Cannot give table "+name+" its policy", err)
		if call.AWS.Tables.Of(ref.Table).Delete(ctx, ref) == nil {
			warnOfLostPredecessor(call, ref.Table, old)
			return false
		}
	case document != "":
		leaveInheritedPolicy(call, ref, document)
	}
	outcome, err := call.AWS.Governance.Succeed(ctx, old, governance.NewSuccessor(ref.Table, shape))
	recordGovernance(ctx, call, name, outcome)
	if err != nil {
		// An error would taint the table, and the next plan would know nothing of what is owed.
		call.Warn("The access settings of table "+name+" are not all restored", err, "Apply again to finish it.")
	}
	return true
}

// warnOfLostPredecessor is for a create that has failed after the table that it replaces was deleted.
func warnOfLostPredecessor(call *tfkit.Call, table catalog.Table, old governance.Predecessor) {
	if lost := old.Lost(); len(lost) > 0 {
		call.Warnf("Table "+table.Database+"."+table.Name+" will start again as a new table",
			"The old one is deleted, with %s. The next apply makes what the configuration declares, "+
				"in the order that its references and depends_on give.", strings.Join(lost, " and "))
	}
}

// leaveInheritedPolicy lets the resource that declares a table's policy edit the one that the table has inherited.
func leaveInheritedPolicy(call *tfkit.Call, ref tablestore.Ref, document string) {
	key := policyAttachment[tablePolicyModel](nil, "").handoverKey(s3tables.BucketOrTable{ARN: ref.ARN})
	call.AWS.Handover.Replaced.Leave(key, tablePolicyModel{policyField: policyField{types.StringValue(document)}})
}

func recordGovernance(ctx context.Context, call *tfkit.Call, name string, outcome governance.Outcome) {
	if outcome.Owed.IsZero() {
		owedKey.Clear(ctx, call)
	} else {
		owedKey.Set(ctx, call, outcome.Owed)
	}
	if len(outcome.Lost) > 0 {
		call.Warn("Some access to table "+name+" was not put back", errors.Join(outcome.Lost...),
			"The next apply makes what the configuration declares. Anything else has to be made again where it was made.")
	}
}

// reportTableError uses summary unless err refuses an exposure.
func reportTableError(report tfkit.Report, summary string, err error) {
	refusal, refused := errors.AsType[*governance.ExposureError](err)
	if !refused {
		report.Error(summary, err, tableCure(err)...)
		return
	}
	e := refusal.Edit
	at, why := "name", "AWS may forget the table's LF-tags and opt-ins, and give it its namespace's default permissions. "+
		"These gains would last for a moment, or for good if the apply is cut off:"
	cure := "First give the namespace, in an apply of its own, an LF-tag as strict as the table's, " +
		"or take away the grant on the laxer one."
	switch {
	case e.Kind == governance.RenameColumns:
		at, why = "renames", "Lake Formation goes by a column's name, and no order of writes keeps these columns hidden throughout:"
		cure = "Rename one column in each apply."
	case refusal.ThroughIAM():
		cure = "First close the namespace " + e.To.Database + " with a lakehouse_lf_enforcement on it, " +
			"or opt them in on all of its tables, in an apply of its own. " +
			"If this apply makes one, name it in the table's depends_on."
	}
	if e.Kind == governance.Replace {
		cure += " If the table is only tainted, terraform untaint keeps it."
	}
	lfschema.RefuseExposure(report.On(at), e.String(), refusal.Exposed, why, cure)
}
