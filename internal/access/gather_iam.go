package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/iamsim"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
)

const (
	s3TablesPageSize = 1000
	// principalsPerGap is how many principals one gap names.
	principalsPerGap = 10
	// tableLink is the place of the table itself in its chain.
	tableLink = 2
)

var (
	glueActions     = []string{"glue:GetTable", "glue:UpdateTable", "glue:DeleteTable"}
	s3Actions       = []string{"s3:GetObject", "s3:PutObject"}
	s3TablesActions = []string{"s3tables:GetTableData", "s3tables:PutTableData"}
	lakeActions     = []string{"lakeformation:GetDataAccess"}
)

// iamQuestions is what IAM is asked about each principal.
type iamQuestions struct {
	glue, s3, s3Tables, lake question
	// chains holds, for each table, the Glue probes of its ancestors and itself.
	chains [][]int
	// files holds, for each table, its probe in s3 or s3Tables, or -1.
	files []int
}

func (g *gatherer) readIAM(ctx context.Context) error {
	dir := g.readPrincipals(ctx)
	if len(g.Tables) == 0 {
		return nil
	}
	g.readTableARNs(ctx)
	g.shareFilesWithSuccessors()
	q := g.iamQuestions(ctx, resourcePolicies{g, map[string]*resourcePolicy{}})
	err := g.askAbout(ctx, g.Snapshot.Principals, dir, q)
	if len(g.Query.Principals) == 0 {
		g.noteOutsiders(g.Snapshot, q)
	}
	g.noteOutlivedGrants()
	return err
}

// askAbout sets the rights of the principals, and notes what it could not find out.
func (g *gatherer) askAbout(ctx context.Context, principals []Principal, dir directory, q *iamQuestions) error {
	doubts := make([][]string, len(principals))
	err := consistency.Each(ctx, len(principals), func(ctx context.Context, i int) error {
		p := &principals[i]
		policies, listed := dir[string(p.ID)]
		p.AlwaysOptedIn, p.created = policies.dataZone, policies.created
		switch {
		case p.ID.IsAccounts():
			// Its administrators decide who in it reads, and its grants are all that it may pass on.
		case !g.isLocal(p.ID):
			doubts[i] = []string{"only the roles and users of this account can be simulated, so only grants were counted"}
		case !listed:
			doubts[i] = []string{"IAM lists no such role or user"}
		default:
			s := simulation{client: g.clients.IAM, known: &g.answers, region: g.clients.Scope.Region, principal: string(p.ID), policies: policies}
			if policies.planned != nil {
				s.client = iamsim.Custom{API: g.clients.IAM, Policies: policies.planned.identity(), Boundary: policies.planned.boundaryText()}
			}
			p.Rights = q.rights(ctx, &s, g.Tables)
			doubts[i] = s.doubts
		}
		return nil
	})

	who := map[string][]string{}
	for i, reasons := range doubts {
		for _, reason := range reasons {
			who[reason] = append(who[reason], string(principals[i].ID))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(who)) {
		g.gap(
			fmt.Sprintf("IAM's side was not fully evaluated for %s: %s. What is listed assumes that IAM allows it.",
				someOf(who[reason], principalsPerGap, strings.Clone), reason),
		)
	}
	return err
}

// readPrincipals settles whom the snapshot covers, and returns their policies as far as they can be read.
func (g *gatherer) readPrincipals(ctx context.Context) directory {
	shared, err := g.directory(ctx)
	dir := directory(overlay(shared, nil))
	known := map[string]principal.ID{}
	for arn := range dir {
		known[principal.ID(arn).Key()] = principal.ID(arn)
	}

	wanted := slices.Clone(g.Query.Principals)
	if len(wanted) == 0 {
		wanted = slices.AppendSeq(g.grantees(err == nil), maps.Values(known))
		if err != nil {
			g.blindSpot(fmt.Sprintf("The account's roles and users could not be listed (%s), "+
				"so whoever reaches the tables through IAM alone is missing. "+
				"The caller needs iam:GetAccountAuthorizationDetails, or iam:ListRoles and iam:ListUsers.", shortError(err)))
		}
	}
	for i, p := range wanted {
		if listed, found := known[p.Key()]; found {
			wanted[i] = listed
		} else if err != nil {
			dir[string(p)] = policySet{opaque: true}
		}
	}
	slices.Sort(wanted)
	for _, p := range slices.Compact(wanted) {
		g.addPrincipal(p)
	}
	return dir
}

// grantees lists those who hold a grant or an opt-in. Groups are left out, since their members are
// evaluated, and with foreignOnly so are this account's roles and users, which may have been deleted.
func (g *gatherer) grantees(foreignOnly bool) []principal.ID {
	var all []principal.ID
	for _, grant := range slices.Concat(g.Grants, g.Planned) {
		if !g.isReceived(grant) {
			all = append(all, grant.Principal)
		}
	}
	for _, o := range g.OptIns {
		all = append(all, o.Principal)
	}
	return slices.DeleteFunc(all, func(p principal.ID) bool { return g.standsForMany(p) || foreignOnly && g.isLocal(p) })
}

// readTableARNs finds the ARNs of S3 tables, which hold an id and not the name.
func (g *gatherer) readTableARNs(ctx context.Context) {
	listed := map[catalog.ID]bool{}
	for _, t := range g.Tables {
		if !t.Catalog.IsS3Tables() || t.Absent || g.isForeign(t.Catalog) || listed[t.Catalog] {
			continue
		}
		listed[t.Catalog] = true
		in := &s3tables.ListTablesInput{
			TableBucketARN: aws.String(g.clients.Scope.BucketARN(t.Catalog)),
			MaxTables:      aws.Int32(s3TablesPageSize),
		}
		for pages := s3tables.NewListTablesPaginator(g.clients.S3Tables, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				g.gap(fmt.Sprintf("The tables of the bucket %s could not be listed with s3tables:ListTables (%s). "+
					"What is listed assumes that IAM allows their data to everybody.", t.Catalog.Bucket, shortError(err)))
				break
			}
			for _, found := range page.Tables {
				namespace := strings.Join(found.Namespace, ".")
				table := g.byName[catalog.Table{Catalog: t.Catalog, Database: namespace, Name: aws.ToString(found.Name)}]
				if table != nil {
					table.files = aws.ToString(found.TableARN)
				}
			}
		}
	}
}

