package mv

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/digest"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/sqltext"
)

// sessionCatalog is Spark's own name for the default catalog's Hive tables.
const sessionCatalog = "spark_catalog"

// Spec is a view as it should be.
type Spec struct {
	View    catalog.Table
	Query   Query
	Definer string
	// Scratch is a folder that the definer may read and write.
	Scratch  catalog.Location
	Schedule Schedule
	Layout
	// Aliases name further catalogs for the query, or redefine the built-in names.
	Aliases map[string]catalog.ID
	Glue    GlueVersion
	// IAMAccess says whether IAM_ALLOWED_PRINCIPALS holds the view. If it is
	// nil, a new view is opened only when all its sources are open.
	IAMAccess *bool
	// Consent is who may read through the view what is hidden from them in its sources.
	Consent access.Consent
	// JobTags go on the Glue job, for cost reports and tag policies.
	JobTags map[string]string
	Job     JobOptions
}

// ParseScratch reads a scratch location that Spark's settings can hold.
func ParseScratch(text string) (catalog.Location, error) {
	location, err := catalog.ParseLocation(text)
	if err == nil && breaksConf(location.Prefix) {
		err = fmt.Errorf("%q has white space or quotes in it, which Glue cannot pass on to Spark; "+
			"choose another prefix", text)
	}
	return location, err
}

// CheckAlias reports whether a catalog can have this name in a query.
func CheckAlias(alias string) error {
	if alias == sessionCatalog {
		return fmt.Errorf("%s is Spark's own catalog; choose another alias", sessionCatalog)
	}
	return CheckIdentifier(alias)
}

// catalogs returns every alias that the job defines.
func (spec Spec) catalogs() map[string]catalog.ID {
	own, general := spec.View.Catalog, catalog.ID{Account: spec.View.Catalog.Account}
	all := map[string]catalog.ID{general.Spark(): general, own.Spark(): own}
	maps.Copy(all, spec.Aliases)
	return all
}

// CheckAliases reports an alias that AWS or the job cannot honour.
func (spec Spec) CheckAliases() error {
	own := spec.View.Catalog
	for _, alias := range slices.Sorted(maps.Keys(spec.Aliases)) {
		switch id := spec.Aliases[alias]; {
		case alias == own.Spark() && id != own:
			return fmt.Errorf("%s always means the view's own catalog, %s; give %s another alias", alias, own, id)
		case id.Account != own.Account:
			return fmt.Errorf("alias %s names a catalog of account %s, "+
				"and AWS needs a view's sources in the view's own account", alias, id.Account)
		}
	}
	return nil
}

// Sources returns the tables that the query reads. Names that lack a catalog
// come back in partial, resolved as the job would: AWS asks for three parts,
// because a scheduled refresh has no default catalog.
func (spec Spec) Sources() (sources []catalog.Table, partial []string, err error) {
	for _, name := range spec.Query.statement.Tables() {
		source, err := spec.source(name)
		if err != nil {
			return nil, nil, err
		}
		if len(name) < 3 {
			partial = append(partial, name.String())
		}
		if len(name) > 1 {
			sources = append(sources, source)
		}
	}
	return sources, partial, nil
}

// source is the table that a name in the query means. It is zero for a name of one part.
func (spec Spec) source(name sqltext.TableName) (catalog.Table, error) {
	switch len(name) {
	case 1:
		return catalog.Table{}, nil
	case 2:
		return catalog.Table{Catalog: spec.View.Catalog, Database: name[0], Name: name[1]}, nil
	case 3:
		catalogs := spec.catalogs()
		id, known := catalogs[name[0]]
		if name[0] == sessionCatalog {
			id, known = catalog.ID{Account: spec.View.Catalog.Account}, true
		}
		if !known {
			return catalog.Table{}, fmt.Errorf("the query reads %s, but no catalog is called %s there; use %s, "+
				"or add the name to catalog_aliases",
				name, name[0], strings.Join(slices.Sorted(maps.Keys(catalogs)), " or "))
		}
		return catalog.Table{Catalog: id, Database: name[1], Name: name[2]}, nil
	}
	return catalog.Table{}, fmt.Errorf("the query reads %s, but a source has a name of three parts, "+
		"such as %s.DATABASE.TABLE; a table's spark_name gives it", name, spec.View.Catalog.Spark())
}

