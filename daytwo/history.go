package daytwo

import (
	"fmt"
	"math"
)

const stepsPerHistory = 3

// history is a stack and what happens to it.
type history struct {
	seed int
	// grantsOnRename is the value of the sandbox's switch lf_grants_on_rename.
	grantsOnRename string
	stack          stack
	steps          []step
	// destroy says that the history ends with a destroy.
	destroy bool
}

type step struct {
	edit      edit
	manoeuvre manoeuvre
	dice      dice
}

// newHistory picks edits that fit the stack, supposing that all before them go through.
func newHistory(seed int) history {
	d := dice(fmt.Sprint(seed))
	h := history{
		seed:           seed,
		grantsOnRename: []string{"kept", "lost"}[seed&1],
		stack:          newStack(d.about("stack"), seed%7 < 2),
		destroy:        d.chance("destroy", 0.1),
	}
	s, earlier := h.stack, (*stack)(nil)
	for draw := 0; len(h.steps) < stepsPerHistory; draw++ {
		d := d.about(fmt.Sprint(draw))
		next := step{
			edit:      weighted(d.about("edit"), edits, func(e edit) (string, float64) { return e.name, e.weight }),
			manoeuvre: weighted(d.about("manoeuvre"), manoeuvres, func(m manoeuvre) (string, float64) { return m.name, m.weight }),
			dice:      d,
		}
		if c, _, ok := next.plan(s, earlier); ok {
			h.steps, s, earlier = append(h.steps, next), c.to, &c.from
		}
	}
	return h
}

// weighted picks an item with a chance in proportion to its weight. A new item changes only the picks that it wins.
func weighted[T any](d dice, items []T, describe func(T) (name string, weight float64)) (picked T) {
	best := -1.0
	for _, item := range items {
		name, weight := describe(item)
		if score := math.Pow(d.roll(name), 1/weight); score > best {
			picked, best = item, score
		}
	}
	return picked
}

// plan returns the step's change to a stack and the first attempt at it, if the step fits the stack.
func (s step) plan(from stack, earlier *stack) (change, attempt, bool) {
	c, ok := s.edit.try(from, earlier, s.dice)
	a := attempt{config: c.config}
	switch {
	case !c.replace:
	case s.dice.chance("taint", 0.3):
		a.taint = c.subject
	default:
		a.replace = c.subject
	}
	ok = ok && s.manoeuvre.make(&a, c.subject, s.dice.about("how"))
	return c, a, ok
}
