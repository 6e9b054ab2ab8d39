package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/sharing"
)

// phase orders the steps. What a resource gives up is written in the names of before the apply, and what it takes on in those of after.
type phase int

const (
	switching phase = iota
	removing
	dropping
	makingDatabases
	shapingTables
	// makingTables comes after that, since a new table may take a name that another gives up.
	makingTables
	shapingViews
	droppingDatabases
	adding
	// last is for a removal under create_before_destroy, and for what revokes all that is left over.
	last
	phases
)

// translator turns a plan into steps, and puts in the report what needs no model.
type translator struct {
	clients *client.Clients
	scope   catalog.Scope
	lake    *lakeformation.Service
	sharing *sharing.Service
	report  *Report

	resources []*planfile.Resource
	// accounts holds the account of each provider configuration, by its key, where the plan tells.
	accounts map[string]string
	steps    [phases][]access.Step
	renames  []rename
	// ended are the tables, databases, filters and tags whose grants go with them.
	ended []ending
	// kept are the resources that govern something and do not change.
	kept    []*planfile.Resource
	views   []access.View
	secrets []string
	// mountGap is set if s3tablescatalog comes or goes, and holds only if a table bucket stays.
	mountGap string
	// followed holds what follow has worked out of each resource.
	followed map[*planfile.Resource]map[string]string
}

// edit is one resource's part in the plan. Its steps count only if all of it is understood.
type edit struct {
	*planfile.Resource
	*translator
	ctx context.Context
}

// handler translates one type.
type handler func(edit) error

// structure holds the types that may rename a table, which the others have to know of.
var structure = map[string]handler{
	"lakehouse_table":        edit.table,
	"aws_glue_catalog_table": edit.awsTable,
	"aws_s3tables_table":     edit.awsS3Table,
}

var handlers = map[string]handler{
	"lakehouse_athena_statement":     edit.statement,
	"lakehouse_database":             edit.database,
	"lakehouse_iceberg_maintenance":  edit.maintenance,
	"lakehouse_lf_admin":             edit.admin,
	"lakehouse_lf_enforcement":       edit.enforcement,
	"lakehouse_lf_grants_exclusive":  edit.exclusive,
	"lakehouse_lf_location":          edit.location,
	"lakehouse_lf_settings":          edit.settings,
	"lakehouse_shared_database":      edit.sharedDatabase,
	"lakehouse_lf_tag":               edit.tag,
	"lakehouse_lf_tag_expression":    edit.expression,
	"lakehouse_materialized_view":    edit.materializedView,
	"lakehouse_namespace":            edit.namespace,
	"lakehouse_s3tables_iam_catalog": edit.s3TablesCatalog,
	"lakehouse_service_role":         edit.serviceRole,
	"lakehouse_table_bucket":         edit.tableBucket,
	"lakehouse_table_bucket_policy":  edit.tableBucketPolicy,
	"lakehouse_view":                 edit.view,

	"aws_glue_catalog_database":            edit.awsDatabase,
	"aws_glue_resource_policy":             edit.catalogPolicy,
	"aws_iam_policy":                       edit.managedPolicy,
	"aws_iam_policy_attachment":            edit.attachment,
	"aws_iam_role":                         edit.holder,
	"aws_iam_role_policy":                  edit.inlinePolicy,
	"aws_iam_role_policy_attachment":       edit.attachment,
	"aws_iam_user":                         edit.holder,
	"aws_iam_user_policy":                  edit.inlinePolicy,
	"aws_iam_user_policy_attachment":       edit.attachment,
	"aws_kms_key":                          edit.ownPolicy,
	"aws_lakeformation_data_lake_settings": edit.awsSettings,
	"aws_lakeformation_lf_tag":             edit.tag,
	"aws_lakeformation_lf_tag_expression":  edit.expression,
	"aws_lakeformation_resource":           edit.location,
	"aws_s3_bucket":                        edit.s3Bucket,
	"aws_s3_bucket_policy":                 edit.s3BucketPolicy,
	"aws_s3tables_namespace":               edit.namespace,
	"aws_s3tables_table_bucket":            edit.tableBucket,
	"aws_s3tables_table_bucket_policy":     edit.tableBucketPolicy,
}

// mayMatter holds the starts of the names of the types that can change who reads a table, and harmless the exceptions.
var (
	mayMatter = []string{
		"lakehouse_", "aws_lakeformation_", "aws_glue_catalog", "aws_s3tables_", "aws_iam_role", "aws_iam_user", "aws_iam_group",
		"aws_s3_bucket_acl", "aws_s3_access_point", "aws_s3control_", "aws_ram_", "aws_organizations_", "aws_ssoadmin_",
		"aws_identitystore_group_membership", "aws_kms_key_policy", "aws_kms_grant", "aws_datazone_", "aws_cloudformation_stack",
		"aws_cloudcontrolapi_", "aws_lambda_invocation", "aws_athena_database",
		"awscc_lakeformation_", "awscc_glue_", "awscc_s3tables_", "awscc_iam_", "awscc_s3_bucket_policy", "awscc_ram_",
	}
	harmless = []string{"lakehouse_mv_refresh", "aws_iam_user_login_profile", "aws_iam_user_ssh_key"}
)

