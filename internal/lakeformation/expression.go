package lakeformation

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/aws/client"
)

// NamedExpression is a tag expression that grants can refer to by name.
type NamedExpression struct {
	Name        string
	Description string
	Tags        Expression
}

// Equal reports whether e and other say the same, whatever their names.
func (e NamedExpression) Equal(other NamedExpression) bool {
	return e.Description == other.Description && e.Tags.Equal(other.Tags)
}

func (s *Service) expressionTarget(name string) Target {
	return Target{Kind: KindTagExpression, Catalog: s.scope.Default(), ExpressionName: name}
}

// Expression reads a named expression. Its error may be fault.ErrNotFound.
func (s *Service) Expression(ctx context.Context, name string) (NamedExpression, error) {
	out, err := call(ctx, s, s.readRetryLimit, s.api.GetLFTagExpression, &lf.GetLFTagExpressionInput{Name: &name})
	if err != nil {
		return NamedExpression{}, s.classify(ctx, s.expressionTarget(name), err)
	}
	return NamedExpression{
		Name:        name,
		Description: aws.ToString(out.Description),
		Tags:        expressionFromAWS(out.Expression),
	}, nil
}

// CreateExpression makes a named expression. Its error may be fault.ErrExists.
func (s *Service) CreateExpression(ctx context.Context, e NamedExpression) error {
	read := func(ctx context.Context) (NamedExpression, error) { return s.Expression(ctx, e.Name) }
	return create(ctx, func(ctx context.Context) error {
		_, err := call(ctx, s, s.readRetryLimit, s.api.CreateLFTagExpression,
			&lf.CreateLFTagExpressionInput{
				Name:        &e.Name,
				Description: client.Optional(e.Description),
				Expression:  e.Tags.Fold().toAWS(),
			})
		if err == nil {
			_, _ = await(ctx, s, read, e.Equal)
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		now, err := await(ctx, s, read, func(NamedExpression) bool { return true })
		return e.Equal(now), err
	})
}

// UpdateExpression redefines a named expression. Every grant on it changes at once.
func (s *Service) UpdateExpression(ctx context.Context, e NamedExpression) error {
	_, err := call(ctx, s, s.readRetryLimit, s.api.UpdateLFTagExpression,
		&lf.UpdateLFTagExpressionInput{Name: &e.Name, Description: &e.Description, Expression: e.Tags.Fold().toAWS()})
	if err == nil {
		_, _ = await(ctx, s, func(ctx context.Context) (NamedExpression, error) {
			return s.Expression(ctx, e.Name)
		}, e.Equal)
	}
	return err
}

// DeleteExpression deletes a named expression, and with it every grant on it.
func (s *Service) DeleteExpression(ctx context.Context, name string) error {
	defer s.Forget()
	_, err := call(ctx, s, s.readRetryLimit, s.api.DeleteLFTagExpression, &lf.DeleteLFTagExpressionInput{Name: &name})
	return finishDelete(ctx, s, s.classify(ctx, s.expressionTarget(name), err), s.Expression, name)
}
