// Package acctest runs tests against the sandbox, each in an account of its
// own, or against a real AWS account.
//
// These variables steer it; the make targets set them:
//
//	LAKEHOUSE_CLI       Terraform or OpenTofu; the first of them on PATH by default
//	LAKEHOUSE_BIN       folder of the built programs; built into bin/ by default
//	LAKEHOUSE_SWITCHES  sandbox switches for every account, as "name=value name=value"
//	LAKEHOUSE_REAL_AWS  if 1, use the caller's real account instead of the sandbox
package acctest

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Region is the Region of every test on the sandbox.
const Region = "us-east-1"

// Real reports whether the tests aim at a real AWS account.
func Real() bool { return os.Getenv("LAKEHOUSE_REAL_AWS") == "1" }

// Exhaustive marks a test that sweeps every fault or many random cases. make test-quick skips it.
func Exhaustive(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("exhaustive")
	}
}

// Main is the TestMain of every package that uses acctest.
func Main(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "acctest:", err)
		os.Exit(1)
	}
}

// run leaves the exit status of the tests to the testing package.
func run(m *testing.M) error {
	if err := isolate(); err != nil {
		return err
	}
	races, err := watchRaces()
	if err != nil {
		return err
	}
	m.Run()
	if sandboxProcess != nil {
		stop(sandboxProcess)
	}
	return races()
}

// isolate keeps the user's CLI settings, and off real AWS their credentials, out of the tests.
func isolate() error {
	set := map[string]string{
		"CHECKPOINT_DISABLE": "1", "TF_IN_AUTOMATION": "1",
		"TF_ACC_PROVIDER_HOST": "terraform.local", "TF_ACC_PROVIDER_NAMESPACE": "lakehouse",
		"TF_ACC_TERRAFORM_PATH": cliPath(), "TF_CLI_CONFIG_FILE": os.DevNull,
	}
	drop := []string{"TF_CLI_ARGS", "TF_VAR_", "TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE_DIR"}
	if !Real() {
		drop = append(drop, "AWS_")
		set["AWS_EC2_METADATA_DISABLED"] = "true"
		set["AWS_CONFIG_FILE"], set["AWS_SHARED_CREDENTIALS_FILE"] = os.DevNull, os.DevNull
		// A closed port, until the sandbox starts: nothing can fall through to AWS.
		set["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
	}
	var errs []error
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range drop {
			if strings.HasPrefix(name, prefix) {
				errs = append(errs, os.Unsetenv(name))
			}
		}
	}
	for name, value := range set {
		errs = append(errs, os.Setenv(name, value))
	}
	return errors.Join(errs...)
}

var sandboxProcess *exec.Cmd

// sandboxURL starts the package's one sandbox on first use.
var sandboxURL = sync.OnceValues(func() (url string, err error) {
	var args []string
	for setting := range strings.FieldsSeq(os.Getenv("LAKEHOUSE_SWITCHES")) {
		args = append(args, "-switch", setting)
	}
	sandboxProcess, url, err = startSandbox(args...)
	if err != nil {
		return "", err
	}
	return url, os.Setenv("AWS_ENDPOINT_URL", url)
})

func startSandbox(args ...string) (*exec.Cmd, string, error) {
	program, err := SandboxProgram()
	if err != nil {
		return nil, "", err
	}
	cmd := exec.Command(program, append([]string{"-listen", "127.0.0.1:0"}, args...)...)
	cmd.Stderr = os.Stderr
	dieWithParent(cmd)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, "", err
	}
	if err := cmd.Start(); err != nil {
		return nil, "", err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		stop(cmd)
		return nil, "", fmt.Errorf("the sandbox printed no URL: %w", err)
	}
	return cmd, strings.TrimSpace(line), nil
}

func stop(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// SandboxProgram returns the path of the built sandbox.
var SandboxProgram = sync.OnceValues(func() (string, error) {
	return built("lakehouse-sandbox", "sandbox", "CGO_ENABLED=1")
})

var providerProgram = sync.OnceValues(func() (string, error) {
	return built("terraform-provider-lakehouse", ".", "CGO_ENABLED=0")
})

func built(name, module, cgo string) (string, error) {
	if dir := os.Getenv("LAKEHOUSE_BIN"); dir != "" {
		return filepath.Join(dir, name), nil
	}
	program := filepath.Join(Root(), "bin", name)
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, ".")
	cmd.Dir = filepath.Join(Root(), module)
	cmd.Env = append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return program, nil
}

// Root is the checkout's top folder.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})
