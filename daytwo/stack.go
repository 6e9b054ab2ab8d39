package daytwo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The roles whose access is watched. The sandbox starts with both, and IAM lets them read everything.
var roles = []string{"analyst", "etl"}

// partner stands for a role of another account, whose administrator passes on to it all that is shared.
const partner = "partner"

var readers = append([]string{partner}, roles...)

const (
	rowsPerTable = 2
	// The view, if there is one, lies beside its source at first.
	viewID, viewSource, viewNamespace = "summary", "orders", "sales"
)

// stack is what a configuration declares. Each part has an id, which is its first name and outlasts renames.
// An edit changes a clone, and replaces the values in it instead of changing them.
type stack struct {
	lakeFormation bool
	// general puts the tables in a general bucket, and makes the namespaces databases. The view then has no
	// rows of its own. It reads as its definer under lakeFormation, and otherwise as whoever queries it.
	general bool
	// descriptions holds those of the databases.
	descriptions map[string]string
	// names holds the current name of each namespace, table, view and column, if that is not its id.
	names  map[string]string
	tables map[string]table
	// view lists the columns that the view selects. It is empty if there is no view.
	view  []string
	rules map[string]rule
	// moves counts how often each resource has changed its address.
	moves map[string]int
}

type table struct {
	namespace string
	// columns have ids such as orders.email.
	columns   []string
	protected bool
}

var namespaces = []string{"sales", "archive"}

// newStack returns, of a few random stacks, the one with the most guards. In most random ones, either
// everything is open or one rule hides behind another, so that nothing shows if it lapses.
func newStack(d dice, general bool) stack {
	var stacks []stack
	for draw := range 8 {
		stacks = append(stacks, randomStack(d, d.about(fmt.Sprint(draw)), general))
	}
	return slices.MaxFunc(stacks, func(a, b stack) int { return len(a.guards()) - len(b.guards()) })
}

// guards lists the rules without which somebody would read more.
func (s stack) guards() []string {
	given := gives(s)
	return slices.DeleteFunc(keys(s.rules), func(id string) bool { return beyond(gives(s.less(id)), given) == nil })
}

// randomStack takes its mode, tables and view from shape, and the rest from d.
func randomStack(shape, d dice, general bool) stack {
	s := stack{
		lakeFormation: shape.chance("mode", 0.45),
		general:       general,
		descriptions:  map[string]string{},
		names:         map[string]string{},
		tables:        map[string]table{},
		rules:         map[string]rule{},
		moves:         map[string]int{},
	}
	s.tables[viewSource] = newTable(d, viewSource, viewNamespace)
	if shape.chance("second table", 0.3) {
		s.tables["people"] = newTable(d, "people", d.pick("namespace", namespaces...))
	}
	if shape.chance("view", 0.25) || general && shape.chance("view", 0.6) {
		s.view = d.some("view", s.tables[viewSource].columns...)
	}
	for _, kind := range ruleKinds {
		for id, r := range kind.candidates(s, d) {
			if d.about("has").chance(id, kind.share) {
				s.rules[id] = r
			}
		}
	}
	return s
}

func newTable(d dice, id, namespace string) table {
	return table{
		namespace: namespace,
		columns:   []string{id + ".region", id + ".email", id + ".phone"},
		protected: d.about(id).chance("protected", 0.2),
	}
}

func (s stack) clone() stack {
	s.names, s.tables, s.rules, s.moves = maps.Clone(s.names), maps.Clone(s.tables), maps.Clone(s.rules), maps.Clone(s.moves)
	s.descriptions = maps.Clone(s.descriptions)
	return s
}

func (s stack) name(id string) string {
	if name, ok := s.names[id]; ok {
		return name
	}
	return id[strings.Index(id, ".")+1:]
}

// parent is the attribute of a table that names its namespace or database.
func (s stack) parent() string {
	if s.general {
		return "database"
	}
	return "namespace"
}

func (s stack) namesOf(ids []string) (names []string) {
	for _, id := range ids {
		names = append(names, s.name(id))
	}
	return names
}

func (s stack) columns() (ids []string) {
	for _, id := range keys(s.tables) {
		ids = append(ids, s.tables[id].columns...)
	}
	return ids
}

func (s stack) has(id string) bool {
	_, isTable := s.tables[id]
	return isTable || s.rules[id] != nil || id == viewID && s.view != nil ||
		slices.Contains(namespaces, id) || slices.Contains(s.columns(), id)
}

// named lists what the view and the rules name.
func (s stack) named() []string {
	ids := slices.Clone(s.view)
	for _, r := range s.rules {
		ids = append(ids, r.needs()...)
	}
	return ids
}

func (s stack) whole() bool {
	return !slices.ContainsFunc(s.named(), func(id string) bool { return !s.has(id) })
}

// less returns the stack without its view, a table or a rule, and without the rules that name that.
func (s stack) less(id string) stack {
	s = s.clone()
	delete(s.tables, id)
	delete(s.rules, id)
	if id == viewID {
		s.view = nil
	}
	for _, other := range keys(s.rules) {
		if r := s.rules[other]; r != nil && slices.Contains(r.needs(), id) {
			s = s.less(other)
		}
	}
	return s
}

// valueOf is what a column holds in a row. No other cell holds the same.
func valueOf(column string, row int) string { return fmt.Sprint(column, ".", row) }

// ownerOf gives the column of a value, or the table of a column.
func ownerOf(id string) string { return id[:strings.LastIndex(id, ".")] }
