package daytwo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"terraform-provider-lakehouse/internal/access/accesstest"
	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
)

// applyLimit is far more than any apply takes that is not waiting for something that will never come.
const applyLimit = 5 * time.Minute

// lake is an account, and a workspace whose applies are watched.
type lake struct {
	t            *testing.T
	env          *acctest.Env
	workspace    *acctest.Workspace
	proxy        *proxy
	program      string
	killProvider func()
	// receiver is the partner's workspace, once something has been shared, and links are the databases that it has.
	receiver *acctest.Workspace
	links    map[string]string

	// now is the latest sight, and tables what it was made of.
	now    sight
	tables []acctest.TableCells
	// written holds the blocks of the configuration as last written.
	written []string
	// log tells what the user did and saw.
	log []string
	// failure is the first breach.
	failure *failure
}

// failure is a breach of the promise.
type failure struct{ kind, detail string }

// The kinds of failure.
const (
	unaskedAccess = "unasked access"
	unaskedLoss   = "unasked loss"
	leftOver      = "access that outlives its configuration"
	notRestored   = "granted access that does not come back"
	wrongReview   = "review that is not what the apply does"
	deadEnd       = "dead end"
	// badBuild is a fault of the provider or of the oracle: the two disagree about a new stack.
	badBuild = "first apply not as configured"
)

func newLake(t *testing.T, program, grantsOnRename string) *lake {
	env := acctest.Account(t)
	env.WithoutWaits()
	env.Switch("lf_grants_on_rename", grantsOnRename)
	sandbox, err := url.Parse(env.URL)
	if err != nil {
		t.Fatal(err)
	}
	l := &lake{t: t, env: env, proxy: newProxy(sandbox), program: program, links: map[string]string{}}
	server := httptest.NewServer(l.proxy)
	t.Cleanup(server.Close)
	l.workspace = env.Workspace(env.Config("locals {\nrole = \"arn:aws:iam::%s:role\"\npartner = %q\n}\n", env.Account, env.Partner().Account))
	l.workspace.Environ = append(l.workspace.Environ, "AWS_ENDPOINT_URL="+server.URL)
	l.killProvider = l.workspace.KeepProgram(program)
	return l
}

func (l *lake) logf(format string, args ...any) { l.log = append(l.log, fmt.Sprintf(format, args...)) }

func (l *lake) fail(kind, format string, args ...any) {
	if l.failure == nil {
		l.failure = &failure{kind, fmt.Sprintf(format, args...)}
		l.logf("!! %s: %s", kind, l.failure.detail)
	}
}

// write writes the configuration, and logs the blocks that differ from the last.
func (l *lake) write(c config) {
	blocks := c.blocks()
	heads := func(blocks []string) (heads []string) {
		for _, block := range blocks {
			head, _, _ := strings.Cut(block, " {")
			heads = append(heads, head)
		}
		return heads
	}
	for _, head := range without(heads(l.written), heads(blocks)...) {
		l.logf("# taken out: %s", head)
	}
	for _, block := range without(blocks, l.written...) {
		l.logf("%s", strings.TrimSpace(block))
	}
	l.written = blocks
	l.workspace.Write("stack.tf", strings.Join(blocks, "\n"))
}

// command runs a command that changes only the state, such as untaint. It fails, to no harm, if there is nothing to do.
func (l *lake) command(args ...string) (ok bool) {
	_, err := l.workspace.Try(args...)
	if err == nil {
		l.logf("$ terraform %s", strings.Join(args, " "))
	}
	return err == nil
}

// look asks the sandbox, and holds the answer against a promise, if there is one.
func (l *lake) look(p *promise, moment string) {
	tables, err := l.cells()
	if err != nil {
		l.t.Error(err)
		return
	}
	l.now, l.tables = sightOf(tables), tables
	if p == nil {
		return
	}
	if lost := p.lost(l.now); lost != nil {
		l.fail(unaskedLoss, "%s, %s are gone", moment, strings.Join(lost, ", "))
	}
	if exposed := p.exposed(l.now); exposed != nil {
		l.fail(unaskedAccess, "%s, %s", moment, strings.Join(exposed, ", "))
	}
}

