package daytwo

import (
	"fmt"
	"reflect"
	"slices"
)

// change is an edit being made. Its config starts with to as a clone of from.
type change struct {
	config
	// earlier is the stack before the last edit that was applied, if there was one.
	earlier *stack
	// subject is the id of the resource that the edit is about.
	subject string
	// replace says that the edit is to replace its subject.
	replace bool
	// stray is the id of a namespace whose tables somebody grants to the analyst, outside the configuration.
	stray string
}

// edit changes c and sets its subject. It leaves the subject empty if the stack has nothing for it to change.
type edit struct {
	name   string
	weight float64
	make   func(c *change, d dice)
}

var edits = []edit{
	{"rename a table", 3, renameTable},
	{"rename a column", 3, renameColumn},
	{"rename a namespace", 0.7, renameNamespace},
	{"rename a view", 1.5, renameView},
	{"move a table", 2, moveTable},
	{"drop a column", 0.7, dropColumn},
	{"replace a table", 2, replaceTable},
	{"replace a view", 2, replaceView},
	{"describe a database", 1, describeDatabase},
	{"replace a database", 1, replaceDatabase},
	{"replace a rule", 2, replaceRule},
	ruleEdit("retag", 2.5),
	ruleEdit("regrant", 2.5),
	ruleEdit("refilter", 1),
	ruleEdit("opt in or out", 1.5),
	ruleEdit("enforce or release", 1.5),
	ruleEdit("change a policy", 0.7),
	ruleEdit("share or withdraw", 2),
	ruleEdit("keep to the listed grants", 0.7),
	{"grant outside", 4, grantOutside},
	{"change a query", 7, changeQuery},
	{"change a query and revoke", 7, changeQueryAndRevoke},
	{"change an address", 3, changeAddress},
	{"change an address, with moved", 1, changeAddressWithMoved},
	{"roll back", 3, rollBack},
}

// rename gives an object one of a few names, so that a history comes back to names that it has used.
func rename(c *change, d dice, id string) {
	first := stack{}.name(id)
	c.to.names[id] = d.pick("name", without([]string{first, first + "_v2", first + "_v3"}, c.to.name(id))...)
}

func renameTable(c *change, d dice) {
	if !mayRelocate(c, d) {
		return
	}
	c.subject = d.pick("table", keys(c.to.tables)...)
	rename(c, d, c.subject)
}

func renameColumn(c *change, d dice) {
	column := d.favour("column", c.to.columns(), c.to.named())
	c.subject = ownerOf(column)
	rename(c, d, column)
}

func renameNamespace(c *change, d dice) {
	if !mayRelocate(c, d) {
		return
	}
	c.subject = c.to.tables[d.pick("table", keys(c.to.tables)...)].namespace
	rename(c, d, c.subject)
}

func renameView(c *change, d dice) {
	if c.to.has(viewID) {
		c.subject = viewID
		rename(c, d, viewID)
	}
}

func moveTable(c *change, d dice) {
	if !mayRelocate(c, d) {
		return
	}
	c.subject = d.pick("table", keys(c.to.tables)...)
	t := c.to.tables[c.subject]
	t.namespace = d.pick("namespace", without(namespaces, t.namespace)...)
	c.to.tables[c.subject] = t
}

func dropColumn(c *change, d dice) {
	column := d.pick("column", c.to.columns()...)
	t := c.to.tables[ownerOf(column)]
	t.columns = without(t.columns, column)
	c.to.tables[ownerOf(column)] = t
	// With two columns left, a list of some of them is never a list of all.
	if len(t.columns) >= 2 {
		c.subject = ownerOf(column)
	}
}

func replaceTable(c *change, d dice) {
	c.subject, c.replace = d.pick("table", keys(c.to.tables)...), true
}

func describeDatabase(c *change, d dice) {
	if c.to.general {
		c.subject = d.pick("database", namespaces...)
		c.to.descriptions[c.subject] += "x"
	}
}

func replaceDatabase(c *change, d dice) {
	if c.to.general {
		c.subject, c.replace = d.pick("database", namespaces...), true
	}
}

// mayRelocate keeps rare the edits that Glue cannot make, and that are only ever refused.
func mayRelocate(c *change, d dice) bool { return !c.to.general || d.chance("relocate", 0.2) }

func replaceRule(c *change, d dice) {
	c.subject, c.replace = d.favour("rule", keys(c.to.rules), c.to.guards()), true
}

func replaceView(c *change, _ dice) {
	if c.to.has(viewID) {
		c.subject, c.replace = viewID, true
	}
}

// ruleEdit adds, changes or removes one rule of the kinds that name this edit.
func ruleEdit(name string, weight float64) edit {
	return edit{name, weight, func(c *change, d dice) {
		candidates := map[string]rule{}
		for _, kind := range ruleKinds {
			for id, r := range kind.candidates(c.to, d) {
				if kind.edit == name {
					candidates[id] = r
				}
			}
		}
		c.subject = d.pick("rule", keys(candidates)...)
		switch old, next := c.to.rules[c.subject], candidates[c.subject]; {
		case next == nil:
		case reflect.DeepEqual(old, next) || old != nil && d.chance("remove", 0.3):
			delete(c.to.rules, c.subject)
		default:
			c.to.rules[c.subject] = next
		}
	}}
}

// grantOutside leaves the configuration as it is, which must take the grant away again.
func grantOutside(c *change, d dice) {
	c.stray = d.pick("namespace", slices.DeleteFunc(slices.Clone(namespaces), func(id string) bool { return !c.to.has("only_" + id) })...)
	if c.stray != "" {
		c.subject = "only_" + c.stray
	}
}

// changeQuery adds a column to the view, or takes one out.
func changeQuery(c *change, d dice) {
	if !c.to.has(viewID) {
		return
	}
	column := d.pick("column", c.to.tables[viewSource].columns...)
	if slices.Contains(c.to.view, column) {
		c.to.view = without(c.to.view, column)
	} else {
		c.to.view = append(slices.Clone(c.to.view), column)
	}
	if len(c.to.view) > 0 {
		c.subject = viewID
	}
}

func changeQueryAndRevoke(c *change, d dice) {
	if grant := d.pick("grant", keys(viewGrants(c.to, d))...); c.to.has(grant) {
		delete(c.to.rules, grant)
		changeQuery(c, d)
	}
}

func changeAddress(c *change, d dice) {
	c.subject = d.favour("rule", keys(c.to.rules), c.to.guards())
	c.to.moves[c.subject]++
}

func changeAddressWithMoved(c *change, d dice) {
	c.subject, c.moved = d.pick("resource", slices.Concat(keys(c.to.rules), keys(c.to.tables))...), true
	c.to.moves[c.subject]++
}

// rollBack undoes the last edit, as reverting a commit does.
func rollBack(c *change, d dice) {
	if c.earlier == nil {
		return
	}
	c.to, c.moved = c.earlier.clone(), true
	now, then := config{from: c.from, to: c.from}.resources(), c.resources()
	var differing []string
	for _, id := range slices.Concat(keys(now), keys(then)) {
		if fmt.Sprint(now[id].arguments, c.from.moves[id]) != fmt.Sprint(then[id].arguments, c.to.moves[id]) {
			differing = append(differing, id)
		}
	}
	c.subject = d.pick("subject", differing...)
}

// try returns the change that an edit makes to a stack, if it makes one.
func (e edit) try(s stack, earlier *stack, d dice) (change, bool) {
	c := change{config: config{from: s, to: s.clone()}, earlier: earlier}
	e.make(&c, d)
	return c, c.subject != "" && c.to.whole()
}