func (g *gatherer) iamQuestions(ctx context.Context, policies resourcePolicies) *iamQuestions {
	q := &iamQuestions{
		glue:     question{actions: glueActions},
		s3:       question{actions: s3Actions},
		s3Tables: question{actions: s3TablesActions},
		lake:     question{actions: lakeActions},
	}
	vended := func(t *Table) bool { return t.Registration != Unregistered || t.Kind == CatalogView }
	if g.BeforeRegistering || slices.ContainsFunc(g.Tables, vended) {
		q.lake.probes = []probe{{resource: "*"}}
	}

	scope, position := g.clients.Scope, map[string]int{}
	for _, t := range g.Tables {
		// Glue authorises an action on the resource and on each of its ancestors.
		arns := []string{
			scope.CatalogARN(catalog.ID{Account: t.Catalog.Account}),
			scope.DatabaseARN(t.Catalog, t.Database),
			scope.TableARN(t.Table),
		}
		if t.Catalog.IsS3Tables() {
			arns = append(arns, scope.CatalogARN(catalog.ID{Account: t.Catalog.Account, Parent: true}),
				scope.CatalogARN(t.Catalog))
		}
		chain := make([]int, len(arns))
		for i, arn := range arns {
			if _, added := position[arn]; !added {
				position[arn] = q.glue.add(probe{resource: arn}, policies.ofGlue(ctx))
			}
			chain[i] = position[arn]
		}

		files := -1
		switch {
		case t.files == "", g.isForeign(t.Catalog) && t.Registration != Unregistered:
		case t.Catalog.IsS3Tables():
			files = q.s3Tables.add(probe{t.files, t.Database, t.Name}, policies.ofTableBucket(ctx, t.Catalog))
		default:
			location, _ := catalog.ParseLocation(t.files)
			files = q.s3.add(probe{resource: t.files}, policies.ofBucket(ctx, location.Bucket))
		}
		q.chains, q.files = append(q.chains, chain), append(q.files, files)
	}
	return q
}

