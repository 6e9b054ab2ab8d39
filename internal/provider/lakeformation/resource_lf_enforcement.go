package lakeformation

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

const (
	// removedOpenings records what an enforcement has removed, for restore_on_destroy.
	removedOpenings tfkit.Private[enforcement.Openings] = "removed"
	// closedTables records which tables it has kept closed, to know them again after a rename or a replacement.
	closedTables tfkit.Private[[]enforcement.Table] = "closed"
	// nextEnforcement tells Delete that it is a half of a replacement. Terraform hands it the new object's plan.
	nextEnforcement tfkit.Private[*enforcementSuccessor] = "successor"
)

type enforcementSuccessor struct {
	// Target is nil if it is not known.
	Target  *lakeformation.Target `json:"target,omitempty"`
	Restore bool                  `json:"restore,omitempty"`
}

var enforcementKinds = []lakeformation.Kind{
	lakeformation.KindCatalog, lakeformation.KindDatabase, lakeformation.KindTable,
}

type enforcementModel struct {
	Target           types.Object `tfsdk:"target"`
	AcceptLockoutOf  types.Set    `tfsdk:"accept_lockout_of"`
	RestoreOnDestroy types.Bool   `tfsdk:"restore_on_destroy"`
	OpenToIAM        types.List   `tfsdk:"open_to_iam"`
}

// resolve needs a known target and a connected call.
func (m enforcementModel) resolve(call *tfkit.Call) enforcement.Enforcement {
	target, account := lfschema.Resolve(call.On("target"), call.Scope(), m.Target), call.Scope().Account
	if !call.Failed() && target.Catalog.Account != account {
		call.On("target", "catalog").Errorf("Invalid target", "The catalog belongs to account %s, "+
			"and the provider works in %s. Only its owner can enforce Lake Formation on it.", target.Catalog.Account, account)
	}
	return enforcement.Enforcement{
		Target:  target,
		Consent: lfschema.Consent(call, m.AcceptLockoutOf),
		Restore: m.RestoreOnDestroy.ValueBool(),
	}
}

// history is for the model in state.
func (m enforcementModel) history(ctx context.Context, call *tfkit.Call) enforcement.History {
	h := enforcement.History{
		Target:  m.resolve(call).Target,
		Restore: m.RestoreOnDestroy.ValueBool(),
		Removed: removedOpenings.Get(ctx, call),
		Closed:  closedTables.Get(ctx, call),
	}
	if h.Closed == nil {
		// Released state has no such record.
		h.Closed = h.Removed.Tables()
	}
	return h
}

func (m enforcementModel) isOpen() bool { return len(m.OpenToIAM.Elements()) > 0 }

func enforcementResource() tfkit.Resource[enforcementModel] {
	return tfkit.Resource[enforcementModel]{
		Name: "lakehouse_lf_enforcement",
		Description: "Moves a database or table from hybrid mode to full Lake Formation, " +
			"by removing `IAM_ALLOWED_PRINCIPALS` from it. It refuses to lock anybody out unasked.",
		Attributes: map[string]schema.Attribute{
			// A new target is an update. A replacement would reopen the old one before the new one's check could refuse.
			"target": tfkit.Argument{
				Attribute: lfschema.TargetAttribute("A table; a database, with its tables and its defaults for new ones; "+
					"or the default catalog, `{ catalog = ACCOUNT_ID }`, "+
					"which stands for the account's defaults for new databases and tables.", enforcementKinds...),
				Same: lfschema.SameTarget,
			},
			"accept_lockout_of": lfschema.ConsentAttribute("Roles and users who may lose access."),
			"restore_on_destroy": schema.BoolAttribute{
				Optional:            true,
				MarkdownDescription: "Makes destroy put back what this resource removed. Without it, destroy reopens nothing.",
			},
			"open_to_iam": schema.ListAttribute{
				Computed:    true,
				ElementType: types.StringType,
				Default:     listdefault.StaticValue(tfkit.ListValue([]string{})),
				MarkdownDescription: "What is still, or again, left to `IAM_ALLOWED_PRINCIPALS`. " +
					"Unless it is empty, the next apply closes it.",
			},
		},
		Timeouts: tfkit.WriteTimeouts(30 * time.Minute),
		Identity: &tfkit.IdentitySpec[enforcementModel]{
			Attributes: map[string]identityschema.Attribute{
				"catalog":  tfkit.OptionalID("The target's catalog."),
				"database": tfkit.OptionalID("The target's database, if it has one."),
				"table":    tfkit.OptionalID("The target's table, if it has one."),
			},
			Scoped:  true,
			Mutable: true,
			Of:      enforcementIdentity,
			ImportID: func(id tfkit.Identity) string {
				return lakeformation.Spec{Catalog: id.Text("catalog"), Database: id.Text("database"), Table: id.Text("table")}.ID()
			},
		},
		Validate: validateEnforcement,
		Plan:     planEnforcement,
		Create:   createEnforcement,
		Read:     readEnforcement,
		Update:   updateEnforcement,
		Delete:   deleteEnforcement,
		Import:   importEnforcement,
	}
}

