package policy

import (
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/principal"
)

// Certainty is whether something holds, as far as the request tells.
type Certainty int

// Of several, the greatest says whether any holds, and the least whether all do.
const (
	No Certainty = iota
	Maybe
	Yes
)

func certain(holds bool) Certainty {
	if holds {
		return Yes
	}
	return No
}

func (c Certainty) not() Certainty { return Yes - c }

// Caller is who sends a request.
type Caller struct {
	// ARN is what STS reports: a session, a user or the root.
	ARN principal.ID
	// PrincipalARN is the role behind a session, and otherwise ARN. PathUnknown says that it may lack its path.
	PrincipalARN principal.ID
	PathUnknown  bool
	Account      string
}

// Request is one call, for a resource policy to judge.
type Request struct {
	Caller
	Action, Resource string
	// Keys holds the condition keys that are known beyond the caller's, in lower case. "" is a key that is absent.
	Keys map[string]string
}

const principalARNKey = "aws:principalarn"

// HasDeny reports whether any statement denies.
func (p Parsed) HasDeny() bool {
	return slices.ContainsFunc(p.Statements, func(s ParsedStatement) bool { return !s.Allows() })
}

// Denies says whether a resource policy explicitly denies a request. IAM's
// simulator cannot be asked, since it takes resource policies only for users.
func (p Parsed) Denies(r Request) Certainty {
	denied := No
	for _, s := range p.Statements {
		if s.Allows() || !s.Covers(r.Action) {
			continue
		}
		applies := min(s.isAbout(r.Resource), s.isFor(r.Caller))
		for _, c := range s.Conditions {
			applies = min(applies, c.holds(r))
		}
		denied = max(denied, applies)
	}
	return denied
}

// AllowsService says whether a resource policy allows a service an action on a resource. A condition makes that a Maybe.
func (p Parsed) AllowsService(service, action, resource string) Certainty {
	allowed, denied := No, No
	for _, s := range p.Statements {
		if !s.Covers(action) || !slices.Contains(s.Principals["Service"], service) && !slices.Contains(s.Principals["AWS"], "*") {
			continue
		}
		applies := s.isAbout(resource)
		if len(s.Conditions) > 0 {
			applies = min(applies, Maybe)
		}
		if s.Allows() {
			allowed = max(allowed, applies)
		} else {
			denied = max(denied, applies)
		}
	}
	return min(allowed, denied.not())
}

// anyOf says whether fits holds for one of values. One with a policy variable may fit anything.
func anyOf(values []string, fits func(string) Certainty) Certainty {
	found := No
	for _, value := range values {
		if strings.Contains(value, "${") {
			found = max(found, Maybe)
		} else {
			found = max(found, fits(value))
		}
	}
	return found
}

func (s ParsedStatement) isAbout(resource string) Certainty {
	fits := func(pattern string) Certainty { return certain(Match(pattern, resource)) }
	if len(s.Resources) == 0 {
		return anyOf(s.NotResources, fits).not()
	}
	return anyOf(s.Resources, fits)
}

func (s ParsedStatement) isFor(c Caller) Certainty {
	names := func(name string) Certainty {
		if _, isSession := principal.ID(name).SessionRole(); isSession {
			return certain(principal.ID(name) == c.ARN)
		}
		return certain(name == "*" || name == c.Account || c.ARN.SameIdentity(principal.ID(name)))
	}
	spared := s.NotPrincipals["AWS"]
	switch {
	case len(s.NotPrincipals) == 0:
		return anyOf(s.Principals["AWS"], names)
	case slices.Contains(spared, "*"):
		return No
	}
	// NotPrincipal may have to list the account, the role and the session, and never spares one with a boundary:
	// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_policies_elements_notprincipal.html.
	return max(Maybe, anyOf(spared, names).not())
}

func (r Request) key(name string) (value string, known bool) {
	switch name {
	case principalARNKey:
		return string(r.PrincipalARN), true
	case "aws:principalaccount":
		return r.Account, true
	case "aws:principalisawsservice", "aws:viaawsservice":
		return "false", true
	case "aws:securetransport":
		return "true", true
	case "aws:sourcearn", "aws:sourceaccount", "aws:principalservicename", "aws:calledvia":
		// Only a call that a service makes has these.
		return "", true
	}
	value, known = r.Keys[name]
	return value, known
}

func (c Condition) holds(r Request) Certainty {
	value, known := r.key(c.Key)
	operator, forAll := strings.CutPrefix(c.Operator, "ForAllValues:")
	operator, forAny := strings.CutPrefix(operator, "ForAnyValue:")
	operator, ifExists := strings.CutSuffix(operator, "IfExists")
	negated := strings.Contains(operator, "Not")
	switch {
	case !known:
		return Maybe
	case operator == "Null":
		return anyOf(c.Values, func(absent string) Certainty { return certain(strings.EqualFold(absent, "true") == (value == "")) })
	case value == "":
		return certain(forAll || ifExists || negated && !forAny)
	}
	found := anyOf(c.Values, func(wanted string) Certainty {
		fits := compare(strings.Replace(operator, "Not", "", 1), wanted, value)
		if fits == No && c.Key == principalARNKey && r.PathUnknown &&
			(strings.ContainsAny(wanted, "*?") || r.PrincipalARN.SameIdentity(principal.ID(wanted))) {
			return Maybe
		}
		return fits
	})
	if negated {
		return found.not()
	}
	return found
}

func compare(operator, wanted, value string) Certainty {
	switch operator {
	case "StringEquals":
		return certain(wanted == value)
	case "StringEqualsIgnoreCase", "Bool":
		return certain(strings.EqualFold(wanted, value))
	case "StringLike", "ArnEquals", "ArnLike":
		return certain(Match(wanted, value))
	}
	return Maybe
}
