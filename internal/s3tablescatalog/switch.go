package s3tablescatalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// earlyGrantLimit keeps a refusal that is being retried from holding up the switch.
const earlyGrantLimit = 5 * time.Second

// ToLakeFormation switches a catalog from IAM, or finishes a switch that was cut
// off: every step can be repeated. It follows AWS's order (register, update the
// catalog, grant), and then revokes what IAM_ALLOWED_PRINCIPALS still holds,
// which AWS's steps leave out:
// https://docs.aws.amazon.com/lake-formation/latest/dg/change-access-iam-to-lf.html.
//
// IAM access ends with the registration, so each later kind of write is tried before it.
// If one fails all the same, the switch is undone, unless it was registered already.
//
// The warnings name namespaces whose new tables AWS may go on opening to IAM.
func (svc *Service) ToLakeFormation(
	ctx context.Context, found Status, roleARN string, initial []lakeformation.Grant,
) (warnings []error, err error) {
	if roleARN == "" {
		roleARN = found.RoleARN
	}
	if err := svc.readyForLakeFormation(ctx, roleARN, initial); err != nil {
		return nil, err
	}
	back, undoable := wayBack{found: found}, !found.Registered || found.hybrid
	if undoable {
		if back, err = svc.findWayBack(ctx, found, initial); err != nil {
			return nil, err
		}
		if err := svc.probeRevoke(ctx, back); err != nil {
			return nil, err
		}
	}
	in, err := svc.markStarted(ctx, found)
	if err != nil {
		return nil, fault.WithCure(err, accessUnchanged)
	}
	warnings, err = svc.handOver(ctx, &back, in, roleARN, initial)
	switch {
	case err == nil:
		_, err = svc.await(ctx, func(s Status) bool { return s.Mode() == LakeFormation })
	case undoable:
		return nil, undone(ctx, err, func(ctx context.Context) error { return svc.goBack(ctx, back) })
	}
	return warnings, err
}

var accessUnchanged = fault.Cure{Text: "Nobody's access was changed."}

func (svc *Service) probeRevoke(ctx context.Context, back wayBack) error {
	if len(back.open.Grants)+len(back.openBuckets)+len(back.added) == 0 {
		return nil
	}
	if err := svc.lake.ProbeRevoke(ctx); err != nil {
		return fault.WithCure(fmt.Errorf("checking that grants can be revoked: %w", err), accessUnchanged)
	}
	return nil
}

// markStarted proves that the catalog can be updated, by an update that changes nobody's access. It returns what
// it sent. No source shows that an update takes Parameters, so if AWS refuses the mark, the switch goes without.
func (svc *Service) markStarted(ctx context.Context, found Status) (gluetypes.CatalogInput, error) {
	in := withProgress(svc.definition(found), switchStarted)
	err := svc.update(ctx, in)
	if fault.Is(err, "InvalidInputException") {
		in = svc.definition(found)
		err = svc.update(ctx, in)
	}
	return in, err
}

// handOver makes the writes that change access, and records them in back.
func (svc *Service) handOver(
	ctx context.Context, back *wayBack, in gluetypes.CatalogInput, roleARN string, initial []lakeformation.Grant,
) (warnings []error, err error) {
	// AWS does not say whether it takes grants before its own order has them, so most refusals are no error yet.
	early := svc.lake.Grant(ctx, initial)
	if lakeformation.RefusedWhateverIsRegistered(early) {
		return nil, early
	}
	switch found := back.found; {
	case !found.Registered:
		err = svc.register(ctx, roleARN, false)
	case found.hybrid || !found.federated || found.RoleARN != roleARN:
		err = svc.updateRegistration(ctx, roleARN, false)
	}
	back.registered = err == nil || fault.Ambiguous(err) && !errors.Is(err, ErrRegistered)
	if err != nil {
		return nil, err
	}
	if early != nil {
		bridge, cancel := context.WithTimeout(ctx, earlyGrantLimit)
		_ = svc.lake.Grant(bridge, initial)
		cancel()
	}
	in, back.emptied = withDefaults(in, LakeFormation), true
	if err := svc.update(ctx, in); err != nil {
		return nil, err
	}
	if err := svc.lake.Grant(ctx, initial); err != nil {
		return nil, err
	}
	warnings, err = svc.closeLeftovers(ctx)
	if err == nil && in.Parameters[switchParameter] == switchStarted {
		err = svc.update(ctx, withProgress(in, switchFinished))
	}
	return warnings, err
}

