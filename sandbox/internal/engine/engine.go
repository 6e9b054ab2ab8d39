// Package engine runs Athena's and Spark's statements against the Data Catalog,
// as a caller whom IAM and Lake Formation must allow.
//
// It reads and writes tables' files in the account's S3, and hands DuckDB only what a query's
// caller may read. Its methods are called with the account's lock held. A statement releases
// the lock for slow work, so the catalog may change under it: see concurrency.go.
package engine

import (
	"context"
	"errors"
	"time"

	"lakehouse-sandbox/internal/duck"
	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/s3tables"
	"lakehouse-sandbox/internal/sqldata"
	"lakehouse-sandbox/internal/sqlparse"
	"lakehouse-sandbox/internal/wire"
)

var timeLimit = wire.DurationSwitch("statement_time_limit", 30*time.Second,
	"How long one statement may work before it fails with a time-out.")

// The limits on rows in memory, as sqldata.Size counts them.
const (
	// maxResultBytes is for what a query returns.
	maxResultBytes = 128 << 20
	// maxWorkingBytes is for what a statement writes, and for each view or table that it must hold whole.
	maxWorkingBytes = 512 << 20
)

// Services are what the engine stands on.
type Services struct {
	Env           *wire.Env
	IAM           *iam.Service
	S3            *s3.Service
	S3Tables      *s3tables.Service
	Glue          *glue.Service
	LakeFormation *lakeformation.Service
	Peers         wire.Peers[Engine]
}

// Engine runs statements in one account and Region.
type Engine struct {
	Services
	// The maps are keyed by Glue's table id.
	views map[string]*viewDefinition
	// examined holds the URLs of the files that OPTIMIZE has written or seen to be compact.
	examined map[string]map[string]bool
	// turns has, while a statement has the turn to commit to a table, a channel that is closed afterwards.
	turns map[string]chan struct{}
	// surveyed holds the rows that the last Survey read, so that asking often is cheap.
	surveyed map[string]Grid
}

// New returns the engine of the services.
func New(services Services) *Engine {
	e := &Engine{
		Services: services,
		views:    map[string]*viewDefinition{},
		examined: map[string]map[string]bool{},
		turns:    map[string]chan struct{}{},
	}
	e.Glue.OnDrop(func(t *glue.Table) {
		delete(e.views, t.ID)
		delete(e.examined, t.ID)
	})
	e.Glue.ValidateWith(e.validateView)
	return e
}

// Session says who runs a statement, and where unqualified names are looked for.
type Session struct {
	Caller            wire.Caller
	Catalog, Database string
	// TableLocation is where Athena's CREATE TABLE AS puts a table that names no location.
	TableLocation string
	// ScanLimit is how many bytes the statement may scan, or 0 for any number.
	ScanLimit int64
	// Spark is nil for Athena.
	Spark *Spark
}

// SessionCatalog is the name of Spark's built-in catalog.
const SessionCatalog = "spark_catalog"

// Spark is the configuration of a Glue job's session.
type Spark struct {
	GlueVersion float64
	// Extensions reports that Iceberg's SQL extensions are loaded.
	Extensions                bool
	ManagedViews, Incremental bool
	// HiveSources lets a materialized view read Hive tables, and HiveVersions lets such a view be refreshed.
	HiveSources, HiveVersions bool
	// RunByGlue marks one of Glue's own refreshes, which Lake Formation does not count as an external engine.
	RunByGlue bool
	// Catalogs is keyed by alias.
	Catalogs map[string]SparkCatalog
}

// SparkCatalog is one catalog of a Spark session.
type SparkCatalog struct {
	// ID is the Glue catalog's.
	ID, Warehouse string
	// LakeFormation reports that the catalog asks Lake Formation for credentials.
	LakeFormation bool
	// Broken is the error that any use of the catalog gives, if it is badly configured.
	Broken string
}

// Use applies Spark's USE, which names a catalog, a database or both.
func (s *Session) Use(name sqlparse.Name) {
	if _, isCatalog := s.Spark.Catalogs[name[0]]; isCatalog {
		s.Catalog, name = name[0], name[1:]
	}
	if len(name) > 0 {
		s.Database = name.Last()
	}
}

func (s *Session) dialect() sqlparse.Dialect {
	if s.Spark != nil {
		return sqlparse.Spark
	}
	return sqlparse.Athena
}

// Result is what a statement gives.
type Result struct {
	// Table is nil for a statement that returns no rows.
	Table *sqldata.Table
	// UpdateCount is set by a statement that writes rows.
	UpdateCount  *int64
	BytesScanned int64
	// RefreshType is FULL or INCREMENTAL after a refresh.
	RefreshType string
}

// Prepare parses a statement and the queries inside it, and refuses those that the dialect's engine lacks.
// It releases the account's lock meanwhile.
func (e *Engine) Prepare(sql string, dialect sqlparse.Dialect) (statement sqlparse.Statement, err error) {
	e.Env.Unlocked(func() { statement, err = parse(sql, dialect) })
	if s, ok := statement.(*sqlparse.Optimize); ok && s.Quote == refusedQuotes[optimizeQuoting.Get(e.Env)] {
		return nil, sqlparse.ErrorAt(sql, 0, "mismatched input: OPTIMIZE does not take these quotes around %s", s.Table)
	}
	return statement, err
}