func matters(kind string) bool {
	return !slices.Contains(harmless, kind) && slices.ContainsFunc(mayMatter, func(start string) bool { return strings.HasPrefix(kind, start) })
}

func handlerOf(kind string) handler {
	switch {
	case governors[kind] != nil:
		return edit.governance
	case structure[kind] != nil:
		return structure[kind]
	}
	return handlers[kind]
}

func (t *translator) translate(ctx context.Context, plan *planfile.Plan) error {
	if err := t.checkAccount(plan); err != nil {
		return err
	}
	t.placeProviders(plan)
	if plan.Errored {
		t.gap("Planning failed, so this is only a part of the plan.")
	}
	for _, deferred := range plan.Deferred {
		if r := deferred.Resource; matters(r.Type) || handlerOf(r.Type) != nil {
			t.gap("%s: it is deferred to a later plan.", r.Address)
		}
	}
	for _, action := range plan.Actions {
		if matters(action.Type) {
			t.gap("%s: what an action does is not evaluated.", action.Address)
		}
	}
	t.resources = plan.Resources
	var first, others []*planfile.Resource
	for _, r := range plan.Resources {
		if handlerOf(r.Type) != nil {
			t.secrets = append(t.secrets, r.Secrets(t.follow)...)
		}
		if r.Type == "lakehouse_view" && r.Mode == "managed" {
			t.noteView(r)
		}
		switch {
		case r.Mode != "managed":
		case !r.Changes() && governors[r.Type] != nil:
			t.kept = append(t.kept, r)
		case !r.Changes():
		case structure[r.Type] != nil:
			first = append(first, r)
		default:
			others = append(others, r)
		}
	}
	for _, r := range append(first, others...) {
		if err := t.take(edit{r, t, ctx}); err != nil {
			t.gap("%s: %v.", r.Address, err)
		}
	}
	if t.mountGap != "" && t.bucketOutlasts(ctx) {
		t.gap("%s", t.mountGap)
	}
	t.orderViews()
	return ctx.Err()
}

// take returns why a resource's effect is not known.
func (t *translator) take(e edit) error {
	if (e.Creates() || e.Deletes()) && e.HasProvisioner() {
		t.gap("%s: it has a provisioner, which can do anything.", e.Address)
	}
	handle := handlerOf(e.Type)
	switch {
	case handle == nil && matters(e.Type):
		return fmt.Errorf("%s can bear on access, and is not evaluated", e.Type)
	case handle == nil:
		return nil
	case e.Deposed != "":
		return errors.New("a deposed object is destroyed, which may take away what its successor has")
	}
	if err := e.checkHome(); err != nil {
		return err
	}
	steps, renames, ended := t.steps, t.renames, t.ended
	err := handle(e)
	if err != nil {
		t.steps, t.renames, t.ended = steps, renames, ended
	}
	return err
}

func (t *translator) gap(format string, args ...any) {
	t.report.Gaps = append(t.report.Gaps, fmt.Sprintf(format, args...))
}

func (e edit) step(p phase, changes ...access.Change) {
	for _, change := range changes {
		e.steps[p] = append(e.steps[p], access.Step{Source: e.Address, Change: change})
	}
}

// sides decodes a resource before and after. Each is nil where it does not exist.
func sides[T any](e edit) (before, after *T, err error) {
	return parsed(e, func(arguments T) (T, error) { return arguments, nil })
}

// parsed is sides, with each side that exists passed through parse. before is set even if after is not known.
func parsed[T, V any](e edit, parse func(T) (V, error)) (before, after *V, err error) {
	each := func(side planfile.Value) (*V, error) {
		var arguments T
		if err := side.Decode(&arguments); err != nil {
			return nil, err
		}
		value, err := parse(arguments)
		return &value, err
	}
	if e.Updates() || e.Deletes() {
		before, err = each(e.Before())
	}
	if err == nil && (e.Updates() || e.Creates()) {
		after, err = each(e.After(e.follow))
	}
	return before, after, err
}

// own refuses a catalog whose grants and principals cannot be seen from here.
func (t *translator) own(id catalog.ID) error {
	if id.Account != t.scope.Account {
		return fmt.Errorf("its catalog belongs to account %s, which cannot be seen from here", id.Account)
	}
	return nil
}

func (t *translator) catalog(text string) (catalog.ID, error) {
	id, err := t.scope.Catalog(text)
	if err == nil {
		err = t.own(id)
	}
	return id, err
}

func (t *translator) bucket(text string) (catalog.ID, error) {
	id, err := t.scope.Bucket(text)
	if err == nil {
		err = t.own(id)
	}
	return id, err
}

func (t *translator) resolve(spec lakeformation.Spec) (lakeformation.Target, error) {
	target, err := spec.Resolve(t.scope)
	if err == nil {
		err = t.own(target.Catalog)
	}
	return target, err
}

func (t *translator) name(table catalog.Table) string { return t.scope.TableID(table) }
