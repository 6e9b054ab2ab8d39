package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/iamsim"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
)

// maxSimulations bounds the requests spent on one principal and one service.
// Only a policy that cannot be read, or one that names each table in a
// statement of its own, comes near it.
const maxSimulations = 50

// probe is one resource to ask about, with the names that S3 Tables passes as condition keys.
type probe struct {
	resource, namespace, table string
}

// question asks about every action on every probe. It keeps to one service,
// since IAM may refuse to simulate unrelated actions together.
type question struct {
	actions []string
	probes  []probe
	// shared holds, for each probe, the resource policy that governs it, if any.
	shared []*resourcePolicy
}

// resourcePolicy is a policy on a bucket or on the Glue catalog. It can give a
// role access with no identity policy, and IAM cannot simulate it for roles.
type resourcePolicy struct {
	name string
	policySet
	// denials has the policy, if it denies anything.
	denials *policy.Parsed
	// edited marks one that a plan changes.
	edited bool
}

func newResourcePolicy(name, document string) *resourcePolicy {
	rp := &resourcePolicy{name: name, policySet: parsePolicy(document)}
	if parsed, err := policy.Parse(document); err == nil && parsed.HasDeny() {
		rp.denials = &parsed
	}
	return rp
}

func (rp *resourcePolicy) denies(who principal.ID, action string, p probe) policy.Certainty {
	if rp == nil || rp.denials == nil {
		return policy.No
	}
	account, _, _, _ := who.IAM()
	keys := map[string]string{"aws:securetransport": "true"}
	if p.namespace != "" {
		keys[namespaceKey], keys[tableNameKey] = p.namespace, p.table
	}
	return rp.denials.Denies(policy.Request{
		Caller: policy.Caller{ARN: who, PrincipalARN: who, Account: account}, Action: action, Resource: p.resource, Keys: keys,
	})
}

func (rp *resourcePolicy) mayAllow(principal, action string) bool {
	return rp != nil && (rp.opaque || slices.ContainsFunc(rp.statements, func(s statement) bool {
		return s.Allows() && s.Covers(action) && s.mayName(principal)
	}))
}

// answers holds a verdict for each probe and action of a question.
type answers struct {
	width    int
	verdicts []Verdict
}

func (a answers) at(probe, action int) Verdict { return a.verdicts[probe*a.width+action] }

// simulation asks IAM about one principal.
type simulation struct {
	client    iam.SimulatePrincipalPolicyAPIClient
	known     *sharedAnswers
	region    string
	principal string
	policies  policySet
	// doubts says why each Unknown verdict is unknown.
	doubts []string
	failed bool
}

func (s *simulation) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.doubts, text) {
		s.doubts = append(s.doubts, text)
	}
}

func (s *simulation) ask(ctx context.Context, q question) answers {
	policies := s.policies.about(q.actions)
	samples, sampleOf := sample(policies, q.probes)
	bySample := s.simulate(ctx, policies, q.actions, samples)

	a := answers{width: len(q.actions), verdicts: make([]Verdict, 0, len(q.probes)*len(q.actions))}
	for i := range q.probes {
		for j, action := range q.actions {
			v := bySample.at(sampleOf[i], j)
			if v == Denied && q.shared != nil && q.shared[i].mayAllow(s.principal, action) {
				v = Unknown
				s.doubt("%s may allow %s, and IAM cannot simulate a resource policy", q.shared[i].name, action)
			}
			if v == Denied && policies.dependsOnPrincipalTags(action, q.probes[i].resource) && isRole(s.principal) {
				v = Unknown
				s.doubt("whether it may call %s depends on aws:PrincipalTag, and a session's tags cannot be simulated", action)
			}
			if v != Denied && q.shared != nil {
				switch denied := q.shared[i].denies(principal.ID(s.principal), action, q.probes[i]); {
				case denied == policy.Yes:
					v = Denied
				case denied == policy.Maybe && q.shared[i].edited:
					s.doubt("%s may deny %s, depending on the request", q.shared[i].name, action)
				}
			}
			a.verdicts = append(a.verdicts, v)
		}
	}
	return a
}

