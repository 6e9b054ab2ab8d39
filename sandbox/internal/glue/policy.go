package glue

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/ram"
	"lakehouse-sandbox/internal/wire"
)

// maxPolicyBytes is documented: https://docs.aws.amazon.com/glue/latest/dg/security_iam_service-with-iam.html
const maxPolicyBytes = 10 << 10

// catalogPolicy is the API's GluePolicy.
type catalogPolicy struct {
	PolicyInJSON           string `json:"PolicyInJson"`
	PolicyHash             string
	CreateTime, UpdateTime wire.Time

	// document is nil while the catalog has no policy.
	document *iam.Policy
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:16])
}

func (s *Service) addPolicyOperations() {
	operation(s, "GetResourcePolicy", wire.Read, s.getResourcePolicy)
	operation(s, "GetResourcePolicies", wire.Read, s.getResourcePolicies)
	operation(s, "PutResourcePolicy", wire.Write, s.putResourcePolicy)
	operation(s, "DeleteResourcePolicy", wire.Write, s.deleteResourcePolicy)
	s.ram.CheckResourcesWith(s.mayShare)
	s.env.AddInventory("glue:resource_policy", func() []string {
		if s.policy.document == nil {
			return nil
		}
		return []string{s.env.Region}
	})
}

// mayShare is documented: a catalog that has a policy must let RAM share its objects. Assumed: the statement in AWS's
// guide, which names the default catalog alone, does for the table buckets' catalogs too.
// https://docs.aws.amazon.com/lake-formation/latest/dg/hybrid-cross-account.html
func (s *Service) mayShare(arn string) bool {
	return s.policy.document == nil || strings.HasPrefix(arn, s.ARN(Name{})+"/") ||
		s.iam.AllowsService(s.policy.document, ram.ServicePrincipal, "glue:ShareResource", arn)
}

func errNoPolicy() error { return notFound("Policy not found") }

func errPolicyCondition(text string) error {
	return failure("ConditionCheckFailureException", "%s", text)
}

func (s *Service) checkPolicyHash(hash string) error {
	if hash != "" && hash != s.policy.PolicyHash {
		return errPolicyCondition("The policy hash does not match the current policy.")
	}
	return nil
}

func (s *Service) getResourcePolicy(c *wire.Call, _ *wire.Empty) (*catalogPolicy, error) {
	if err := s.AuthorizeIAM(c.Caller, "GetResourcePolicy", Name{}); err != nil {
		return nil, err
	}
	if s.policy.document == nil {
		return nil, errNoPolicy()
	}
	return &s.policy, nil
}

type putPolicyRequest struct {
	PolicyInJSON                                             string `json:"PolicyInJson"`
	PolicyHashCondition, PolicyExistsCondition, EnableHybrid string
}

type putPolicyReply struct{ PolicyHash string }

// putResourcePolicy is documented: once RAM has a share, it takes EnableHybrid. The error texts are the sandbox's.
func (s *Service) putResourcePolicy(c *wire.Call, in *putPolicyRequest) (*putPolicyReply, error) {
	if err := s.AuthorizeIAM(c.Caller, "PutResourcePolicy", Name{}); err != nil {
		return nil, err
	}
	document, err := iam.ParsePolicy(in.PolicyInJSON, iam.ResourcePolicy)
	switch {
	case !slices.Contains([]string{"", "TRUE", "FALSE"}, in.EnableHybrid):
		return nil, invalid("EnableHybrid must be TRUE or FALSE.")
	case !slices.Contains([]string{"", "NONE", "MUST_EXIST", "NOT_EXIST"}, in.PolicyExistsCondition):
		return nil, invalid("PolicyExistsCondition must be MUST_EXIST, NOT_EXIST or NONE.")
	case len(in.PolicyInJSON) > maxPolicyBytes:
		return nil, invalid("A resource policy can have at most %d bytes.", maxPolicyBytes)
	case err != nil:
		return nil, invalid("Invalid resource policy: %v", err)
	case !s.iam.AcceptsPrincipalsOf(document):
		return nil, invalid("Invalid principal in the resource policy.")
	}
	for _, principal := range document.Principals() {
		if account := ram.AccountOf(principal); wire.IsAccountID(account) {
			s.peers.Meet(account)
		}
	}
	switch exists := s.policy.document != nil; {
	case in.EnableHybrid != "TRUE" && len(s.ram.Shares()) > 0:
		return nil, invalid("The Data Catalog is shared through AWS RAM. Set EnableHybrid to TRUE to use a resource policy too.")
	case in.PolicyExistsCondition == "MUST_EXIST" && !exists:
		return nil, errPolicyCondition("The policy does not exist.")
	case in.PolicyExistsCondition == "NOT_EXIST" && exists:
		return nil, errPolicyCondition("The policy already exists.")
	}
	if err := s.checkPolicyHash(in.PolicyHashCondition); err != nil {
		return nil, err
	}
	now := s.env.Timestamp()
	if s.policy.document == nil {
		s.policy.CreateTime = now
	}
	s.policy = catalogPolicy{in.PolicyInJSON, hashOf(in.PolicyInJSON), s.policy.CreateTime, now, document}
	return &putPolicyReply{s.policy.PolicyHash}, nil
}

