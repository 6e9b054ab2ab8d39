package daytwo

import (
	"maps"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// maxApplies is how often a user applies one configuration before giving up on it.
const maxApplies = 4

// verdict is what became of an edit.
type verdict string

const (
	applied verdict = "applied"
	// cured is applied, after a refusal and the moved block, the consent or the state rm that it named.
	cured   verdict = "cured"
	refused verdict = "refused"
	// abandoned is taken back after a denied write, without a second try.
	abandoned verdict = "abandoned"
	breached  verdict = "breached"
)

// record is what happened in one step.
type record struct {
	step    step
	from    stack
	verdict verdict
	// struck is false if the denial or kill was due at a write that never came.
	struck bool
	// reason is the summary of the first error that no fault caused.
	reason string
}

// outcome is what happened in a history.
type outcome struct {
	records         []record
	applies, writes int
	reviewed        reviewed
	failure         *failure
	log             []string
}

// user applies a history, and does what errors tell it to.
type user struct {
	*lake
	outcome outcome
	stack   stack
	earlier *stack
	// strayNamespace says that a namespace was taken out of state, and may be left in the bucket.
	strayNamespace bool
}

// task is the state of one step.
type task struct {
	record
	mayLose     []string
	addedToView []string
	// consents says that the user accepts an exposure if an error asks for that.
	consents bool
	// tainted is the address that the user has tainted.
	tainted string
	// forgot says that the user has taken a resource out of state.
	forgot bool
	// watched is false while the stack is built or destroyed, when there is nothing yet, or any more, to keep.
	watched bool
}

// play runs a history in an account of its own, up to its first failure.
func play(t *testing.T, program string, h history) outcome {
	u := &user{lake: newLake(t, program, h.grantsOnRename), stack: h.stack}
	goOn := u.build()
	for _, s := range h.steps {
		goOn = goOn && u.take(s)
	}
	if goOn && h.destroy {
		u.destroy()
	}
	u.outcome.failure, u.outcome.log = u.failure, u.log
	return u.outcome
}

// build also checks the oracle: a new stack must give exactly what it says.
func (u *user) build() (goOn bool) {
	r := u.follow(&task{consents: true}, &attempt{config: config{from: u.stack, to: u.stack}})
	given := gives(u.stack)
	switch {
	case r.failed:
		u.fail(badBuild, "%s", r.reason())
	case len(u.now.stored) != rowsPerTable*len(u.stack.columns()):
		u.fail(badBuild, "the tables hold only %q", keys(u.now.stored))
	case !maps.Equal(u.now.readable, given):
		u.fail(badBuild, "more than given: %q; less: %q", beyond(u.now.readable, given), beyond(given, u.now.readable))
	}
	return u.failure == nil
}

// take makes one edit, and then sees it through or takes it back.
func (u *user) take(s step) (goOn bool) {
	c, first, ok := s.plan(u.stack, u.earlier)
	if !ok {
		return true
	}
	u.logf("\n## %s (%s), under %s", s.edit.name, c.subject, s.manoeuvre.name)
	t := &task{
		record:      record{step: s, from: u.stack, verdict: applied},
		mayLose:     first.mayLose(),
		addedToView: without(c.to.view, c.from.view...),
		consents:    s.dice.chance("consent", 0.5),
		watched:     true,
	}
	if c.stray != "" {
		u.grantOutside(c.from, c.stray)
	}
	if first.taint != "" {
		t.tainted = first.address(first.taint)
		u.command("taint", t.tainted)
	}
	r := u.follow(t, &first)
	t.struck = r.denied || r.killed || first.denyAt+first.killAt == 0
	killed, faulted := r.killed, r.failed && (r.denied || r.killed)
	replacementRefused := c.replace && r.failed && !faulted
	// What a replacement or a target has left undone may not show, and must not wait for the next edit.
	complete := first.replace+first.taint+first.target == ""
	plain := complete && !faulted && first.flags == nil && first.unknown.id+first.createFirst == ""

	c.moved, c.acceptExposure = first.moved, first.acceptExposure
	switch {
	case faulted && r.denied && s.dice.chance("abandon", 0.4):
		t.verdict = abandoned
	case plain && r.failed && r.writes == 0:
		t.verdict = refused
	case complete && !r.failed && u.matches(c.to):
	case u.settle(t, c.config).failed || replacementRefused:
		t.verdict = refused
	}
	switch {
	case replacementRefused && u.matches(c.to):
	case t.verdict == refused || t.verdict == abandoned:
		u.takeBack(t, c)
	default:
		u.stack, u.earlier = c.to, &c.from
	}

	// What is in no state is not removed by going back to a configuration without it.
	orphans := (killed || t.forgot) && t.verdict == refused
	if extra := beyond(u.now.readable, gives(u.stack)); extra != nil && !orphans {
		u.fail(leftOver, "with nothing left to apply, %s", strings.Join(extra, ", "))
	}
	if missing := withheld(u.stack, u.now); missing != nil {
		u.fail(notRestored, "with nothing left to apply, it is not so that %s", strings.Join(missing, ", "))
	}
	if u.failure != nil {
		t.verdict = breached
	}
	u.outcome.records = append(u.outcome.records, t.record)
	return u.failure == nil && !orphans
}

// takeBack returns to the configuration that worked, which must work again.
func (u *user) takeBack(t *task, c change) {
	u.logf("# taking the edit back")
	back := attempt{config: config{from: c.to, to: c.from, moved: true}}
	again := &task{mayLose: append(t.mayLose, back.mayLose()...), consents: true, tainted: t.tainted, watched: true}
	if r := u.settle(again, back.config); r.failed {
		u.fail(deadEnd, "the configuration that worked before fails: %s", r.reason())
	}
}

// settle applies plainly until access is as configured, or there is nothing more to do.
func (u *user) settle(t *task, c config) (r result) {
	a := &attempt{config: c}
	for range maxApplies {
		r = u.follow(t, a)
		stuck := r.failed && r.writes == 0
		if stuck || !r.failed && (!r.changed || u.matches(c.to)) {
			return r
		}
	}
	if !r.failed {
		u.fail(deadEnd, "%d applies in a row succeed, and each has more to do", maxApplies)
	}
	return r
}

// matches reports whether the roles read just what a stack gives them.
func (u *user) matches(s stack) bool { return maps.Equal(u.now.readable, gives(s)) }

// follow applies, and again for as long as the errors name a cure that has not been tried.
func (u *user) follow(t *task, a *attempt) (r result) {
	for u.failure == nil {
		var p *promise
		if t.watched {
			p = &promise{before: u.now, given: gives(a.to, t.addedToView...), exposureAccepted: a.acceptExposure, mayLose: t.mayLose}
		}
		report, before := u.reviewOf(*a), u.tables
		r = u.apply(*a, p)
		if report != nil && r.changed && !r.failed && !r.denied {
			u.checkReview(report, before, a.config, &u.outcome.reviewed)
		}
		u.outcome.applies++
		u.outcome.writes += r.writes
		if !r.failed || r.denied || r.killed {
			break
		}
		if t.reason == "" {
			t.reason = r.reason()
		}
		if !u.cure(t, a, r) {
			if t.tainted != "" {
				u.command("untaint", t.tainted)
				t.tainted = ""
			}
			break
		}
	}
	return r
}

var (
	offeredImport  = regexp.MustCompile(`import \{ to = \S+ id = ("[^"]*") \}`)
	offeredMove    = regexp.MustCompile("moved(`| \\{| block)")
	offeredUntaint = regexp.MustCompile(`\buntaint\b`)
)

// cure does what the errors say, and reports whether that was anything new.
func (u *user) cure(t *task, a *attempt, r result) (done bool) {
	for _, d := range r.errors {
		offer := offeredImport.FindStringSubmatch(d.Detail)
		switch {
		case u.failure != nil:
			return false
		case offeredMove.MatchString(d.Detail) && !a.moved && !maps.Equal(a.from.moves, a.to.moves):
			a.moved, t.verdict = true, cured
		case strings.Contains(d.Detail, "accept_exposure_to") && t.consents && !a.acceptExposure:
			a.acceptExposure, t.verdict = true, cured
		case offer != nil && d.Address != "" && a.imports[d.Address] == "" && a.replace == "":
			if a.imports == nil {
				a.imports = map[string]string{}
			}
			a.imports[d.Address] = offer[1]
		case offeredUntaint.MatchString(d.Detail) && d.Address != t.tainted && r.writes == 0 && u.command("untaint", d.Address):
			// A failed create had tainted it.
		case strings.Contains(d.Detail, "terraform state rm") && !t.forgot && u.command("state", "rm", d.Address):
			a.replace, t.forgot, t.verdict = "", true, cured
			u.strayNamespace = u.strayNamespace || strings.HasPrefix(d.Address, "lakehouse_namespace.")
		default:
			continue
		}
		done = true
	}
	return done
}

// destroy takes the protection off the tables, as the documentation says, and must then remove everything.
func (u *user) destroy() {
	u.logf("\n## destroy")
	a := &attempt{config: config{from: u.stack, to: u.stack.clone()}}
	t := &task{consents: true}
	for id, table := range a.to.tables {
		table.protected = false
		a.to.tables[id] = table
	}
	if !reflect.DeepEqual(a.to.tables, a.from.tables) {
		u.follow(t, a)
	}
	a.flags = []string{"-destroy"}
	r := u.follow(t, a)
	keptForStray := u.strayNamespace && len(r.errors) == 1 && r.reason() == "Cannot delete table bucket"
	if r.failed && !keptForStray {
		u.fail(deadEnd, "destroy fails: %s", r.reason())
	}
	u.receive("-destroy")
}
