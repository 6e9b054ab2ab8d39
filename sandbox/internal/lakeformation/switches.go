package lakeformation

import "lakehouse-sandbox/internal/wire"

// Each switch stands for something about AWS that is unknown, reported both
// ways, or needs a second account or an unlucky moment to show.
var (
	switchListByResource = wire.ChoiceSwitch("lf_list_by_resource",
		"What ListPermissions returns for a resource and no principal: the grants on it; those and a row for each administrator; or every principal's effective permissions, from wildcards and tags too.",
		"explicit", "with_admins", "effective")
	switchAllReadback = wire.ChoiceSwitch("lf_all_readback",
		"How ALL on a table is listed: as granted; with a SELECT row on all columns; or with that and every other table permission.",
		"plain", "with_select", "expanded")
	switchSelectReadback = wire.ChoiceSwitch("lf_select_readback",
		"Whether SELECT on a table is listed as a TableWithColumns row of its own or in the Table row.",
		"columns", "table")
	switchColumnGrants = wire.ChoiceSwitch("lf_column_grants",
		"Whether a principal's grants on lists of columns of one table are listed as one row or as granted.",
		"merged", "separate")
	switchDescribeWithColumns = wire.ChoiceSwitch("lf_describe_with_columns",
		"DESCRIBE on a table beside SELECT on some columns is allowed; refused, as the guide says; or sticky, when the column grant cannot be revoked while DESCRIBE is held.",
		"allowed", "refused", "sticky")
	switchRevokeGrantOption = wire.ChoiceSwitch("lf_revoke_grant_option",
		"Whether a grant option goes with its permission and cannot be revoked alone, or the two are revoked independently.",
		"with_permission", "independent")
	switchCreatorGrants = wire.ChoiceSwitch("lf_creator_grants",
		"A creator's permissions are listed and cannot be revoked; are ordinary grants; or show only among effective permissions.",
		"implicit", "revocable", "hidden")
	switchSuperUserGrantable = wire.BoolSwitch("lf_super_user_grantable", true,
		"SUPER_USER is accepted among grant options.")
	switchMissingResource = wire.ChoiceSwitch("lf_missing_resource",
		"The error for a grant, revoke, opt-in or listing on a catalog, database or table that does not exist.",
		"access_denied", "not_found")
	switchForeignCatalogs = wire.ChoiceSwitch("lf_foreign_catalogs",
		"Resources that their account has not shared with this one are hidden (old grants stay and can be revoked); can be granted and listed; or can be granted but not listed.",
		"unshared", "shared", "grant_only")
	switchUnusedAccounts = wire.ChoiceSwitch("lf_unused_accounts",
		"A grant to an account that has had no request yet is stored even if it breaks a rule of sharing, and then shares nothing; or is checked like any other.",
		"unchecked", "checked")
	switchIllegalCombination = wire.ChoiceSwitch("lf_illegal_combination",
		"Sharing a database or table that is open to IAM_ALLOWED_PRINCIPALS, outside hybrid mode, fails at the grant, or only when the receiver reads it.",
		"grant", "read")
	switchReceiverAdmin = wire.ChoiceSwitch("lf_receiver_admin",
		"Of what is shared with their account, administrators hold everything, as one live test found, or DESCRIBE until they grant themselves more.",
		"everything", "describe")
	switchTagCascade = wire.ChoiceSwitch("lf_tag_cascade",
		"To grant on by the owner's LF-tags, a receiver needs DESCRIBE on them, as one live test found; or may instead repeat an expression that it holds with the grant option, as the guide says. The owner's value counts.",
		"describe", "identical")
	switchWriteDuration = wire.DurationSwitch("lf_write_duration", 0,
		"How long a grant, revoke, opt-in or registration takes. Overlapping permission writes on one resource conflict, and overlapping registrations lose updates to the service-linked role's policy.")
	switchConflictEvery = wire.IntSwitch("lf_conflict_every", 0,
		"Every Nth grant or revoke, batch entries included, fails with ConcurrentModificationException; 0 is never.")
	switchOptInScope = wire.ChoiceSwitch("lf_optin_scope",
		"Whether an opt-in on a catalog or database covers that object alone or everything in it.",
		"independent", "cascade")
	switchOptInRepeat = wire.ChoiceSwitch("lf_optin_repeat",
		"The answer to creating an opt-in that exists or deleting one that does not: InvalidInputException to both; that and EntityNotFoundException; or success.",
		"invalid_input", "not_found", "success")
	switchCatalogAlter = wire.ChoiceSwitch("lf_catalog_alter",
		"Whether administrators may alter and drop every catalog, or need a grant, as its creator has.",
		"administrators", "creator")
	switchCatalogDescribe = wire.ChoiceSwitch("lf_catalog_describe",
		"Whether a grant on a table in a table bucket is enough to use it, or a permission on the bucket's catalog is required too.",
		"implied", "required")
	switchLeftoverIAM = wire.ChoiceSwitch("lf_leftover_iam_grants",
		"What becomes of IAM_ALLOWED_PRINCIPALS grants under s3tablescatalog once the table buckets are registered: they still let everyone in; they stay but do nothing; or they go when the catalog's defaults are emptied.",
		"survive", "inert", "removed")
	switchHybridS3Tables = wire.BoolSwitch("lf_hybrid_s3tables", true,
		"Hybrid registration and opt-ins are accepted for table buckets.")
	switchPrivilegedAccess = wire.ChoiceSwitch("lf_privileged_access",
		"Whether registering the table buckets WithPrivilegedAccess gives the caller nothing on their tables, or every permission.",
		"location_only", "super_user")
	switchLastLocation = wire.ChoiceSwitch("lf_last_service_role_location",
		"Deregistering the service-linked role's last location reports an error; the location is deregistered all the same, or kept until the role is deleted.",
		"deregistered", "kept")
	switchGovernedFunction = wire.BoolSwitch("lf_governed_function", false,
		"The account has a governed user-defined function, whose SELECT on AnyResource is in the listing of all permissions.")
	switchRecreatedPrincipal = wire.ChoiceSwitch("lf_recreated_principal",
		"Whether a role or user that is made again under its name holds the old one's grants, or nothing while they stay listed.",
		"inherits", "nothing")
	switchTagKeyCase = wire.ChoiceSwitch("lf_tag_key_case",
		"LF-tag keys are stored in lower case, as the guide says, or as written, and then found only by that spelling.",
		"lower", "kept")
	switchAdminPropagation = wire.DurationSwitch("lf_admin_propagation", 0,
		"How long a new data lake administrator is still denied.")
)
