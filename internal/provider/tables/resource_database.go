package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/tablestore"
)

const (
	databaseTypeName = "lakehouse_database"

	databaseARNDescription     = "The database's ARN."
	databaseCatalogDescription = "The account's id, for the `catalog` of other types."
)

func databaseResource() tfkit.Resource[databaseModel] {
	return tfkit.Resource[databaseModel]{
		Name:        databaseTypeName,
		Description: "A database in the account's default Glue catalog, for views and for tables in general S3 buckets.",
		Attributes:  databaseAttributes(),
		Timeouts:    tfkit.WriteTimeouts(10 * time.Minute),
		Identity: &tfkit.IdentitySpec[databaseModel]{
			Attributes: map[string]identityschema.Attribute{"name": tfkit.RequiredID("The database's name.")},
			Of:         func(_ *tfkit.Call, m databaseModel) tfkit.Identity { return tfkit.Identity{"name": m.Name} },
			ImportID:   func(id tfkit.Identity) string { return id.Text("name") },
		},
		Describe: func(m databaseModel) string { return "database " + m.Name.ValueString() },
		Plan:     planDatabase,
		Create:   createDatabase,
		Read:     readDatabase,
		Update:   updateDatabase,
		Delete:   deleteDatabase,
		Import:   importDatabase,
		Moves:    tfkit.MoveFromGlue("aws_glue_catalog_database", moveDatabase),
	}
}

func databaseAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"name": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Required:   true,
				Validators: tfkit.GlueNameValidators,
				MarkdownDescription: "1 to 255 lower-case letters, digits, underscores and hyphens. " +
					"A change replaces the database, which must then be empty.",
			},
			Replaces: tfkit.Always,
		},
		"location": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.Parsed(catalog.ParseLocation),
				MarkdownDescription: "The `s3://` folder under which new tables lie, unless they name their own. " +
					"A change moves no table.",
			},
			Same: tfkit.SameText(gluetables.SameLocation),
			Owns: tfkit.Whole,
		},
		"description": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:            true,
				Computed:            true,
				Validators:          []validator.String{stringvalidator.UTF8LengthAtMost(glue.MaxDescription)},
				MarkdownDescription: "What the database is for.",
			},
			Owns: tfkit.Whole,
		},
		"properties": tfkit.Argument{
			Attribute: schema.MapAttribute{
				Optional:            true,
				Computed:            true,
				ElementType:         types.StringType,
				Validators:          []validator.Map{mapvalidator.KeysAre(stringvalidator.UTF8LengthBetween(1, 255))},
				MarkdownDescription: "Glue's parameters of the database. Those that the configuration never set are left alone.",
			},
			Owns: tfkit.ByKey,
		},
		"tags": tfkit.Tags(),
		"grant_iam_access": tfkit.Argument{
			Attribute: schema.BoolAttribute{
				Optional: true,
				Computed: true,
				MarkdownDescription: "Whether `IAM_ALLOWED_PRINCIPALS` holds the database and the tables made in it from now on. " +
					"With `false`, only Lake Formation's grants give access. Left out, the account's defaults decide.",
			},
			Owns: tfkit.Whole,
		},
		"force_destroy": schema.BoolAttribute{
			Optional: true,
			Computed: true,
			Default:  booldefault.StaticBool(false),
			MarkdownDescription: "Lets destroy delete every table and view still in the database, unless a table is protected. " +
				"Their files stay. It must be applied before the destroy. The default is false.",
		},

		"tags_all": tfkit.TagsAll(),
		"arn":      tfkit.FixedString(databaseARNDescription),
		"catalog":  tfkit.FixedString(databaseCatalogDescription),
	}
}

// nextDatabaseKey is nextTableKey for a database, and holds its successor's name.
const nextDatabaseKey tfkit.Private[string] = "successor"