// grantOutside lets the analyst read all of a namespace, behind Terraform's back.
func (l *lake) grantOutside(s stack, namespace string) {
	in := l.env.Default()
	if !s.general {
		in.Bucket = "lake"
	}
	l.logf("$ aws lakeformation grant-permissions # SELECT on all tables of %s to analyst", s.name(namespace))
	outside := accesstest.New(l.t, l.env)
	outside.Grant(outside.Principal("analyst"), lakeformation.AllTablesTarget(in, s.name(namespace)), lakeformation.Select)
	l.look(nil, "")
}

// diagnostic is an error of the CLI or the provider.
type diagnostic struct{ Severity, Summary, Detail, Address string }

// result is how an apply ended.
type result struct {
	failed, denied, killed bool
	errors                 []diagnostic
	writes                 int
	// changed says that the plan had something to do.
	changed bool
}

// apply runs one apply, and looks after each of its writes unless p is nil.
func (l *lake) apply(a attempt, p *promise) (r result) {
	l.write(a.config)
	flags := a.allFlags()
	l.logf("$ terraform apply %s", strings.Join(flags, " "))
	var out bytes.Buffer
	cmd := l.workspace.Command(append([]string{"apply", "-auto-approve", "-json", "-backup=-"}, flags...)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if a.denyAt > 0 {
		l.env.Inject(acctest.Fault{Kind: acctest.AccessDenied, WritesOnly: true, Skip: a.denyAt - 1, Times: 1})
	}
	var state string
	if a.killAt > 0 {
		state = l.workspace.Read(stateFile)
	}

	started := make(chan struct{})
	l.proxy.watch(func(operation string, write bool, status int) bool {
		if write {
			r.writes++
		}
		if p != nil && l.failure == nil {
			if write {
				l.logf("  %s: %d", operation, status)
			}
			l.look(p, "after "+operation)
		}
		if r.killed = write && r.writes == a.killAt; r.killed {
			<-started
			_ = cmd.Process.Kill()
			l.killProvider()
		}
		return !r.killed
	})
	if err := cmd.Start(); err != nil {
		l.t.Fatal(err)
	}
	close(started)
	limit := time.AfterFunc(applyLimit, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	l.proxy.watch(nil)
	if !limit.Stop() {
		l.fail(deadEnd, "the apply did not end in %v", applyLimit)
	}

	r.failed, r.denied = err != nil, a.denyAt > 0 && l.env.ClearFaults() > 0
	r.read(out.Bytes())
	if r.killed {
		l.restart(state)
	}
	for _, d := range r.errors {
		l.logf("  Error: %s (%s): %s", d.Summary, d.Address, d.Detail)
	}
	l.look(p, "at the end of the apply")
	if l.receive() {
		l.look(p, "after the partner's apply")
	}
	return r
}

const stateFile = "terraform.tfstate"

// restart makes ready for the next command after a kill.
func (l *lake) restart(earlierState string) {
	l.logf("  killed")
	// The local backend rewrites its file in place. A remote one would still have an earlier version.
	if !json.Valid([]byte(l.workspace.Read(stateFile))) {
		l.workspace.Write(stateFile, earlierState)
	}
	l.killProvider = l.workspace.KeepProgram(l.program)
}

// read takes the errors and the plan from the CLI's JSON lines.
func (r *result) read(out []byte) {
	for line := range bytes.Lines(out) {
		var message struct {
			Type       string
			Diagnostic diagnostic
		}
		if json.Unmarshal(line, &message) != nil {
			continue
		}
		r.changed = r.changed || message.Type == "planned_change"
		if d := message.Diagnostic; d.Severity == "error" {
			d.Detail = strings.Join(strings.Fields(d.Detail), " ")
			r.errors = append(r.errors, d)
		}
	}
}

// reason is the summary of the first error.
func (r result) reason() string {
	if len(r.errors) == 0 {
		return "no message"
	}
	return r.errors[0].Summary
}
