package engine

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"lakehouse-sandbox/internal/duck"
	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/iceberg"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/sqldata"
	"lakehouse-sandbox/internal/sqlparse"
	"lakehouse-sandbox/internal/wire"
)

// The rules in this file are those of https://docs.aws.amazon.com/glue/latest/dg/materialized-views.html.
const (
	bookkeepingPrefix = "__ivm"
	gluePrincipal     = "glue.amazonaws.com"
	maxSources        = 10
	fullRefresh       = "FULL"
)

var (
	bookkeepingVisible = wire.BoolSwitch("mv_ivm_columns_selectable", false,
		"Queries see a materialized view's __ivm columns, which GetTable always lists. AWS's behaviour is unknown.")
	nestedViews  = wire.BoolSwitch("mv_nested", false, "A materialized view may read another. AWS's guides disagree.")
	canReplace   = wire.BoolSwitch("mv_create_or_replace", false, "Glue takes CREATE OR REPLACE MATERIALIZED VIEW, which AWS documents only for EMR.")
	takesMinutes = wire.BoolSwitch("mv_schedule_minutes", true, "A materialized view's schedule may be given in MINUTES. AWS's behaviour is unknown.")
	storedQuery  = wire.ChoiceSwitch("mv_query_text",
		"How GetTable returns a materialized view's query: as it was written, with other spacing and no comments, or not at all. AWS's behaviour is unknown.",
		"original", "respaced", "absent")
)

var (
	takesTransforms = wire.BoolSwitch("mv_partition_transforms", true,
		"A materialized view may be partitioned by a transform. AWS documents only columns.")
	managedFails = wire.BoolSwitch("mv_managed_creation_fails", false,
		"Glue fails to compute a new managed materialized view, and leaves its empty table.")
)

var refreshRefusesWith = wire.BoolSwitch("mv_refresh_refuses_with", false,
	"A refresh fails if the materialized view's query starts with WITH. AWS's guides say only that it runs in full.")

var (
	plainIdentifier  = regexp.MustCompile(`^\w+$`)
	nondeterministic = []string{"rand", "random", "randn", "uuid", "now", "today", "current_timestamp", "current_date", "shuffle", "monotonically_increasing_id"}
)

func isMaterializedViewDDL(statement sqlparse.Statement) bool {
	return strings.HasSuffix(statement.Kind(), sqlparse.MaterializedViewObject)
}

func (s *Spark) checkMaterializedViews() error {
	const parseError = "[PARSE_SYNTAX_ERROR] Syntax error at or near 'MATERIALIZED': "
	_, hasCatalog := s.Catalogs[SessionCatalog]
	switch {
	case s.GlueVersion < 5.1:
		return failf(TypeSyntax, parseError+"materialized views need Glue 5.1 or later")
	case !s.Extensions:
		return failf(TypeSyntax, parseError+"spark.sql.extensions lacks Iceberg's extensions")
	case !hasCatalog:
		return failf(TypeUser, "Materialized views need the job argument --enable-glue-datacatalog")
	}
	return nil
}

func (r *run) checkSchedule(every time.Duration, inMinutes bool) error {
	shortest := time.Hour
	if r.Spark.GlueVersion >= 6 {
		shortest = 10 * time.Minute
	}
	switch {
	case inMinutes && !takesMinutes.Get(r.Env):
		return failf(TypeSyntax, "[PARSE_SYNTAX_ERROR] Syntax error at or near 'MINUTES'")
	case every != 0 && (every < shortest || every > 90*24*time.Hour):
		return failf(TypeUser, "The refresh interval must be between %d minutes and 90 days", int(shortest.Minutes()))
	}
	return nil
}

func (r *run) checkDefinition(s *sqlparse.CreateMaterializedView, q *boundQuery) error {
	shape := q.parsed.Shape
	refuse := func(what string) error { return unsupportedf("A materialized view's query cannot use %s", what) }
	if shape.Sorted || shape.Limited {
		return refuse("ORDER BY, SORT BY, CLUSTER BY, LIMIT or OFFSET")
	}
	for _, name := range nondeterministic {
		if shape.Functions[name] || strings.HasPrefix(name, "current_") && shape.Columns[name] {
			return refuse("the non-deterministic function " + name)
		}
	}
	identifiers := slices.Clone(s.Name)
	for _, ref := range q.parsed.Tables {
		if identifiers = append(identifiers, ref.Name...); len(ref.Name) != 3 {
			return refuse(ref.Name.String() + ", which is not a three-part name")
		}
	}
	for _, c := range q.Columns {
		if identifiers = append(identifiers, c.Name); strings.HasPrefix(strings.ToLower(c.Name), bookkeepingPrefix) {
			return refuse("the reserved prefix " + bookkeepingPrefix)
		}
	}
	if err := checkColumns(q.Columns); err != nil {
		return err
	}
	if i := slices.IndexFunc(identifiers, func(name string) bool { return !plainIdentifier.MatchString(name) }); i >= 0 {
		return refuse("the identifier '" + identifiers[i] + "': only letters, digits and underscores are allowed")
	}
	if len(r.arnsOf(q.sources)) > maxSources {
		return refuse("more than 10 tables")
	}
	return r.checkSources(q.sources)
}

