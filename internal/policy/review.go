package policy

import "slices"

// review covers what the lakehouse command calls. None of it writes, or reads a row.
func (g *generator) review() {
	g.add("", Statement{
		Sid:     "ReviewCatalogs",
		Why:     "To list every catalog, database and table, and to read the Data Catalog's resource policy.",
		Actions: actions("glue", append(slices.Clone(glueRead), "GetResourcePolicy")...),
		Resources: []string{
			g.Scope.ARN("glue", "catalog"), g.Scope.ARN("glue", "catalog/*"), g.Scope.ARN("glue", "database/*"), g.Scope.ARN("glue", "table/*"),
		},
	})
	anyOwner := g.Scope
	anyOwner.Account = "*"
	g.add("", Statement{
		Sid:     "ReviewShares",
		Why:     "To follow resource links into the databases that other accounts share with this one.",
		Actions: actions("glue", "GetDatabase", "GetTable", "GetTables"),
		Resources: []string{
			anyOwner.ARN("glue", "catalog"), anyOwner.ARN("glue", "catalog/*"), anyOwner.ARN("glue", "database/*"), anyOwner.ARN("glue", "table/*"),
		},
	})
	g.add("", Statement{
		Sid:     "ReviewInvitations",
		Why:     "To see whether a share is yet to be accepted.",
		Actions: actions("ram", "GetResourceShareInvitations", "ListPendingInvitationResources", "ListResources"), Resources: []string{"*"},
	})
	g.listTableBuckets()
	g.add("", Statement{
		Sid: "ReviewTableBuckets",
		Why: "To read each table bucket's policy. While IAM guards the catalog, Glue also lists and describes what is in them as the caller.",
		Actions: actions("s3tables",
			slices.Concat([]string{"GetTableBucket", "GetTableBucketPolicy", "ListNamespaces"}, namespaceRead, tableDescribe)...),
		Resources: []string{g.Scope.ARN("s3tables", "bucket/*")},
	})
	g.add("", Statement{
		Sid:     "ReviewBucketPolicies",
		Why:     "A bucket's policy can give or deny a table's files.",
		Actions: actions("s3", "GetBucketPolicy"), Resources: []string{"arn:" + g.Scope.Partition + ":s3:::*"},
	})
	g.add("", Statement{
		Sid: "ReviewLakeFormation",
		Why: "To read grants, opt-ins, tags and filters. The principal must also be a read-only data lake administrator. These actions take no resource.",
		Actions: actions("lakeformation", "GetDataLakeSettings", "ListResources", "DescribeResource", "ListPermissions", "ListLakeFormationOptIns",
			"ListDataCellsFilter", "ListLFTags", "GetLFTag", "GetLFTagExpression", "GetResourceLFTags"),
		Resources: []string{"*"},
	})
	g.add("", Statement{
		Sid: "ReviewPrincipals",
		Why: "To read the policies of every role and user, and to ask IAM's simulator about them and about those that a plan gives them.",
		Actions: actions("iam", "GetAccountAuthorizationDetails", "GetPolicy", "GetPolicyVersion",
			"SimulatePrincipalPolicy", "SimulateCustomPolicy"),
		Resources: []string{"*"},
	})
}
