package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/provider/lfschema"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/sharing"
)

type linkModel struct {
	shareProgress
	Name         types.String `tfsdk:"name"`
	OwnerCatalog types.String `tfsdk:"owner_catalog"`
	Database     types.String `tfsdk:"database"`
	Tables       types.Set    `tfsdk:"tables"`
	Readers      types.List   `tfsdk:"readers"`
}

// link leaves out what is not known.
func (m linkModel) link(report tfkit.Report, scope catalog.Scope) sharing.Link {
	owner, err := scope.Catalog(m.OwnerCatalog.ValueString())
	if err != nil {
		report.On("owner_catalog").Invalid(err)
	}
	var tables []string
	if tfkit.IsSet(m.Tables) {
		tables = append([]string{}, tfkit.Strings(m.Tables)...)
	}
	return sharing.NewLink(m.Name.ValueString(), owner, m.Database.ValueString(), tables, lfschema.Principals(m.Readers))
}

func (m *linkModel) setTarget(target lakeformation.Target) {
	m.OwnerCatalog, m.Database = types.StringValue(target.Catalog.Glue()), types.StringValue(target.Database)
}

// linkTimeouts are short, since they also bound the wait for a share that never comes.
var linkTimeouts = tfkit.WriteTimeouts(5 * time.Minute)

func linkResource() tfkit.Resource[linkModel] {
	text := func(description string, validators []validator.String, same tfkit.Comparison) tfkit.Argument {
		return tfkit.Argument{
			Attribute: schema.StringAttribute{Required: true, MarkdownDescription: description, Validators: validators},
			Same:      same,
			Replaces:  tfkit.Always,
		}
	}
	return tfkit.Resource[linkModel]{
		Name: "lakehouse_shared_database",
		Description: "Receives a database that another account shares: it accepts the invitations, " +
			"makes the resource link, and grants the readers what they need to query it.",
		Attributes: withShareProgress("`ACTIVE`; `DIRECT` if the owner has granted straight to the readers; `WITHDRAWN` if it shares "+
			"no table any more. The next apply mends `INCOMPLETE`.", map[string]schema.Attribute{
			"name": text("The name of the resource link in this account's default catalog, by which queries know the database.",
				tfkit.GlueNameValidators, nil),
			"owner_catalog": text("The owner's account id or, for S3 Tables, `OWNER:s3tablescatalog/BUCKET` or the table bucket's ARN.",
				tfkit.Parsed(sharing.ParseOwnerCatalog), tfkit.SameInScope(func(_ tfkit.Report, scope catalog.Scope, a, b types.String) bool {
					was, _ := scope.Catalog(a.ValueString())
					now, err := scope.Catalog(b.ValueString())
					return err == nil && was == now
				})),
			"database": text("The database, or namespace, as its owner calls it.", tfkit.Checked(checkName), tfkit.SameFolded),
			"tables": tfkit.Argument{
				Attribute: schema.SetAttribute{
					Optional:    true,
					ElementType: types.StringType,
					Validators:  []validator.Set{tfkit.Each{Check: checkTableName}},
					MarkdownDescription: "The tables that `readers` get. Left out, all that are shared. " +
						"With `[]` they get only the link, which is enough if the owner grants straight to them.",
				},
				Same: tfkit.SameValue(func(a, b types.Set) bool {
					return a.IsNull() == b.IsNull() && lakeformation.SameNames(tfkit.Strings(a), tfkit.Strings(b))
				}),
			},
			"readers": principalList(false, lfschema.CheckGrantee, "The roles and users of this account who may query it, written as for a grant."),
		}),
		Timeouts: linkTimeouts,
		Identity: &tfkit.IdentitySpec[linkModel]{
			Attributes: map[string]identityschema.Attribute{"name": tfkit.RequiredID("The resource link's name.")},
			Scoped:     true,
			Of:         func(_ *tfkit.Call, m linkModel) tfkit.Identity { return tfkit.Identity{"name": m.Name} },
			ImportID:   func(id tfkit.Identity) string { return id.Text("name") },
		},
		Describe: func(m linkModel) string { return "resource link " + m.Name.ValueString() },
		Plan:     planLink,
		Create:   createLink,
		Read:     readLink,
		Update:   updateLink,
		Delete:   deleteLink,
		Import:   importLink,
		Moves: tfkit.MoveFromGlue("aws_glue_catalog_database", func(source tfkit.GlueObject, to *tfkit.Moved[linkModel]) {
			to.State.Name = types.StringValue(source.Name)
		}),
	}
}

