package acctest

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/catalog"
)

// SecretKey is the secret of every sandbox account. Tests look for it in logs.
const SecretKey = "sandbox-secret-key"

// ProviderAddress is the provider's source in every test.
const ProviderAddress = "terraform.local/lakehouse/lakehouse"

// RequiredProviders is the block that every test configuration starts with.
const RequiredProviders = `terraform {
  required_providers {
    lakehouse = { source = "` + ProviderAddress + `" }
  }
}
`

var accounts atomic.Int64

// Env is one test's AWS account.
type Env struct {
	// Scope has the account, Region and partition.
	catalog.Scope
	// URL is the sandbox's, and empty on real AWS.
	URL string

	t      testing.TB
	suffix string
	// fixtures holds the roles and S3 buckets made on real AWS.
	fixtures   map[string]string
	fixturesMu sync.Mutex
	partner    *Env
}

// New returns an account for a test that can also run on real AWS. There the
// tests share one account, so they run in turn, and take their names from Name,
// Role and S3Bucket. On the sandbox the test is marked parallel.
func New(t *testing.T) *Env {
	t.Helper()
	if !Real() {
		return Sandbox(t)
	}
	e := &Env{t: t, suffix: "t" + strings.ToLower(rand.Text()[:7]), fixtures: map[string]string{}}
	e.Scope = e.Clients().Scope
	return e
}

// Sandbox returns a fresh sandbox account, and marks the test parallel. It is
// for tests that inject faults, set switches, count requests or change
// account-wide settings, which are skipped on real AWS.
func Sandbox(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return Account(t)
}

// Account is Sandbox without marking the test parallel: for benchmarks, and
// for tests that need many accounts.
func Account(t testing.TB) *Env {
	t.Helper()
	if Real() {
		t.Skip("needs the sandbox")
	}
	url, err := sandboxURL()
	if err != nil {
		t.Fatal(err)
	}
	return newAccount(t, url)
}

func newAccount(t testing.TB, url string) *Env {
	account := fmt.Sprintf("%012d", 200000000000+accounts.Add(1))
	return &Env{t: t, URL: url, Scope: catalog.Scope{Partition: "aws", Region: Region, Account: account}}
}

// Partner is a second account on the same sandbox, to share with. Its own partner is e.
func (e *Env) Partner() *Env {
	if e.partner == nil {
		e.partner = newAccount(e.t, e.URL)
		e.partner.partner = e
		// The sandbox checks a grant only if it has heard of the recipient.
		e.partner.WithoutWaits()
	}
	return e.partner
}

// OwnSandbox starts a sandbox for one test, with every switch at its default, and
// returns its default account. It is for fixtures that hold that account's id.
func OwnSandbox(t testing.TB) *Env {
	t.Helper()
	if Real() {
		t.Skip("needs the sandbox")
	}
	cmd, url, err := startSandbox()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(cmd) })
	return &Env{t: t, URL: url, Scope: catalog.Scope{Partition: "aws", Region: Region, Account: "111122223333"}}
}

// Name makes a name unique on real AWS, by adding letters and digits.
func (e *Env) Name(name string) string { return name + e.suffix }

// Settings are those of the account's administrator.
func (e *Env) Settings() client.Settings {
	if Real() {
		return client.Settings{}
	}
	return client.Settings{
		Region: e.Region, AccessKey: e.Account, SecretKey: SecretKey,
		Endpoints: client.Endpoints{Athena: e.URL, Glue: e.URL, IAM: e.URL, LakeFormation: e.URL, RAM: e.URL, S3: e.URL, S3Tables: e.URL, STS: e.URL},
	}
}

// Clients connects as the administrator. Each call stands for a new provider
// process: it shares no cache with earlier ones.
func (e *Env) Clients() *client.Clients {
	e.t.Helper()
	return e.Connect(e.Settings())
}

// ClientsAs connects as a role.
func (e *Env) ClientsAs(roleARN string) *client.Clients {
	e.t.Helper()
	settings := e.Settings()
	settings.AssumeRoles = []client.AssumeRole{{Session: client.Session{RoleARN: roleARN}}}
	return e.Connect(settings)
}

// Connect connects with changed Settings, such as no retries.
func (e *Env) Connect(settings client.Settings) *client.Clients {
	e.t.Helper()
	clients, err := client.NewConnector(settings).Connect(context.Background())
	if err != nil {
		e.t.Fatal(err)
	}
	return clients
}

// Provider is a provider block for the account, with extra lines inside it,
// such as an alias and an assume_role block.
func (e *Env) Provider(extra ...string) string {
	e.t.Helper()
	scratch := e.S3Bucket("scratch")
	lines := []string{
		fmt.Sprintf(`scratch_location = "s3://%s/glue"`, scratch),
		fmt.Sprintf(`athena = { workgroup = "primary", output_location = "s3://%s/athena/" }`, scratch),
	}
	if !Real() {
		lines = append(lines, fmt.Sprintf("region = %q\n  access_key = %q\n  secret_key = %q", e.Region, e.Account, SecretKey))
	}
	return "provider \"lakehouse\" {\n  " + strings.Join(append(lines, extra...), "\n  ") + "\n}\n"
}

// Config is a whole configuration: the provider, then the formatted text.
func (e *Env) Config(format string, args ...any) string {
	e.t.Helper()
	return RequiredProviders + e.Provider() + fmt.Sprintf(format, args...)
}

// Environ is the AWS_* variables that point any client at the account.
func (e *Env) Environ() []string {
	if Real() {
		return nil
	}
	return []string{
		"AWS_ENDPOINT_URL=" + e.URL, "AWS_REGION=" + e.Region, "AWS_DEFAULT_REGION=" + e.Region,
		"AWS_ACCESS_KEY_ID=" + e.Account, "AWS_SECRET_ACCESS_KEY=" + SecretKey,
	}
}
