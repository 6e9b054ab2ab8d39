package acctest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

var commandProgram = sync.OnceValues(func() (string, error) { return built("lakehouse", "cmd/lakehouse", "CGO_ENABLED=0") })

// LakehouseCommand prepares one run of the lakehouse command in the account.
func (e *Env) LakehouseCommand(args ...string) *exec.Cmd {
	e.t.Helper()
	program, err := commandProgram()
	e.must(err)
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), e.Environ()...)
	return cmd
}

// Ran is how a program ended.
type Ran struct {
	Out, Err string
	Status   int
}

// Capture runs a program to its end.
func (e *Env) Capture(cmd *exec.Cmd) Ran {
	e.t.Helper()
	var out, problems bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &problems
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		e.must(err)
	}
	return Ran{out.String(), problems.String(), cmd.ProcessState.ExitCode()}
}

// Lakehouse runs the lakehouse command, which must succeed, and returns what it prints.
func (e *Env) Lakehouse(args ...string) string {
	e.t.Helper()
	ran := e.Capture(e.LakehouseCommand(args...))
	if ran.Status != 0 {
		e.t.Fatalf("lakehouse %q: status %d\n%s%s", args, ran.Status, ran.Out, ran.Err)
	}
	return ran.Out
}

// TryPlanJSON plans, and returns the path of the plan's JSON. The plan itself is beside it, as tfplan.
func (w *Workspace) TryPlanJSON(flags ...string) (path string, err error) {
	w.env.t.Helper()
	if out, err := w.Try(append([]string{"plan", "-out=tfplan"}, flags...)...); err != nil {
		return "", errors.New(out)
	}
	text, err := w.Command("show", "-json", "tfplan").Output()
	w.Write("plan.json", string(text))
	return filepath.Join(w.Dir, "plan.json"), err
}

// PlanJSON is TryPlanJSON for a plan that must succeed.
func (w *Workspace) PlanJSON(flags ...string) string {
	w.env.t.Helper()
	path, err := w.TryPlanJSON(flags...)
	w.env.must(err)
	return path
}