func planDatabase(ctx context.Context, p *tfkit.Plan[databaseModel]) {
	if p.Step != tfkit.Create && p.Step != tfkit.Destroy && p.State.TagsAll.IsNull() {
		p.Errorf("Database has not been read yet",
			"A moved block has just brought database %s from another resource type. Plan once without -refresh=false.",
			p.State.Name.ValueString())
		return
	}
	if !p.TryConnect(ctx) {
		return
	}
	m := &p.Planned
	if p.Step != tfkit.Keep {
		nextDatabaseKey.Clear(ctx, p.Call)
	}
	if p.Step != tfkit.Create {
		databaseContainer(p.Scope(), p.State.Name).recordForceDestroy(ctx, p.Call, p.State.ForceDestroy)
	}
	switch p.Step {
	case tfkit.Replace, tfkit.Destroy:
		p.Consequence = "Glue cannot rename a database. Its grants and LF-tags end with it."
		if p.State.ForceDestroy.ValueBool() {
			planEmptyingDatabase(ctx, p.Call, p.State.Name)
		}
		return
	case tfkit.Create:
		if m.Name.IsUnknown() {
			return
		}
		m.setPlace(p.Scope())
		nextDatabaseKey.Set(ctx, p.Call, m.Name.ValueString())
		// Taint and -replace show only as the creation of a database that is in state.
		if p.AWS.ContainerPlans.Get(m.ARN.ValueString()).ForceDestroy {
			planEmptyingDatabase(ctx, p.Call, m.Name)
		}
	case tfkit.Update:
		warnOfIAMAccess(p)
	case tfkit.Keep:
	}
	expectOpenness(p)
	switch name := cmp.Or(m.Name.ValueString(), p.State.Name.ValueString()); {
	case m.Location.IsUnknown():
		p.AWS.GlueTables.ExpectUnknownDatabase(name)
	case p.Step == tfkit.Create || p.Changed("location"):
		p.AWS.GlueTables.ExpectDatabase(name, m.Location.ValueString())
	}
}

// expectOpenness tells the shares that are planned later.
func expectOpenness(p *tfkit.Plan[databaseModel]) {
	m := p.Planned
	if p.Step != tfkit.Create && !p.Changed("grant_iam_access") {
		return
	}
	c := access.NewDatabase(p.Scope().Default(), m.Name.ValueString(), m.Location.ValueString(), m.IAMAccess.ValueBoolPointer())
	p.AWS.Sharing.Expected.Add(c)
	if c.Open != nil {
		p.AWS.Sharing.Expected.Add(c.Opening())
	}
}

func warnOfIAMAccess(p *tfkit.Plan[databaseModel]) {
	if !p.Changed("grant_iam_access") || !tfkit.IsSet(p.Planned.IAMAccess) {
		return
	}
	at, name := p.On("grant_iam_access"), p.State.Name.ValueString()
	if p.Planned.IAMAccess.ValueBool() {
		at.Warnf("Database "+name+" will be open to IAM", "Whoever IAM allows can use the database, and every table "+
			"made in it from now on, without a grant. The tables that it has stay as they are.")
		return
	}
	at.Warnf("The tables of database "+name+" stay as they are", "From now on it takes a grant to use the database itself, "+
		"or a new table in it. A table that is open to IAM stays open: lakehouse_lf_enforcement closes those, and checks who would be locked out.")
}

const needsPropertiesCure = "force_destroy has to read the properties of each Iceberg table in the database."

func planEmptyingDatabase(ctx context.Context, call *tfkit.Call, name types.String) {
	list := func() ([]tablestore.Ref, error) {
		entries, err := call.AWS.GlueTables.EntriesToEmpty(ctx, name.ValueString())
		return gluetables.Refs(entries), err
	}
	databaseContainer(call.Scope(), name).planEmptying(ctx, call, list, needsPropertiesCure, "Their grants end, and their files stay.")
}

func createDatabase(ctx context.Context, op *tfkit.Operation[databaseModel]) {
	m := op.Plan
	d := gluetables.Database{
		Name:        m.Name.ValueString(),
		Description: m.Description.ValueString(),
		Location:    m.Location.ValueString(),
		Properties:  tfkit.StringMap(m.Properties),
		Tags:        tfkit.StringMap(m.TagsAll),
		IAMAccess:   m.IAMAccess.ValueBoolPointer(),
	}
	nextDatabaseKey.Clear(ctx, op.Call)
	// After -replace or taint, Terraform plans no change to whatever closed the old database.
	if op.AWS.Handover.ClosedDatabases.Take(d.Name) && d.IAMAccess == nil {
		d.IAMAccess = new(false)
	}
	switch made, err := op.AWS.GlueTables.CreateDatabase(ctx, d); {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("Database %q", d.Name), d.Name)
		return
	case !made:
		op.Error("Cannot create the database", err)
		return
	case err != nil:
		// An error would taint the database, which its tables would then keep from being replaced.
		op.Warn("Database "+d.Name+" was created, but not finished", err, "Its default permissions for new tables are set. Apply again to finish it.")
	}
	m.setPlace(op.Scope())
	op.Save(m)
}

