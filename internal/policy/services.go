package policy

import (
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
)

func (g *generator) bucketOf(l catalog.Location) string {
	return catalog.Location{Bucket: l.Bucket}.ARN(g.Scope.Partition)
}

// folder allows actions on the objects beneath a location, and listing them.
// The slash before the wildcard keeps orders/ from matching orders_archive/.
func (g *generator) folder(sid, why string, l catalog.Location, objects []string) {
	bucket, beneath := g.bucketOf(l), Literal(l.Key(""))+"*"
	g.add("", Statement{
		Sid:       sid,
		Why:       why,
		Actions:   actions("s3", objects...),
		Resources: []string{bucket + "/" + beneath},
	})

	list := Statement{
		Sid: "ListFolders",
		Why: "To list the S3 folders that this policy names, and no others. S3 checks a listing on the bucket, " +
			"with the folder as a condition.",
		Actions: actions("s3", "ListBucket"), Resources: []string{bucket},
	}
	if l.Prefix != "" {
		list.Conditions = []Condition{when("StringLike", "s3:prefix", beneath)}
	}
	g.add(bucket, list)
	g.add("", Statement{
		Sid:     "LocateBuckets",
		Why:     "Athena and Glue ask for a bucket's Region before they use it.",
		Actions: actions("s3", "GetBucketLocation"), Resources: []string{bucket},
	})
}

func (g *generator) dataAccess() {
	g.add("", Statement{
		Sid: "GetDataAccess",
		Why: "To get short-lived credentials from Lake Formation. " +
			"The action takes no resource and reaches only what Lake Formation has granted.",
		Actions: actions("lakeformation", "GetDataAccess"), Resources: []string{"*"},
	})
}

// roleARNs matches a role that is given by its ARN or its name.
func (g *generator) roleARNs(role string) []string {
	if strings.HasPrefix(role, "arn:") {
		return []string{Literal(role)}
	}
	// A role's name is unique in its account whatever its path, so both match only that role.
	prefix := g.Scope.IAMARN("role/")
	return []string{prefix + role, prefix + "*/" + role}
}

// passRole uses IfExists because AWS documents PassRole for materialized views
// without a condition, and may not send the key.
func (g *generator) passRole(sid, why, role, service string) {
	g.add("", Statement{
		Sid: sid, Why: why, Actions: actions("iam", "PassRole"), Resources: g.roleARNs(role),
		Conditions: []Condition{when("StringEqualsIfExists", "iam:PassedToService", service)},
	})
}

func (g *generator) athena() {
	if g.Athena == nil {
		return
	}
	g.add("", Statement{
		Sid: "RunQueries",
		Why: "To start, watch and stop queries in the Athena workgroup, and fetch their rows.",
		Actions: actions("athena", "StartQueryExecution", "StopQueryExecution", "GetQueryExecution", "GetQueryResults",
			"GetWorkGroup"),
		Resources: []string{g.Scope.ARN("athena", "workgroup/"+g.Athena.Workgroup)},
	})
	for _, a := range g.Allow {
		if a.Catalog.IsS3Tables() && a.Link == "" {
			g.add("", Statement{
				Sid:     "FindAthenaCatalogs",
				Why:     "Athena may look a table bucket's catalog up as the caller. The action reaches no data.",
				Actions: actions("athena", "GetDataCatalog"),
				Resources: []string{
					g.Scope.ARN("athena", "datacatalog/AwsDataCatalog"), g.Scope.ARN("athena", "datacatalog/"+a.Catalog.Path()),
				},
			})
		}
	}
	if g.Athena.Output != nil {
		g.folder("QueryResults", "Athena writes and reads query results as the caller.", *g.Athena.Output, objectsWrite)
	}
}

