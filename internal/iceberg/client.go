package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
)

const (
	// maxReplyBytes leaves room above the 50 MB of metadata that the endpoint serves.
	maxReplyBytes = 64 << 20
	maxErrorBytes = 16 << 10
)

// Client calls the Iceberg REST endpoint of a table's catalog: that of S3 Tables for a table bucket, and otherwise Glue's.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-integrating-open-source.html
// https://docs.aws.amazon.com/glue/latest/dg/iceberg-rest-apis.html
type Client struct {
	aws    *client.Clients
	signer *v4.Signer
}

// NewClient returns a client with the endpoints, credentials and retries of c.
func NewClient(c *client.Clients) *Client { return &Client{aws: c, signer: v4.NewSigner()} }

// request is one call about a namespace, or about what lies beneath it.
type request struct {
	operation, method string
	in                catalog.ID
	// path holds the segments after "namespaces".
	path []string
	body any
}

func aboutTable(operation, method string, table catalog.Table, body any) request {
	return request{operation, method, table.Catalog, []string{table.Database, "tables", table.Name}, body}
}

// Load returns a table's current metadata.
func (c *Client) Load(ctx context.Context, table catalog.Table) (*Metadata, error) {
	return c.callForMetadata(ctx, aboutTable("LoadTable", http.MethodGet, table, nil))
}

// Create makes a table at a location, given the Change that Diff returned for a nil table.
func (c *Client) Create(
	ctx context.Context, table catalog.Table, location catalog.Location, shape *Change, properties map[string]string,
) (*Metadata, error) {
	body := struct {
		Name        string            `json:"name"`
		Location    string            `json:"location"`
		Schema      Schema            `json:"schema"`
		Spec        Spec              `json:"partition-spec"`
		Order       SortOrder         `json:"write-order"`
		StageCreate bool              `json:"stage-create"`
		Properties  map[string]string `json:"properties,omitempty"`
	}{table.Name, location.String(), shape.Schema, shape.Spec, shape.SortOrder, false, properties}
	return c.callForMetadata(ctx, request{"CreateTable", http.MethodPost, table.Catalog, []string{table.Database, "tables"}, body})
}

// Commit changes a table, and returns its new metadata. Sending a commit twice
// is harmless: the second fails its requirements, or sets the same properties.
func (c *Client) Commit(ctx context.Context, table catalog.Table, commit Commit) (*Metadata, error) {
	type identifier struct {
		Namespace []string `json:"namespace"`
		Name      string   `json:"name"`
	}
	return c.callForMetadata(ctx, aboutTable("UpdateTable", http.MethodPost, table, struct {
		Identifier identifier `json:"identifier"`
		Commit
	}{identifier{[]string{table.Database}, table.Name}, commit}))
}

