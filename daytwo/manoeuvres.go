package daytwo

import (
	"maps"
	"slices"
)

// attempt is one way of applying a configuration.
type attempt struct {
	config
	flags []string
	// replace, taint and target are ids of resources.
	replace, taint, target string
	// denyAt and killAt count the apply's writes from 1.
	denyAt, killAt int
}

func (a attempt) allFlags() []string {
	flags := a.flags
	if a.replace != "" {
		flags = append([]string{"-replace=" + a.address(a.replace)}, flags...)
	}
	if a.target != "" {
		flags = append([]string{"-target=" + a.address(a.target)}, flags...)
	}
	return flags
}

// manoeuvre changes how an edit is first applied. It reports false if it does not fit the edit.
type manoeuvre struct {
	name   string
	weight float64
	make   func(a *attempt, subject string, d dice) bool
}

var plainApply = manoeuvre{"a plain apply", 5, func(*attempt, string, dice) bool { return true }}

var manoeuvres = []manoeuvre{
	plainApply,
	{"-replace", 1, func(a *attempt, subject string, d dice) bool { return a.force(&a.replace, subject, d) }},
	{"taint", 1, func(a *attempt, subject string, d dice) bool { return a.force(&a.taint, subject, d) }},
	{"-target", 1.3, targetOne},
	{"-refresh=false", 1, func(a *attempt, _ string, _ dice) bool {
		a.flags = append(a.flags, "-refresh=false")
		return true
	}},
	{"create_before_destroy", 1.3, createBeforeDestroy},
	{"an unknown value", 1.3, unknownValue},
	{"a denied write", 2, func(a *attempt, _ string, d dice) bool {
		a.denyAt = someWrite(d)
		return true
	}},
	{"a kill", 2, func(a *attempt, _ string, d dice) bool {
		a.killAt = someWrite(d)
		return true
	}},
}

// someWrite favours the first writes, since most edits make only a few.
func someWrite(d dice) int {
	roll := d.roll("write")
	return 1 + int(8*roll*roll*roll)
}

// lasting picks a table, view or rule that has the same address before and after, most often the subject.
func (a *attempt) lasting(subject string, d dice) string {
	ids := slices.Concat(keys(a.to.tables), keys(a.to.rules), []string{viewID})
	ids = slices.DeleteFunc(ids, func(id string) bool { return !a.from.has(id) || !a.to.has(id) || a.from.moves[id] != a.to.moves[id] })
	if slices.Contains(ids, subject) && d.chance("subject", 0.6) {
		return subject
	}
	return d.favour("other", ids, a.to.guards())
}

// force has a resource replaced, unless one already is.
func (a *attempt) force(way *string, subject string, d dice) bool {
	if a.replace != "" || a.taint != "" {
		return false
	}
	*way = a.lasting(subject, d)
	return true
}

// targetOne leaves changes of address alone: half of one is a plain destroy, or is refused by the CLI.
func targetOne(a *attempt, subject string, d dice) bool {
	if a.replace != "" || !maps.Equal(a.from.moves, a.to.moves) {
		return false
	}
	a.target = a.lasting(subject, d)
	return true
}

// createBeforeDestroy also replaces the resource now and then, as the setting means nothing otherwise.
func createBeforeDestroy(a *attempt, subject string, d dice) bool {
	a.createFirst = a.lasting(subject, d)
	if a.replace == "" && a.taint == "" && d.chance("replace", 0.5) {
		a.replace = a.createFirst
	}
	return true
}

func unknownValue(a *attempt, subject string, d dice) bool {
	a.unknown.id = a.lasting(subject, d)
	a.unknown.argument = d.pick("argument", keys(a.resources()[a.unknown.id].arguments)...)
	return true
}

// mayLose lists the columns and tables whose rows the attempt asks to delete.
func (a *attempt) mayLose() []string {
	ids := without(a.from.columns(), a.to.columns()...)
	for id, t := range a.from.tables {
		if !t.protected && (id == a.replace || id == a.taint) {
			ids = append(ids, id)
		}
	}
	return ids
}
