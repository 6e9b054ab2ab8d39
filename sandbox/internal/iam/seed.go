package iam

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// awsPolicies lists the AWS managed policies that exist in the sandbox, by path and name. Each allows
// its actions on every resource, which is wider than AWS's text for some of them.
var awsPolicies = map[string][]string{
	"/AdministratorAccess":      {"*"},
	"/ReadOnlyAccess":           {"athena:Get*", "athena:List*", "athena:BatchGet*", "glue:Get*", "glue:List*", "glue:BatchGet*", "glue:SearchTables", "iam:Get*", "iam:List*", "iam:Simulate*", "lakeformation:Describe*", "lakeformation:Get*", "lakeformation:List*", "lakeformation:Search*", "organizations:Describe*", "ram:Get*", "ram:List*", "s3:Get*", "s3:List*", "s3tables:Get*", "s3tables:List*"},
	"/IAMReadOnlyAccess":        {"iam:Get*", "iam:List*", "iam:SimulateCustomPolicy", "iam:SimulatePrincipalPolicy"},
	"/AmazonS3FullAccess":       {"s3:*"},
	"/AmazonS3ReadOnlyAccess":   {"s3:Get*", "s3:List*", "s3:Describe*"},
	"/AmazonS3TablesFullAccess": {"s3tables:*"},

	"/AmazonS3TablesReadOnlyAccess":    {"s3tables:Get*", "s3tables:List*"},
	"/AmazonAthenaFullAccess":          {"athena:*", "glue:*Database", "glue:*Databases", "glue:*Table", "glue:GetTables", "glue:*Partition", "glue:GetPartitions", "glue:GetCatalog", "glue:GetCatalogs", "lakeformation:GetDataAccess"},
	"/AWSLakeFormationDataAdmin":       {"lakeformation:*", "glue:*Catalog", "glue:GetCatalogs", "glue:*Database", "glue:GetDatabases", "glue:*Table", "glue:GetTables", "glue:SearchTables", "iam:ListUsers", "iam:ListRoles", "iam:GetRole", "iam:GetRolePolicy"},
	"/service-role/AWSGlueServiceRole": {"glue:*", "s3:GetBucketLocation", "s3:ListBucket", "s3:ListAllMyBuckets", "cloudwatch:PutMetricData", "logs:*"},

	"/AWSLakeFormationCrossAccountManager": {
		"ram:CreateResourceShare", "ram:UpdateResourceShare", "ram:DeleteResourceShare", "ram:AssociateResourceShare",
		"ram:DisassociateResourceShare", "ram:AssociateResourceSharePermission", "ram:Get*", "ram:List*",
		"glue:PutResourcePolicy", "glue:DeleteResourcePolicy", "organizations:DescribeOrganization", "organizations:DescribeAccount",
		"organizations:ListRoots", "organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent",
	},
}

func allowing(actions ...string) *Policy { return documentOf(allowOn(actions, "*")) }

func allowOn(actions []string, resources ...string) string {
	var resource any = resources
	if len(resources) == 1 {
		resource = resources[0]
	}
	text, _ := json.Marshal(struct{ Effect, Action, Resource any }{"Allow", actions, resource}) // strings only
	return string(text)
}

func documentOf(statements ...string) *Policy {
	return MustParsePolicy(`{"Version":"2012-10-17","Statement":[`+strings.Join(statements, ",")+`]}`, IdentityPolicy)
}

// MustParsePolicy is ParsePolicy for a document that the sandbox wrote itself.
func MustParsePolicy(text string, kind PolicyKind) *Policy {
	p, err := ParsePolicy(text, kind)
	if err != nil {
		panic(err)
	}
	return p
}

func (s *Service) awsPolicyARN(pathAndName string) string {
	return "arn:" + s.env.Partition + ":iam::aws:policy" + pathAndName
}

func (s *Service) seed() {
	for pathAndName, actions := range awsPolicies {
		cut := strings.LastIndex(pathAndName, "/") + 1
		s.addPolicy(s.awsPolicyARN(pathAndName), pathAndName[:cut], pathAndName[cut:], allowing(actions...))
	}
	s.seedRole(seededRole{path: "/", name: "admin", attached: s.policies[s.awsPolicyARN("/AdministratorAccess")]})
	for _, name := range []string{"analyst", "etl"} {
		policy := allowing("glue:*", "athena:*", "s3:*", "s3tables:*", "lakeformation:GetDataAccess")
		s.seedRole(seededRole{path: "/", name: name, inline: policy})
	}
}

// seededRole is a role that an account starts with.
type seededRole struct {
	path, name string
	// service is the service that the role trusts. With none, it trusts its account.
	service            string
	inline             *Policy
	attached, boundary *managedPolicy
}

func (s *Service) seedRole(r seededRole) {
	trust := Trusting(r.service)
	if r.service == "" {
		trust = fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":%q},`+
			`"Action":["sts:AssumeRole","sts:TagSession","sts:SetSourceIdentity"]}]}`, s.env.IAMARN("root"))
	}
	role := s.addIdentity(kindRole, r.path, r.name)
	role.trust, role.boundary = MustParsePolicy(trust, TrustPolicy), r.boundary
	if r.inline != nil {
		role.inline["lakehouse"] = r.inline
	}
	if r.attached != nil {
		role.attached = []*managedPolicy{r.attached}
	}
	role.publish(s.env.Now())
}

func (s *Service) addPolicy(arn, path, name string, document *Policy) *managedPolicy {
	p := &managedPolicy{name: name, path: path, arn: arn, id: uniqueID("ANPA"), created: s.now(), tags: map[string]string{}}
	p.current = p.addVersion(document, s.now())
	s.policies[arn] = p
	return p
}

func (p *managedPolicy) addVersion(document *Policy, created time.Time) *policyVersion {
	p.lastVersion++
	v := &policyVersion{id: fmt.Sprintf("v%d", p.lastVersion), policy: document, created: created}
	p.versions = append(p.versions, v)
	return v
}