func (s *Service) deleteResourcePolicy(c *wire.Call, in *struct{ PolicyHashCondition string }) (*wire.Empty, error) {
	if err := s.AuthorizeIAM(c.Caller, "DeleteResourcePolicy", Name{}); err != nil {
		return nil, err
	}
	if s.policy.document == nil {
		return nil, errNoPolicy()
	}
	if err := s.checkPolicyHash(in.PolicyHashCondition); err != nil {
		return nil, err
	}
	s.policy = catalogPolicy{}
	return nil, nil
}

type policiesReply struct {
	GetResourcePoliciesResponseList []catalogPolicy
	NextToken                       string `json:",omitempty"`
}

// getResourcePolicies is documented: it lists the catalog's policy and those that RAM keeps.
// https://docs.aws.amazon.com/lake-formation/latest/dg/cross-account-getresourcepolicies.html
func (s *Service) getResourcePolicies(c *wire.Call, in *paging) (*policiesReply, error) {
	if err := s.AuthorizeIAM(c.Caller, "GetResourcePolicies", Name{}); err != nil {
		return nil, err
	}
	var all []catalogPolicy
	if s.policy.document != nil {
		all = append(all, s.policy)
	}
	for _, share := range s.ram.Shares() {
		principals, resources := share.InEffect()
		for _, principal := range principals {
			for _, resource := range resources {
				text := sharePolicyText(principal, resource)
				all = append(all, catalogPolicy{text, hashOf(text), share.Created, share.Updated, nil})
			}
		}
	}
	items, next, err := wire.Page(c, all, nil, in.upTo(maxCatalogPage))
	return &policiesReply{items, next}, err
}

// sharePolicyText has the form of the example in AWS's guide. The actions, and the condition for a group, are assumed.
func sharePolicyText(principal, resource string) string {
	type statement struct {
		Effect           string
		Principal        map[string][]string
		Action, Resource []string
		Condition        map[string]map[string]string `json:",omitempty"`
	}
	st := statement{
		Effect:    "Allow",
		Principal: map[string][]string{"AWS": {principal}},
		Action: []string{
			"glue:GetDatabase", "glue:GetDatabases", "glue:GetTable", "glue:GetTables",
			"glue:GetPartition", "glue:GetPartitions", "glue:BatchGetPartition", "glue:SearchTables",
		},
		Resource: []string{resource},
	}
	if a, _ := wire.ParseARN(principal); a.Service == "organizations" {
		ids := strings.Split(a.Resource, "/")[1:]
		st.Principal["AWS"] = []string{"*"}
		st.Condition = map[string]map[string]string{"StringEquals": {"aws:PrincipalOrgID": ids[0]}}
		if len(ids) > 1 {
			st.Condition["ForAnyValue:StringLike"] = map[string]string{"aws:PrincipalOrgPaths": ids[0] + "/*/" + ids[1] + "/*"}
		}
	}
	text, _ := json.Marshal(struct { // strings only
		Version   string
		Statement []statement
	}{"2012-10-17", []statement{st}})
	return string(text)
}