func enforcementIdentity(call *tfkit.Call, m enforcementModel) tfkit.Identity {
	target := lfschema.Resolve(tfkit.Aside(), call.Scope(), m.Target)
	return tfkit.Identity{
		"catalog":  types.StringValue(target.Catalog.Glue()),
		"database": tfkit.StringOrNull(target.Database),
		"table":    tfkit.StringOrNull(target.Table),
	}
}

func validateEnforcement(_ context.Context, report tfkit.Report, config enforcementModel) {
	if !tfkit.IsSet(config.Target) {
		return
	}
	spec, err := lfschema.Spec(config.Target)
	ref, _ := catalog.ParseWithParent(spec.Catalog)
	if err == nil && spec.Kind() == lakeformation.KindCatalog && (ref.Bucket != "" || ref.Parent) {
		report.On("target").Errorf("Invalid target", "A table bucket has no defaults of its own. "+
			"Name one of its namespaces as database, or hand every table bucket to Lake Formation with "+
			`access_mode = "lake_formation" on lakehouse_s3tables_iam_catalog.`)
	}
}

func createEnforcement(ctx context.Context, op *tfkit.Operation[enforcementModel]) {
	e := op.Plan.resolve(op.Call)
	if op.Failed() {
		return
	}
	e.Past = op.AWS.Handover.Enforcements.Take(e.Target.Key())
	outcome, err := op.AWS.Enforcement.Enforce(ctx, e)
	lfschema.WarnOfRefusedDefaults(op.Report, outcome.RefusedDefaults)
	var open []string
	if err != nil {
		var changed bool
		open, changed = op.AWS.Enforcement.LeftOpen(ctx, e.Target, outcome)
		if !changed {
			reportNotEnforced(op.Report, e.Target, outcome, err)
			return
		}
		// Failing would taint the resource, and replacing it could reopen what has just been closed.
		op.About(e.Target.String()).Warn("The enforcement is not finished", err,
			"What open_to_iam lists may still be open to IAM. Apply again to close it.")
	}
	removedOpenings.Set(ctx, op.Call, e.Past.Removed.Plus(outcome.Removed))
	closedTables.Set(ctx, op.Call, e.Past.Seeing(e.Target, outcome.Left))
	op.Plan.OpenToIAM = tfkit.ListValue(open)
	op.Save(op.Plan)
}

func reportNotEnforced(report tfkit.Report, target lakeformation.Target, outcome enforcement.Outcome, err error) {
	summary := "Cannot enforce Lake Formation on " + target.String()
	switch {
	case closingOf(target).Refused(report.On("target"), err):
	case !outcome.Removed.Empty():
		report.Error(summary, err)
	case errors.Is(err, fault.ErrNotFound):
		report.On("target").Error(summary, err, "If this configuration makes it, name that resource in depends_on.")
	default:
		report.Error(summary, err, "Nothing was changed.")
	}
}

func readEnforcement(ctx context.Context, op *tfkit.Operation[enforcementModel]) {
	past := op.State.history(ctx, op.Call)
	target := past.Target
	if op.Failed() {
		return
	}
	open, err := op.AWS.Enforcement.ListCached(ctx, target)
	if errors.Is(err, fault.ErrNotFound) && len(past.Closed) > 0 {
		// An apply may have stopped between a rename or a replacement and this resource's update. A new
		// enforcement would not know the tables again, and would refuse to take away what that had opened.
		op.State.OpenToIAM = tfkit.ListValue([]string{"whatever takes the place of " + target.String()})
		op.Save(op.State)
		return
	}
	if !op.Found("Cannot read the enforcement on "+target.String(), err) {
		return
	}
	closedTables.Set(ctx, op.Call, past.Seeing(target, open))
	role, err := op.AWS.LakeFormation.AdminRoleOf(ctx, principal.ID(op.AWS.CallerARN))
	if err == nil && role == lakeformation.NotAdmin {
		op.Warnf("Cannot check all of the enforcement on "+target.String()+" for drift",
			"The caller is not a data lake administrator, so AWS shows it only some tables and grants. "+
				"A lakehouse_lf_admin with read_only = true is enough to see them all.")
	}
	op.State.OpenToIAM = tfkit.ListValue(open.Names())
	op.Save(op.State)
}

