package session

import (
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/governance"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
)

// Handover is all that a Delete leaves for the Create that follows it. Terraform
// replaces a resource within one process, and tells Create nothing of what went before.
type Handover struct {
	// AthenaRuns holds the runs whose outcome is unconfirmed, by their statement's digest.
	// A create that cannot confirm its run is tainted, and its replacement must not start another.
	AthenaRuns consistency.Handover[string, athena.RunToken]
	// ClosedDatabases says, by the name of each successor, whether a deleted database was closed to IAM.
	ClosedDatabases consistency.Handover[string, bool]
	// Enforcements holds what replaced enforcements have done, by the key of their successor's target.
	Enforcements consistency.Handover[string, enforcement.History]
	// Locations holds the registrations that a replacement has left in place, by their ARN.
	Locations consistency.Handover[string, *lakeformation.Registration]
	// ViewAccess holds the grants, tags and opt-ins of dropped views. After
	// -replace or taint, Terraform plans no change to the resources that made them.
	ViewAccess mv.AccessHandover
	// Tables holds the same of deleted tables, and their filters, by the name of each successor.
	Tables consistency.Handover[catalog.Table, governance.Predecessor]
	// Replaced holds what a resource under taint or -replace has left in AWS
	// for its successor to edit in place, by the name of what the successor declares.
	Replaced consistency.Handover[string, any]
}