func (g *generator) glueJob() {
	if g.GlueJob == nil {
		return
	}
	if g.GlueJob.Scratch != nil {
		g.folder("JobScratch", "A Glue job reads its script and keeps temporary files in the scratch location.",
			*g.GlueJob.Scratch, objectsDelete)
	}
	// https://github.com/data-dot-all/dataall/pull/649
	own := g.Scope.Default()
	g.add("", Statement{
		Sid:     "StartSpark",
		Why:     "Spark's client of the Data Catalog looks for these two databases when it starts. The action reaches no table.",
		Actions: actions("glue", "GetDatabase"),
		Resources: []string{
			g.Scope.CatalogARN(own), g.Scope.DatabaseARN(own, "default"), g.Scope.DatabaseARN(own, "global_temp"),
		},
	})
	g.add("", Statement{
		Sid:       "JobLogs",
		Why:       "A Glue job writes its logs to groups under /aws-glue/.",
		Actions:   actions("logs", "CreateLogGroup", "CreateLogStream", "PutLogEvents"),
		Resources: []string{g.Scope.ARN("logs", "log-group:/aws-glue/*")},
	})
	g.add("", Statement{
		Sid:     "JobMetrics",
		Why:     "Glue jobs and view refreshes publish CloudWatch metrics as this role. The action takes no resource.",
		Actions: actions("cloudwatch", "PutMetricData"), Resources: []string{"*"},
	})
}

func (g *generator) kms() {
	if len(g.KMSKeys) == 0 {
		return
	}
	keys := make([]string, len(g.KMSKeys))
	for i, key := range g.KMSKeys {
		keys[i] = catalog.Trim(key)
	}
	names := []string{"Decrypt", "GenerateDataKey"}
	creates := func(a Allow) bool { return profiles[a.Access].creates || a.Access == LakeFormationRole }
	if slices.ContainsFunc(g.Allow, creates) {
		names = append(names, "DescribeKey")
	}
	g.add("", Statement{
		Sid: "UseKeys",
		Why: "S3 and S3 Tables encrypt and decrypt with these keys as the caller. " +
			"Each key's own policy must allow it too.",
		Actions: actions("kms", names...), Resources: keys,
	})
}

// catalogAdmin covers what package s3tablescatalog calls.
func (g *generator) catalogAdmin(a Allow) {
	parent := g.Scope.Parent()
	chain := g.catalogChain(parent)
	g.add("", Statement{
		Sid:     "ManageCatalog",
		Why:     "To create, change and delete s3tablescatalog. Glue checks that on the account's root catalog too.",
		Actions: actions("glue", "CreateCatalog", "UpdateCatalog", "DeleteCatalog"), Resources: chain,
	})
	g.add("", Statement{
		Sid:     "PassConnection",
		Why:     "s3tablescatalog is federated through Glue's built-in connection to S3 Tables.",
		Actions: actions("glue", "PassConnection"), Resources: []string{g.Scope.ARN("glue", "connection/aws:s3tables")},
	})
	g.add("", Statement{
		Sid:     "BrowseCatalog",
		Why:     "To read s3tablescatalog, and to walk what is mounted under it in search of grants.",
		Actions: actions("glue", glueRead...),
		Resources: append(slices.Clone(chain), g.Scope.CatalogARN(parent)+"/*",
			g.Scope.DatabaseARN(parent, "*"), g.Scope.TableARN(catalog.Table{Catalog: parent, Database: "*", Name: "*"})),
	})
	g.listTableBuckets()
	g.add("", Statement{
		Sid: "BrowseTableBuckets",
		Why: "While IAM guards the catalog, " +
			"Glue lists and describes what is in the table buckets as the caller. These actions reach no data.",
		Actions: actions(
			"s3tables",
			slices.Concat([]string{"GetTableBucket", "ListNamespaces"}, namespaceRead, tableDescribe)...),
		Resources: []string{g.Scope.ARN("s3tables", "bucket/*")},
	})
	g.add("", Statement{
		Sid: "ReadCatalogMode",
		Why: "The catalog's mode is read from Lake Formation's registration, " +
			"and its grants are counted before it is deleted. These actions take no resource.",
		Actions: actions("lakeformation", "DescribeResource", "GetDataLakeSettings", "ListPermissions",
			"ListDataCellsFilter"),
		Resources: []string{"*"},
	})
	if g.governs(a) {
		g.dataAccess()
		g.add("", Statement{
			Sid: "ClearNamespaceDefaults",
			Why: "A switch to Lake Formation clears each namespace's default permissions, " +
				"so that new tables are not open to IAM.",
			Actions:   actions("glue", "UpdateDatabase"),
			Resources: append(slices.Clone(chain), g.Scope.CatalogARN(parent)+"/*", g.Scope.DatabaseARN(parent, "*")),
		})
		g.add("", Statement{
			Sid: "GovernCatalog",
			Why: "To register table buckets with Lake Formation and move grants when the mode changes. " +
				"The principal must also be a data lake administrator.",
			Actions: actions("lakeformation", "RegisterResource", "RegisterResourceWithPrivilegedAccess",
				"UpdateResource", "DeregisterResource", "GrantPermissions", "RevokePermissions",
				"BatchGrantPermissions", "BatchRevokePermissions"),
			Resources: []string{"*"},
		})
	}
	if g.LakeFormationRole != "" {
		g.passRole("PassRegistrationRole", "Registering table buckets hands Lake Formation the role that it "+
			"reaches them with.", g.LakeFormationRole, "lakeformation.amazonaws.com")
		g.add("", Statement{
			Sid:     "ReadRegistrationRole",
			Why:     "Lake Formation may read that role as the caller who registers it.",
			Actions: actions("iam", "GetRole"), Resources: g.roleARNs(g.LakeFormationRole),
		})
	}
}