func checkTableName(name string) error {
	if catalog.Trim(name) == "*" {
		return errors.New(`"*" is not a table's name; leave tables out for all that are shared`)
	}
	return checkName(name)
}

func planLink(ctx context.Context, p *tfkit.Plan[linkModel]) {
	m := &p.Planned
	switch {
	case p.Step == tfkit.Replace && p.State.Database.IsNull():
		p.Errorf("Resource link has not been read yet", "%s has just moved here. Plan once without -refresh=false.", p.State.Name.ValueString())
		return
	case p.Step == tfkit.Keep && p.State.status().NeedsApply():
		m.shareProgress = unknownShareProgress
	}
	p.Consequence = "The shared tables and their rows are the owner's, and stay as they are."
	if !p.TryConnect(ctx) {
		return
	}
	if clash := p.Overlap(linkedBy); len(clash.Parts) > 0 {
		p.WarnOfOverlap("grant", clash, "")
	}
	if p.Step != tfkit.Create && p.Step != tfkit.Update || m.OwnerCatalog.IsUnknown() {
		return
	}
	link := m.link(p.Report, p.Scope())
	if err := link.Check(p.Scope().Account); err != nil && !p.Failed() {
		p.Error("Invalid shared database", err)
	}
	if p.Failed() || !p.AWS.Sharing.ExpectedAdmin.Load() && !mayReceive(ctx, p.Call, link) {
		return
	}
	if !p.Changed("database", "tables") || !tfkit.Known(m.Database, m.Tables, m.Readers) || p.AWS.Overlap.Closed() {
		return
	}
	if a, err := p.AWS.Sharing.Arrival(ctx, link, true); err == nil && len(a.Waiting) == 0 && a.Lacks(link) != nil {
		p.Warn("The share has not arrived yet", a.Lacks(link), "The apply waits for it, and fails at its timeout.")
	}
}

// linkedBy names each reader's access to the target, which two resources may both give.
func linkedBy(scope catalog.Scope, m linkModel) (parts []string) {
	if !tfkit.Known(m.OwnerCatalog, m.Database) {
		return nil
	}
	link := m.link(tfkit.Aside(), scope)
	for _, reader := range link.Readers {
		parts = append(parts, fmt.Sprintf("the access of %s to %s", reader, link.Target))
	}
	return parts
}

func mayReceive(ctx context.Context, call *tfkit.Call, link sharing.Link) bool {
	if link.LinkOnly() {
		return true
	}
	err := call.AWS.LakeFormation.RequireAdmin(ctx)
	if err != nil {
		call.Error("Only an administrator sees what is shared with an account", err)
	}
	return err == nil
}

func warnOfReceived(report tfkit.Report, link sharing.Link, r sharing.Received) {
	switch {
	case r.Status == sharing.Withdrawn:
		report.Warn("The share behind "+link.Name+" is withdrawn", r.Lacks, "The link stays. If the owner shares again, the next apply accepts that.")
	case r.Status == sharing.Active && r.Lacks != nil:
		report.Warn("Some tables of "+link.Name+" are not shared", r.Lacks)
	}
	if r.NotOptedIn != nil {
		report.Warn("The readers of "+link.Name+" are not opted in", r.NotOptedIn, "That matters only if the owner's location is in hybrid mode.")
	}
}

// saveLink records how far a create or an update got.
func saveLink(op *tfkit.Operation[linkModel], link sharing.Link, r sharing.Received, err error) {
	if err != nil {
		op.Error("Cannot give the readers of "+link.Name+" their access", err, "State records what is in force, and the next apply does the rest.")
	}
	warnOfReceived(op.Report, link, r)
	op.Plan.shareProgress = newShareProgress(op.Scope(), r.Status, r.Holdings)
	op.Save(op.Plan)
}

func createLink(ctx context.Context, op *tfkit.Operation[linkModel]) {
	link := op.Plan.link(op.Report, op.Scope())
	if op.Failed() || !mayReceive(ctx, op.Call, link) {
		return
	}
	switch r, made, err := op.AWS.Sharing.Receive(ctx, link); {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("Database %q", link.Name), link.Name, "If it is no resource link to this target, choose another name.")
	case !made:
		op.Error("Cannot receive "+link.Target.String(), err, "No link was made.")
	default:
		saveLink(op, link, r, err)
	}
}