func (r *run) checkSources(sources []*relation) error {
	for _, t := range sources {
		if t.materialized && !nestedViews.Get(r.Env) {
			return unsupportedf("A materialized view cannot read the materialized view %s", t)
		}
		// https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-spark-materialized-views.html
		if t.isHive() && !r.Spark.HiveSources {
			return unsupportedf("The Hive table %s can be a source only with spark.sql.materializedView.v1SourceTables.enabled", t)
		}
		if r.at(t.object).LakeFormation.Decide(r.Caller.ARN, t.object, lakeformation.Select).Cells != nil {
			return wire.Deniedf("Insufficient Lake Formation permission(s) on %s: the definer needs SELECT without row or column filters", t.object.Table)
		}
	}
	return nil
}

// storedColumns adds the columns that AWS keeps for incremental refresh. The sandbox leaves them NULL.
func storedColumns(q *boundQuery) []sqldata.Field {
	columns := slices.Clone(q.Columns)
	for _, name := range q.parsed.Shape.Sums {
		if i := sqldata.Index(q.Columns, name); i >= 0 {
			columns = append(columns, sqldata.Field{Name: bookkeepingPrefix + "_s_" + name, Type: q.Columns[i].Type})
		}
	}
	return append(columns, sqldata.Field{Name: bookkeepingPrefix + "_num_rec", Type: sqldata.Type{Kind: sqldata.BigInt}})
}

func padded(rows sqldata.Rows, width int) sqldata.Rows {
	return sqldata.Convert(rows, func(row sqldata.Row) (sqldata.Row, error) {
		return append(row, make(sqldata.Row, width-len(row))...), nil
	})
}

func (r *run) representation(query string) glue.ViewRepresentation {
	switch storedQuery.Get(r.Env) {
	case "absent":
		query = ""
	case "respaced":
		query = respaced(query, sqlparse.Spark)
	}
	return glue.ViewRepresentation{Dialect: "SPARK", DialectVersion: "1.0", ViewOriginalText: query, ViewExpandedText: query}
}

func (r *run) checkCreation(s *sqlparse.CreateMaterializedView, p place) error {
	switch {
	case s.Replace && !canReplace.Get(r.Env):
		return failf(TypeSyntax, "[PARSE_SYNTAX_ERROR] Syntax error at or near 'MATERIALIZED': CREATE OR REPLACE is not supported")
	case s.Managed && (r.Spark.GlueVersion < 6 || !r.Spark.ManagedViews || !p.inTableBucket() || s.Replace):
		return unsupportedf("A managed materialized view needs Glue 6.0, a table bucket and spark.sql.mv.managed.enabled=true, and cannot be replaced")
	case !takesTransforms.Get(r.Env) && slices.ContainsFunc(s.Partitions, func(p sqlparse.Partition) bool { return p.Transform != "identity" }):
		return failf(TypeSyntax, "[PARSE_SYNTAX_ERROR] Syntax error at or near '(': PARTITIONED BY takes only columns")
	case !p.inTableBucket() && r.defaultLocation(p) == "":
		return failf(TypeUser, "Cannot derive default warehouse location, warehouse path must not be null or empty")
	}
	// Seen on AWS: PassRole is needed even for a view with no schedule.
	return cmp.Or(r.checkSchedule(s.Every, s.InMinutes), r.IAM.PassRole(r.Caller, r.Caller.ARN, gluePrincipal))
}

func (r *run) createMaterializedView(s *sqlparse.CreateMaterializedView) error {
	p, err := r.placeOf(s.Name)
	if err != nil {
		return err
	}
	old := r.Glue.Table(p.object)
	switch err := r.checkCreation(s, p); {
	case err != nil:
		return err
	case old != nil && s.IfNotExists:
		return nil
	case old != nil && (!s.Replace || !old.IsMaterializedView || old.ViewDefinition.IsManaged):
		return errExists(p)
	}
	q, err := r.bind(s.Query, nil)
	if err != nil {
		return err
	}
	defer q.Close()
	if err := r.checkDefinition(s, q); err != nil {
		return err
	}
	rows, err := r.evaluate(q, q.Columns, maxWorkingBytes)
	if err != nil {
		return err
	}
	columns := storedColumns(q)
	definition := &glue.ViewDefinition{
		Definer: r.Caller.ARN, IsManaged: s.Managed, RefreshSeconds: int64(s.Every.Seconds()), SubObjects: r.arnsOf(q.sources),
		Representations: []glue.ViewRepresentation{r.representation(s.Query)},
	}
	data := &sqldata.Stream{Columns: columns, Rows: padded(rows, len(columns))}
	view := &viewDefinition{query: s.Query, session: r.Session}
	var t *relation
	if old != nil {
		t, err = r.replaceMaterialized(s.Name, data)
	} else {
		t, err = r.newMaterialized(p, s, definition, view, data)
	}
	if err != nil {
		return err
	}
	t.entry.ViewDefinition, r.views[t.entry.ID] = definition, view
	noteRefresh(t, q.sources, fullRefresh)
	return nil
}

