package iceberg

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
)

func TestMain(m *testing.M) { acctest.Main(m) }

var orders = catalog.Table{Catalog: catalog.ID{Account: "111122223333", Bucket: "lake"}, Database: "sales", Name: "orders"}

const (
	ordersPath  = "/iceberg/v1/arn%3Aaws%3As3tables%3Aus-east-1%3A111122223333%3Abucket%2Flake/namespaces/sales/tables/orders"
	ordersReply = `{"metadata":{"table-uuid":"u","schemas":[{"schema-id":0,"fields":[]}]}}`
)

// clientOf returns a client whose S3 Tables endpoint is handler, under the path /proxy.
func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			handler(w, r)
			return
		}
		fmt.Fprint(w, `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>111122223333</Account>`+
			`<Arn>arn:aws:iam::111122223333:user/u</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`)
	}))
	t.Cleanup(server.Close)
	c, err := client.NewConnector(client.Settings{
		Region: "us-east-1", AccessKey: "key", SecretKey: "secret", MaxRetries: new(3),
		Endpoints: client.Endpoints{STS: server.URL, S3Tables: server.URL + "/proxy/"},
	}).Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return NewClient(c)
}

// The sandbox does not verify signatures, so this recomputes one by the steps of
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_sigv-create-signed-request.html.
func TestRequestIsSignedOverTheTwiceEscapedPath(t *testing.T) {
	digest := func(s string) string { sum := sha256.Sum256([]byte(s)); return hex.EncodeToString(sum[:]) }
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/proxy"+ordersPath {
			t.Errorf("path %s", r.RequestURI)
		}
		body, _ := io.ReadAll(r.Body)
		_, signed, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
		signed, signature, _ := strings.Cut(signed, ", Signature=")
		r.Header.Set("Host", r.Host)
		var headers strings.Builder
		for name := range strings.SplitSeq(signed, ";") {
			headers.WriteString(name + ":" + r.Header.Get(name) + "\n")
		}
		canonical := strings.Join([]string{"POST", strings.ReplaceAll(r.RequestURI, "%", "%25"), "", headers.String(), signed, digest(string(body))}, "\n")
		moment := r.Header.Get("X-Amz-Date")
		scope := []string{moment[:8], "us-east-1", "s3tables", "aws4_request"}
		key := []byte("AWS4secret")
		for _, part := range append(scope, "AWS4-HMAC-SHA256\n"+moment+"\n"+strings.Join(scope, "/")+"\n"+digest(canonical)) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(part))
			key = mac.Sum(nil)
		}
		if hex.EncodeToString(key) != signature {
			t.Errorf("the signature is not that of:\n%s", canonical)
		}
		fmt.Fprint(w, ordersReply)
	})
	if m, err := client.Commit(t.Context(), orders, Commit{}); err != nil || m.UUID != "u" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestEndpointFollowsThePartition(t *testing.T) {
	for region, want := range map[string]string{
		"eu-west-1":     "https://s3tables.eu-west-1.amazonaws.com/iceberg/v1/arn%3Aaws%3A",
		"cn-north-1":    "https://s3tables.cn-north-1.amazonaws.com.cn/iceberg/v1/arn%3Aaws-cn%3A",
		"us-gov-west-1": "https://s3tables.us-gov-west-1.amazonaws.com/iceberg/v1/arn%3Aaws-us-gov%3A",
	} {
		client := NewClient(&client.Clients{
			Glue:     glue.New(glue.Options{Region: region}),
			S3Tables: s3tables.New(s3tables.Options{Region: region}), Scope: catalog.Scope{Partition: catalog.PartitionOf(region), Region: region},
		})
		if got, err := client.endpoint(t.Context(), orders.Catalog); err != nil || !strings.HasPrefix(got.url, want) {
			t.Errorf("%s: %s, %v", region, got, err)
		}
		host, _, _ := strings.Cut(strings.Replace(want, "s3tables", "glue", 1), "arn")
		got, err := client.endpoint(t.Context(), catalog.ID{Account: "111122223333"})
		if err != nil || got.url != host+"catalogs/111122223333/namespaces" || got.signingName != "glue" {
			t.Errorf("%s: %s, %v", region, got, err)
		}
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	var calls atomic.Int32
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			http.Error(w, `{"message":"Too many requests"}`, http.StatusTooManyRequests)
		case 2:
			http.Error(w, "<html>", http.StatusBadGateway)
		case 3:
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, ordersReply[:20])
		default:
			fmt.Fprint(w, ordersReply)
		}
	})
	if _, err := client.Load(t.Context(), orders); err != nil || calls.Load() != 4 {
		t.Errorf("%d calls, %v", calls.Load(), err)
	}
}

func TestFinalFailuresKeepTheirWords(t *testing.T) {
	for _, c := range []struct {
		status                   int
		header, body, code, says string
	}{
		{409, "", `{"error":{"message":"Requirement failed","type":"CommitFailedException","code":409}}`, "CommitFailedException", "RequestID: r1, CommitFailedException: Requirement failed"},
		{403, "AccessDeniedException:http://internal", `{"Message":"no s3tables:GetTableData"}`, "AccessDeniedException", "no s3tables:GetTableData"},
		{200, "", `{"metadata":null}`, "", "holds no table metadata"},
		{200, "", `{"metadata":{"current-schema-id":3}}`, "", "lacks its current schema"},
	} {
		var calls atomic.Int32
		_, err := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("X-Amzn-Requestid", "r1")
			w.Header().Set("X-Amzn-Errortype", c.header)
			http.Error(w, c.body, c.status)
		}).Load(t.Context(), orders)
		if wantError(t, err, c.says); fault.Code(err) != c.code || calls.Load() != 1 {
			t.Errorf("code %q after %d calls", fault.Code(err), calls.Load())
		}
	}
}
