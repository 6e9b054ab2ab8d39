package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// RuleNames are the rules that take no tag.
var RuleNames = []string{"gain", "loss", "break", "data-loss", "gap"}

// Rule is something that a review may find.
type Rule struct {
	name string
	// key and value limit a gain to what has, had or derives from that LF-tag.
	key, value string
}

// ParseRule reads one of RuleNames, or gain:KEY=VALUE.
func ParseRule(text string) (Rule, error) {
	name, tag, limited := strings.Cut(lakeformation.Fold(text), ":")
	key, value, _ := strings.Cut(tag, "=")
	r := Rule{strings.ReplaceAll(strings.TrimSpace(name), "_", "-"), strings.TrimSpace(key), strings.TrimSpace(value)}
	if !slices.Contains(RuleNames, r.name) || limited && (r.name != "gain" || r.key == "" || r.value == "") {
		return r, fmt.Errorf("%q is not a rule; use %s or gain:KEY=VALUE", text, strings.Join(RuleNames, ", "))
	}
	return r, nil
}

func (r Rule) String() string {
	if r.key == "" {
		return r.name
	}
	return r.name + ":" + r.key + "=" + r.value
}

// Matches reports whether the review has found it.
func (r Rule) Matches(report *Report) bool {
	switch r.name {
	case "break":
		return len(report.Breaks) > 0
	case "data-loss":
		return len(report.DataLoss) > 0
	case "gap":
		return len(report.Gaps) > 0
	}
	return slices.ContainsFunc(report.Changes, func(c Change) bool {
		values := c.tags[r.key]
		tagged := slices.Contains(values, r.value) || slices.Contains(values, "*") || r.value == "*" && len(values) > 0
		return string(c.Direction) == r.name && (r.key == "" || tagged)
	})
}

// isVoid reports whether the rule names an LF-tag, or a value of one, that neither the account nor the plan has.
func (t *translator) isVoid(ctx context.Context, r Rule) bool {
	if r.key == "" {
		return false
	}
	values, err := t.lake.TagValues(ctx, r.key)
	for _, resource := range t.resources {
		var tag lakeformation.Tag
		switch {
		case resource.Type != "lakehouse_lf_tag" && resource.Type != "aws_lakeformation_lf_tag":
		case resource.After(nil).Decode(&tag) != nil:
			return false
		case lakeformation.Fold(tag.Key) == r.key:
			values = append(values, lakeformation.FoldAll(tag.Values)...)
		}
	}
	known := err == nil || errors.Is(err, fault.ErrNotFound)
	return known && !slices.Contains(values, r.value) && (r.value != "*" || len(values) == 0)
}
