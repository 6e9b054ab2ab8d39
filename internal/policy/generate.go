package policy

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
)

// Generate returns the least-privilege policy for an intent, and warnings
// about it. The order and repetition of the intent's lists make no difference.
// Its error is [Problems].
func Generate(in Intent) (Document, []Problem, error) {
	if faults := in.check(); len(faults) > 0 {
		return nil, nil, faults
	}
	g := generator{Intent: in, builder: builder{drafts: map[draftKey]*Statement{}}}
	for _, t := range in.targets() {
		g.glue(t)
		if t.Catalog.IsS3Tables() {
			g.s3Tables(t)
		} else if t.access == Maintain {
			g.optimizerLogs()
		}
	}
	for _, a := range in.Allow {
		switch a.Access {
		case CatalogAdmin:
			g.catalogAdmin(a)
		case Review:
			g.review()
		case LakeFormationRole:
			g.registrationRole(a)
		default:
			g.data(a)
		}
	}
	g.athena()
	g.glueJob()
	g.kms()
	return g.document(), in.warnings(), nil
}

type generator struct {
	Intent
	builder
}

// target is one table. An empty name stands for every table, and an empty
// database for every database.
type target struct {
	access Access
	catalog.Table
	// governed is set if Lake Formation guards its data.
	governed bool
}

// targets flattens the entries, leaving out what a wider entry of the same kind covers.
func (in Intent) targets() []target {
	set := map[target]bool{}
	for _, a := range in.Allow {
		if _, onTables := profiles[a.Access]; !onTables {
			continue
		}
		names := a.Tables
		if names == nil {
			names = []string{""}
		}
		for _, name := range names {
			// Glue folds names to lower case, and IAM compares ARNs exactly.
			table := catalog.Table{Catalog: a.Catalog, Database: strings.ToLower(a.Database), Name: strings.ToLower(name)}
			set[target{a.Access, table, in.governs(a)}] = true
			if a.Link != "" {
				// Glue checks a request on the link as well as on its target.
				table.Catalog, table.Database = in.Scope.Default(), a.Link
				set[target{a.Access, table, true}] = true
			}
		}
	}
	var targets []target
	for t := range set {
		database, whole := t, t
		database.Name = ""
		whole.Database, whole.Name = "", ""
		if t == whole || !set[whole] && (t == database || !set[database]) {
			targets = append(targets, t)
		}
	}
	return targets
}

func literalOrAll(name string) string {
	if name == "" {
		return "*"
	}
	return Literal(name)
}

// catalogChain lists a catalog and its ancestors. Glue authorises an action on
// each of them as well as on the resource itself:
// https://docs.aws.amazon.com/glue/latest/dg/glue-specifying-resource-arns.html
func (g *generator) catalogChain(id catalog.ID) []string {
	chain := []string{g.Scope.CatalogARN(catalog.ID{Account: id.Account}), g.Scope.CatalogARN(id)}
	if id.IsS3Tables() {
		chain = append(chain, g.Scope.CatalogARN(catalog.ID{Account: id.Account, Parent: true}))
	}
	return chain
}

func (g *generator) glue(t target) {
	p := profiles[t.access]
	names := p.glue
	switch {
	case t.access == Maintain && t.Catalog.IsS3Tables():
		names = glueRead
	case t.Catalog.IsDefault():
		names = slices.Concat(names, p.partitions)
	}
	if t.access == Own && t.Database == "" {
		names = slices.Concat(names, []string{"CreateDatabase", "UpdateDatabase", "DeleteDatabase"})
	}
	database := literalOrAll(t.Database)
	resources := append(g.catalogChain(t.Catalog),
		g.Scope.DatabaseARN(t.Catalog, database),
		g.Scope.TableARN(catalog.Table{Catalog: t.Catalog, Database: database, Name: literalOrAll(t.Name)}))
	if t.access == Own && t.Database == "" && t.Catalog.IsDefault() {
		// DeleteDatabase is also authorised on the database's functions.
		owner := g.Scope
		owner.Account = t.Catalog.Account
		resources = append(resources, owner.ARN("glue", "userDefinedFunction/*/*"))
	}
	g.add("", Statement{
		Sid: p.sid + "InGlue",
		Why: fmt.Sprintf("To %s the tables through Glue, which checks each action on the table, "+
			"on its database and on every catalog above them.", p.verb),
		Actions: actions("glue", names...), Resources: resources,
	})
}

