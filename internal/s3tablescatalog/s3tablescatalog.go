// Package s3tablescatalog manages s3tablescatalog, the Glue catalog through which
// analytics engines reach every table bucket of an account and Region.
package s3tablescatalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// Mode says what decides access to S3 Tables through the catalog.
type Mode string

const (
	// IAM means that IAM policies alone decide.
	IAM Mode = "iam"
	// LakeFormation means that a principal also needs a Lake Formation grant.
	LakeFormation Mode = "lake_formation"
	// Hybrid means that the table buckets are registered in hybrid mode and new tables start closed,
	// so each table's own grants say what decides. Nothing switches to it.
	Hybrid Mode = "hybrid"
	// Mixed is any other combination of settings, such as a switch that was cut off.
	Mixed Mode = "mixed"
)

const (
	connectionName = "aws:s3tables"

	// switchParameter records on the catalog itself whether a switch to Lake
	// Formation has finished. The last steps of that switch are grants and
	// revokes, which leave no other trace that a killed process could be told by.
	switchParameter = "lakehouse_access_mode_switch"
	switchStarted   = "started"
	switchFinished  = "finished"
)

// Service manages the s3tablescatalog of one account and Region.
type Service struct {
	clients     *client.Clients
	glue        *glue.Service
	lake        *lakeformation.Service
	access      *access.Reader
	enforcement *enforcement.Service
}

// New returns a Service that works through the given ones.
func New(
	clients *client.Clients,
	dataCatalog *glue.Service,
	lake *lakeformation.Service,
	reader *access.Reader,
	enforcer *enforcement.Service,
) *Service {
	return &Service{clients: clients, glue: dataCatalog, lake: lake, access: reader, enforcement: enforcer}
}

// Status is what AWS has of the integration.
type Status struct {
	// Registered says whether the table buckets are registered with Lake
	// Formation. A registration can outlive the catalog, or precede it.
	Registered bool
	// RoleARN is the role of that registration.
	RoleARN string

	hybrid, federated bool
	catalog           *gluetypes.Catalog
	// hidden means that AWS would not say whether the catalog exists.
	hidden bool
}

// Exists reports whether the catalog does.
func (s Status) Exists() bool { return s.catalog != nil }

// ExternalAccess reports whether engines outside AWS may get credentials for whole tables.
func (s Status) ExternalAccess() bool {
	return s.Exists() && s.catalog.AllowFullTableExternalDataAccess == gluetypes.AllowFullTableExternalDataAccessEnumTrue
}

// Mode derives the access mode, for which AWS has no field. A hybrid
// registration leaves to IAM whatever is open to it, so with open defaults the mode is IAM.
func (s Status) Mode() Mode {
	if !s.Exists() {
		return Mixed
	}
	switch defaults := s.defaults(); {
	case defaults == IAM && (!s.Registered || s.hybrid):
		return IAM
	case s.hybrid:
		return Hybrid
	case defaults == LakeFormation && s.Registered && s.catalog.Parameters[switchParameter] != switchStarted:
		return LakeFormation
	default:
		return Mixed
	}
}

// defaults is the mode whose default permissions the catalog has.
func (s Status) defaults() Mode {
	switch databases, tables := s.catalog.CreateDatabaseDefaultPermissions, s.catalog.CreateTableDefaultPermissions; {
	case opensToIAM(databases) && opensToIAM(tables):
		return IAM
	case len(databases)+len(tables) == 0:
		return LakeFormation
	default:
		return Mixed
	}
}

func opensToIAM(defaults []gluetypes.PrincipalPermissions) bool {
	return slices.ContainsFunc(defaults, func(d gluetypes.PrincipalPermissions) bool {
		return glue.IsOpenDefault(d) && slices.Contains(d.Permissions, gluetypes.PermissionAll)
	})
}

// AllBuckets is the ARN that stands for every table bucket of the account and Region.
func AllBuckets(scope catalog.Scope) string { return scope.ARN("s3tables", "bucket/*") }

func (svc *Service) everything() lakeformation.Target {
	return lakeformation.CatalogTarget(svc.clients.Scope.Parent())
}

// ErrHidden means that the catalog is missing, or is not the caller's to see.
var ErrHidden = fault.Needing(errors.New("the catalog "+catalog.ParentName+" is missing, or the caller may not see it; "+
	"AWS tells only a data lake administrator which"), fault.NeedsAdmin)

// Read looks at the catalog and at the registration, neither from a cache. Its error may be ErrHidden.
func (svc *Service) Read(ctx context.Context) (Status, error) {
	s, err := svc.look(ctx)
	if err == nil && s.hidden {
		err = ErrHidden
	}
	return s, err
}

// look is Read for a caller that can go on without knowing whether the catalog exists.
func (svc *Service) look(ctx context.Context) (Status, error) {
	var s Status
	found, err := svc.glue.Catalog(ctx, catalog.ParentName)
	switch {
	case err == nil:
		s.catalog = found
	case fault.Says(err, "AccessDeniedException", "Lake Formation permission"):
		// AWS also says this of a missing catalog: findCatalogByName in
		// https://github.com/hashicorp/terraform-provider-aws/blob/main/internal/service/glue/catalog.go.
		s.hidden = true
	case !errors.Is(err, fault.ErrNotFound):
		return s, fmt.Errorf("reading the catalog %s: %w", catalog.ParentName, err)
	}

	buckets := AllBuckets(svc.clients.Scope)
	switch r, err := svc.lake.Registration(ctx, buckets); {
	case err == nil:
		s.Registered, s.RoleARN, s.hybrid, s.federated = true, r.RoleARN, r.Hybrid, r.WithFederation
	case !errors.Is(err, fault.ErrNotFound):
		return s, fmt.Errorf("asking Lake Formation whether %s is registered, which decides the access mode: %w",
			buckets, err)
	}
	return s, nil
}

// await reads until AWS shows what a write asked for, and returns the last status seen.
func (svc *Service) await(ctx context.Context, shown func(Status) bool) (s Status, err error) {
	done, err := consistency.Await(ctx, consistency.GlueCatalogLag, func(ctx context.Context) (bool, error) {
		var err error
		s, err = svc.look(ctx)
		return err == nil && shown(s), err
	})
	if err == nil && !done {
		err = fmt.Errorf("AWS does not show the change after %s (catalog exists: %t, access mode: %s); apply again",
			consistency.GlueCatalogLag, s.Exists(), s.Mode())
	}
	return s, err
}

// write retries the passing errors of Glue that the SDK leaves to its caller, and its refusal of a role that is
// still new. hashicorp/aws gives that two minutes too.
func write(ctx context.Context, send func(context.Context) error) error {
	passing := func(err error) bool {
		return glue.Transient(err) || fault.Says(err, "FederationSourceException", "Invalid role provided")
	}
	return consistency.Retry(ctx, max(consistency.ConflictLag, consistency.PolicyLag), passing, send)
}

// defaultsFor is never nil: the SDK leaves a nil list out, and only an empty one clears the defaults.
func defaultsFor(mode Mode) []gluetypes.PrincipalPermissions {
	if mode != IAM {
		return []gluetypes.PrincipalPermissions{}
	}
	return []gluetypes.PrincipalPermissions{glue.OpenDefault(gluetypes.PermissionAll)}
}

func federation(scope catalog.Scope) *gluetypes.FederatedCatalog {
	return &gluetypes.FederatedCatalog{Identifier: aws.String(AllBuckets(scope)), ConnectionName: aws.String(connectionName)}
}
