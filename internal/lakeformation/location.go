package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
)

// Registration is a location whose credentials Lake Formation hands out.
type Registration struct {
	ARN string
	// RoleARN is empty for Lake Formation's service-linked role.
	RoleARN              string
	Hybrid               bool
	WithFederation       bool
	WithPrivilegedAccess bool
}

// IsServiceLinkedRole reports whether roleARN is Lake Formation's own role.
func IsServiceLinkedRole(roleARN string) bool {
	return strings.HasSuffix(roleARN, "/AWSServiceRoleForLakeFormationDataAccess")
}

// lockRegistration orders all registrations in S3. Simultaneous ones lose each other's
// edits to the service-linked role's policy, with no error:
// https://github.com/hashicorp/terraform-provider-aws/issues/49685.
// Table buckets cannot use that role, and a switch of their access mode must not queue behind others.
func (s *Service) lockRegistration(ctx context.Context, locationARN string) (unlock func(), err error) {
	if IsTableBucketLocation(locationARN) {
		return s.lock(ctx, "registration of "+locationARN)
	}
	return s.lock(ctx, "registrations")
}

// Registration reads the registration of a location's ARN. Its error may be fault.ErrNotFound.
func (s *Service) Registration(ctx context.Context, locationARN string) (Registration, error) {
	out, err := call(ctx, s, s.readRetryLimit, s.api.DescribeResource, &lf.DescribeResourceInput{ResourceArn: &locationARN})
	if fault.Is(err, codeNotFound) && !IsTableBucketLocation(locationARN) && !strings.HasSuffix(locationARN, "/") {
		// Other tools register a folder with its trailing slash.
		return s.Registration(ctx, locationARN+"/")
	}
	if fault.Is(err, codeNotFound) {
		return Registration{}, fmt.Errorf("registration of %s: %w", ShortLocation(locationARN), fault.ErrNotFound)
	} else if err != nil {
		return Registration{}, err
	}
	info := out.ResourceInfo
	if info == nil {
		return Registration{}, errors.New("DescribeResource returned no resource")
	}
	r := Registration{
		ARN:                  locationARN,
		RoleARN:              aws.ToString(info.RoleArn),
		Hybrid:               aws.ToBool(info.HybridAccessEnabled),
		WithFederation:       aws.ToBool(info.WithFederation),
		WithPrivilegedAccess: aws.ToBool(info.WithPrivilegedAccess),
	}
	if IsServiceLinkedRole(r.RoleARN) {
		r.RoleARN = ""
	}
	return r, nil
}

// Register registers a location, and waits until a read shows it. Its error may be fault.ErrExists.
func (s *Service) Register(ctx context.Context, r Registration) error {
	if IsServiceLinkedRole(r.RoleARN) {
		r.RoleARN = ""
	}
	unlock, err := s.lockRegistration(ctx, r.ARN)
	if err != nil {
		return err
	}
	defer unlock()
	return create(ctx, func(ctx context.Context) error {
		err := s.sendRegistration(ctx, r)
		if err == nil {
			_, _ = s.awaitRegistration(ctx, r)
		}
		return err
	}, func(ctx context.Context) (bool, error) { return s.awaitRegistration(ctx, r) })
}

// RegisterWithoutWaiting is Register for table buckets that were just seen to be
// unregistered. It reads nothing, so the caller can grant as soon as IAM's access has ended.
func (s *Service) RegisterWithoutWaiting(ctx context.Context, r Registration) error {
	_, err := consistency.CreateOnce(ctx, consistency.Creation{
		Send:  func(ctx context.Context) error { return s.sendRegistration(ctx, r) },
		Taken: alreadyExists,
		Echo:  alreadyExists,
	})
	return err
}

func (s *Service) sendRegistration(ctx context.Context, r Registration) error {
	_, err := call(ctx, s, s.registrationRetryLimit, s.api.RegisterResource, &lf.RegisterResourceInput{
		ResourceArn:          &r.ARN,
		RoleArn:              client.Optional(r.RoleARN),
		UseServiceLinkedRole: flag(r.RoleARN == ""),
		HybridAccessEnabled:  flag(r.Hybrid),
		WithFederation:       flag(r.WithFederation),
		WithPrivilegedAccess: r.WithPrivilegedAccess,
	})
	return err
}