func readDatabase(ctx context.Context, op *tfkit.Operation[databaseModel]) {
	m := op.State
	if op.Found("Cannot read the database", m.refresh(ctx, op.Call)) {
		databaseContainer(op.Scope(), m.Name).recordForceDestroy(ctx, op.Call, m.ForceDestroy)
		op.Save(m)
	}
}

func updateDatabase(ctx context.Context, op *tfkit.Operation[databaseModel]) {
	m, state := op.Plan, op.State
	changed := func(argument string, planned types.String) *string {
		if set, remove := op.Changes(ctx, argument); len(set)+len(remove) == 0 {
			return nil
		}
		return new(planned.ValueString())
	}
	edit := gluetables.DatabaseEdit{Description: changed("description", m.Description), Location: changed("location", m.Location)}
	edit.SetProperties, edit.RemoveProperties = op.Changes(ctx, "properties")
	edit.SetTags, edit.RemoveTags = op.Changes(ctx, "tags")
	if !m.IAMAccess.Equal(state.IAMAccess) {
		edit.IAMAccess = m.IAMAccess.ValueBoolPointer()
	}
	if err := op.AWS.GlueTables.UpdateDatabase(ctx, m.Name.ValueString(), edit); err != nil {
		op.Error("Cannot update the database", err, "The next plan shows what is left to do.")
		// Switching force_destroy off needs nothing from AWS, and must not wait for it.
		state.ForceDestroy = types.BoolValue(state.ForceDestroy.ValueBool() && m.ForceDestroy.ValueBool())
		op.Save(state)
		return
	}
	op.Save(m)
}

func deleteDatabase(ctx context.Context, op *tfkit.Operation[databaseModel]) {
	name := op.State.Name.ValueString()
	last, err := op.AWS.GlueTables.ReadDatabase(ctx, name, gluetables.DatabaseParts{})
	if errors.Is(err, fault.ErrNotFound) || errors.Is(err, gluetables.ErrNotADatabase) {
		return
	}
	if err == nil {
		err = op.AWS.GlueTables.DeleteDatabase(ctx, name, op.State.ForceDestroy.ValueBool())
	}
	held, notEmpty := errors.AsType[*gluetables.NotEmptyError](err)
	switch {
	case err == nil:
		op.AWS.Handover.ClosedDatabases.Leave(cmp.Or(nextDatabaseKey.Get(ctx, op.Call), name), !*last.IAMAccess)
	case refusedAsProtected(op.Report, err, databaseContainer(op.Scope(), op.State.Name).keepCure()):
	case errors.Is(err, tablestore.ErrProtectionUnknown):
		op.Error("Cannot delete the database", err, "No table was deleted. "+needsPropertiesCure)
	case notEmpty:
		what := "tables that the caller is not shown"
		if len(held.Tables) > 0 {
			what = tableNames(held.Tables)
		}
		op.Error("Cannot delete the database", err, "It still holds "+what+".",
			"Delete them first; if this configuration has them, refer to the database from them or name it in their depends_on. "+
				"To delete them with the database, set force_destroy = true and apply that before destroying.")
	default:
		op.Error("Cannot delete the database", err)
	}
}

func importDatabase(_ context.Context, op *tfkit.Operation[databaseModel], id string) {
	in, name, err := op.Scope().ParseDatabaseID(id)
	if err == nil && in != op.Scope().Default() {
		err = fmt.Errorf("the database is in account %s, but the provider works in %s; "+
			"use a provider configuration for that account", in.Account, op.Scope().Account)
	}
	if err != nil {
		op.Error("Invalid import id", err)
		return
	}
	op.State.Name = types.StringValue(name)
	op.Save(op.State)
}

func databaseList() tfkit.List[struct{}, databaseModel] {
	return tfkit.List[struct{}, databaseModel]{
		Resource:    databaseResource(),
		Description: "Finds the databases of the default catalog, apart from resource links and federated ones.",
		Find:        findDatabases,
	}
}

func findDatabases(ctx context.Context, q *tfkit.Query[databaseModel], _ struct{}) {
	names, err := q.AWS.GlueTables.Databases(ctx)
	if err != nil {
		q.Error("Cannot list databases", err)
		return
	}
	for _, name := range names {
		m := q.Blank
		m.Name = types.StringValue(name)
		if q.WholeState {
			err = m.refresh(ctx, q.Call)
		}
		switch {
		case errors.Is(err, fault.ErrNotFound):
		case err != nil:
			q.Error("Cannot read the database", err)
			return
		case !q.Emit(name, m):
			return
		}
	}
}
