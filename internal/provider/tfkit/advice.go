package tfkit

import (
	"strings"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
)

// advice says how a configuration provides what a domain package needs.
var advice = map[fault.Need]string{
	fault.NeedsAdmin: "Add the caller's role or user with a lakehouse_lf_admin resource and name that in depends_on, " +
		`or in the Lake Formation console under "Administrative roles and tasks".`,
	fault.NeedsReadOnlyAdmin:       "A lakehouse_lf_admin with read_only = true is enough to see every table, grant and opt-in.",
	fault.NeedsDeletedAdminRemoved: "Or destroy its lakehouse_lf_admin, or set remove_deleted_admins = true on any lakehouse_lf_admin.",
	fault.NeedsCatalog:             "If the account lacks s3tablescatalog, add lakehouse_s3tables_iam_catalog and name it in depends_on.",
	fault.NeedsCatalogKept:         "Name lakehouse_s3tables_iam_catalog in the depends_on of the table bucket, so that it is destroyed last.",
	fault.NeedsCreatingFirst: "If this configuration creates it, refer to it by its attributes, or name what creates it in depends_on, " +
		"so that it is created first.",
	fault.NeedsEnforcement:  "Remove IAM_ALLOWED_PRINCIPALS with lakehouse_lf_enforcement on the database, and name that in depends_on.",
	fault.NeedsRegistration: "Register the location with lakehouse_lf_location, and name that in depends_on.",
	fault.NeedsGrant: "Grant with lakehouse_lf_grant, and name the grant in the depends_on of whatever needs it. " +
		"The lakehouse_lf_access data source shows who can reach a table, and why.",
	fault.NeedsCatalogGrant: `Grant DESCRIBE with lakehouse_lf_grant and target = { catalog = "s3tablescatalog/BUCKET" }, ` +
		`or let IAM decide with access_mode = "iam" on lakehouse_s3tables_iam_catalog.`,
	fault.NeedsOptIn:         "Opt principals in with lakehouse_lf_optin.",
	fault.NeedsDataFilter:    "Or grant SELECT through a lakehouse_lf_data_filter.",
	fault.NeedsTagUnassigned: "Remove or change its lakehouse_lf_tag_assignment first, in an apply of its own.",
	fault.NeedsServiceRole:   "A lakehouse_service_role gives one as arn.",
	fault.NeedsGlueRole:      `A lakehouse_service_role with service = "glue" trusts it.`,
	fault.NeedsDefinerPolicy: `lakehouse_streamlined_policy_document gives the role what it needs, with access = "materialized_view" ` +
		`on the view's database, "read" on each source, and the same scratch_location in glue_job.`,
	fault.NeedsOptimizerPolicy: `lakehouse_streamlined_policy_document gives the role what it needs, with access = "maintain" and the table's location.`,
	fault.NeedsViewDefiner:     `A lakehouse_service_role with service = "view_definer" trusts both.`,
	fault.NeedsViewOpened: "To let IAM decide who reads a view, set grant_iam_access = true on lakehouse_materialized_view, " +
		"which grants it to IAM_ALLOWED_PRINCIPALS.",
	fault.NeedsViewJob:              "Use lakehouse_materialized_view, and lakehouse_mv_refresh to refresh it.",
	fault.NeedsColumns:              "lakehouse_table always creates a table with its columns.",
	fault.NeedsWritingStatement:     "Use lakehouse_athena_statement to change something.",
	fault.NeedsTableMaintenance:     "Tune that with the maintenance attribute of lakehouse_table and lakehouse_table_bucket.",
	fault.NeedsCrossAccountVersion:  "Set cross_account_version on lakehouse_lf_settings, and name that in depends_on.",
	fault.NeedsGovernedTableBuckets: `Set access_mode = "lake_formation" on lakehouse_s3tables_iam_catalog, and name that in depends_on.`,
	fault.NeedsShare:                "The owner shares with lakehouse_share, and names this account in its recipients.",
}

// WithAdvice adds to detail a paragraph on how to provide needs, if there are any.
func WithAdvice(detail string, needs fault.Need) string {
	var sentences []string
	for need := fault.Need(1); need <= needs; need <<= 1 {
		if needs.Has(need) {
			sentences = append(sentences, advice[need])
		}
	}
	if len(sentences) == 0 {
		return detail
	}
	return detail + "\n\n" + strings.Join(sentences, " ")
}

// TypeFor says which resource type manages a kind of entry of the Data Catalog.
func TypeFor(kind glue.Kind) string {
	switch kind {
	case glue.IcebergTable:
		return "Use lakehouse_table for it."
	case glue.AthenaView, glue.CatalogView:
		return "Use lakehouse_view for it."
	case glue.MaterializedView:
		return "Use lakehouse_materialized_view for it."
	default:
		return "Hive tables and links to tables stay with hashicorp/aws, as aws_glue_catalog_table."
	}
}
