package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int32validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int32default"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/provider/tfkit"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/tablestore"
)

type bucketModel struct {
	bucketFields
	ForceDestroy types.Bool `tfsdk:"force_destroy"`
	TagsAll      types.Map  `tfsdk:"tags_all"`
}

// id prefers the ARN in state, since a bucket that was imported or moved may be another account's.
func (m *bucketModel) id(call *tfkit.Call) catalog.ID {
	return call.Bucket(types.StringValue(cmp.Or(m.ARN.ValueString(), m.Name.ValueString())))
}

func bucketResource() tfkit.Resource[bucketModel] {
	return tfkit.Resource[bucketModel]{
		Name:        "lakehouse_table_bucket",
		Description: "An S3 table bucket, which Glue mounts as a catalog.",
		Attributes:  bucketAttributes(),
		// This outlasts the ten minutes for which AWS holds a deleted bucket's name.
		Timeouts: tfkit.WriteTimeouts(20 * time.Minute),
		Identity: &tfkit.IdentitySpec[bucketModel]{
			Attributes: map[string]identityschema.Attribute{"name": tfkit.RequiredID("The table bucket's name.")},
			Of:         func(_ *tfkit.Call, m bucketModel) tfkit.Identity { return tfkit.Identity{"name": m.Name} },
			ImportID:   func(id tfkit.Identity) string { return id.Text("name") },
		},
		Describe: func(m bucketModel) string { return "table bucket " + m.Name.ValueString() },
		Plan:     planBucket,
		Create:   createBucket,
		Read:     readBucket,
		Update:   updateBucket,
		Delete:   deleteBucket,
		Import:   importBucket,
		Moves:    moveFrom("aws_s3tables_table_bucket", moveBucket),

		// An imported bucket may be another account's. Its ARN keeps every request from reaching a namesake.
		ReleasedHome: func(m bucketModel) tfkit.Home { return tfkit.Home{Region: tfkit.HomeOf(m.ARN).Region} },
	}
}

func bucketAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"name": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Required:            true,
				Validators:          tfkit.Checked(catalog.CheckBucketName),
				MarkdownDescription: "3 to 63 lower-case letters, digits and hyphens. A change replaces the bucket.",
			},
			Replaces: tfkit.Always,
			UnknownReplaces: tfkit.If(func(ctx context.Context, p *tfkit.Plan[bucketModel]) bool {
				return holdsNoTables(ctx, p.Call, p.State.ARN, "")
			}),
		},
		"kms_key_arn": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.Checked(catalog.CheckKeyARN),
				MarkdownDescription: "The KMS key of new tables. Its policy must let `maintenance.s3tables.amazonaws.com` " +
					"use it. By default S3 manages the keys.",
			},
			Same: tfkit.SameTrimmed,
			Owns: tfkit.Whole,
		},
		"storage_class": tfkit.Argument{
			Attribute: schema.StringAttribute{
				Optional:   true,
				Computed:   true,
				Validators: tfkit.OneOf(s3tables.StorageClasses...),
				MarkdownDescription: "The storage class of new tables: `STANDARD`, which is AWS's default, " +
					"or `INTELLIGENT_TIERING`.",
			},
			Same: tfkit.SameFolded,
			Owns: tfkit.Whole,
		},
		"maintenance": tfkit.Argument{Attribute: bucketMaintenanceAttribute(), Owns: tfkit.Whole},
		"metrics": tfkit.Argument{
			Attribute: schema.BoolAttribute{
				Optional:            true,
				Computed:            true,
				MarkdownDescription: "Whether the bucket sends request metrics to CloudWatch. AWS's default is false.",
			},
			Owns: tfkit.Whole,
		},
		"tags": tfkit.Tags(),
		"force_destroy": schema.BoolAttribute{
			Optional: true,
			Computed: true,
			Default:  booldefault.StaticBool(false),
			MarkdownDescription: "Lets destroy delete every table and namespace still in the bucket, with their data. " +
				"It must be applied before the destroy. The default is false.",
		},

		"tags_all":   tfkit.TagsAll(),
		"arn":        tfkit.FixedString("The bucket's ARN."),
		"catalog":    tfkit.FixedString(bucketCatalogDescription),
		"catalog_id": tfkit.FixedString(bucketCatalogIDDescription),
	}
}

