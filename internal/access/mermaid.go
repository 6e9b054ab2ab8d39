package access

import (
	"fmt"
	"strings"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/render"
)

const (
	// maxEdges is as many arrows as Mermaid draws with its default settings.
	maxEdges = 500
	// maxDiagram leaves room for the closing note in Mermaid's default limit of 50,000 characters.
	maxDiagram = 48000
	// namesPerNode is how many of a group's members its node names.
	namesPerNode = 3
)

// Mermaid draws the report as a flowchart from principals to tables. A dotted
// arrow is access through IAM alone. If there are too many arrows to draw,
// principals and tables with equal access share a node; the diagram says what
// it still leaves out, and whether the report has gaps.
func (r Report) Mermaid() string {
	principals, tables := newNodes("p"), newNodes("t")
	if len(r.Access) > maxEdges {
		principals.merge(r.Access, func(e Entry) (string, string) { return e.Principal, e.Table.String() })
		tables.merge(r.Access, func(e Entry) (string, string) { return e.Table.String(), e.Principal })
	}

	var out strings.Builder
	out.WriteString("flowchart LR\n")
	type arrow struct {
		from, to string
		via      Via
	}
	seen, drawn := map[arrow]bool{}, 0
	for _, e := range r.Access {
		from, to := principals.leader(e.Principal), tables.leader(e.Table.String())
		if seen[arrow{from, to, e.Via}] {
			continue
		}
		seen[arrow{from, to, e.Via}] = true
		if drawn == maxEdges || out.Len() > maxDiagram {
			continue
		}
		drawn++
		line := "-->"
		if e.Via == ViaIAM {
			line = "-.->"
		}
		fromID, toID := principals.declare(&out, from, ShortName), tables.declare(&out, to, strings.Clone)
		fmt.Fprintf(&out, "  %s %s|\"%s\"| %s\n", fromID, line, mermaidText(e.label()), toID)
	}
	if left := len(seen) - drawn; left > 0 {
		fmt.Fprintf(&out, "  more[\"%d more arrows are not drawn. Narrow the target or the principals.\"]\n", left)
	}
	if len(r.Gaps) > 0 {
		out.WriteString("  gaps[\"Incomplete. Some access could not be evaluated, see gaps.\"]\n")
	}
	return out.String()
}

func (e Entry) label() string {
	label := strings.Join(e.Permissions.Names(), ", ")
	if e.Permissions.Has(Select) && len(e.Columns) < len(e.Table.Columns) {
		label += ", some columns"
	}
	if e.RowFilter != "" {
		label += ", some rows"
	}
	return label + " via " + string(e.Via)
}

// nodes numbers one side of the diagram. Ids are made up, so that no name can be taken for syntax.
type nodes struct {
	prefix  string
	ids     map[string]string
	leaders map[string]string
	members map[string][]string
}

func newNodes(prefix string) *nodes {
	return &nodes{prefix, map[string]string{}, map[string]string{}, map[string][]string{}}
}

// merge gives one leader to the names whose arrows are the same.
func (n *nodes) merge(entries []Entry, ends func(Entry) (near, far string)) {
	type step struct {
		before int
		far    string
		via    Via
		held   Permissions
		some   [2]bool
	}
	// Entries come in a fixed order, so equal lists of arrows take the same steps to the same number.
	steps, reached := map[step]int{}, map[string]int{}
	var names []string
	for _, e := range entries {
		near, far := ends(e)
		if reached[near] == 0 {
			names = append(names, near)
		}
		s := step{
			reached[near],
			far,
			e.Via,
			e.Permissions,
			[2]bool{len(e.Columns) < len(e.Table.Columns), e.RowFilter != ""},
		}
		if steps[s] == 0 {
			steps[s] = len(steps) + 1
		}
		reached[near] = steps[s]
	}
	first := map[int]string{}
	for _, name := range names {
		if first[reached[name]] == "" {
			first[reached[name]] = name
		}
		leader := first[reached[name]]
		n.leaders[name] = leader
		n.members[leader] = append(n.members[leader], name)
	}
}

func (n *nodes) leader(name string) string {
	if leader, merged := n.leaders[name]; merged {
		return leader
	}
	return name
}

// declare returns a leader's id, after writing its node if that is the first mention.
func (n *nodes) declare(out *strings.Builder, leader string, show func(string) string) string {
	if id, declared := n.ids[leader]; declared {
		return id
	}
	id := fmt.Sprint(n.prefix, len(n.ids))
	n.ids[leader] = id
	members := n.members[leader]
	if members == nil {
		members = []string{leader}
	}
	fmt.Fprintf(out, "  %s[\"%s\"]\n", id, mermaidText(someOf(members, namesPerNode, show)))
	return id
}

// mermaidText writes all but plain characters as Mermaid's numeric entities, so that a name stays text.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" _-./,", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

// ShortName is "role/etl" for that role's ARN, and "account ID" for an account. Other identifiers stay whole.
func ShortName(principal string) string {
	if catalog.IsAccountID(principal) {
		return "account " + principal
	}
	if _, rest, isIAM := strings.Cut(principal, ":iam::"); isIAM {
		if _, name, _ := strings.Cut(rest, ":"); strings.Contains(name, "/") {
			return name
		}
	}
	return principal
}

// someOf lists the first few items, and counts the others.
func someOf[T any](items []T, few int, show func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items[:min(few, len(items))] {
		names[i] = show(item)
	}
	return render.Some(names, few)
}