func parse(sql string, dialect sqlparse.Dialect) (sqlparse.Statement, error) {
	statement, err := sqlparse.Parse(sql, dialect)
	if err != nil {
		return nil, err
	}
	if dialect == sqlparse.Athena && isMaterializedViewDDL(statement) {
		return nil, errors.New("Queries of this type are not supported") //nolint:staticcheck // Athena's text
	}
	for _, query := range queriesOf(statement, dialect) {
		// Other errors are not syntax, and belong to the execution.
		if _, err := duck.Parse(context.Background(), query, dialect); errors.As(err, new(*sqlparse.SyntaxError)) {
			return nil, err
		}
	}
	return statement, nil
}

func queriesOf(statement sqlparse.Statement, dialect sqlparse.Dialect) (queries []string) {
	var query string
	switch s := statement.(type) {
	case *sqlparse.Select:
		query = s.Query
	case *sqlparse.Insert:
		query = s.Query
	case *sqlparse.CreateTable:
		query = s.Query
	case *sqlparse.CreateView:
		query = s.Query
	case *sqlparse.CreateMaterializedView:
		query = s.Query
	case *sqlparse.Explain:
		return queriesOf(s.Statement, dialect)
	case *sqlparse.Optimize:
		if s.Where != "" {
			query = predicateQuery(s.Where)
		}
	case *sqlparse.Change:
		for i := range s.Clauses {
			queries = append(queries, clauseQuery(s, i, dialect))
		}
	}
	if query != "" {
		return []string{query}
	}
	return queries
}

// run is one statement in progress.
type run struct {
	*Engine
	Session
	ctx    context.Context //nolint:containedctx // it lives as long as the statement
	result *Result
	// depth counts the views being read.
	depth int
	// turn is the id of the table at which the statement has the turn, if any.
	turn string
	// pinned holds the Iceberg tables that the statement has found, by Glue's id.
	pinned map[string]relation
}

// as continues the statement in another session, such as a view's.
func (r *run) as(session Session) *run {
	inner := *r
	inner.Session = session
	inner.ScanLimit = 0 // the outer query checks the total
	return &inner
}

// at continues the statement with the services of the account that owns an object, as the same caller.
func (r *run) at(object glue.Name) *run {
	owner := r.Peers.Get(r.Glue.Owner(object))
	if owner == nil || owner == r.Engine {
		return r
	}
	inner := *r
	inner.Engine = owner
	return &inner
}

// Run runs a prepared statement. Once ctx is cancelled, under the account's lock, it commits nothing.
func (e *Engine) Run(ctx context.Context, session Session, statement sqlparse.Statement) (Result, *Failure) {
	return e.start(ctx, session, func(r *run) error { return r.execute(statement) })
}

func (r *run) execute(statement sqlparse.Statement) error {
	if r.Spark != nil && isMaterializedViewDDL(statement) {
		if err := r.Spark.checkMaterializedViews(); err != nil {
			return err
		}
	}
	switch s := statement.(type) {
	case *sqlparse.Select:
		return r.selectRows(s)
	case *sqlparse.Explain:
		return r.explain(s)
	case *sqlparse.Insert:
		return r.insert(s)
	case *sqlparse.Change:
		return r.change(s)
	case *sqlparse.CreateDatabase:
		return r.createDatabase(s)
	case *sqlparse.DropDatabase:
		return r.dropDatabase(s)
	case *sqlparse.CreateTable:
		return r.createTable(s)
	case *sqlparse.Drop:
		return r.drop(s)
	case *sqlparse.AddColumns:
		return r.addColumns(s)
	case *sqlparse.DropColumn:
		return r.dropColumn(s)
	case *sqlparse.ChangeColumn:
		return r.changeColumn(s)
	case *sqlparse.SetProperties:
		return r.setProperties(s)
	case *sqlparse.AddPartitions:
		return r.addPartitions(s)
	case *sqlparse.DropPartitions:
		return r.dropPartitions(s)
	case *sqlparse.SetLocation:
		return r.setLocation(s)
	case *sqlparse.RepairTable:
		return r.repairTable(s)
	case *sqlparse.CreateView:
		return r.createView(s)
	case *sqlparse.CreateMaterializedView:
		return r.createMaterializedView(s)
	case *sqlparse.AlterMaterializedView:
		return r.alterMaterializedView(s)
	case *sqlparse.RefreshMaterializedView:
		return r.refreshMaterializedView(s)
	case *sqlparse.Show:
		return r.show(s)
	case *sqlparse.Describe:
		return r.describe(s)
	case *sqlparse.Optimize:
		return r.optimize(s)
	case *sqlparse.Vacuum:
		return r.vacuum(s)
	default:
		return unsupportedf("%s is not supported here", statement.Kind())
	}
}
