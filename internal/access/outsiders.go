package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// noteOutsiders gives a gap for each resource policy that lets in somebody of another account. They need no grant to
// reach a table's files, nor to reach through the catalog a table that is open to IAM_ALLOWED_PRINCIPALS:
// https://docs.aws.amazon.com/lake-formation/latest/dg/hybrid-access-mode-cross-account-IAM.html.
func (g *gatherer) noteOutsiders(s *Snapshot, q *iamQuestions) {
	admitted := map[string][]string{}
	note := func(asked question, probe int) {
		if rp := asked.shared[probe]; rp != nil {
			admitted[rp.name] = append(admitted[rp.name], rp.outsiders(g.Account, asked.actions, asked.probes[probe].resource)...)
		}
	}
	e := newEvaluator(s)
	for i, t := range s.Tables[:len(g.Tables)] {
		if t.Outside {
			continue
		}
		if e.open[i] != 0 {
			note(q.glue, q.chains[i][tableLink])
		}
		switch {
		case q.files[i] < 0:
		case t.Catalog.IsS3Tables():
			note(q.s3Tables, q.files[i])
		default:
			note(q.s3, q.files[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(admitted)) {
		if who := slices.Compact(slices.Sorted(slices.Values(admitted[name]))); len(who) > 0 {
			g.gap(fmt.Sprintf("Principals of other accounts are allowed by %s: %s. What they reach by it, with no grant, is not listed.",
				name, someOf(who, principalsPerGap, strings.Clone)))
		}
	}
}

// outsiders lists the principals beyond an account whom the policy may allow one of the actions on a resource.
func (rp *resourcePolicy) outsiders(account string, actions []string, resource string) (who []string) {
	for _, s := range rp.statements {
		if !s.Allows() || !slices.ContainsFunc(actions, s.Covers) || !s.mayReach(resource) {
			continue
		}
		for _, name := range s.Principals["AWS"] {
			parsed, _ := arn.Parse(name)
			if name != account && parsed.AccountID != account {
				who = append(who, name)
			}
		}
	}
	return who
}
