// Package consistency copes with an AWS whose reads lag its writes and whose
// replies get lost. It has the waits, the create that happens once, the reads
// and locks that one process shares, and the table of how long AWS lags.
//
// Every wait starts fast, backs off, and ends with its context.
package consistency

import "time"

// How long AWS is given to catch up. AWS promises none of these. "Measured" refers to
// docs/api-semantics of https://github.com/aws-controllers-k8s/s3tables-controller.
const (
	// ConflictLag is how long other writers may keep getting in first on one object.
	// Source: assumed.
	ConflictLag = 2 * time.Minute

	// ListingLag is how long a listing or read may miss a write that has just been
	// answered. It is short, because it is also spent where nothing may be on its way.
	// Source: assumed.
	ListingLag = 4 * time.Second

	// IAMReadLag is how long IAM's own reads may miss a change to a role.
	// Source: a new role was measured at about 10 seconds.
	IAMReadLag = 10 * time.Second

	// IAMWriteLag is how long one IAM call is given to see a write that certainly happened.
	// Source: assumed, at three times IAMReadLag.
	IAMWriteLag = 30 * time.Second

	// NewPrincipalLag is how long another service may call a new role invalid, or fail to assume it.
	// Source: measured at about 10 seconds for S3 Tables; the margin is assumed.
	NewPrincipalLag = time.Minute

	// PolicyLag is how long other services may go by a role's old policy.
	// Source: measured at 86 to 102 seconds.
	PolicyLag = 2 * time.Minute

	// LakeFormationLag is how long a change of access may be missing from Lake
	// Formation's reads, and from what Athena allows.
	// Source: assumed.
	LakeFormationLag = 20 * time.Second

	// NewAdminLag is how long Lake Formation may go on denying a new administrator.
	// Source: assumed.
	NewAdminLag = time.Minute

	// AssociationLag is how long RAM is given to add a resource to a share, or to act on an acceptance.
	// Source: assumed.
	AssociationLag = 2 * time.Minute

	// GlueTableLag is how long the Data Catalog may take to show what a job did to a table.
	// Source: assumed.
	GlueTableLag = 30 * time.Second

	// GlueCatalogLag is how long a change to a catalog, its registration or a database may take to show.
	// Source: assumed.
	GlueCatalogLag = 2 * time.Minute
)