func (s *Service) awaitRegistration(ctx context.Context, r Registration) (bool, error) {
	same := func(now Registration) bool { return now.RoleARN == r.RoleARN && now.Hybrid == r.Hybrid }
	now, err := await(ctx, s, func(ctx context.Context) (Registration, error) { return s.Registration(ctx, r.ARN) }, same)
	return same(now), err
}

// UpdateRegistration changes a location's role and hybrid mode, and keeps the
// rest. AWS cannot edit a registration that uses the service-linked role.
func (s *Service) UpdateRegistration(ctx context.Context, locationARN, roleARN string, hybrid bool) error {
	unlock, err := s.lockRegistration(ctx, locationARN)
	if err != nil {
		return err
	}
	defer unlock()
	r, err := s.Registration(ctx, locationARN)
	if IsServiceLinkedRole(roleARN) {
		roleARN = ""
	}
	if err != nil || (r.RoleARN == roleARN && r.Hybrid == hybrid) {
		return err
	}
	r.RoleARN, r.Hybrid = roleARN, hybrid
	return s.writeRegistration(ctx, r)
}

// SetRegistration gives a registered location the role, hybrid mode and federation of r.
func (s *Service) SetRegistration(ctx context.Context, r Registration) error {
	unlock, err := s.lockRegistration(ctx, r.ARN)
	if err != nil {
		return err
	}
	defer unlock()
	return s.writeRegistration(ctx, r)
}

func (s *Service) writeRegistration(ctx context.Context, r Registration) error {
	_, err := call(ctx, s, s.registrationRetryLimit, s.api.UpdateResource, &lf.UpdateResourceInput{
		ResourceArn:         &r.ARN,
		RoleArn:             &r.RoleARN,
		HybridAccessEnabled: &r.Hybrid,
		WithFederation:      &r.WithFederation,
	})
	if err == nil {
		_, _ = s.awaitRegistration(ctx, r)
	}
	return err
}

// registrationRetryLimit waits for a new role, which Lake Formation cannot find or assume for its first seconds.
// IAM may not show the role by then either, so its answer is not asked for.
func (s *Service) registrationRetryLimit(ctx context.Context, err error) time.Duration {
	aboutRole := fault.Says(err, codeInvalidInput, "role") && !fault.Says(err, codeInvalidInput, "linked role")
	if aboutRole || fault.Says(err, codeAccessDenied, "unable to assume") {
		return s.scaled(consistency.NewPrincipalLag)
	}
	return s.writeRetryLimit(ctx, err)
}

// Deregister ends a location's registration, if it has one.
func (s *Service) Deregister(ctx context.Context, locationARN string) error {
	unlock, err := s.lockRegistration(ctx, locationARN)
	if err != nil {
		return err
	}
	defer unlock()
	defer s.Forget()
	spellings := []string{locationARN}
	if !IsTableBucketLocation(locationARN) {
		spellings = append(spellings, locationARN+"/")
	}
	for _, spelling := range spellings {
		_, err = call(ctx, s, s.readRetryLimit, s.api.DeregisterResource,
			&lf.DeregisterResourceInput{ResourceArn: &spelling})
		if !fault.Is(err, codeNotFound) {
			break
		}
	}
	// AWS says this of the role's last location, and may have deregistered it all the same.
	last := fault.Says(err, codeInvalidInput, "Must manually delete service-linked role")
	if err != nil && !last && !fault.Is(err, codeNotFound) {
		return err
	}
	if !awaitGone(ctx, s, s.Registration, locationARN) && last {
		return fault.WithCure(err, fault.Cure{
			Text: "This is the last location of the role AWSServiceRoleForLakeFormationDataAccess. " +
				"Delete that role in IAM, then apply again.",
		})
	}
	return nil
}

// flag leaves a false value out of a request.
func flag(on bool) *bool {
	if !on {
		return nil
	}
	return &on
}