// sample picks one probe of each class, and says which of them stands for each probe.
func sample(policies policySet, probes []probe) (samples []probe, sampleOf []int) {
	var key []byte
	classes := map[string]int{}
	sampleOf = make([]int, len(probes))
	for i, p := range probes {
		key = policies.classOf(key[:0], p)
		class, seen := classes[string(key)]
		if !seen {
			class = len(samples)
			classes[string(key)] = class
			samples = append(samples, p)
		}
		sampleOf[i] = class
	}
	return samples, sampleOf
}

func (s *simulation) simulate(ctx context.Context, policies policySet, actions []string, samples []probe) answers {
	a := answers{width: len(actions), verdicts: make([]Verdict, len(samples)*len(actions))}
	if len(samples) == 0 || !policies.mayAllow() {
		for i := range a.verdicts {
			a.verdicts[i] = Denied
		}
		return a
	}
	sheet, done, err := s.known.open(ctx, policies, actions)
	if err != nil {
		s.fail(err)
		return a
	}
	defer done()
	s.fill(ctx, sheet, policies, actions, slices.DeleteFunc(slices.Clone(samples), func(p probe) bool {
		return sheet[string(policies.classOf(nil, p))] != nil
	}))
	for i, p := range samples {
		for j, result := range sheet[string(policies.classOf(nil, p))] {
			a.verdicts[i*a.width+j] = s.verdict(policies, actions[j], result)
		}
	}
	return a
}

// fill adds the simulator's answers for the samples to the sheet, as far as it gives them.
func (s *simulation) fill(ctx context.Context, sheet answerSheet, policies policySet, actions []string, samples []probe) {
	for n, batch := range batches(policies, samples) {
		if s.failed {
			return
		}
		if n == maxSimulations {
			s.doubt("%s would take more than %d simulations; narrow the target to a database or a table", actions[0],
				maxSimulations)
			return
		}
		request := iamsim.Request{Principal: s.principal, Region: s.region, Actions: actions, Context: contextOf(samples[batch[0]])}
		for _, i := range batch {
			request.Resources = append(request.Resources, samples[i].resource)
		}
		results, err := iamsim.Simulate(ctx, s.client, request)
		if err != nil {
			s.fail(err)
			return
		}
		for _, i := range batch {
			class := string(policies.classOf(nil, samples[i]))
			for _, action := range actions {
				sheet[class] = append(sheet[class], results.Get(action, samples[i].resource))
			}
		}
	}
}

func (s *simulation) fail(err error) {
	s.failed = true
	action := "iam:SimulatePrincipalPolicy"
	if s.policies.planned != nil {
		action = "iam:SimulateCustomPolicy"
	}
	s.doubt("%s failed (%s)", action, shortError(err))
}

// batches groups the samples that can share a request, which has one value for each condition key.
func batches(policies policySet, samples []probe) [][]int {
	byNamespace, byTable := policies.tests(namespaceKey), policies.tests(tableNameKey)
	var groups [][]int
	index := map[probe]int{}
	for i, p := range samples {
		var key probe
		if byNamespace {
			key.namespace = p.namespace
		}
		if byTable {
			key.table = p.table
		}
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], i)
	}
	return groups
}

func contextOf(p probe) map[string]string {
	if p.namespace == "" {
		return nil
	}
	return map[string]string{namespaceKey: p.namespace, "s3tables:tableName": p.table}
}

func (s *simulation) verdict(policies policySet, action string, result iamsim.Result) Verdict {
	switch {
	case result.Decision == iamsim.Allowed:
		return Allowed
	case result.DeniedByOrganization:
		s.doubt("a service control policy denies %s in simulation, and may not for every table or request", action)
		return Unknown
	case result.Decision == iamsim.Unknown:
		s.doubt("the simulator gave no answer for %s", action)
		return Unknown
	}
	relevant := policies.about([]string{action})
	for _, key := range result.MissingContext {
		if relevant.tests(key) {
			s.doubt("whether it may call %s depends on the condition key %s", action, key)
			return Unknown
		}
	}
	return Denied
}

// shortError names a failure without its request id, so that equal failures read alike.
func shortError(err error) string {
	if code := fault.Code(err); code != "" {
		return code
	}
	text, _, _ := strings.Cut(err.Error(), "\n")
	return text
}
