package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// sampleSize is how many lives of each stack run without LAKEHOUSE_FAULTS=all.
const sampleSize = 3

var faultKinds = []string{acctest.Throttle, acctest.ServerError, acctest.LostReply, acctest.AccessDenied}

// phase is one apply in a stack's life. Its variables stay set for the later ones.
type phase struct {
	name      string
	variables map[string]string
	destroy   bool
}

func (p phase) command(verb ...string) []string {
	if p.destroy {
		return append(verb, "-destroy")
	}
	return verb
}

// outcome is what a phase must leave behind, and what it sent, when nothing fails.
type outcome struct {
	// requests holds those of each account.
	requests   [][]acctest.Request
	objects    []string
	statements []string
	work       []string
	data       string
}

// TestFaultSweep fails each request of each phase of each example stack in
// each way, and holds the result against that of a run without faults.
func TestFaultSweep(t *testing.T) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(stacks)) {
		t.Run(name, func(t *testing.T) {
			want := rehearse(acctest.Sandbox(t), name)
			lives := planLives(want)
			t.Logf("%s: the whole sweep has %d lives", name, len(lives))
			if os.Getenv("LAKEHOUSE_FAULTS") != "all" {
				lives = lives[:sampleSize]
			}
			var planned, fired atomic.Int64
			t.Cleanup(func() {
				t.Logf("%s: %d faults fired of %d planned, in %d lives", name, fired.Load(), planned.Load(), len(lives))
				// The number of polls varies from run to run, so a fault on a late one may find no request.
				if 4*fired.Load() < 3*planned.Load() {
					t.Error("too few faults fired")
				}
			})
			for i, life := range lives {
				t.Run(fmt.Sprint(i), func(t *testing.T) {
					w, accounts := stacks[name].start(acctest.Sandbox(t), name)
					for p, phase := range stacks[name].phases {
						planned.Add(int64(len(life[p])))
						fired.Add(int64(survive(t, accounts, w, stacks[name], phase, life[p], want[p], life.denies(p))))
					}
				})
			}
		})
	}
}

func rehearse(env *acctest.Env, name string) []outcome {
	w, accounts := stacks[name].start(env, name)
	var outcomes []outcome
	for _, phase := range stacks[name].phases {
		set(w, phase.variables)
		for _, account := range accounts {
			account.ResetRequests()
		}
		w.Run(phase.command("apply", "-auto-approve")...)
		var requests [][]acctest.Request
		for _, account := range accounts {
			requests = append(requests, account.Requests().Log)
		}
		outcomes = append(outcomes, outcome{
			requests: requests, objects: objects(accounts...),
			statements: workStarted(env, false), work: workStarted(env, true), data: stacks[name].data(w, phase),
		})
	}
	return outcomes
}

// life holds the faults of each phase of one run from an empty account to an empty account.
type life [][]placedFault

// placedFault is a fault in one of a stack's accounts.
type placedFault struct {
	acctest.Fault
	account int
}

// denies reports whether access is denied in any phase up to p.
func (l life) denies(p int) bool {
	return slices.ContainsFunc(slices.Concat(l[:p+1]...), func(f placedFault) bool { return f.Kind == acctest.AccessDenied })
}

// planLives deals the faults out, in a seeded order. A denial, and any fault
// of a write, has its apply to itself. The passing faults of reads, which a
// retry absorbs, share applies: one for each operation in each.
func planLives(want []outcome) []life {
	var lives []life
	for p, phase := range want {
		var applies [][]placedFault
		for _, kind := range faultKinds {
			for account, requests := range phase.requests {
				applies = append(applies, dealFaults(kind, account, requests)...)
			}
		}
		rand.New(rand.NewPCG(1, uint64(p))).Shuffle(len(applies), func(i, j int) { applies[i], applies[j] = applies[j], applies[i] })
		for i, faults := range applies {
			if i == len(lives) {
				lives = append(lives, make(life, len(want)))
			}
			lives[i][p] = faults
		}
	}
	return lives
}

// dealFaults returns the applies in which each of an account's requests meets a fault of one kind.
func dealFaults(kind string, account int, requests []acctest.Request) [][]placedFault {
	var alone, shared [][]placedFault
	seen := map[string]int{}
	for _, request := range requests {
		nth := seen[request.Operation]
		seen[request.Operation]++
		fault := placedFault{acctest.Fault{Kind: kind, Operation: request.Operation, Skip: nth, Times: 1}, account}
		switch {
		case request.Write || kind == acctest.AccessDenied:
			alone = append(alone, []placedFault{fault})
		case nth == len(shared):
			shared = append(shared, []placedFault{fault})
		default:
			shared[nth] = append(shared[nth], fault)
		}
	}
	return append(alone, shared...)
}

// survive runs a phase under faults, and returns how many of them fired.
func survive(t *testing.T, accounts []*acctest.Env, w *acctest.Workspace, s stack, p phase, faults []placedFault, want outcome, denied bool) (fired int) {
	t.Helper()
	set(w, p.variables)
	declared := slices.Concat(objects(accounts...), want.objects, s.passing)
	for _, fault := range faults {
		accounts[fault.account].Inject(fault.Fault)
	}
	out, err := w.Try(p.command("apply", "-auto-approve")...)
	for _, account := range accounts {
		fired += account.ClearFaults()
	}
	t.Logf("%s under %s: %v", p.name, describe(faults), err)
	defer func() {
		if t.Failed() {
			t.Logf("the apply under faults said: %s", out)
		}
	}()
	if err != nil && (len(faults) != 1 || faults[0].Kind != acctest.AccessDenied) {
		t.Errorf("%s: a passing fault failed the apply", p.name)
	}
	for _, object := range objects(accounts...) {
		if strings.HasPrefix(object, "lakeformation:grant ") && !slices.Contains(declared, object) {
			t.Errorf("%s: the apply under faults left a grant that it should not have: %s", p.name, object)
		}
	}
	if err != nil || fired > 0 && !p.destroy && !planIsEmpty(w) {
		w.Run(p.command("apply", "-auto-approve")...)
		w.ExpectEmptyPlan(p.command()...)
	}
	expectSame(t, p.name+": objects", objects(accounts...), want.objects)
	expectSame(t, p.name+": statements", workStarted(accounts[0], false), want.statements)
	if !denied {
		// A job that was refused its result may rightly run again; one whose reply was lost may not.
		expectSame(t, p.name+": jobs and refreshes", workStarted(accounts[0], true), want.work)
	}
	if got := s.data(w, p); got != want.data {
		t.Fatalf("%s: the data is %s, want %s", p.name, got, want.data)
	}
	return fired
}

func planIsEmpty(w *acctest.Workspace) bool {
	_, err := w.Try("plan", "-detailed-exitcode")
	return err == nil
}

func set(w *acctest.Workspace, variables map[string]string) {
	for name, value := range variables {
		w.Set(name, value)
	}
}

func describe(faults []placedFault) string {
	var names []string
	for _, f := range faults {
		names = append(names, fmt.Sprintf("%s of %s #%d in account %d", f.Kind, f.Operation, f.Skip+1, f.account+1))
	}
	return fmt.Sprintf("%q", names)
}
