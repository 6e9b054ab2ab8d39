package acctest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// KeepProvider starts the built provider once, and has every later command use
// that process. Each command still configures it anew, so no read is shared
// between them. It more than halves the cost of a test that runs many commands.
func (w *Workspace) KeepProvider() {
	w.env.t.Helper()
	w.KeepProgram("")
}

// KeepProgram is KeepProvider for another build of the provider, or for this one if program is empty.
// After kill, later commands need another call.
func (w *Workspace) KeepProgram(program string) (kill func()) {
	e := w.env
	e.t.Helper()
	if program == "" {
		var err error
		program, err = providerProgram()
		e.must(err)
	}
	w.Environ = append(w.Environ, "GOGC=400")
	cmd := exec.Command(program, "-debug")
	// The provider's socket goes in a folder that the test removes.
	sockets, err := os.MkdirTemp("", "plugin")
	e.must(err)
	cmd.Env = append(append(os.Environ(), w.Environ...), "PLUGIN_UNIX_SOCKET_DIR="+sockets)
	dieWithParent(cmd)
	out, err := cmd.StdoutPipe()
	e.must(err)
	e.must(cmd.Start())
	kill = sync.OnceFunc(func() { stop(cmd) })
	e.t.Cleanup(func() {
		kill()
		_ = os.RemoveAll(sockets)
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if value, ok := strings.CutPrefix(strings.TrimSpace(lines.Text()), "TF_REATTACH_PROVIDERS="); ok {
			w.Environ = append(w.Environ, "TF_REATTACH_PROVIDERS="+strings.Trim(value, "'"))
			w.initialised = true
			if _, err := os.Stat(filepath.Join(w.Dir, "modules")); err == nil {
				w.Run("get")
			}
			return kill
		}
	}
	e.t.Fatal("the provider did not say how to attach to it")
	return nil
}
