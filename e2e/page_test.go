package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

// block is a fenced code block of a page.
type block struct {
	language, text string
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func blocksOf(page string) (blocks []block) {
	for _, match := range fenced.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, block{match[1], match[2]})
	}
	return blocks
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

// terminal is a reader's shell, in an empty folder.
type terminal struct {
	t       *testing.T
	dir     string
	environ []string
	// programs is first on PATH. In it, terraform is the CLI under test, which may be OpenTofu.
	programs string
	// pasted runs before every command.
	pasted string
}

func newTerminal(t *testing.T, environ ...string) *terminal {
	t.Helper()
	term := &terminal{t: t, dir: t.TempDir(), programs: t.TempDir()}
	term.environ = append(append(os.Environ(), environ...), "TF_CLI_ARGS=-no-color", "TF_INPUT=0")
	term.pasted = "export PATH='" + term.programs + "':$PATH\n"
	term.install("terraform", os.Getenv("TF_ACC_TERRAFORM_PATH"))
	return term
}

func (term *terminal) install(name, program string) {
	term.t.Helper()
	must(term.t, os.Symlink(program, filepath.Join(term.programs, name)))
}

func (term *terminal) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", term.pasted+script)
	cmd.Dir, cmd.Env = term.dir, term.environ
	return cmd
}

func (term *terminal) try(script string) (string, error) {
	out, err := term.command(script).CombinedOutput()
	return string(out), err
}

func (term *terminal) run(script string) string {
	term.t.Helper()
	out, err := term.try(script)
	if err != nil {
		term.t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return out
}

// startSandbox leaves a command running, and pastes the lines that it prints after its URL.
func (term *terminal) startSandbox(command string) {
	term.t.Helper()
	cmd := term.command("exec " + command)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	must(term.t, err)
	must(term.t, cmd.Start())
	term.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(out)
	lines.Scan()
	for lines.Scan() {
		term.pasted += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "unset ") {
			return
		}
	}
	term.t.Fatalf("%s printed nothing to paste", command)
}

// follow does what a page tells its reader to do:
//
//	terraform  a file, named by the comment on its first line
//	diff       an edit of such a file
//	shell      commands, which must succeed unless the output shown is an error
//	text       part of the output of the commands before it
func (term *terminal) follow(blocks []block) {
	term.t.Helper()
	for i := 0; i < len(blocks); i++ {
		switch b := blocks[i]; {
		case b.language == "terraform":
			term.write(term.fileOf(b), b.text)
		case b.language == "diff":
			term.edit(b)
		case b.language != "shell":
			term.t.Fatalf("cannot follow this %s block:\n%s", b.language, b.text)
		case strings.HasPrefix(b.text, "lakehouse-sandbox "):
			term.startSandbox(b.text)
		case i+1 < len(blocks) && blocks[i+1].language == "text":
			i++
			term.expect(b.text, blocks[i].text)
		default:
			term.run(b.text)
		}
	}
}

func (term *terminal) fileOf(b block) string {
	term.t.Helper()
	first, _, _ := strings.Cut(b.text, "\n")
	name, ok := strings.CutPrefix(first, "# ")
	if !ok {
		term.t.Fatalf("this block names no file:\n%s", b.text)
	}
	return filepath.Join(term.dir, name)
}

func (term *terminal) write(path, text string) {
	term.t.Helper()
	must(term.t, os.WriteFile(path, []byte(text), 0o600))
}

func (term *terminal) edit(diff block) {
	term.t.Helper()
	var before, after string
	for line := range strings.Lines(diff.text) {
		if line[0] == ' ' || line[0] == '-' {
			before += line[1:]
		}
		if line[0] == ' ' || line[0] == '+' {
			after += line[1:]
		}
	}
	path := term.fileOf(diff)
	text := readFile(term.t, path)
	if strings.Count(text, before) != 1 {
		term.t.Fatalf("this edit does not fit exactly one place of its file:\n%s", diff.text)
	}
	term.write(path, strings.Replace(text, before, after, 1))
}

// expect looks for each paragraph of shown in the output, however that is wrapped.
func (term *terminal) expect(script, shown string) {
	term.t.Helper()
	out, err := term.try(script)
	if (err != nil) != strings.HasPrefix(shown, "Error: ") {
		term.t.Fatalf("%s\nended with %v:\n%s", script, err, out)
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for paragraph := range strings.SplitSeq(shown, "\n\n") {
		acctest.Says(term.t, oneLine(out), oneLine(paragraph))
	}
}
