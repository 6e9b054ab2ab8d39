// Package sandboxtest gives tests a sandbox of their own: a Client sends it raw AWS requests on loopback, and a Lake
// calls an account's services with no network.
package sandboxtest

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lakehouse-sandbox/internal/server"
)

// Client calls one sandbox with one access key. Copy it to change the key, the Region or the headers.
type Client struct {
	T                      testing.TB
	Server                 *server.Server
	URL, AccessKey, Region string
	Header                 http.Header
	HTTP                   *http.Client
}

// Start starts a sandbox with the given "name=value" switches, and stops it when the test ends.
func Start(t testing.TB, switches ...string) Client {
	t.Helper()
	sandbox := newServer(t, switches)
	listener := httptest.NewServer(sandbox)
	t.Cleanup(func() {
		sandbox.Close() // first, to end the requests that wait for the clock
		listener.Close()
	})
	return Client{
		T:         t,
		Server:    sandbox,
		URL:       listener.URL,
		AccessKey: server.DefaultAccount,
		Region:    server.DefaultRegion,
		HTTP:      listener.Client(),
	}
}

func newServer(t testing.TB, switches []string) *server.Server {
	t.Helper()
	sandbox, err := server.New(server.Config{Switches: parseSwitches(switches)})
	if err != nil {
		t.Fatal(err)
	}
	return sandbox
}

func parseSwitches(switches []string) map[string]string {
	values := map[string]string{}
	for _, s := range switches {
		name, value, _ := strings.Cut(s, "=")
		values[name] = value
	}
	return values
}

// Response is a reply. Its status is 0 if the connection was dropped.
type Response struct {
	t       testing.TB
	request string
	Status  int
	Header  http.Header
	Body    string
}

// Do sends a request such as "GET /buckets", signed for a service unless that is empty.
func (c Client) Do(service, request, body string) Response {
	c.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		c.T.Fatal(err)
	}
	for name, values := range c.Header {
		req.Header[name] = values
	}
	req.Host = c.Header.Get("Host")
	if service != "" {
		req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+c.AccessKey+"/20260101/"+c.Region+"/"+service+"/aws4_request, Signature=0")
	}
	out := Response{t: c.T, request: request + " " + body[:min(len(body), 300)]}
	res, err := c.HTTP.Do(req)
	if err != nil {
		out.Body = err.Error()
		return out
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		c.T.Fatal(err)
	}
	out.Status, out.Header, out.Body = res.StatusCode, res.Header, string(text)
	return out
}

// With returns a client that sends the given header names and values.
func (c Client) With(pairs ...string) Client {
	c.Header = http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		c.Header.Set(pair[0], pair[1])
	}
	return c
}

// Query sends a query protocol request with the given parameter names and values.
func (c Client) Query(service, action string, pairs ...string) Response {
	c.T.Helper()
	form := url.Values{"Action": {action}}
	for pair := range slices.Chunk(pairs, 2) {
		form.Set(pair[0], pair[1])
	}
	return c.With("Content-Type", "application/x-www-form-urlencoded").Do(service, "POST /", form.Encode())
}

// Call sends a request of a JSON 1.1 service, with a body formatted as by fmt.Sprintf.
func (c Client) Call(service, operation, format string, args ...any) Response {
	c.T.Helper()
	return c.With("X-Amz-Target", operation).Do(service, "POST /", fmt.Sprintf(format, args...))
}

// Key makes a KMS key and returns its ARN. Its policy leaves access to IAM, and has any further statements.
func (c Client) Key(statements ...string) string {
	c.T.Helper()
	root := `{"Effect":"Allow","Principal":{"AWS":"` + c.AccessKey + `"},"Action":"kms:*","Resource":"*"}`
	return c.Call("kms", "CreateKey", `{"Policy":%q}`, Policy(append(statements, root)...)).OK().JSON("KeyMetadata.Arn")
}

// EncryptBucket makes a key the default of a general purpose bucket.
func (c Client) EncryptBucket(bucket, key string) {
	c.T.Helper()
	c.Do("s3", "PUT /"+bucket+"?encryption", "<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault>"+
		"<SSEAlgorithm>aws:kms</SSEAlgorithm><KMSMasterKeyID>"+key+"</KMSMasterKeyID>"+
		"</ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>").OK()
}