func (g *generator) listTableBuckets() {
	g.add("", Statement{
		Sid:     "ListTableBuckets",
		Why:     "The catalogs under s3tablescatalog are found by listing the table buckets. The action takes no resource.",
		Actions: actions("s3tables", "ListTableBuckets"), Resources: []string{"*"},
	})
}

// registrationRole covers the role that Lake Formation vends credentials from:
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-integrating-aws.html
func (g *generator) registrationRole(a Allow) {
	if a.Location != nil {
		g.folder("VendFiles", "Lake Formation hands out narrowed copies of this access to the registered location.",
			*a.Location, objectsDelete)
		return
	}
	buckets := []string{g.Scope.BucketARN(catalog.ID{Account: a.Catalog.Account, Bucket: "*"})}
	names := []string{
		"GetTableBucket",
		"CreateNamespace",
		"ListNamespaces",
		"DeleteNamespace",
		"CreateTable",
		"DeleteTable",
		"RenameTable",
	}
	if a.Catalog.IsS3Tables() {
		bucket := g.Scope.BucketARN(a.Catalog)
		buckets = []string{bucket, bucket + "/table/*"}
	} else {
		names = append(names, "CreateTableBucket", "DeleteTableBucket")
	}
	g.listTableBuckets()
	g.add("", Statement{
		Sid:       "VendTables",
		Why:       "Lake Formation works in the table buckets as this role, and hands out narrowed copies of its access.",
		Actions:   actions("s3tables", slices.Concat(namespaceRead, tableWrite, names)...),
		Resources: buckets,
	})
}

// optimizerLogs follows https://docs.aws.amazon.com/glue/latest/dg/optimization-prerequisites.html.
func (g *generator) optimizerLogs() {
	var groups []string
	for _, optimizer := range []string{"compaction", "retention", "orphan-file-deletion"} {
		groups = append(groups, g.Scope.ARN("logs", "log-group:/aws-glue/iceberg-"+optimizer+"/logs:*"))
	}
	g.add("", Statement{
		Sid:       "OptimizerLogs",
		Why:       "Glue's table optimizers write their logs as the role that they run as.",
		Actions:   actions("logs", "CreateLogGroup", "CreateLogStream", "PutLogEvents"),
		Resources: groups,
	})
}