// Change loads a table, asks decide what to change, and commits that. If
// another writer gets in between, it starts again from what that writer left.
func (c *Client) Change(ctx context.Context, table catalog.Table, decide func(*Metadata) (*Change, error)) (*Metadata, error) {
	var metadata *Metadata
	conflict := func(err error) bool { return fault.Status(err) == http.StatusConflict }
	err := consistency.Retry(ctx, consistency.ConflictLag, conflict, func(ctx context.Context) (err error) {
		metadata, err = c.Load(ctx, table)
		if err != nil {
			return err
		}
		change, err := decide(metadata)
		if err != nil || len(change.Commit.Updates) == 0 {
			return err
		}
		metadata, err = c.Commit(ctx, table, change.Commit)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	return metadata, nil
}

// DropNamespace deletes a namespace or database, unless it holds anything.
func (c *Client) DropNamespace(ctx context.Context, in catalog.ID, name string) error {
	return c.call(ctx, request{"DropNamespace", http.MethodDelete, in, []string{name}, nil}, func([]byte) error { return nil })
}

func (c *Client) callForMetadata(ctx context.Context, r request) (*Metadata, error) {
	var reply struct {
		File     string    `json:"metadata-location"`
		Metadata *Metadata `json:"metadata"`
	}
	err := c.call(ctx, r, func(data []byte) error {
		if err := json.Unmarshal(data, &reply); err != nil {
			return fmt.Errorf("reading the table's metadata: %w", err)
		}
		return reply.Metadata.check()
	})
	if err != nil {
		return nil, err
	}
	reply.Metadata.File = reply.File
	return reply.Metadata, nil
}

func (c *Client) call(ctx context.Context, r request, read func(reply []byte) error) error {
	at, err := c.endpoint(ctx, r.in)
	if err != nil {
		return fmt.Errorf("finding the Iceberg REST endpoint: %w", err)
	}
	for _, segment := range r.path {
		at.url += "/" + url.PathEscape(segment)
	}
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	err = c.aws.Send(ctx, at.serviceID+" "+r.operation, func(ctx context.Context) error {
		data, err := c.send(ctx, r.method, at, body)
		if err != nil {
			return err
		}
		return read(data)
	})
	if err != nil {
		return fmt.Errorf("the Iceberg REST call %s failed: %w", r.operation, err)
	}
	return nil
}

// endpoint is the way to a catalog's namespaces.
type endpoint struct {
	url, signingName string
	// serviceID is the service whose pace a request keeps, and whose reads may lag it.
	serviceID string
}

// endpoint asks the SDK's own rules for the host, so that partitions, FIPS,
// dual-stack and every way of overriding the endpoint work as for the service itself.
func (c *Client) endpoint(ctx context.Context, in catalog.ID) (endpoint, error) {
	namespaces := func(host url.URL, prefix string) string {
		return strings.TrimRight(host.String(), "/") + "/iceberg/v1/" + prefix + "/namespaces"
	}
	if !in.IsS3Tables() {
		o := c.aws.Glue.Options()
		found, err := o.EndpointResolverV2.ResolveEndpoint(ctx, glue.EndpointParameters{
			Region:       &o.Region,
			Endpoint:     o.BaseEndpoint,
			UseFIPS:      aws.Bool(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
			UseDualStack: aws.Bool(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
		})
		return endpoint{namespaces(found.URI, "catalogs/"+in.Account), "glue", glue.ServiceID}, err
	}
	o := c.aws.S3Tables.Options()
	found, err := o.EndpointResolverV2.ResolveEndpoint(ctx, s3tables.EndpointParameters{
		Region:       &o.Region,
		Endpoint:     o.BaseEndpoint,
		UseFIPS:      aws.Bool(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: aws.Bool(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	// The prefix is the bucket's ARN with its colons escaped too, which PathEscape would leave.
	return endpoint{namespaces(found.URI, url.QueryEscape(c.aws.Scope.BucketARN(in))), "s3tables", "Iceberg"}, err
}

func (c *Client) send(ctx context.Context, method string, at endpoint, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, at.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", cmp.Or(c.aws.Config.AppID, "terraform-provider-lakehouse"))
	req.Header.Set("X-Amz-Content-Sha256", hash)
	credentials, err := c.aws.Config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	// The signer escapes the escaped path once more, as every service but S3 expects.
	if err := c.signer.SignHTTP(ctx, credentials, req, hash, at.signingName, c.aws.Scope.Region, time.Now()); err != nil {
		return nil, err
	}

	resp, err := c.aws.Config.HTTPClient.Do(req)
	if err != nil {
		return nil, transportError(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusNoContent {
		return nil, readError(resp)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	if err != nil {
		return nil, transportError(ctx, err)
	}
	if len(data) > maxReplyBytes {
		return nil, fmt.Errorf("the table's metadata is over %d MiB; expire some of its snapshots", maxReplyBytes>>20)
	}
	// Glue answers a call that it does not route with a status of 200.
	if len(data) < maxErrorBytes && bytes.Contains(data, []byte("#UnknownOperationException")) && !bytes.Contains(data, []byte(`"metadata"`)) {
		return nil, &restError{status: http.StatusBadRequest, GenericAPIError: smithy.GenericAPIError{
			Code:    "UnknownOperationException",
			Message: "the endpoint does not have this call",
		}}
	}
	return data, nil
}

// transportError marks a failure as the SDK would, so that the same ones are retried.
func transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return &smithy.CanceledError{Err: ctx.Err()}
	}
	return &smithyhttp.RequestSendError{Err: err}
}

// restError is a refusal by the endpoint. It is a smithy.APIError with a status,
// so package fault classifies it like any other.
type restError struct {
	smithy.GenericAPIError
	status    int
	requestID string
}

func (e *restError) HTTPStatusCode() int { return e.status }

func (e *restError) Error() string {
	return fmt.Sprintf("StatusCode: %d, RequestID: %s, %s: %s", e.status, e.requestID, e.Code, e.Message)
}

// readError takes both Iceberg's error shape and AWS's, in which failures of
// authentication and throttling arrive.
func readError(resp *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	var reply struct {
		Error struct {
			Message string `json:"message"`
			Type    string `json:"type"`
		} `json:"error"`
		Message string `json:"message"`
	}
	// A proxy may answer in HTML; the status then has to do.
	_ = json.Unmarshal(data, &reply)
	awsType, _, _ := strings.Cut(resp.Header.Get("X-Amzn-Errortype"), ":")
	statusText := cmp.Or(http.StatusText(resp.StatusCode), "Unknown status")
	return &restError{
		status:    resp.StatusCode,
		requestID: resp.Header.Get("X-Amzn-Requestid"),
		GenericAPIError: smithy.GenericAPIError{
			Code:    cmp.Or(reply.Error.Type, awsType, strings.ReplaceAll(statusText, " ", "")),
			Message: cmp.Or(reply.Error.Message, reply.Message, statusText),
		},
	}
}