func (svc *Service) readyForLakeFormation(ctx context.Context, roleARN string, initial []lakeformation.Grant) error {
	if roleARN == "" {
		return ErrNoRole
	}
	if err := svc.lake.RequireAdmin(ctx); err != nil {
		return err
	}
	checked := map[string]bool{}
	for _, g := range initial {
		object := g.Target.Object()
		if object.Database == "" || checked[object.Key()] {
			continue
		}
		checked[object.Key()] = true
		// Other failures are left to the grant: half way through a switch, AWS may hide what exists.
		if _, err := svc.access.Walk(ctx, object); errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("%w: %s", ErrNoTarget, object)
		}
	}
	return nil
}

func (svc *Service) closeLeftovers(ctx context.Context) (warnings []error, err error) {
	open, err := svc.enforcement.List(ctx, svc.everything())
	if err != nil {
		return nil, err
	}
	closed, err := svc.enforcement.Close(ctx, svc.everything(), open)
	if err != nil {
		return closed.RefusedDefaults, err
	}
	onBuckets, err := access.PastDeletions(ctx, svc.openBuckets)
	if err != nil {
		return closed.RefusedDefaults, err
	}
	return closed.RefusedDefaults, svc.lake.Revoke(ctx, onBuckets)
}

// openBuckets lists the grants to IAM_ALLOWED_PRINCIPALS on a bucket's own catalog, which let anybody make namespaces in it.
func (svc *Service) openBuckets(ctx context.Context) ([]lakeformation.Grant, error) {
	buckets, err := svc.bucketCatalogs(ctx)
	if err != nil {
		return nil, err
	}
	grants, err := svc.access.GrantsOnEach(ctx, buckets)
	if err != nil {
		return nil, fmt.Errorf("listing the grants on the catalogs under %s: %w", catalog.ParentName, err)
	}
	return access.Openings(grants, svc.everything()), nil
}

// bucketCatalogs lists the catalog of each table bucket.
func (svc *Service) bucketCatalogs(ctx context.Context) ([]lakeformation.Target, error) {
	buckets, err := svc.glue.Catalogs(ctx, svc.clients.Scope.Parent())
	if err != nil {
		return nil, fmt.Errorf("listing the catalogs under %s: %w", catalog.ParentName, err)
	}
	targets := make([]lakeformation.Target, len(buckets))
	for i, bucket := range buckets {
		targets[i] = lakeformation.CatalogTarget(bucket)
	}
	return targets, nil
}

// ToIAM switches a catalog from Lake Formation, or finishes a switch that was
// cut off. Its update replaces every permission beneath the catalog:
// https://docs.aws.amazon.com/lake-formation/latest/dg/change-access-lf-to-iam.html.
//
// So deregistering is tried first. If AWS then refuses it all the same, the grants are made again.
func (svc *Service) ToIAM(ctx context.Context, found Status) error {
	defer svc.lake.Forget()
	var had []lakeformation.Grant
	var unlisted error
	if found.Registered {
		if err := svc.lake.ProbeDeregister(ctx); err != nil {
			return fault.WithCure(fmt.Errorf("checking that the table buckets can be deregistered: %w", err), accessUnchanged)
		}
		// A registration whose role is broken hides the tables, and must not bar the way out.
		had, unlisted = svc.grantsBeneath(ctx)
	}
	in := withDefaults(svc.definition(found), IAM)
	if in.Parameters[switchParameter] != "" {
		in = withProgress(in, switchFinished)
	}
	in.OverwriteChildResourcePermissionsWithDefault = gluetypes.OverwriteChildResourcePermissionsWithDefaultEnumAccept
	if err := svc.update(ctx, in); err != nil {
		return err
	}
	switch err := svc.deregister(ctx); {
	case err == nil:
	case !found.Registered || unlisted != nil || fault.Ambiguous(err):
		return err
	default:
		return undone(ctx, err, func(ctx context.Context) error { return svc.governAgain(ctx, found, had) })
	}
	_, err := svc.await(ctx, func(s Status) bool { return s.Mode() == IAM && !s.Registered })
	return err
}
