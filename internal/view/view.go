// Package view keeps the views of the default catalog that have no rows of their own: Athena's, which
// read as whoever queries them, and the Data Catalog's, which read as their definer.
// An engine works out every view's columns, so a query that it refuses changes nothing.
package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/digest"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/governance"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/sqltext"
	"terraform-provider-lakehouse/internal/tablestore"
)

// Security says as whom a view reads its sources.
type Security string

// The two kinds of view.
const (
	Invoker Security = "invoker"
	Definer Security = "definer"
)

// Service works on the views of one account and Region.
type Service struct {
	aws    *client.Clients
	glue   *glue.Service
	lake   *lakeformation.Service
	access *access.Reader
	athena athena.Runner
	// governance is given no stores, since it writes no table here.
	governance *governance.Service

	sources  sources
	listings consistency.Reads[catalog.ID, []access.Database]
}

// New returns a Service that shares its reads of sources, so one process should have one.
func New(clients *client.Clients, dataCatalog *glue.Service, lake *lakeformation.Service, reader *access.Reader, runner athena.Runner) *Service {
	return &Service{
		aws: clients, glue: dataCatalog, lake: lake, access: reader, athena: runner,
		governance: governance.New(clients, dataCatalog, lake, reader, tablestore.Stores{}),
	}
}

// Spec is a view as it should be.
type Spec struct {
	Name        catalog.Table
	Query       string
	Security    Security
	Description string
	// Definer is the role of a Data Catalog view. If it is empty, that is the caller's.
	Definer string
	// Consent is who may read through the view what is hidden from them in its sources.
	Consent access.Consent
}

// ParseQuery reads a view's query.
func ParseQuery(sql string) (sqltext.Statement, error) {
	statement, err := sqltext.Parse(sqltext.Athena, sql)
	if err != nil {
		return statement, err
	}
	return statement, checkQuery(statement)
}

func checkQuery(statement sqltext.Statement) error {
	switch verb := statement.Verb(); {
	case verb == "create":
		return errors.New("give only the SELECT that follows AS; the provider writes the CREATE VIEW around it")
	case !slices.Contains([]string{"select", "with", "values", "table"}, verb) || !statement.ReadOnly():
		return errors.New("the query must start with SELECT or WITH, and change nothing")
	}
	return statement.CheckParentheses()
}

// SameQuery reports whether two queries differ at most in formatting.
func SameQuery(a, b string) bool { return sqltext.Equal(sqltext.Athena, a, b) }

// Modelled resolves the query. Its error is glue.ErrForeignSource, or says that there is no query.
func (spec Spec) Modelled() (access.View, error) {
	statement, sources, err := glue.ViewQuery{SQL: spec.Query, Database: spec.Name.Database}.Resolve(spec.Name.Catalog.Account)
	return access.View{Name: spec.Name, Kind: access.CatalogView, Query: statement, Sources: sources}, err
}

// Sources lists the tables and views of the Data Catalog that the query reads.
func (spec Spec) Sources() []catalog.Table { return spec.resolve().sources() }

// resolved is a Spec with its query parsed, for work that looks at that several times.
type resolved struct {
	Spec
	model access.View
	// problem is the error of Modelled.
	problem error
}

func (spec Spec) resolve() resolved {
	model, problem := spec.Modelled()
	return resolved{spec, model, problem}
}

func (spec resolved) sources() []catalog.Table { return glue.Distinct(spec.model.Sources) }

// check is ParseQuery's error.
func (spec resolved) check() error {
	if spec.problem != nil && !errors.Is(spec.problem, glue.ErrForeignSource) {
		return spec.problem
	}
	return checkQuery(spec.model.Query)
}

// View is a view as the Data Catalog describes it.
type View struct {
	// Spec has AWS's copy of the query, which need not be what was sent. Glue may withhold that of a Data Catalog view.
	Spec
	Columns []glue.Column
	// Reads is Spec.Sources as AWS has it.
	Reads []catalog.Table

	entry *types.Table
	// stored changes whenever the view's query does.
	stored string
}

func definitionOf(entry *types.Table) *types.ViewDefinition {
	return cmp.Or(entry.ViewDefinition, &types.ViewDefinition{})
}

func viewOf(name catalog.Table, entry *types.Table) (View, error) {
	kind := glue.KindOf(entry)
	if !kind.IsPlainView() {
		return View{}, &glue.WrongKindError{Name: name, Kind: kind}
	}
	query, err := glue.QueryOf(entry)
	if err != nil {
		return View{}, fmt.Errorf("%s cannot be managed from Athena's SQL: %w", name, err)
	}
	v := View{
		Spec:    Spec{Name: name, Query: query.SQL, Security: Invoker, Description: aws.ToString(entry.Description)},
		Columns: glue.Columns(entry),
		entry:   entry,
		stored:  digest.Of(aws.ToString(entry.VersionId)),
	}
	if statement, sources, _ := query.Resolve(name.Catalog.Account); len(statement.Tokens) > 0 {
		v.Reads, v.stored = glue.Distinct(sources), digest.Of(statement.Normal(), query.Catalog, query.Database)
	}
	if kind == glue.CatalogView {
		v.Security, v.Definer = Definer, aws.ToString(definitionOf(entry).Definer)
		if query.SQL == "" {
			v.Reads = glue.SubObjects(entry)
		}
	}
	return v, nil
}

// Get reads a view with one request. The error may be fault.ErrNotFound or a *glue.WrongKindError.
func (s *Service) Get(ctx context.Context, name catalog.Table) (View, error) {
	entry, err := s.glue.Table(ctx, name)
	if err != nil {
		return View{}, err
	}
	return viewOf(name, entry)
}

// Gone reports whether an error of Get means that no view has the name.
func Gone(err error) bool {
	return errors.Is(err, fault.ErrNotFound) || errors.As(err, new(*glue.WrongKindError))
}

// List returns the views of a database or, if that is empty, of the default catalog. It leaves out those of other engines.
func (s *Service) List(ctx context.Context, database string) (views []View, err error) {
	databases, err := s.access.WalkDefault(ctx, database)
	for name, entry := range access.Entries(databases) {
		if v, unfit := viewOf(name, entry); unfit == nil {
			views = append(views, v)
		}
	}
	return views, err
}