func updateLink(ctx context.Context, op *tfkit.Operation[linkModel]) {
	link, held := op.Plan.link(op.Report, op.Scope()), op.State.held(op.Report, op.Scope())
	if op.Failed() {
		return
	}
	was := op.State.link(op.Report, op.Scope())
	r, err := op.AWS.Sharing.Renew(ctx, link, held, was.Tables != nil && len(lakeformation.Without(link.Tables, was.Tables)) > 0)
	saveLink(op, link, r, err)
}

func readLink(ctx context.Context, op *tfkit.Operation[linkModel]) {
	m := op.State
	actual, err := op.AWS.Sharing.FindLink(ctx, m.Name.ValueString())
	// One that has no database yet has just been moved here, perhaps by mistake.
	if gone := errors.Is(err, fault.ErrNotFound) || errors.Is(err, sharing.ErrNotALink); gone && !m.Database.IsNull() {
		// What the readers hold on the owner's tables outlives the link, and is still this resource's to revoke.
		left := m.link(op.Report, op.Scope()).OnTarget(m.held(op.Report, op.Scope()))
		if left.Empty() {
			op.Remove()
			return
		}
		m.shareProgress = newShareProgress(op.Scope(), sharing.Incomplete, left)
		op.Save(m)
		return
	}
	if !op.Found("Cannot read the resource link", err) {
		return
	}
	if m.Database.IsNull() || !m.link(op.Report, op.Scope()).Target.Equal(actual.Target) {
		m.setTarget(actual.Target)
	}
	link := m.link(op.Report, op.Scope())
	r, err := op.AWS.Sharing.InspectLink(ctx, link, m.held(op.Report, op.Scope()))
	if op.Failed() || !found(op, "share behind "+link.Name, err) {
		return
	}
	warnOfReceived(op.Report, link, r)
	// Only an apply finds out whether the opt-ins that a failed one left out are needed.
	if m.status() == sharing.Incomplete {
		r.Status = sharing.Incomplete
	}
	m.shareProgress = newShareProgress(op.Scope(), r.Status, r.Holdings)
	op.Save(m)
}

func deleteLink(ctx context.Context, op *tfkit.Operation[linkModel]) {
	link, held := op.State.link(op.Report, op.Scope()), op.State.held(op.Report, op.Scope())
	if op.Failed() {
		return
	}
	if left, err := op.AWS.Sharing.Unlink(ctx, link, held); err != nil {
		op.Error("Cannot remove the resource link "+link.Name, err, "State records what is in force, and the next apply does the rest.")
		op.State.shareProgress = newShareProgress(op.Scope(), sharing.Incomplete, left)
		op.Save(op.State)
	}
}

// adopt makes m describe a link as it is, with those as readers who have all that a reader would be given.
func (m *linkModel) adopt(ctx context.Context, call *tfkit.Call, link sharing.Link) error {
	m.Name = types.StringValue(link.Name)
	m.setTarget(link.Target)
	readers, err := call.AWS.Sharing.ReadersOf(ctx, link)
	if len(readers) > 0 {
		m.Readers = tfkit.ListValue(readers)
	}
	return err
}

func importLink(ctx context.Context, op *tfkit.Operation[linkModel], id string) {
	in, name, err := op.Scope().ParseDatabaseID(id)
	if err == nil && in != op.Scope().Default() {
		err = fmt.Errorf("that is in account %s; give the name of the resource link in account %s", in.Account, op.Scope().Account)
	}
	if err != nil {
		invalidImportID(op.Report, err, "partner_sales")
		return
	}
	link, err := op.AWS.Sharing.FindLink(ctx, name)
	if err == nil {
		err = op.State.adopt(ctx, op.Call, link)
	}
	if err != nil {
		op.Error("Cannot import the resource link", err)
		return
	}
	op.Save(op.State)
}

func linkList() tfkit.List[struct{}, linkModel] {
	return tfkit.List[struct{}, linkModel]{
		Resource:    linkResource(),
		Description: "Finds the default catalog's resource links to other accounts' databases.",
		Find:        findLinks,
	}
}

func findLinks(ctx context.Context, q *tfkit.Query[linkModel], _ struct{}) {
	links, err := q.AWS.Sharing.Links(ctx)
	for _, link := range links {
		m := q.Blank
		m.Name = types.StringValue(link.Name)
		if q.WholeState && err == nil {
			err = m.adopt(ctx, q.Call, link)
		}
		if err != nil || !q.Emit(link.Name, m) {
			break
		}
	}
	if err != nil {
		q.Error("Cannot list the resource links", err)
	}
}