func bucketMaintenanceAttribute() schema.Attribute {
	days := func(fallback int32, description string) schema.Attribute {
		return schema.Int32Attribute{
			Optional:            true,
			Computed:            true,
			Default:             int32default.StaticInt32(fallback),
			Validators:          []validator.Int32{int32validator.AtLeast(1)},
			MarkdownDescription: fmt.Sprintf("%s The default is %d.", description, fallback),
		}
	}
	defaults := s3tables.DefaultCleanup
	return schema.SingleNestedAttribute{
		Optional:            true,
		Computed:            true,
		MarkdownDescription: "Upkeep that S3 Tables runs on every table in the bucket.",
		Attributes: map[string]schema.Attribute{"unreferenced_files": schema.SingleNestedAttribute{
			Required:            true,
			MarkdownDescription: "The removal, for good, of files that no snapshot refers to.",
			Attributes: map[string]schema.Attribute{
				"enabled": schema.BoolAttribute{
					Optional:            true,
					Computed:            true,
					Default:             booldefault.StaticBool(true),
					MarkdownDescription: "Whether it runs. The default is true.",
				},
				"unreferenced_days": days(defaults.UnreferencedDays, "Days before such a file is marked non-current."),
				"non_current_days":  days(defaults.NonCurrentDays, "Further days before it is deleted."),
			},
		}},
	}
}

func planBucket(ctx context.Context, p *tfkit.Plan[bucketModel]) {
	bucketContainer(p.State.ARN).recordForceDestroy(ctx, p.Call, p.State.ForceDestroy)
	switch p.Step {
	case tfkit.Create:
		planNewBucket(ctx, p)
	case tfkit.Update:
		warnOfBucketSettings(p)
	case tfkit.Replace, tfkit.Destroy:
		if p.State.ForceDestroy.ValueBool() {
			planEmptying(ctx, p.Call, p.State.ARN)
		}
	case tfkit.Keep:
	}
}

// planNewBucket plans the ARN, so that what refers to a new bucket sees at plan that it is another bucket.
func planNewBucket(ctx context.Context, p *tfkit.Plan[bucketModel]) {
	id, ok := tryBucket(ctx, p.Call, p.Planned.Name)
	if !ok {
		return
	}
	p.Planned.ARN = types.StringValue(p.Scope().BucketARN(id))
	// Taint and -replace show only as the creation of a bucket that is in state.
	if p.AWS.ContainerPlans.Get(p.Planned.ARN.ValueString()).ForceDestroy {
		planEmptying(ctx, p.Call, p.Planned.ARN)
	}
}

const needsTagsCure = "force_destroy needs s3tables:ListTagsForResource on the bucket's tables."

// planEmptying says what force_destroy is about to delete, and refuses if that is protected.
func planEmptying(ctx context.Context, call *tfkit.Call, arn types.String) {
	list := func() ([]tablestore.Ref, error) {
		id, ok := tryBucket(ctx, call, arn)
		if !ok {
			return nil, errNotConnected
		}
		return call.AWS.Buckets.TablesToEmpty(ctx, id)
	}
	bucketContainer(arn).planEmptying(ctx, call, list, needsTagsCure, "Their data cannot be recovered.")
}

func warnOfBucketSettings(p *tfkit.Plan[bucketModel]) {
	report := p.About("table bucket " + p.State.Name.ValueString())
	if p.Changed("kms_key_arn") {
		report.On("kms_key_arn").Warnf("Existing tables keep their encryption",
			"A table's encryption is fixed when it is created, so this change applies to new tables only. "+
				"Keep any old key enabled while tables use it.")
	}
	before := cmp.Or(p.State.cleanup(), &s3tables.DefaultCleanup)
	after := cmp.Or(p.Planned.cleanup(), &s3tables.DefaultCleanup)
	if tfkit.Known(p.Planned.Maintenance) && after.DeletesSooner(*before) {
		report.On("maintenance").Warnf("Unreferenced files will be deleted sooner",
			"S3 Tables will mark files that no snapshot refers to after %d days, and delete them for good %d days later. "+
				"That includes files which are already that old.", after.UnreferencedDays, after.NonCurrentDays)
	}
}

func createBucket(ctx context.Context, op *tfkit.Operation[bucketModel]) {
	m := op.Plan
	id := m.id(op.Call)
	if op.Failed() {
		return
	}
	onLocked := sync.OnceFunc(func() {
		tflog.Warn(ctx, "Waiting for AWS to release the name of a deleted table bucket", map[string]any{"name": id.Bucket})
	})
	switch err := op.AWS.Buckets.Create(ctx, id, m.settings(tfkit.StringMap(m.TagsAll)), onLocked); {
	case errors.Is(err, fault.ErrExists):
		op.AlreadyExists(fmt.Sprintf("Table bucket %q", id.Bucket), id.Bucket)
		return
	case errors.Is(err, s3tables.ErrUnfinished):
		// An error would taint the bucket, and replacing it would lock its name.
		op.About(id.Bucket).Warn("Table bucket settings not applied", err,
			"The next plan shows what is missing, and the next apply sets it.")
	case err != nil:
		op.Error("Cannot create table bucket", inBucket(id, err))
		return
	}
	m.setPlace(op.Scope(), id)
	op.Save(m)
}

func readBucket(ctx context.Context, op *tfkit.Operation[bucketModel]) {
	m := op.State
	id := m.id(op.Call)
	if op.Failed() {
		return
	}
	err := m.refresh(ctx, op.Call, id)
	if op.Found("Cannot read table bucket", err) {
		bucketContainer(m.ARN).recordForceDestroy(ctx, op.Call, m.ForceDestroy)
		op.Save(m)
	}
}