func (r *run) newMaterialized(p place, s *sqlparse.CreateMaterializedView, definition *glue.ViewDefinition, view *viewDefinition, data *sqldata.Stream) (*relation, error) {
	def, err := icebergDefinition(data.Columns, s.Partitions, s.Properties)
	if err != nil {
		return nil, err
	}
	in := glue.NewTable{TableInput: glue.TableInput{Name: p.object.Table, Description: s.Comment, ViewDefinition: definition}, Iceberg: &def, Materialized: true}
	if !p.inTableBucket() {
		in.StorageDescriptor = &glue.StorageDescriptor{Location: r.defaultLocation(p)}
	}
	entry, err := r.Glue.CreateTable(r.Caller, p.database(), in)
	if err != nil {
		return nil, err
	}
	// The view can be refreshed from here on, while its first rows are still being written.
	r.views[entry.ID] = view
	if s.Managed && managedFails.Get(r.Env) {
		// Documented: Glue makes the table first, and reports in its status why it could not fill it.
		const why = "Glue could not compute the managed materialized view"
		entry.FailCreation(why)
		return nil, failf(TypeUser, why)
	}
	return r.fill(p, entry, data.Rows)
}

func (r *run) replaceMaterialized(name sqlparse.Name, data *sqldata.Stream) (*relation, error) {
	t, granted, err := r.materializedView(name, lakeformation.Alter)
	if err != nil {
		return nil, err
	}
	fields, _ := iceberg.AssignIDs(iceberg.FromSQL(data.Columns), t.metadata.LastColumnID())
	return t, r.storeIceberg(t, granted.as, data.Rows, true, iceberg.ChangeColumns(t.metadata, fields)...)
}

// noteRefresh records which snapshots the view now reflects.
func noteRefresh(t *relation, sources []*relation, kind string) {
	definition := t.entry.ViewDefinition
	definition.LastRefreshType, definition.ViewVersionID, definition.SubObjectVersionIDs = kind, iceberg.CurrentSnapshotID(t.metadata), nil
	seen := map[glue.Name]bool{}
	for _, source := range sources {
		version := int64(iceberg.NoSnapshot)
		if source.metadata != nil {
			version = iceberg.CurrentSnapshotID(source.metadata)
		}
		if !seen[source.object] {
			seen[source.object], definition.SubObjectVersionIDs = true, append(definition.SubObjectVersionIDs, version)
		}
	}
}

func (r *run) materializedView(name sqlparse.Name, permission lakeformation.Permission) (*relation, access, error) {
	t, err := r.find(name)
	if err != nil {
		return nil, access{}, err
	}
	if !t.materialized || t.metadata == nil {
		return nil, access{}, unsupportedf("'%s' is not a materialized view", t)
	}
	granted, err := r.open(t, permission)
	return t, granted, err
}

func (r *run) alterMaterializedView(s *sqlparse.AlterMaterializedView) error {
	t, _, err := r.materializedView(s.Name, lakeformation.Alter)
	if err = cmp.Or(err, r.checkSchedule(s.Every, s.InMinutes)); err != nil {
		return err
	}
	t.entry.ViewDefinition.RefreshSeconds = int64(s.Every.Seconds())
	return nil
}

func (r *run) refreshMaterializedView(s *sqlparse.RefreshMaterializedView) error {
	t, granted, err := r.materializedView(s.Name, lakeformation.Insert)
	if err != nil {
		return err
	}
	if t.entry.ViewDefinition.IsManaged {
		return unsupportedf("Only Glue refreshes the managed materialized view %s", t)
	}
	return r.refresh(t, granted, s.Full || !r.Spark.Incremental, r.views[t.entry.ID].session.Spark)
}

// otherAggregates are those that rule out an incremental refresh: all but SUM and COUNT.
var otherAggregates = []string{"avg", "mean", "min", "max", "arg_min_null", "arg_max_null", "stddev", "variance", "median", "first", "last", "any_value", "collect_list", "collect_set", "array_agg", "approx_count_distinct"}

