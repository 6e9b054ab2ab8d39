//go:build release

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// newUser has an empty home, so the CLI finds only a provider that the test installs there. Go keeps its caches.
func newUser(t *testing.T) *terminal {
	t.Helper()
	acctest.RequireCLI(t)
	home := t.TempDir()
	environ := []string{"HOME=" + home, "XDG_DATA_HOME=", "XDG_CONFIG_HOME=", "TF_CLI_CONFIG_FILE=", "MAKEFLAGS="}
	environ = append(environ, "PATH="+filepath.Join(home, ".local/bin")+":"+os.Getenv("PATH"))
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOENV"} {
		value, err := exec.Command("go", "env", name).Output()
		must(t, err)
		environ = append(environ, name+"="+strings.TrimSpace(string(value)))
	}
	return newTerminal(t, environ...)
}

// installCommands returns the first code block under a heading of the page on installing.
func installCommands(t *testing.T, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(readFile(t, acctest.Root(), "docs/guides/installing.md"), "\n## "+heading+"\n")
	blocks := blocksOf(section)
	if len(blocks) == 0 {
		t.Fatalf("the page has no commands under %q", heading)
	}
	return blocks[0].text
}

// download copies what make snapshot built for this machine into the terminal's folder.
func (term *terminal) download() {
	term.t.Helper()
	term.run(`platform=$(go env GOHOSTOS)_$(go env GOHOSTARCH)
cp '` + acctest.Root() + `'/dist/*_{"$platform".*,SHA256SUMS,checksums.txt} .`)
}

// useMainStack reviews the main stack's plan, applies that plan, and destroys the stack.
func (term *terminal) useMainStack() {
	t := term.t
	t.Helper()
	term.dir = t.TempDir()
	term.run(`cp '` + acctest.Root() + `'/examples/stacks/materialized-view/*.tf .
terraform init
terraform plan -out=tfplan`)
	acctest.Says(t, term.run("terraform show -json tfplan | lakehouse review -"), "+ gain", "sales.orders")
	term.run("terraform apply tfplan")
	rows := strings.Join(strings.Fields(term.run("terraform output -raw summary_table")), " ")
	acctest.Says(t, rows, fiveOrders...)
	term.run("terraform plan -detailed-exitcode\nterraform destroy -auto-approve")
}

func TestInstallFromArchives(t *testing.T) {
	term := newUser(t)
	term.download()
	term.run(installCommands(t, "From a release"))
	term.startSandbox("lakehouse-sandbox -env")
	term.useMainStack()
}

// TestInstallFromGit clones LAKEHOUSE_GIT_URL, or else what this checkout has committed.
func TestInstallFromGit(t *testing.T) {
	term := newUser(t)
	url := cmp.Or(os.Getenv("LAKEHOUSE_GIT_URL"), "file://"+acctest.Root())
	term.run(strings.Replace(installCommands(t, "From source"), "REPOSITORY_URL", "'"+url+"'", 1))
	must(t, os.RemoveAll(term.dir))
	term.dir = t.TempDir()
	term.startSandbox("lakehouse-sandbox -env")
	term.useMainStack()
}

// TestInstallBySandboxAction runs the action's script as a runner would, and then a module's tests as a later step.
func TestInstallBySandboxAction(t *testing.T) {
	term := newUser(t)
	term.download()
	term.pasted += "export RUNNER_TEMP=$PWD ARCHIVES=$PWD GITHUB_PATH=path GITHUB_ENV=env GITHUB_OUTPUT=output\n"
	step := "'" + filepath.Join(acctest.Root(), "scripts/sandbox-step") + "'"

	out, err := term.try("SWITCHES=no_such_switch=1 " + step)
	if err == nil || !strings.Contains(out, "no_such_switch") {
		t.Fatalf("with an unknown switch the step ended with %v:\n%s", err, out)
	}

	term.run(`SWITCHES=$'page_size=1\nempty_pages=true' HTTP_PROXY_TOO=true ` + step)
	t.Cleanup(func() { term.run(`source ./output && kill "$pid"`) })
	term.pasted += "set -a && source ./env && PATH=$(tail -n 1 path):$PATH && set +a\n"
	term.run(`source ./output && test "$url" = "$AWS_ENDPOINT_URL" && test "$url" = "$HTTP_PROXY"`)
	term.run("lakehouse audit")
	acctest.Says(t, term.run(`cp -R '`+acctest.Root()+`'/examples/modules/dataset .
cd dataset && rm -rf .terraform .terraform.lock.hcl
terraform init
terraform test`), "5 passed, 0 failed")
}
