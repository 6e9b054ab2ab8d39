package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/digest"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iamsim"
	"terraform-provider-lakehouse/internal/principal"
)

// This file follows https://docs.aws.amazon.com/lake-formation/latest/dg/views-api-usage.html. Glue has Athena validate
// the query through a connection, after it has answered the write. Only the view's status says how that ended.

// athenaDialectVersion is Athena's engine version.
const athenaDialectVersion = "3"

// connectionName is that of the connection which exists while a view is being validated.
func connectionName(view catalog.Table) string {
	return fmt.Sprintf("lakehouse-view-%.12s", digest.Of(view.Database, view.Name))
}

func (s *Service) createConnection(ctx context.Context, view catalog.Table) error {
	_, err := s.aws.Glue.CreateConnection(ctx, &sdk.CreateConnectionInput{ConnectionInput: &types.ConnectionInput{
		Name:                 new(connectionName(view)),
		Description:          new("Temporary: terraform-provider-lakehouse is changing view " + view.String() + "."),
		ConnectionType:       types.ConnectionTypeViewValidationAthena,
		ConnectionProperties: map[string]string{"WORKGROUP_NAME": s.athena.Workgroup()},
	}})
	if err != nil && !fault.Is(err, "AlreadyExistsException") {
		return fault.WithCure(fmt.Errorf("making the connection through which Glue validates the view: %w", err), fault.Cure{
			Text: "The caller needs glue:CreateConnection, glue:PassConnection and glue:DeleteConnection on connection/lakehouse-view-*.",
		})
	}
	return nil
}

func (s *Service) deleteConnection(ctx context.Context, view catalog.Table) error {
	ctx, cancel := consistency.Detached(ctx)
	defer cancel()
	_, err := s.aws.Glue.DeleteConnection(ctx, &sdk.DeleteConnectionInput{ConnectionName: new(connectionName(view))})
	if err != nil && !fault.Is(err, "EntityNotFoundException") {
		return fmt.Errorf("deleting %s, the connection through which Glue validated the view: %w", connectionName(view), err)
	}
	return nil
}

func (s *Service) writeWithGlue(ctx context.Context, spec resolved, current *View) (err error) {
	definer := spec.Definer
	if definer == "" {
		if definer, err = iamsim.PrincipalARN(ctx, s.aws.IAM, s.aws.CallerARN); err != nil {
			return fault.At(fault.Argument("definer_role_arn"), fmt.Errorf("set definer_role_arn, since the caller's own role cannot be read: %w", err))
		}
	}
	input := &types.TableInput{Name: &spec.Name.Name, Description: &spec.Description, ViewDefinition: &types.ViewDefinitionInput{
		Definer:     &definer,
		IsProtected: new(true),
		Representations: []types.ViewRepresentationInput{{
			Dialect:              types.ViewDialectAthena,
			DialectVersion:       new(athenaDialectVersion),
			ViewOriginalText:     &spec.model.Query.Text,
			ValidationConnection: new(connectionName(spec.Name)),
		}},
	}}
	for _, source := range spec.sources() {
		input.ViewDefinition.SubObjects = append(input.ViewDefinition.SubObjects, s.aws.Scope.TableARN(source))
	}
	if err := s.createConnection(ctx, spec.Name); err != nil {
		return err
	}

	lag := max(s.aws.LagLeft(consistency.LakeFormationLag, "LakeFormation"), s.aws.LagLeft(consistency.NewPrincipalLag, "IAM"))
	err = consistency.Retry(ctx, lag, isAboutAccess, func(ctx context.Context) error { return s.validate(ctx, spec.Name, input, current) })
	if isAboutAccess(err) {
		return fault.WithCure(err, fault.Cure{Needs: fault.NeedsViewDefiner, Text: fmt.Sprintf("The definer, %s, must trust Glue and "+
			"Lake Formation, hold SELECT with the grant option on each source, and be allowed to run queries in workgroup %s and "+
			"glue:PassConnection on connection/lakehouse-view-*. The caller needs iam:PassRole on it.", definer, s.athena.Workgroup())})
	}
	return err
}

