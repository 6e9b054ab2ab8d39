package access

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"terraform-provider-lakehouse/internal/policy"
)

// This file decides nothing about what IAM policies allow: the simulator does.
// It only sorts resources into classes that no statement tells apart, so that
// one simulation answers for a whole class.

const (
	namespaceKey = "s3tables:namespace"
	tableNameKey = "s3tables:tablename"
)

// statement is a policy statement, indexed by what can tell requests apart.
type statement struct {
	policy.ParsedStatement
	resources  patterns
	conditions []condition
	// boundary marks a statement of a permissions boundary.
	boundary bool
	// principalTags marks a statement that has the variable ${aws:PrincipalTag/KEY}.
	principalTags bool
}

func newStatement(parsed policy.ParsedStatement) statement {
	s := statement{ParsedStatement: parsed, resources: newPatterns(slices.Concat(parsed.Resources, parsed.NotResources))}
	texts := slices.Concat(parsed.Resources, parsed.NotResources)
	for _, c := range parsed.Conditions {
		s.conditions = append(s.conditions, condition{c.Key, conditionValues(c)})
		texts = append(texts, c.Values...)
	}
	s.principalTags = slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(strings.ToLower(text), "${aws:principaltag/")
	})
	return s
}

// mayReach reports whether the statement can be about a resource, whatever its variables stand for.
func (s statement) mayReach(resource string) bool {
	sign := s.resources.mark(nil, resource)[0]
	if len(s.NotResources) > 0 {
		return sign != '+'
	}
	return sign != '-'
}

// mayName reports whether a resource policy's statement can be about principal.
// One without a Principal, as beside NotPrincipal, may stand for anybody.
func (s statement) mayName(principal string) bool {
	named := s.Principals["AWS"]
	return s.Principals == nil || slices.Contains(named, principal) || slices.Contains(named, "*")
}

type condition struct {
	key    string // lower case
	values patterns
}

// patterns is a list of alternatives, split so that long lists of plain ARNs cost one look-up.
type patterns struct {
	plain map[string]bool
	wild  []string
	// unsure stands for the alternatives whose meaning depends on more than the
	// text. A text that fits one of these is in a class of its own.
	unsure []string
}

var policyVariable = regexp.MustCompile(`\$\{[^}]*\}`)

func newPatterns(list []string) patterns {
	p := patterns{plain: map[string]bool{}}
	for _, item := range list {
		switch {
		case strings.Contains(item, "${"):
			p.unsure = append(p.unsure, policyVariable.ReplaceAllLiteralString(item, "*"))
		case strings.ContainsAny(item, "*?"):
			p.wild = append(p.wild, item)
		default:
			p.plain[item] = true
		}
	}
	return p
}

// mark appends to key a sign that is equal for two texts only if the patterns treat them alike.
func (p patterns) mark(key []byte, text string) []byte {
	fits := func(pattern string) bool { return policy.Match(pattern, text) }
	switch {
	case p.plain[text] || slices.ContainsFunc(p.wild, fits):
		return append(key, '+')
	case slices.ContainsFunc(p.unsure, fits):
		return fmt.Appendf(key, "%q", text)
	default:
		return append(key, '-')
	}
}

// policySet is every statement that bears on one principal.
type policySet struct {
	statements []statement
	// opaque means that some policy could not be read, so no two resources may be taken as alike.
	opaque bool
	// bounded means that the principal has a permissions boundary.
	bounded bool
	// holder is all that a policy can test of the principal: its ARN, its id and its tags.
	holder string
	// created is when the principal was made, and dataZone whether it has dataZoneTag.
	created  time.Time
	dataZone bool
	// texts are the policies as IAM has them. planned are those that a plan puts in their place, which the statements then are.
	texts, planned *policyTexts
}

// about keeps the statements that bear on any of the actions.
func (ps policySet) about(actions []string) policySet {
	kept := ps
	kept.statements = nil
	for _, s := range ps.statements {
		if slices.ContainsFunc(actions, s.Covers) {
			kept.statements = append(kept.statements, s)
		}
	}
	return kept
}

func (ps policySet) mayAllow() bool {
	return ps.opaque || slices.ContainsFunc(ps.statements, statement.Allows)
}

func (ps policySet) tests(key string) bool {
	return ps.opaque || slices.ContainsFunc(ps.statements, func(s statement) bool {
		return slices.ContainsFunc(s.conditions, func(c condition) bool { return strings.EqualFold(c.key, key) })
	})
}

func (ps policySet) dependsOnPrincipalTags(action, resource string) bool {
	return slices.ContainsFunc(ps.statements, func(s statement) bool {
		return s.principalTags && s.Covers(action) && s.mayReach(resource)
	})
}

// isRole tells a role, whose sessions can carry tags of their own, from a user.
func isRole(arn string) bool { return strings.Contains(arn, ":role/") }

// classOf appends to key the name of the probe's class.
func (ps policySet) classOf(key []byte, p probe) []byte {
	if ps.opaque {
		return fmt.Appendf(key, "%q%q%q", p.resource, p.namespace, p.table)
	}
	for _, s := range ps.statements {
		key = s.resources.mark(key, p.resource)
		for _, c := range s.conditions {
			switch c.key {
			case namespaceKey:
				key = c.values.mark(key, p.namespace)
			case tableNameKey:
				key = c.values.mark(key, p.table)
			}
		}
	}
	return key
}

func conditionValues(c policy.Condition) patterns {
	_, operator, qualified := strings.Cut(c.Operator, ":")
	if !qualified {
		operator = c.Operator
	}
	p := newPatterns(c.Values)
	switch strings.TrimSuffix(operator, "IfExists") {
	case "StringLike", "StringNotLike":
	case "StringEquals", "StringNotEquals":
		// Here * and ? stand for themselves, and no namespace or table name holds either.
		p.wild = nil
	default:
		p = patterns{unsure: []string{"*"}}
	}
	return p
}
