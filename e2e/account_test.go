package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

var (
	// generated matches ids and hashes, which differ from one account to the next.
	generated = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{10,}|LakeFormation-V\d-\w+`)
	reading   = regexp.MustCompile(`(?i)^\s*(select|with|show|describe|explain)\b`)
)

// fileNumber starts the name of a data file. An engine writes the partitions in any order.
var fileNumber = regexp.MustCompile(`/\d{5}-\d{1,3}-`)

// objects lists what some accounts hold, in a form that can be compared with others.
// Athena's result files are left out: they are the user's, and one comes with every read.
func objects(accounts ...*acctest.Env) []string {
	var all []string
	for _, env := range accounts {
		for kind, names := range env.Inventory() {
			for _, name := range names {
				if kind != "s3:object" || !strings.HasPrefix(name, "scratch/athena/") {
					all = append(all, kind+" "+generated.ReplaceAllString(fileNumber.ReplaceAllString(name, "/"), "ID"))
				}
			}
		}
	}
	slices.Sort(all)
	return all
}

// workStarted lists the statements that change something, and with jobs also the job and refresh runs.
func workStarted(env *acctest.Env, jobs bool) []string {
	var all []string
	for kind, texts := range env.History() {
		for _, text := range texts {
			if kind == "athena" && !reading.MatchString(text) || kind != "athena" && jobs {
				all = append(all, kind+" "+generated.ReplaceAllString(text, "ID"))
			}
		}
	}
	slices.Sort(all)
	return all
}

func expectSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	extra, missing := slices.Clone(got), []string(nil)
	for _, item := range want {
		if i := slices.Index(extra, item); i >= 0 {
			extra = slices.Delete(extra, i, i+1)
		} else {
			missing = append(missing, item)
		}
	}
	if len(extra)+len(missing) > 0 {
		t.Fatalf("%s:\n  extra:   %q\n  missing: %q", what, extra, missing)
	}
}
