package daytwo

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"text/tabwriter"
)

var verdicts = []verdict{applied, cured, refused, abandoned, breached}

// tally adds up outcomes, to show that the histories did something: refusing everything would breach nothing.
type tally struct {
	mu                         sync.Mutex
	histories, applies, writes int
	byEdit, byManoeuvre        verdictCounts
	total                      map[verdict]int
	reasons                    map[string]int
	reviewed                   reviewed
	// failures has the seeds of each kind of failure.
	failures map[string][]int
}

type verdictCounts map[string]map[verdict]int

func (c verdictCounts) add(name string, v verdict) {
	if c[name] == nil {
		c[name] = map[verdict]int{}
	}
	c[name][v]++
}

func newTally() *tally {
	return &tally{
		byEdit:      verdictCounts{},
		byManoeuvre: verdictCounts{},
		total:       map[verdict]int{},
		reasons:     map[string]int{},
		failures:    map[string][]int{},
	}
}

// add counts an outcome. If that is the first failure of its kind, it returns how many kinds there now are.
func (t *tally) add(seed int, o outcome) (newKind int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.histories++
	t.applies += o.applies
	t.writes += o.writes
	t.reviewed.plans += o.reviewed.plans
	t.reviewed.changing += o.reviewed.changing
	t.reviewed.gaps = append(t.reviewed.gaps, o.reviewed.gaps...)
	for _, r := range o.records {
		manoeuvre := r.step.manoeuvre.name
		if !r.struck {
			manoeuvre = plainApply.name
		}
		t.total[r.verdict]++
		t.byEdit.add(r.step.edit.name, r.verdict)
		t.byManoeuvre.add(manoeuvre, r.verdict)
		if r.reason != "" {
			t.reasons[r.reason]++
		}
	}
	if o.failure == nil {
		return 0
	}
	kind := o.title()
	t.failures[kind] = append(t.failures[kind], seed)
	if len(t.failures[kind]) > 1 {
		return 0
	}
	return len(t.failures)
}

// title names a failure by its kind and the edit that it came with.
func (o outcome) title() string {
	if n := len(o.records); n > 0 && o.records[n-1].verdict == breached {
		return o.failure.kind + " on " + o.records[n-1].step.edit.name
	}
	return o.failure.kind
}

func (t *tally) print(out io.Writer) {
	fmt.Fprintf(out, "%d histories, %d applies, %d writes\n", t.histories, t.applies, t.writes)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, counts := range []verdictCounts{t.byEdit, t.byManoeuvre, {"all": t.total}} {
		for _, v := range verdicts {
			fmt.Fprint(w, "\t", v)
		}
		for _, name := range keys(counts) {
			fmt.Fprint(w, "\n", name)
			for _, v := range verdicts {
				fmt.Fprint(w, "\t", counts[name][v])
			}
		}
		fmt.Fprint(w, "\n", strings.Repeat("\t", len(verdicts)), "\n")
	}
	_ = w.Flush()
	for _, reason := range keys(t.reasons) {
		fmt.Fprintf(out, "%4d stopped by: %s\n", t.reasons[reason], reason)
	}
	fmt.Fprintf(out, "%d plans reviewed: %d with a gap, and %d of the others change what somebody reads\n",
		t.reviewed.plans, len(t.reviewed.gaps), t.reviewed.changing)
	gaps := map[string]int{}
	for _, gap := range t.reviewed.gaps {
		kind, rest, _ := strings.Cut(gap, ".")
		_, why, _ := strings.Cut(rest, ": ")
		gaps[fmt.Sprintf("%s: %.60s", kind, why)]++
	}
	for _, gap := range keys(gaps) {
		fmt.Fprintf(out, "%4d gaps: %s\n", gaps[gap], gap)
	}
	for _, kind := range keys(t.failures) {
		fmt.Fprintf(out, "FAILED with %s: seeds %v\n", kind, t.failures[kind])
	}
}