// Lake returns the default account, as role admin.
func (c Client) Lake() *Lake { return lakeOf(c.T, c.Server, Account) }

// Control calls the control API, with a request such as "PUT switches".
func (c Client) Control(request, body string) Response {
	c.T.Helper()
	return c.Do("", strings.Replace(request, " ", " /_sandbox/", 1), body)
}

// Advance moves the account's clock by a duration such as "90m".
func (c Client) Advance(duration string) {
	c.T.Helper()
	c.Control("POST clock", `{"advance":"`+duration+`"}`).OK()
}

// Assume returns a client with the credentials of a role, given by name, and any further AssumeRole parameters.
func (c Client) Assume(role string, pairs ...string) Client {
	c.T.Helper()
	pairs = append(pairs, "RoleArn", "arn:aws:iam::"+c.AccessKey+":role/"+role, "RoleSessionName", "test")
	c.AccessKey = c.Query("sts", "AssumeRole", pairs...).OK().XML("AccessKeyId")
	return c
}

// Role creates a role that holds the given statements, and returns a client with its credentials.
func (c Client) Role(name string, statements ...string) Client {
	c.T.Helper()
	trust := Policy(`{"Effect":"Allow","Principal":{"AWS":"` + c.AccessKey + `"},"Action":"sts:AssumeRole"}`)
	c.Query("iam", "CreateRole", "RoleName", name, "AssumeRolePolicyDocument", trust).OK()
	if len(statements) > 0 {
		c.Query("iam", "PutRolePolicy", "RoleName", name, "PolicyName", "p", "PolicyDocument", Policy(statements...)).OK()
	}
	return c.Assume(name)
}

// Policy returns a policy document with the given statements.
func Policy(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// Allow returns a statement that allows actions on a resource.
func Allow(resource string, actions ...string) string {
	return `{"Effect":"Allow","Action":["` + strings.Join(actions, `","`) + `"],"Resource":"` + resource + `"}`
}

// OK ends the test unless the request succeeded.
func (r Response) OK() Response {
	r.t.Helper()
	if r.Status/100 != 2 {
		r.t.Fatalf("%s: got %d %s, want success", r.request, r.Status, r.Body)
	}
	return r
}

// Fails checks the status, and that the error's code and body hold each of the texts.
func (r Response) Fails(status int, texts ...string) {
	r.t.Helper()
	got := r.Header.Get("X-Amzn-Errortype") + " " + r.Body
	if r.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got, text) }) {
		r.t.Errorf("%s: got %d %s, want %d with %q", r.request, r.Status, got, status, texts)
	}
}

// JSON returns the value at a dotted path of the body: a string as it is, anything else as JSON, and "" if absent.
func (r Response) JSON(path string) string {
	r.t.Helper()
	raw := json.RawMessage(r.Body)
	for part := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if json.Unmarshal(raw, &object) == nil {
			raw = object[part]
		} else if i, err := strconv.Atoi(part); err == nil && json.Unmarshal(raw, &list) == nil && i < len(list) {
			raw = list[i]
		} else {
			return ""
		}
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	return string(raw)
}

// XML returns the text of every element with a name, joined by commas.
func (r Response) XML(name string) string {
	var found []string
	for _, m := range regexp.MustCompile(`(?s)<`+name+`(?: [^>]*)?>(.*?)</`+name+`>`).FindAllStringSubmatch(r.Body, -1) {
		found = append(found, html.UnescapeString(m[1]))
	}
	return strings.Join(found, ",")
}

// Has checks pairs of a JSON path, or an XML element's name, and its value.
func (r Response) Has(pairs ...string) Response {
	r.t.Helper()
	get := r.OK().JSON
	if strings.HasPrefix(r.Body, "<") {
		get = r.XML
	}
	for pair := range slices.Chunk(pairs, 2) {
		if got := get(pair[0]); got != pair[1] {
			r.t.Errorf("%s: %s is %s, want %s", r.request, pair[0], got, pair[1])
		}
	}
	return r
}
