//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/acctest"
)

const (
	runs      = 5
	latencyMS = 50
)

func TestMain(m *testing.M) { acctest.Main(m) }

// subject is an applied configuration in an account of its own, and what its empty plans cost.
type subject struct {
	env           *acctest.Env
	workspace     *acctest.Workspace
	applyRequests int
	planRequests  int
	plans         []acctest.Usage
}

func newSubject(t *testing.T, prepare func(*testing.T, *acctest.Env, int), config string, size int) *subject {
	t.Helper()
	if !acctest.CanMeasure() {
		t.Skip("needs Linux")
	}
	env := acctest.Account(t)
	if prepare != nil {
		prepare(t, env, size)
	}
	w := env.Workspace(fmt.Sprintf(config, size, env.Account))
	switch {
	case strings.Contains(config, `resource "aws_`):
		w.AddHashicorpAWS()
	case strings.Contains(config, `resource "lakehouse_`):
		w.Write("provider.tf", env.Config(""))
	}
	env.ResetRequests()
	w.Apply()
	s := &subject{env: env, workspace: w, applyRequests: env.Requests().Total}
	env.Inject(acctest.Fault{Kind: acctest.Latency, LatencyMS: latencyMS})
	return s
}

// alternate takes the subjects in turn, so that a change in the machine's load falls on all alike.
func alternate(subjects ...*subject) {
	for range runs {
		for _, s := range subjects {
			s.env.ResetRequests()
			s.plans = append(s.plans, s.workspace.Measure("plan", "-detailed-exitcode"))
			s.planRequests = max(s.planRequests, s.env.Requests().Total)
		}
	}
}

func median[T cmp.Ordered](s *subject, of func(acctest.Usage) T) T {
	values := make([]T, len(s.plans))
	for i, usage := range s.plans {
		values[i] = of(usage)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (s *subject) seconds() float64 {
	return median(s, func(u acctest.Usage) time.Duration { return u.Wall }).Seconds()
}

func (s *subject) cpuSeconds() float64 {
	return median(s, func(u acctest.Usage) time.Duration { return u.CPU }).Seconds()
}

func (s *subject) mebibytes() float64 {
	return float64(median(s, func(u acctest.Usage) int64 { return u.Peak })) / (1 << 20)
}

// TestAgainstPeer prints its figures, and asserts only on requests: time depends on the machine.
func TestAgainstPeer(t *testing.T) {
	table := []string{
		"| Empty plan of | Floor | lakehouse | hashicorp/aws | Faster | Over the floor | Memory, MiB | Plan requests | Apply requests | Our CPU |",
		"|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|",
	}
	for _, work := range []workload{grants, tables, wideTables, glueTables} {
		for _, size := range work.sizes {
			// With the size first, no name is part of another, so -run TestAgainstPeer/100_grants picks one.
			t.Run(fmt.Sprint(size, " ", work.name), func(t *testing.T) {
				ours, peer := newSubject(t, work.prepare, work.ours, size), newSubject(t, work.prepare, work.peer, size)
				base := newSubject(t, nil, work.floor, size)
				alternate(ours, peer, base)
				row := fmt.Sprintf("| %d %s | %.2f s | %.2f s | %.2f s | %.1f× | %.1f× | %.0f / %.0f | %d / %d | %d / %d | %.2f s |",
					size, work.name, base.seconds(), ours.seconds(), peer.seconds(),
					peer.seconds()/ours.seconds(), ours.seconds()/base.seconds(), ours.mebibytes(), peer.mebibytes(),
					ours.planRequests, peer.planRequests, ours.applyRequests, peer.applyRequests, ours.cpuSeconds())
				t.Log(row)
				table = append(table, row)
				if budget := work.maxPlanRequests(size); ours.planRequests > budget {
					t.Errorf("%d requests, want at most %d", ours.planRequests, budget)
				}
			})
		}
	}
	fmt.Println(strings.Join(table, "\n"))
}

func TestGrowth(t *testing.T) {
	table := []string{"| Empty plan of | Provider CPU at 100 | At 1,000 | Ratio | Apply requests at 100 |", "|---|--:|--:|--:|--:|"}
	for _, work := range []workload{columns, principals} {
		t.Run(work.name, func(t *testing.T) {
			small, large := newSubject(t, work.prepare, work.ours, 100), newSubject(t, work.prepare, work.ours, 1000)
			alternate(small, large)
			table = append(table, fmt.Sprintf("| %s | %.2f s | %.2f s | %.1f× | %d |",
				work.name, small.cpuSeconds(), large.cpuSeconds(), large.cpuSeconds()/small.cpuSeconds(), small.applyRequests))
			if work.name == principals.name && small.applyRequests > 10 {
				t.Errorf("%d requests to grant to 100 principals, want at most 10", small.applyRequests)
			}
		})
	}
	fmt.Println(strings.Join(table, "\n"))
}
