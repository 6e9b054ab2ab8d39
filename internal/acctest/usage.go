package acctest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of the CPU times in /proc, which Linux fixes for every architecture.
const clockTick = 10 * time.Millisecond

// Usage is what one run of the CLI cost.
type Usage struct {
	Wall time.Duration
	// CPU adds up all of the run's provider processes.
	CPU time.Duration
	// Peak is the largest resident set of any of them, in bytes.
	Peak int64
}

// CanMeasure reports whether Measure works here: it reads Linux's /proc.
func CanMeasure() bool { return runtime.GOOS == "linux" }

// Measure runs the CLI, which must succeed, and samples its provider processes every 10 ms.
func (w *Workspace) Measure(args ...string) Usage {
	w.env.t.Helper()
	var out bytes.Buffer
	cmd := w.Command(args...)
	cmd.Stdout = &out
	return w.env.measure(cmd, &out, providerProcesses)
}

// MeasureProgram is Measure for a program's own process. It throws away what that prints.
func (e *Env) MeasureProgram(cmd *exec.Cmd) Usage {
	e.t.Helper()
	usage := e.measure(cmd, &bytes.Buffer{}, func(pid int) []string { return []string{strconv.Itoa(pid)} })
	usage.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return usage
}

func (e *Env) measure(cmd *exec.Cmd, out *bytes.Buffer, processes func(pid int) []string) Usage {
	e.t.Helper()
	cmd.Stderr = out
	start := time.Now()
	e.must(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()

	var usage Usage
	cpu := map[string]time.Duration{}
	for tick := time.Tick(clockTick); ; {
		select {
		case <-tick:
			for _, pid := range processes(cmd.Process.Pid) {
				used, peak := sample(pid)
				cpu[pid], usage.Peak = max(cpu[pid], used), max(usage.Peak, peak)
			}
		case err := <-done:
			usage.Wall = time.Since(start)
			if err != nil {
				e.t.Fatalf("%s: %v\n%s", strings.Join(cmd.Args[1:], " "), err, out)
			}
			for _, used := range cpu {
				usage.CPU += used
			}
			return usage
		}
	}
}

func providerProcesses(parent int) (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for pid := range strings.FieldsSeq(string(children)) {
			// Until it has called exec, a child shows the CLI's own memory.
			if command, _ := os.ReadFile("/proc/" + pid + "/cmdline"); bytes.Contains(command, []byte("terraform-provider-")) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// sample gives zeros for a process that has just ended.
func sample(pid string) (cpu time.Duration, peak int64) {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 12 {
		user, _ := strconv.Atoi(fields[11])
		system, _ := strconv.Atoi(fields[12])
		cpu = time.Duration(user+system) * clockTick
	}
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		_, _ = fmt.Sscan(rest, &peak)
	}
	return cpu, peak << 10
}