// s3Tables writes separate statements for the bucket, its namespaces and its
// tables, because a request carries only the condition keys of its own level: a
// namespace condition on GetTableBucket denies it, and Athena then reports
// CATALOG_NOT_FOUND.
func (g *generator) s3Tables(t target) {
	p := profiles[t.access]
	bucket := g.Scope.BucketARN(t.Catalog)
	tables := bucket + "/table/*"

	var inNamespace, onTable []Condition
	group := bucket
	if t.Database != "" {
		inNamespace = []Condition{when("StringEquals", "s3tables:namespace", t.Database)}
		onTable = inNamespace
	}
	if t.Name != "" {
		onTable = []Condition{inNamespace[0], when("StringEquals", "s3tables:tableName", t.Name)}
		group += " " + t.Database
	}
	if t.governed {
		g.add(group, Statement{
			Sid: p.sid + "TableSettings",
			Why: "Maintenance settings are outside Lake Formation, so they are allowed directly. " +
				"These actions reach no data.",
			Actions: actions("s3tables", p.governedTable...), Resources: []string{tables}, Conditions: onTable,
		})
		return
	}

	g.add("", Statement{
		Sid: "OpenTableBuckets",
		Why: "Glue opens a table bucket and lists its namespaces as the caller. " +
			"These requests carry no namespace, so they cannot be limited to one.",
		Actions: actions("s3tables", "GetTableBucket", "ListNamespaces"), Resources: []string{bucket},
	})
	g.add(bucket, Statement{
		Sid: "OpenNamespaces",
		Why: "To open the namespaces and list their tables. S3 Tables checks this on the bucket, " +
			"with the namespace as a condition.",
		Actions: actions("s3tables", namespaceRead...), Resources: []string{bucket}, Conditions: inNamespace,
	})
	g.add(group, Statement{
		Sid: p.sid + "Tables",
		Why: fmt.Sprintf("To %s the tables in S3 Tables. A table's ARN holds a generated id, "+
			"so tables are picked by namespace and name in conditions.", p.verb),
		Actions: actions("s3tables", p.table...), Resources: []string{tables}, Conditions: onTable,
	})
	if !p.creates {
		return
	}
	g.add(bucket, Statement{
		Sid: "CreateTables",
		Why: "S3 Tables checks CreateTable on the bucket, with a namespace and no table name, " +
			"so it cannot be limited to certain names.",
		Actions: actions("s3tables", "CreateTable"), Resources: []string{bucket}, Conditions: inNamespace,
	})
	if t.Database != "" {
		g.add(group, Statement{
			Sid: "FindMissingTables",
			Why: "Engines look for a table before creating it. A request for a missing table may carry no names, " +
				"and must get \"not found\" rather than \"access denied\".",
			Actions: actions("s3tables", tableDescribe...), Resources: []string{tables}, Conditions: ifExists(onTable),
		})
	} else if t.access == Own {
		g.add("", Statement{
			Sid:     "OwnNamespaces",
			Why:     "The owner of a whole table bucket creates and deletes its namespaces.",
			Actions: actions("s3tables", "CreateNamespace", "DeleteNamespace"), Resources: []string{bucket},
		})
	}
	if t.access == Own && len(g.KMSKeys) > 0 {
		g.add(bucket, Statement{
			Sid: "EncryptTables",
			Why: "Naming a key when creating a table needs PutTableEncryption, " +
				"which AWS has been seen to check on the bucket although it documents the table.",
			Actions:   actions("s3tables", "PutTableEncryption"),
			Resources: []string{bucket, tables}, Conditions: inNamespace,
		})
	}
}

func ifExists(conditions []Condition) []Condition {
	out := slices.Clone(conditions)
	for i := range out {
		out[i].Operator += "IfExists"
	}
	return out
}

// data adds what an entry needs beyond its tables' definitions.
func (g *generator) data(a Allow) {
	p := profiles[a.Access]
	if a.Access == MaterializedView || g.governs(a) && a.Access != Refresh {
		g.dataAccess()
	}
	if a.Location != nil && (!g.governs(a) || a.Access != Read) {
		g.folder(p.sid+"Files", fmt.Sprintf("To %s the tables, whose files in S3 are reached as the caller.", p.verb),
			*a.Location, p.objects)
	}
	if a.Access == MaterializedView {
		g.passRole("PassItselfToGlue", "Glue refreshes a view as its definer, "+
			"so creating one needs the right to pass that role, even with no schedule.", g.GlueJob.Role, "glue.amazonaws.com")
	}
}