// incremental follows https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-spark-materialized-views.html.
func incremental(shape duck.Shape, sources []*relation) bool {
	aggregates := shape.Grouped || shape.Functions["sum"] || shape.Functions["count"] || shape.Functions["count_star"]
	blocked := shape.Blocks != 1 || shape.OuterJoin || shape.Distinct || shape.Window || shape.Join && aggregates ||
		slices.ContainsFunc(slices.Collect(maps.Keys(shape.Functions)), func(name string) bool { return slices.Contains(otherAggregates, name) })
	return !blocked && !slices.ContainsFunc(sources, func(t *relation) bool {
		return t.metadata == nil || !aggregates && t.metadata.Version() < 3
	})
}

// refresh always computes the whole view. The type that it reports is the one that AWS's rules allow.
// The query's catalog aliases are those of spark.
func (r *run) refresh(t *relation, granted access, full bool, spark *Spark) error {
	view := r.views[t.entry.ID]
	session := view.session
	session.Caller, session.Spark = r.Caller, spark
	q, err := r.as(session).bind(view.query, nil)
	if err != nil {
		return err
	}
	defer q.Close()
	if err := r.checkSources(q.sources); err != nil {
		return err
	}
	if slices.ContainsFunc(q.sources, (*relation).isHive) && !spark.HiveVersions {
		return unsupportedf("A view of a Hive table can be refreshed only with spark.sql.materializedView.v1ETagVersioning.enabled")
	}
	tokens, _ := sqlparse.Lex(view.query, sqlparse.Spark) // it has been parsed
	if refreshRefusesWith.Get(r.Env) && strings.EqualFold(view.query[tokens[0].Start:tokens[0].Stop], "with") {
		return unsupportedf("The materialized view %s cannot be refreshed, because its query has a WITH clause", t)
	}
	columns := slices.DeleteFunc(slices.Clone(t.columns), func(c sqldata.Field) bool { return strings.HasPrefix(c.Name, bookkeepingPrefix) })
	if !slices.EqualFunc(q.Columns, columns, func(a, b sqldata.Field) bool { return strings.EqualFold(a.Name, b.Name) }) {
		return failf(TypeUser, "The columns of the query no longer match those of the materialized view %s; create it again", t)
	}
	rows, err := r.evaluate(q, columns, maxWorkingBytes)
	if err != nil {
		return err
	}
	if err := r.store(t, granted.as, padded(rows, len(t.columns)), true); err != nil {
		return err
	}
	if r.result.RefreshType = fullRefresh; !full && incremental(q.parsed.Shape, q.sources) {
		r.result.RefreshType = "INCREMENTAL"
	}
	noteRefresh(t, q.sources, r.result.RefreshType)
	return nil
}

// Definer returns the role that a materialized view is refreshed as, or Glue's error. It checks no access.
func (e *Engine) Definer(view glue.Name) (string, error) {
	entry := e.Glue.Table(view)
	switch {
	case entry == nil:
		return "", wire.Errorf(http.StatusBadRequest, glue.CodeNotFound, "Table %s not found.", view.Table)
	case !entry.IsMaterializedView:
		return "", wire.Errorf(http.StatusBadRequest, glue.CodeInvalidInput, "Table %s is not a materialized view.", view.Table)
	}
	return entry.ViewDefinition.Definer, nil
}

// Refresh refreshes a materialized view as Glue does: as its definer, and with Lake Formation's credentials where there are any.
func (e *Engine) Refresh(ctx context.Context, view glue.Name, full bool) (Result, *Failure) {
	definer, err := e.Definer(view)
	if err != nil {
		return Result{}, asFailure(err)
	}
	role, err := e.IAM.AssumeForService(definer, gluePrincipal, "GlueMaterializedViewRefresh")
	if err != nil {
		return Result{}, asFailure(failf(TypeUser, "Role %s should be given assume role permissions for Glue Service.", definer))
	}
	role.Region = e.Env.Region
	stored := e.views[e.Glue.Table(view).ID].session
	spark := *stored.Spark
	spark.RunByGlue = true
	spark.Catalogs = map[string]SparkCatalog{"": {ID: view.Catalog, LakeFormation: true}}
	for alias, catalog := range stored.Spark.Catalogs {
		catalog.LakeFormation = true
		spark.Catalogs[alias] = catalog
	}
	return e.start(ctx, Session{Caller: role, Database: view.Database, Spark: &spark}, func(r *run) error {
		t, granted, err := r.materializedView(sqlparse.Name{view.Table}, lakeformation.Insert)
		if err != nil {
			return err
		}
		return r.refresh(t, granted, full, &spark)
	})
}
