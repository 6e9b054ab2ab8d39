package mv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/digest"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/sqltext"
)

var (
	// ErrNotAView means that a table or an ordinary view has the name.
	ErrNotAView = fault.At(fault.Argument("name"),
		errors.New("the name belongs to a table or view that is not a materialized view"))

	errNoView = fault.NotFound(errors.New("the materialized view does not exist"))
)

// Service works on the views of one account and Region.
type Service struct {
	clients *client.Clients
	glue    *glue.Service
	lake    *lakeformation.Service
	access  *access.Reader
	// locks keeps this process to one job or refresh for each view at a time.
	locks   consistency.Locks[catalog.Table]
	deleted *AccessHandover
	// custodies holds a *custody for each catalog.Table.
	custodies sync.Map
}

// AccessHandover carries the access to a view from its Delete to a Create of the same name.
type AccessHandover = consistency.Handover[catalog.Table, *savedAccess]

// New returns a Service with its own locks, so one process should have one.
func New(
	clients *client.Clients, dataCatalog *glue.Service, lake *lakeformation.Service, reader *access.Reader,
	deleted *AccessHandover,
) *Service {
	return &Service{clients: clients, glue: dataCatalog, lake: lake, access: reader, deleted: deleted}
}

// View is a materialized view as the Data Catalog describes it.
type View struct {
	catalog.Table
	// Query is AWS's copy of the text, which need not be what was sent, and may be empty.
	Query    string
	Definer  string
	Schedule Schedule
	// Columns leaves out AWS's bookkeeping columns.
	Columns  []glue.Column
	Location string
	// Sources are the tables that AWS says the view reads.
	Sources []catalog.Table
	Managed bool

	created time.Time
	// registered means that Lake Formation vends the credentials for its files.
	registered bool
}

func (v View) columnNames() []string {
	names := make([]string, len(v.Columns))
	for i, column := range v.Columns {
		names[i] = lakeformation.Fold(column.Name)
	}
	return names
}

// Get reads a view. Its error wraps fault.ErrNotFound or ErrNotAView only if that is certain.
func (s *Service) Get(ctx context.Context, name catalog.Table) (View, error) {
	table, err := s.getTable(ctx, name)
	if err != nil {
		return View{}, err
	}
	if !aws.ToBool(table.IsMaterializedView) {
		return View{}, ErrNotAView
	}
	return newView(name, table), nil
}

func (s *Service) getTable(ctx context.Context, name catalog.Table) (*types.Table, error) {
	table, err := s.glue.Table(ctx, name)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return nil, errNoView
	case fault.Says(err, "AccessDeniedException", "Lake Formation"):
		// Lake Formation answers alike for a missing table and a hidden one.
		if name.Catalog.IsS3Tables() {
			if _, err := s.getS3Table(ctx, name); fault.Is(err, "NotFoundException") {
				return nil, errNoView
			}
		}
		return nil, fault.WithCure(err, adminCure)
	}
	return table, err
}

func (s *Service) getS3Table(ctx context.Context, name catalog.Table) (*s3tables.GetTableOutput, error) {
	return s.clients.S3Tables.GetTable(ctx, &s3tables.GetTableInput{
		TableBucketARN: aws.String(s.clients.Scope.BucketARN(name.Catalog)),
		Namespace:      aws.String(name.Database),
		Name:           aws.String(name.Name),
	})
}

// Unmounted reports whether a view that Glue does not find may be in its table
// bucket all the same, as it is while the account has no s3tablescatalog.
func (s *Service) Unmounted(ctx context.Context, name catalog.Table) (bool, error) {
	table, err := s.unmountedTable(ctx, name)
	return table != nil, err
}

func (s *Service) unmountedTable(ctx context.Context, name catalog.Table) (*s3tables.GetTableOutput, error) {
	if !name.Catalog.IsS3Tables() {
		return nil, nil
	}
	if _, err := s.glue.Database(ctx, name.Catalog, name.Database); !errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	table, err := s.getS3Table(ctx, name)
	if fault.Is(err, "NotFoundException") {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the Data Catalog does not show the view's namespace, "+
			"and looking for the view in its table bucket failed: %w", err)
	}
	return table, nil
}

// List returns the views of a database, or of the whole catalog if database is empty.
func (s *Service) List(ctx context.Context, in catalog.ID, database string) ([]View, error) {
	databases := []string{database}
	if database == "" {
		listed, err := s.glue.Databases(ctx, in)
		if err != nil {
			return nil, fmt.Errorf("listing the databases of catalog %s: %w", in, err)
		}
		databases = nil
		for _, d := range listed {
			// What a resource link shows belongs to its target.
			if d.TargetDatabase == nil {
				databases = append(databases, aws.ToString(d.Name))
			}
		}
	}
	var views []View
	for _, database := range databases {
		tables, err := s.glue.Tables(ctx, in, database)
		if err != nil {
			return nil, fmt.Errorf("listing the tables of database %s: %w", database, err)
		}
		for _, table := range tables {
			if aws.ToBool(table.IsMaterializedView) {
				views = append(views, newView(catalog.Table{
					Catalog:  in,
					Database: database,
					Name:     aws.ToString(table.Name),
				}, &table))
			}
		}
	}
	return views, nil
}

func newView(name catalog.Table, table *types.Table) View {
	v := View{Table: name, Query: glue.SparkQuery(table), created: aws.ToTime(table.CreateTime)}
	v.registered = table.IsRegisteredWithLakeFormation
	if storage := table.StorageDescriptor; storage != nil {
		v.Location = aws.ToString(storage.Location)
		for _, column := range storage.Columns {
			if name := aws.ToString(column.Name); !strings.HasPrefix(name, glue.InternalPrefix) {
				v.Columns = append(v.Columns, glue.Column{Name: name, Type: aws.ToString(column.Type)})
			}
		}
	}
	definition := table.ViewDefinition
	if definition == nil {
		return v
	}
	v.Definer = aws.ToString(definition.Definer)
	v.Schedule = Schedule(time.Duration(aws.ToInt64(definition.RefreshSeconds)) * time.Second)
	v.Sources, v.Managed = glue.SubObjects(table), aws.ToBool(definition.IsManaged)
	return v
}

// QueryDigest changes when AWS's copy of the query does. AWS may rewrite the
// text it was sent, so drift is a change of this digest, not a difference from
// the configuration.
func (v View) QueryDigest() string {
	if statement, err := sqltext.Parse(sqltext.Spark, v.Query); err == nil {
		return digest.Of(statement.Normal())
	}
	return digest.Of(v.Query)
}

// Aliases works out the catalog aliases that the query needs beyond the
// built-in ones, by matching the names in it with the view's sources.
func (v View) Aliases() map[string]catalog.ID {
	q, err := scanQuery(v.Query)
	if err != nil {
		return nil
	}
	aliases := map[string]catalog.ID{}
	builtIn := Spec{View: v.Table}.catalogs()
	for _, parts := range q.statement.Tables() {
		if len(parts) != 3 {
			continue
		}
		matches := slices.DeleteFunc(slices.Clone(v.Sources), func(t catalog.Table) bool {
			return t.Database != parts[1] || t.Name != parts[2]
		})
		if _, known := builtIn[parts[0]]; !known && parts[0] != sessionCatalog && len(matches) == 1 {
			aliases[parts[0]] = matches[0].Catalog
		}
	}
	return aliases
}

// incarnation tells a view from another that later has its name.
func (v View) incarnation() string {
	return digest.Of(v.created.UTC().Format(time.RFC3339Nano), v.QueryDigest(), v.Definer)
}