func isAboutAccess(err error) bool {
	return err != nil && (fault.AccessDenied(err) || fault.Mentions(err.Error(), "not authorized", "denied", "permission", "assume", "definer"))
}

// validate sends a definition, and follows its validation to the end. A new view that fails is removed.
func (s *Service) validate(ctx context.Context, name catalog.Table, input *types.TableInput, current *View) error {
	var earlier time.Time
	var err error
	if current == nil {
		_, err = consistency.CreateOnce(ctx, consistency.Creation{
			Send: func(ctx context.Context) error {
				_, err := s.aws.Glue.CreateTable(ctx, &sdk.CreateTableInput{DatabaseName: &name.Database, TableInput: input})
				return err
			},
			Taken:  func(err error) bool { return fault.Is(err, "AlreadyExistsException") },
			IsOurs: func(ctx context.Context) bool { return s.isDefinedAs(ctx, name, input) },
		})
	} else {
		earlier, err = s.sendUpdate(ctx, name, input)
	}
	if err != nil {
		return err
	}

	// The write stands whatever happens to this apply, so its end is awaited even after Ctrl-C.
	ctx, cancel := consistency.Outlast(ctx)
	defer cancel()
	var failure error
	err = consistency.Watch(ctx, func(ctx context.Context) (bool, string, error) {
		entry, err := s.glue.TableWithStatus(ctx, name)
		switch {
		case errors.Is(err, fault.ErrNotFound) && s.aws.LagLeft(consistency.GlueTableLag, "Glue") > 0:
			return false, "the view does not show yet", nil
		case err != nil:
			return true, "", err
		case current != nil && requestTime(entry).Equal(earlier) && s.aws.LagLeft(consistency.ListingLag, "Glue") > 0:
			return false, "the change does not show yet", nil
		case entry.Status == nil:
			return true, "", nil
		}
		failure = glue.Failure(entry)
		return failure != nil || entry.Status.State == types.ResourceStateSuccess, "Glue is validating the query", nil
	})
	if failure != nil {
		err = fault.At(fault.Argument("query"), fmt.Errorf("Glue could not validate the query: %w", failure)) //nolint:staticcheck // a name
	}
	if err != nil && current == nil {
		ctx, cancel := consistency.Detached(ctx)
		defer cancel()
		return errors.Join(err, s.glue.DeleteTable(ctx, name))
	}
	return err
}

func requestTime(entry *types.Table) time.Time {
	return aws.ToTime(cmp.Or(entry.Status, &types.TableStatus{}).RequestTime)
}

func (s *Service) isDefinedAs(ctx context.Context, name catalog.Table, input *types.TableInput) bool {
	entry, err := s.glue.NewTable(ctx, name, consistency.ListingLag)
	return err == nil && glue.KindOf(entry) == glue.CatalogView &&
		principal.SameRole(aws.ToString(definitionOf(entry).Definer), *input.ViewDefinition.Definer)
}

// sendUpdate returns when the request before this one was made, whose status a late read may still show.
func (s *Service) sendUpdate(ctx context.Context, name catalog.Table, input *types.TableInput) (earlier time.Time, err error) {
	err = consistency.Retry(ctx, consistency.ConflictLag, glue.Transient, func(ctx context.Context) error {
		entry, err := s.glue.TableWithStatus(ctx, name)
		if err != nil {
			return err
		}
		earlier = requestTime(entry)
		kept := *input
		kept.Parameters, kept.Owner = entry.Parameters, entry.Owner
		// Force lets the columns change. Without REPLACE, Glue refuses: https://github.com/hashicorp/terraform-provider-aws/issues/48534.
		_, err = s.aws.Glue.UpdateTable(ctx, &sdk.UpdateTableInput{
			DatabaseName: &name.Database, TableInput: &kept, ViewUpdateAction: types.ViewUpdateActionReplace, Force: true,
		})
		return err
	})
	return earlier, err
}
