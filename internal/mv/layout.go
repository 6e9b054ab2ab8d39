package mv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/iceberg"
	"terraform-provider-lakehouse/internal/sqltext"
)

// managedSetting lets a job create a view that only Glue writes to.
const managedSetting = "spark.sql.mv.managed.enabled"

// ManagedGlueVersion is the first that has managed views.
var ManagedGlueVersion = GlueVersion{Major: 6}

// Layout is how a view's rows are stored. It is fixed when the view is built.
type Layout struct {
	Managed     bool
	PartitionBy []iceberg.Term
	Properties  map[string]string
}

// clauses is empty for the zero Layout.
func (l Layout) clauses() (sql string) {
	var terms, properties []string
	for _, term := range l.PartitionBy {
		terms = append(terms, term.Spark())
	}
	for _, key := range slices.Sorted(maps.Keys(l.Properties)) {
		properties = append(properties, sqltext.SparkLiteral(key)+" = "+sqltext.SparkLiteral(l.Properties[key]))
	}
	if len(terms) > 0 {
		sql += " PARTITIONED BY (" + strings.Join(terms, ", ") + ")"
	}
	if len(properties) > 0 {
		sql += " TBLPROPERTIES (" + strings.Join(properties, ", ") + ")"
	}
	return sql
}

func (l Layout) verb() string {
	if l.Managed {
		return "CREATE MANAGED MATERIALIZED VIEW "
	}
	return "CREATE MATERIALIZED VIEW "
}

var errRiskyLayout = errors.New("nothing was dropped. AWS checks a layout only after the drop, and the view as it is now " +
	"could not be built again if it refused. Apply the change of query or definer first, and then that of managed, partition_by or properties")

// risksLayout reports whether next has a layout that no build has proved, and a trial of its query would not prove that old can be built.
func risksLayout(old, next Spec) bool {
	untried := next.Managed && !old.Managed || next.clauses() != "" && next.clauses() != old.clauses()
	old.Layout = next.Layout
	return untried && old.Query.Text() != "" && NeedsRebuild(old, next)
}

// CheckManaged reports whether the view can be a managed one, if it is to be.
func (spec Spec) CheckManaged() error {
	switch {
	case spec.Managed && !spec.View.Catalog.IsS3Tables():
		return errors.New("AWS manages a view only on S3 Tables; set catalog to a table bucket's, or leave managed out")
	case spec.Managed && spec.Glue.Major < ManagedGlueVersion.Major:
		return fmt.Errorf("a managed view needs Glue %s; raise glue_version, or leave it out", ManagedGlueVersion)
	}
	return nil
}

// CheckPartitions returns an error if the query's result surely lacks a partition column,
// and a doubt if AWS may refuse a term.
func (spec Spec) CheckPartitions() (doubt, err error) {
	var names []string
	if spec.Query.Text() != "" {
		if outputs, exact := spec.Query.statement.Outputs(nil); exact {
			for _, output := range outputs {
				names = append(names, output.Name)
			}
		}
	}
	for _, term := range spec.PartitionBy {
		column, _, _ := strings.Cut(strings.ToLower(term.Column), ".")
		if len(names) > 0 && !slices.Contains(names, "") && !slices.Contains(names, column) {
			return nil, fmt.Errorf("the query's result has no column %s; its columns are %s", column, strings.Join(names, ", "))
		}
		if !term.IsIdentity() {
			doubt = fmt.Errorf("AWS documents only plain columns here, and not %s. If it refuses, the apply fails, and a view that "+
				"exists is built again as it was. To be sure, compute the value in the query, and partition by that column", term)
		}
	}
	return doubt, nil
}

// ReadLayout reads a view's partitioning and all of its properties from its Iceberg metadata.
func (s *Service) ReadLayout(ctx context.Context, view View) (Layout, error) {
	layout := Layout{Managed: view.Managed}
	metadata, err := iceberg.NewClient(s.clients).Load(ctx, view.Table)
	if err != nil {
		return layout, fmt.Errorf("reading the metadata of %s: %w", view.Table, err)
	}
	layout.PartitionBy, layout.Properties = metadata.PartitionBy(), metadata.Properties
	return layout, nil
}

// removeIfUnfilled drops the table that Glue leaves when it cannot compute a new managed view, and says why it could not.
// https://docs.aws.amazon.com/lake-formation/latest/dg/materialized-views.html
func (c *change) removeIfUnfilled(ctx context.Context, view View) (failure error, removed bool) {
	if !view.Managed {
		return nil, false
	}
	entry, err := c.glue.TableWithStatus(ctx, view.Table)
	if err != nil || glue.Failure(entry) == nil || entry.Status.Action != types.ResourceActionCreate {
		return nil, false
	}
	failure = fmt.Errorf("computing the managed view: %w", glue.Failure(entry))
	if err = c.job.run(ctx, []string{Spec{View: view.Table}.dropSQL()}); err != nil {
		err = c.dropAsCaller(ctx, view, err)
	}
	if err != nil {
		return fmt.Errorf("%w\n\nIts empty table is still there, and has to be dropped: %w", failure, err), false
	}
	return failure, true
}
