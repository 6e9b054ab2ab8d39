package fault

// Need is a set of things that a cure takes and a configuration can provide.
// Domain packages say which, and the provider says with which resource types.
type Need uint32

// The provider gives its advice in this order.
const (
	// NeedsAdmin means that the caller must be a data lake administrator.
	NeedsAdmin Need = 1 << iota
	// NeedsReadOnlyAdmin means that a read-only administrator will do.
	NeedsReadOnlyAdmin
	// NeedsDeletedAdminRemoved means that the settings list an administrator who does not exist.
	NeedsDeletedAdminRemoved
	// NeedsCatalog means that the account must have s3tablescatalog.
	NeedsCatalog
	// NeedsCatalogKept means that s3tablescatalog must outlive the object.
	NeedsCatalogKept
	// NeedsCreatingFirst means that something which was named must be created first.
	NeedsCreatingFirst
	// NeedsEnforcement means that IAM_ALLOWED_PRINCIPALS must be removed.
	NeedsEnforcement
	// NeedsRegistration means that a location must be registered with Lake Formation.
	NeedsRegistration
	// NeedsGrant means that a Lake Formation grant is missing.
	NeedsGrant
	// NeedsCatalogGrant means that the missing grant is on a table bucket's catalog.
	NeedsCatalogGrant
	// NeedsOptIn means that a principal must be opted in to Lake Formation.
	NeedsOptIn
	// NeedsDataFilter means that a data filter can do what a grant on columns cannot.
	NeedsDataFilter
	// NeedsTagUnassigned means that an LF-tag's value must first be taken off what has it.
	NeedsTagUnassigned
	// NeedsServiceRole means that a role for an AWS service is missing.
	NeedsServiceRole
	// NeedsGlueRole means that a role must trust Glue.
	NeedsGlueRole
	// NeedsDefinerPolicy means that a materialized view's definer lacks IAM permissions.
	NeedsDefinerPolicy
	// NeedsOptimizerPolicy means that the role of a table's optimizers lacks IAM permissions.
	NeedsOptimizerPolicy
	// NeedsViewDefiner means that a role must trust both Glue and Lake Formation.
	NeedsViewDefiner
	// NeedsViewOpened means that a materialized view can be left to IAM.
	NeedsViewOpened
	// NeedsViewJob means that only a Glue job can do this to a materialized view.
	NeedsViewJob
	// NeedsColumns means that a table must be created with its columns.
	NeedsColumns
	// NeedsWritingStatement means that a statement writes, and was given as a query.
	NeedsWritingStatement
	// NeedsTableMaintenance means that S3 Tables' own maintenance does this work.
	NeedsTableMaintenance
	// NeedsCrossAccountVersion means that the account's cross-account version must be raised.
	NeedsCrossAccountVersion
	// NeedsGovernedTableBuckets means that Lake Formation, and not IAM, must guard the table buckets.
	NeedsGovernedTableBuckets
	// NeedsShare means that another account must share something with this one.
	NeedsShare

	// AllNeeds is every need above.
	AllNeeds Need = 1<<iota - 1
)

// Has reports whether n includes all of other.
func (n Need) Has(other Need) bool { return n&other == other }
