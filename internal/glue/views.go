package glue

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/sqltext"
)

// Kind says what an entry of the Data Catalog is. Its text is the name in a sentence.
type Kind string

// The kinds of entry.
const (
	IcebergTable     Kind = "an Iceberg table"
	HiveTable        Kind = "a Hive table"
	AthenaView       Kind = "an Athena view"
	CatalogView      Kind = "a Data Catalog view"
	MaterializedView Kind = "a materialized view"
	ResourceLink     Kind = "a resource link"
)

// KindOf tells the kinds apart. A table of a format that it does not know counts as a Hive table.
func KindOf(t *types.Table) Kind {
	isView := aws.ToString(t.TableType) == "VIRTUAL_VIEW"
	switch {
	case t.TargetTable != nil:
		return ResourceLink
	case aws.ToBool(t.IsMaterializedView):
		return MaterializedView
	case aws.ToBool(t.IsMultiDialectView), isView && t.ViewDefinition != nil && t.ViewDefinition.Definer != nil:
		return CatalogView
	case isView:
		return AthenaView
	case strings.EqualFold(t.Parameters["table_type"], "ICEBERG"):
		return IcebergTable
	}
	return HiveTable
}

// IsPlainView reports whether an entry is a view with no rows of its own.
func (k Kind) IsPlainView() bool { return k == AthenaView || k == CatalogView }

// ViewQuery is a view's query in Athena's dialect, and where its unqualified names are looked up.
type ViewQuery struct {
	// SQL is empty for a Data Catalog view whose text Glue does not return.
	SQL               string
	Catalog, Database string
}

// QueryOf reads the query of a view of either kind. Athena keeps its own in the table's
// ViewOriginalText as "/* Presto View: BASE64 */", around JSON with the SQL and its context.
func QueryOf(t *types.Table) (ViewQuery, error) {
	q := ViewQuery{Database: aws.ToString(t.DatabaseName)}
	if t.ViewDefinition != nil && KindOf(t) != AthenaView {
		for _, r := range t.ViewDefinition.Representations {
			if r.Dialect == types.ViewDialectAthena {
				q.SQL = aws.ToString(r.ViewOriginalText)
				return q, nil
			}
		}
		return q, errors.New("it has no query in Athena's dialect")
	}
	encoded, isPresto := strings.CutPrefix(strings.TrimSpace(aws.ToString(t.ViewOriginalText)), "/* Presto View:")
	if !isPresto {
		return q, errors.New("it was not made by Athena")
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(strings.TrimSuffix(encoded, "*/")))
	if err != nil {
		return q, fmt.Errorf("its definition is not base64: %w", err)
	}
	var definition struct{ OriginalSQL, Catalog, Schema string }
	if err := json.Unmarshal(decoded, &definition); err != nil {
		return q, fmt.Errorf("its definition is not JSON: %w", err)
	}
	return ViewQuery{definition.OriginalSQL, definition.Catalog, strings.ToLower(cmp.Or(definition.Schema, q.Database))}, nil
}

// SparkQuery is the query of a materialized view, or empty if Glue withholds it.
func SparkQuery(t *types.Table) string {
	query := aws.ToString(t.ViewOriginalText)
	for _, r := range cmp.Or(t.ViewDefinition, &types.ViewDefinition{}).Representations {
		if r.Dialect == types.ViewDialectSpark || query == "" {
			query = cmp.Or(aws.ToString(r.ViewOriginalText), query, aws.ToString(r.ViewExpandedText))
		}
	}
	return query
}

// Resolve parses the query, and returns the table of the account behind each name of its Tables.
// A name outside the Data Catalog has the zero table, and gives ErrForeignSource beside the rest.
func (q ViewQuery) Resolve(account string) (statement sqltext.Statement, sources []catalog.Table, err error) {
	statement, err = sqltext.Parse(sqltext.Athena, q.SQL)
	if err != nil {
		return statement, nil, err
	}
	for _, name := range statement.Tables() {
		full := append([]string{q.Catalog, q.Database}[:max(0, 3-len(name))], name...)
		ref, problem := catalog.Parse(full[0])
		if problem != nil || len(full) > 3 || full[1] == "information_schema" {
			sources, err = append(sources, catalog.Table{}), fmt.Errorf("it reads %s, which %w", name, ErrForeignSource)
			continue
		}
		// A name such as "orders$snapshots" shows an aspect of its table.
		table, _, _ := strings.Cut(full[2], "$")
		sources = append(sources, catalog.Table{Catalog: catalog.ID{Account: account, Bucket: ref.Bucket}, Database: full[1], Name: table})
	}
	return statement, sources, err
}

// ErrForeignSource marks a name in a query that no Glue catalog has.
var ErrForeignSource = errors.New("is outside the Glue Data Catalog")

// Distinct lists each of sources once, in order, and without the zero table.
func Distinct(sources []catalog.Table) (distinct []catalog.Table) {
	for _, source := range sources {
		if source.Name != "" && !slices.Contains(distinct, source) {
			distinct = append(distinct, source)
		}
	}
	return distinct
}

// MaxSubObjects is the most tables that a Data Catalog view or a materialized view can read.
const MaxSubObjects = 10

// SubObjects lists the tables that Glue says a Data Catalog view or a materialized view reads.
func SubObjects(t *types.Table) (sources []catalog.Table) {
	if t.ViewDefinition == nil {
		return nil
	}
	for _, text := range t.ViewDefinition.SubObjects {
		if source, ok := catalog.TableOfARN(text); ok {
			sources = append(sources, source)
		}
	}
	return sources
}

// TableWithStatus is Table with the Status of the work that Glue does after it has answered a write to a view.
func (s *Service) TableWithStatus(ctx context.Context, t catalog.Table) (*types.Table, error) {
	return s.table(ctx, t, new(true))
}

// Failure says why that work failed, and is nil if it has not.
func Failure(t *types.Table) error {
	status := cmp.Or(t.Status, &types.TableStatus{})
	if status.State != types.ResourceStateFailed && status.State != types.ResourceStateStopped {
		return nil
	}
	details := []*types.ErrorDetail{status.Error}
	if status.Details != nil {
		for _, validation := range status.Details.ViewValidations {
			details = append(details, validation.Error)
		}
	}
	var reasons []string
	for _, detail := range details {
		if detail != nil && !slices.Contains(reasons, aws.ToString(detail.ErrorMessage)) {
			reasons = append(reasons, aws.ToString(detail.ErrorMessage))
		}
	}
	return errors.New(cmp.Or(strings.Join(reasons, ": "), "Glue gave no reason"))
}