func (spec Spec) asksForIAM() bool { return spec.IAMAccess != nil && *spec.IAMAccess }

// definition is equal for two specs if one view satisfies both, schedule and
// access aside. A job's record holds it, so what goes into it must stay as it is.
func (spec Spec) definition() string {
	account, _, role, _ := principal.ID(catalog.Trim(spec.Definer)).IAM()
	parts := []string{spec.Query.statement.Normal(), account, strings.ToLower(role)}
	sources, _, _ := spec.Sources() // an unresolvable query has no sources to tell apart
	for _, source := range sources {
		name := source.Database + "." + source.Name
		if !source.Catalog.IsDefault() {
			name = source.Catalog.Path() + "." + name
		}
		parts = append(parts, name)
	}
	if spec.Managed || spec.clauses() != "" {
		parts = append(parts, spec.verb()+spec.clauses())
	}
	return digest.Of(parts...)
}

// NeedsRebuild reports whether going from one spec to the other drops the view.
func NeedsRebuild(from, to Spec) bool { return from.definition() != to.definition() }

func (spec Spec) sparkName() string {
	return sqltext.Backticks(spec.View.Catalog.Spark(), spec.View.Database, spec.View.Name)
}

func (spec Spec) createSQL() string {
	head := spec.verb() + spec.sparkName() + spec.clauses()
	if spec.Schedule != 0 {
		head += " " + spec.Schedule.clause()
	}
	return head + " AS\n" + spec.Query.Text()
}

func (spec Spec) dropSQL() string { return "DROP MATERIALIZED VIEW " + spec.sparkName() }

// rescheduleSQL is one statement, so that a refusal leaves the old schedule. ADD also changes a schedule:
// https://docs.aws.amazon.com/emr/latest/ReleaseGuide/emr-spark-materialized-views.html
func (spec Spec) rescheduleSQL() string {
	alter := "ALTER MATERIALIZED VIEW " + spec.sparkName()
	if spec.Schedule == 0 {
		return alter + " DROP SCHEDULE"
	}
	return alter + " ADD " + spec.Schedule.clause()
}

const (
	extensionsSetting     = "spark.sql.extensions"
	defaultCatalogSetting = "spark.sql.defaultCatalog"
	catalogSettings       = "spark.sql.catalog."
)

// viewSettings are those that the user's own may override.
var viewSettings = map[string]string{
	"spark.sql.optimizer.answerQueriesWithMVs.enabled":                    "true",
	"spark.sql.materializedViews.metadataCache.enabled":                   "true",
	"spark.sql.optimizer.incrementalMVRefresh.enabled":                    "true",
	"spark.sql.optimizer.incrementalMVRefresh.deltaThresholdCheckEnabled": "false",
	// A view of a Hive table needs these two, by the EMR guide.
	"spark.sql.materializedView.v1SourceTables.enabled":   "true",
	"spark.sql.materializedView.v1ETagVersioning.enabled": "true",
}

// sparkConf is the value of the job's --conf argument. governed holds the
// catalogs whose data is reached with credentials from Lake Formation.
func (spec Spec) sparkConf(region string, governed map[catalog.ID]bool) string {
	settings := []string{extensionsSetting + "=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"}
	catalogs := spec.catalogs()
	for _, alias := range slices.Sorted(maps.Keys(catalogs)) {
		id, key := catalogs[alias], catalogSettings+alias
		settings = append(settings,
			key+"=org.apache.iceberg.spark.SparkCatalog",
			key+".type=glue",
			key+".warehouse="+spec.Scratch.Join("warehouse").String(),
			key+".glue.region="+region,
			key+".glue.id="+id.Glue(),
			key+".glue.account-id="+id.Account,
		)
		if governed[id] {
			settings = append(settings, key+".glue.lakeformation-enabled=true", key+".client.region="+region)
		}
	}
	settings = append(settings, defaultCatalogSetting+"="+spec.View.Catalog.Spark())
	rest := maps.Clone(viewSettings)
	if spec.Managed {
		rest[managedSetting] = "true"
	}
	maps.Copy(rest, spec.Job.SparkConf)
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		settings = append(settings, key+"="+rest[key])
	}
	return strings.Join(settings, " --conf ")
}