// refresh reads the settings that m holds. A model without tags_all is being
// imported, moved or listed, and takes on every setting.
func (m *bucketModel) refresh(ctx context.Context, call *tfkit.Call, id catalog.ID) error {
	unread, parts := m.TagsAll.IsNull(), m.settings(tfkit.StringMap(m.TagsAll)).Managed()
	if unread {
		parts = s3tables.AllBucketParts
	}
	settings, err := call.AWS.Buckets.Read(ctx, id, parts)
	if err != nil {
		return inBucket(id, err)
	}
	if unread {
		m.Tags, m.TagsAll = call.Provider.ImportedTags(settings.Tags)
		m.ForceDestroy = types.BoolValue(m.ForceDestroy.ValueBool())
	}
	m.setPlace(call.Scope(), id)
	m.setSettings(settings)
	m.Tags, m.TagsAll = tfkit.RefreshEntries(m.Tags, settings.Tags), tfkit.RefreshEntries(m.TagsAll, settings.Tags)
	return nil
}

func updateBucket(ctx context.Context, op *tfkit.Operation[bucketModel]) {
	state := op.State
	id := state.id(op.Call)
	if op.Failed() {
		return
	}
	set, remove := op.Changes(ctx, "tags")
	givenUp := tfkit.StringMap(state.TagsAll)
	maps.DeleteFunc(givenUp, func(key, _ string) bool { return !slices.Contains(remove, key) })
	if err := op.AWS.Buckets.Update(ctx, id, state.settings(givenUp), op.Plan.settings(set)); err != nil {
		op.Error("Cannot update table bucket", inBucket(id, err), "The next plan shows what is left to do.")
		// Switching force_destroy off needs nothing from AWS, and must not wait for it.
		state.ForceDestroy = types.BoolValue(state.ForceDestroy.ValueBool() && op.Plan.ForceDestroy.ValueBool())
		op.Save(state)
		return
	}
	op.Save(op.Plan)
}

func deleteBucket(ctx context.Context, op *tfkit.Operation[bucketModel]) {
	const cure = "Delete its tables and namespaces first; if this configuration has them, " +
		"refer to the bucket from them or name it in their depends_on. " +
		"To delete them with the bucket, data included, set force_destroy = true and apply that before destroying."
	id := op.State.id(op.Call)
	if op.Failed() {
		return
	}
	if op.State.ForceDestroy.ValueBool() && op.ReplacedOnUnknown(ctx) && !holdsNoTables(ctx, op.Call, op.State.ARN, "") {
		op.Errorf("Table bucket is no longer empty", "The plan was to replace table bucket %s, because its name was unknown "+
			"and it held no table. It may hold one now, so it was not deleted. Plan again.", id.Bucket)
		return
	}
	switch err := op.AWS.Buckets.Delete(ctx, id, op.State.ForceDestroy.ValueBool()); {
	case err == nil, refusedAsProtected(op.Report, err, bucketContainer(op.State.ARN).keepCure()):
	case errors.Is(err, tablestore.ErrProtectionUnknown):
		op.Error("Cannot delete table bucket", inBucket(id, err),
			"No table was deleted. "+needsTagsCure)
	default:
		op.Error("Cannot delete table bucket", inBucket(id, err), notEmptyCure(ctx, op.Call, err, id, "", cure)...)
	}
}

func importBucket(_ context.Context, op *tfkit.Operation[bucketModel], text string) {
	m, id := op.State, op.Bucket(types.StringValue(text))
	if !op.Failed() {
		m.Name, m.ARN = types.StringValue(id.Bucket), types.StringValue(op.Scope().BucketARN(id))
		op.Save(m)
	}
}

func bucketList() tfkit.List[struct{}, bucketModel] {
	return tfkit.List[struct{}, bucketModel]{
		Resource:    bucketResource(),
		Description: "Finds the account's table buckets in the provider's Region, apart from those that AWS manages.",
		Find:        findBuckets,
	}
}

func findBuckets(ctx context.Context, q *tfkit.Query[bucketModel], _ struct{}) {
	for _, id := range allBuckets(ctx, q.Call) {
		m := q.Blank
		m.Name = types.StringValue(id.Bucket)
		var err error
		if q.WholeState {
			err = m.refresh(ctx, q.Call, id)
		}
		switch {
		case errors.Is(err, fault.ErrNotFound):
		case err != nil:
			q.Error("Cannot read table bucket", err)
			return
		case !q.Emit(id.Bucket, m):
			return
		}
	}
}

func allBuckets(ctx context.Context, call *tfkit.Call) []catalog.ID {
	ids, err := call.AWS.Buckets.List(ctx)
	if err != nil {
		call.Error("Cannot list table buckets", err)
	}
	return ids
}