func updateEnforcement(ctx context.Context, op *tfkit.Operation[enforcementModel]) {
	e, m := op.Plan.resolve(op.Call), op.Plan
	e.Past = op.State.history(ctx, op.Call)
	if op.Failed() {
		return
	}
	moved := !e.Target.Equal(e.Past.Target)
	if moved || op.State.isOpen() {
		outcome, err := op.AWS.Enforcement.Enforce(ctx, e)
		lfschema.WarnOfRefusedDefaults(op.Report, outcome.RefusedDefaults)
		closed := e.Past.Closed
		if err == nil {
			closed = e.Past.Seeing(e.Target, outcome.Left)
		} else {
			reportNotEnforced(op.Report, e.Target, outcome, err)
		}
		closedTables.Set(ctx, op.Call, closed)
		e.Past.Removed = e.Past.Removed.Plus(outcome.Removed)
	}
	kept := e.Past.Removed
	if !op.Failed() {
		kept = leaveOldTarget(ctx, op.Call, e)
	}
	removedOpenings.Set(ctx, op.Call, kept)
	if op.Failed() {
		m.Target, m.OpenToIAM = op.State.Target, op.State.OpenToIAM
		if moved && e.Restore {
			// The next apply must not reopen more of the old target than this one would have.
			m.RestoreOnDestroy = op.State.RestoreOnDestroy
		}
	}
	op.Save(m)
}

// leaveOldTarget reopens what is to be restored outside e's target, and returns what stays on record.
func leaveOldTarget(ctx context.Context, call *tfkit.Call, e enforcement.Enforcement) enforcement.Openings {
	kept, reopened := e.Retarget()
	if reopened.Empty() {
		return kept
	}
	switch follows, err := call.AWS.Enforcement.FollowsNamespace(ctx, e); {
	case err != nil:
		call.Error("Cannot restore IAM_ALLOWED_PRINCIPALS on "+e.Past.Target.String(), err)
	case !follows:
		reopen(ctx, call, e.Past.Target, reopened)
	}
	if call.Failed() {
		return e.Past.Removed
	}
	return kept
}

func deleteEnforcement(ctx context.Context, op *tfkit.Operation[enforcementModel]) {
	past, next := op.State.history(ctx, op.Call), nextEnforcement.Get(ctx, op.Call)
	restores := past.Restore && !past.Removed.Empty()
	switch {
	case op.Failed():
	case next != nil && next.Target != nil:
		past.Removed = leaveOldTarget(ctx, op.Call, enforcement.Enforcement{Target: *next.Target, Restore: next.Restore, Past: past})
		op.AWS.Handover.Enforcements.Leave(next.Target.Key(), past)
	case next != nil && restores:
		op.Warnf("Nothing is restored on "+past.Target.String(), "Another enforcement takes this one's place, "+
			"so these stay closed. Its restore_on_destroy will not reopen them either:%s", lfschema.ListSome(past.Removed.Names()))
	case restores:
		reopen(ctx, op.Call, past.Target, past.Removed)
	}
}

func reopen(ctx context.Context, call *tfkit.Call, target lakeformation.Target, removed enforcement.Openings) {
	call.AWS.Overlap.Close()
	if err := call.AWS.Enforcement.Reopen(ctx, target, removed); err != nil {
		call.Error("Cannot restore IAM_ALLOWED_PRINCIPALS on "+target.String(), err)
	}
}

func importEnforcement(ctx context.Context, op *tfkit.Operation[enforcementModel], id string) {
	spec, _, err := lakeformation.ParseID(id)
	if err == nil {
		err = spec.CheckKind(enforcementKinds)
	}
	if err != nil {
		op.Error("Cannot import the enforcement", err, `Write its id as "database=sales", `+
			`"catalog=s3tablescatalog/BUCKET;database=sales;table=orders" or "catalog=ACCOUNT_ID".`)
		return
	}
	m := op.State
	m.Target = lfschema.TargetValue(spec)
	validateEnforcement(ctx, op.Report, m)
	if target := m.resolve(op.Call).Target; !op.Failed() {
		m.Target = lfschema.TargetValue(target.Spec(op.Scope()))
		op.Save(m)
	}
}
