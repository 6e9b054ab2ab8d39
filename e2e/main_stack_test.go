package e2e

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

var (
	fiveOrders  = []string{"c1 2 4700.75", "c2 2 3300.50", "c3 1 850.25"}
	eightOrders = []string{"c1 3 6450.75", "c2 3 4250.75", "c3 1 850.25", "c4 1 500.00"}
)

func mainStack(env *acctest.Env) *acctest.Workspace {
	w := env.Stack("materialized-view")
	w.Set("scratch_bucket", env.S3Bucket("scratch"))
	w.Set("name", env.Name("analytics"))
	w.Set("adopt_catalog", fmt.Sprint(acctest.Real()))
	w.DestroyAtEnd()
	return w
}

func expectSummary(t *testing.T, w *acctest.Workspace, want []string) {
	t.Helper()
	var rows []map[string]string
	w.Output("summary", &rows)
	var got []string
	for _, row := range rows {
		got = append(got, row["customer_name"]+" "+row["order_count"]+" "+row["total_amount"])
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the view holds %q, want %q", got, want)
	}
}

// liveThrough takes the main stack from an empty account back to an empty account.
func liveThrough(t *testing.T, env *acctest.Env, w *acctest.Workspace) {
	t.Helper()
	empty := objects(env)
	w.Apply()
	expectSummary(t, w, fiveOrders)
	w.Set("more_orders", "true")
	w.Apply()
	expectSummary(t, w, eightOrders)
	w.ExpectEmptyPlan()
	w.Destroy()
	expectSame(t, "objects after destroy", objects(env), empty)
}

func TestAccMainStack(t *testing.T) {
	env := acctest.New(t)
	accesstest.RequireIAMMode(t, env)
	w := mainStack(env)
	var empty []string
	if !acctest.Real() {
		empty = objects(env)
	}
	w.Apply()
	expectSummary(t, w, fiveOrders)

	w.Set("more_orders", "true")
	w.Apply("-target=lakehouse_athena_statement.more_orders")
	w.Apply("-refresh-only", "-var=more_orders=false")
	expectSummary(t, w, fiveOrders)

	w.Apply()
	expectSummary(t, w, eightOrders)
	w.ExpectEmptyPlan()
	w.Destroy()
	if !acctest.Real() {
		expectSame(t, "objects after destroy", objects(env), empty)
	}
}

func TestFootprint(t *testing.T) {
	env := acctest.Sandbox(t)
	if !acctest.CanMeasure() {
		t.Skip("needs Linux")
	}
	w := mainStack(env)
	w.Apply()
	peak := w.Measure("plan", "-detailed-exitcode").Peak
	programs, _ := filepath.Glob(filepath.Join(w.Dir, ".terraform/providers/*/*/*/*/*/terraform-provider-*"))
	if len(programs) != 1 {
		t.Fatalf("installed providers: %q", programs)
	}
	program, err := os.Stat(programs[0])
	if err != nil {
		t.Fatal(err)
	}
	build, err := buildinfo.ReadFile(programs[0])
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the limits are for the program as it is shipped, without the race detector")
	}
	t.Logf("the provider is %.1f MB, and holds %.1f MiB while planning", float64(program.Size())/1e6, float64(peak)/(1<<20))
	if program.Size() >= 60e6 || peak == 0 || peak >= 100<<20 {
		t.Error("want under 60 MB and under 100 MiB")
	}
}

func TestOneRequestInFiveFails(t *testing.T) {
	env := acctest.Sandbox(t)
	env.Inject(acctest.Fault{Kind: acctest.Mixed, Probability: 0.2, Seed: 1})
	liveThrough(t, env, mainStack(env))
	failed, total := env.ClearFaults(), env.Requests().Total
	t.Logf("%d of %d requests failed", failed, total)
	if failed < total/8 {
		t.Error("too few requests failed to show anything")
	}
}

func TestLogsAndStateHoldNoSecret(t *testing.T) {
	env := acctest.Sandbox(t)
	w := mainStack(env)
	const token = "session-token-that-must-stay-secret"
	// The sandbox starts the secret key and the token of an assumed role with this.
	const sessionSecrets = "SandboxSecret0"
	w.Write("credentials_override.tf", fmt.Sprintf(`provider "lakehouse" {
  access_key = %q
  secret_key = %q
  token      = %q
  assume_role {
    role_arn = "arn:aws:iam::%s:role/admin"
  }
}`, env.Account, acctest.SecretKey, token, env.Account))
	w.Environ = append(w.Environ, "TF_LOG=debug", "TF_LOG_PROVIDER=trace", "TF_LOG_PATH="+filepath.Join(w.Dir, "run.log"))
	env.Inject(acctest.Fault{Kind: acctest.Mixed, Probability: 0.05, Seed: 2})
	w.Apply()
	state := w.Read("terraform.tfstate")
	w.Destroy()

	log := w.Read("run.log")
	if !strings.Contains(log, "Glue StartJobRun") || !strings.Contains(log, "STS AssumeRole") {
		t.Fatal("the log does not show the provider's requests")
	}
	for _, secret := range []string{acctest.SecretKey, token, sessionSecrets, "SecretAccessKey", "X-Amz-Security-Token", "Signature="} {
		if strings.Contains(log, secret) || strings.Contains(state, secret) {
			t.Errorf("%q is in the log or the state", secret)
		}
	}
}
