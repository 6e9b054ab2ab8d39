package daytwo

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// sample has the seeds that make test runs. On commit 32d556e, 12, 23 and 24 find a breach.
// 86 replaces a protected table under create_before_destroy, and 481 renames a namespace under an opt-in.
// 7 and 8 are in a general bucket.
var sample = []int{2, 7, 8, 12, 23, 24, 86, 481}

func setting(t *testing.T, name string, otherwise int) int {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		t.Fatalf("%s must be a whole number, not %q", name, text)
	}
	return n
}

func TestHistories(t *testing.T) {
	acctest.RequireCLI(t)
	seeds := sample
	if count := setting(t, "LAKEHOUSE_HISTORIES", 0); count > 0 {
		first := setting(t, "LAKEHOUSE_SEED", 1)
		seeds = nil
		for i := range count {
			seeds = append(seeds, first+i)
		}
	}
	program, toShrink := os.Getenv("LAKEHOUSE_PROVIDER"), setting(t, "LAKEHOUSE_SHRINK", 3)
	counts := newTally()
	t.Cleanup(func() {
		counts.print(os.Stdout)
		if r := counts.reviewed; r.plans >= 300 && 10*len(r.gaps) >= r.plans {
			t.Errorf("%d of %d reviews have a gap, and fewer than one in ten may", len(r.gaps), r.plans)
		}
		if through := counts.total[applied] + counts.total[cured]; through < counts.total[refused] && counts.histories >= len(sample) {
			t.Errorf("%d edits went through and %d were refused, which proves little", through, counts.total[refused])
		}
	})
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run := func(h history) (o outcome) {
				t.Run("play", func(t *testing.T) { o = play(t, program, h) })
				return o
			}
			h := newHistory(seed)
			o := run(h)
			newKind := counts.add(seed, o)
			if o.failure == nil {
				return
			}
			if newKind > 0 && newKind <= toShrink {
				h, o = shrink(h, o, run)
			}
			t.Errorf("%s: %s\nRun it again with: make day-two SEED=%d HISTORIES=1", o.title(), o.failure.detail, seed)
			if newKind > 0 || toShrink == 0 {
				t.Logf("With lf_grants_on_rename=%s:\n%s", h.grantsOnRename, strings.Join(o.log, "\n"))
			}
		})
	}
}