func (q *question) add(p probe, governing *resourcePolicy) int {
	q.probes, q.shared = append(q.probes, p), append(q.shared, governing)
	return len(q.probes) - 1
}

func (q *iamQuestions) rights(ctx context.Context, s *simulation, tables []*Table) []Rights {
	inGlue, inS3, inS3Tables, inLake := s.ask(ctx, q.glue), s.ask(ctx, q.s3), s.ask(ctx, q.s3Tables), s.ask(ctx, q.lake)
	rights := make([]Rights, len(tables))
	for i, t := range tables {
		r := Rights{GetTable: Allowed, UpdateTable: Allowed, DeleteTable: Allowed}
		for _, link := range q.chains[i] {
			r.GetTable = r.GetTable.and(inGlue.at(link, 0))
			r.UpdateTable = r.UpdateTable.and(inGlue.at(link, 1))
			r.DeleteTable = r.DeleteTable.and(inGlue.at(link, 2))
		}
		if files, storage := q.files[i], inS3; files >= 0 {
			if t.Catalog.IsS3Tables() {
				storage = inS3Tables
			}
			r.ReadFiles, r.WriteFiles = storage.at(files, 0), storage.at(files, 1)
		}
		if len(q.lake.probes) > 0 {
			r.GetDataAccess = inLake.at(0, 0)
		}
		rights[i] = r
	}
	return rights
}

const catalogPolicyName = "the Data Catalog's resource policy"

func bucketPolicyName(bucket string) string { return "the policy of the S3 bucket " + bucket }

func tableBucketPolicyName(id catalog.ID) string {
	return "the policy of the table bucket " + id.Bucket
}

// resourcePolicies reads each resource policy once.
type resourcePolicies struct {
	*gatherer
	read map[string]*resourcePolicy
}

func (rp resourcePolicies) get(name, action string, fetch func() (*string, error)) *resourcePolicy {
	if known, done := rp.read[name]; done {
		return known
	}
	rp.read[name] = nil
	document, err := fetch()
	switch {
	case fault.Is(err, "EntityNotFoundException", "NotFoundException", "NoSuchBucketPolicy", "NoSuchBucket"):
	case err != nil:
		rp.gap(fmt.Sprintf("%s failed (%s), so %s was not seen. "+
			"It may let in principals that their own policies do not.", action, shortError(err), name))
	case aws.ToString(document) != "":
		rp.read[name] = newResourcePolicy(name, policy.Decode(document))
	}
	return rp.read[name]
}

func (rp resourcePolicies) ofGlue(ctx context.Context) *resourcePolicy {
	return rp.get(catalogPolicyName, "glue:GetResourcePolicy", func() (*string, error) {
		return rp.glue.ResourcePolicy(ctx)
	})
}

func (rp resourcePolicies) ofBucket(ctx context.Context, bucket string) *resourcePolicy {
	return rp.get(bucketPolicyName(bucket), "s3:GetBucketPolicy", func() (*string, error) {
		out, err := rp.clients.S3.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &bucket})
		if err != nil {
			return nil, err
		}
		return out.Policy, nil
	})
}

func (rp resourcePolicies) ofTableBucket(ctx context.Context, id catalog.ID) *resourcePolicy {
	return rp.get(tableBucketPolicyName(id), "s3tables:GetTableBucketPolicy", func() (*string, error) {
		out, err := rp.clients.S3Tables.GetTableBucketPolicy(ctx, &s3tables.GetTableBucketPolicyInput{
			TableBucketARN: aws.String(rp.clients.Scope.BucketARN(id)),
		})
		if err != nil {
			return nil, err
		}
		return out.ResourcePolicy, nil
	})
}
