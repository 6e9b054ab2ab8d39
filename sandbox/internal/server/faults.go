package server

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"lakehouse-sandbox/internal/wire"
)

const (
	kindThrottle     = "throttle"
	kindServerError  = "server_error"
	kindLostReply    = "lost_reply"
	kindAccessDenied = "access_denied"
	kindError        = "error"
	kindLatency      = "latency"
	kindMixed        = "mixed"

	maxLatencyMs = 600_000
)

var faultKinds = []string{kindThrottle, kindServerError, kindLostReply, kindAccessDenied, kindError, kindLatency, kindMixed}

// rule is a fault to inject, as the control API takes and lists it.
type rule struct {
	Operation    string  `json:"operation"`
	WritesOnly   bool    `json:"writes_only"`
	BodyContains string  `json:"body_contains"`
	Skip         int     `json:"skip"`
	Times        int     `json:"times"`
	Probability  float64 `json:"probability"`
	Seed         int64   `json:"seed"`
	Kind         string  `json:"kind"`
	Status       int     `json:"status"`
	Code         string  `json:"code"`
	Message      string  `json:"message"`
	LatencyMs    int     `json:"latency_ms"`
	Fired        int     `json:"fired"`

	seen   int
	random *rand.Rand
}

func (r *rule) prepare() error {
	_, badPattern := path.Match(r.Operation, "")
	switch {
	case !slices.Contains(faultKinds, r.Kind):
		return fmt.Errorf("kind must be one of %s, not %q", strings.Join(faultKinds, ", "), r.Kind)
	case badPattern != nil || r.Operation != "" && !strings.ContainsAny(r.Operation, ":*"):
		return fmt.Errorf("operation must be a name or a pattern such as glue:Create*, not %q", r.Operation)
	case r.Skip < 0 || r.Times < 0:
		return errors.New("skip and times cannot be negative")
	case r.Probability < 0 || r.Probability > 1:
		return errors.New("probability must be between 0 and 1")
	case r.LatencyMs < 0 || r.LatencyMs > maxLatencyMs:
		return fmt.Errorf("latency_ms must be between 0 and %d", maxLatencyMs)
	case r.Kind == kindError && r.Code == "":
		return errors.New("a fault of kind error needs a code")
	case r.Status != 0 && (r.Status < 400 || r.Status > 599):
		return errors.New("status must be between 400 and 599")
	}
	r.Fired, r.random = 0, rand.New(rand.NewPCG(uint64(r.Seed), 0))
	return nil
}

// fires counts a request against the rule and reports whether the rule applies to it.
func (r *rule) fires(op *wire.Operation, c *wire.Call) bool {
	// The name of an operation that the sandbox lacks may hold a slash, which * would not cross.
	named, _ := path.Match(cmp.Or(r.Operation, "*"), strings.ReplaceAll(op.String(), "/", " ")) // checked by prepare
	if !named || r.WritesOnly && op.Effect != wire.Write || !mentions(c, r.BodyContains) {
		return false
	}
	if r.seen++; r.seen <= r.Skip || r.Times > 0 && r.Fired >= r.Times {
		return false
	}
	if r.Probability > 0 && r.random.Float64() >= r.Probability {
		return false
	}
	r.Fired++
	return true
}

// mentions looks in the URL too, because that is where REST operations carry their names.
func mentions(c *wire.Call, text string) bool {
	return bytes.Contains(c.Body, []byte(text)) || strings.Contains(c.Request.URL.Path+"?"+c.Request.URL.RawQuery, text)
}

type faults []*rule

// injection is what the rules do to one request.
type injection struct {
	latency time.Duration
	// kind is the kind of failure, if any, and err the error to send in place of running the operation.
	kind string
	err  error
}

// inject adds up the latency of the rules that fire. Of the failures only the first is tried,
// so that rules added in order fail successive requests.
func (rules faults) inject(op *wire.Operation, c *wire.Call) injection {
	var in injection
	for _, r := range rules {
		if in.kind != "" && r.Kind != kindLatency || !r.fires(op, c) {
			continue
		}
		in.latency += time.Duration(r.LatencyMs) * time.Millisecond
		if r.Kind == kindLatency {
			continue
		}
		if in.kind = r.Kind; in.kind == kindMixed {
			in.kind = []string{kindThrottle, kindServerError, kindLostReply}[r.random.IntN(3)]
		}
		if in.kind != kindLostReply {
			e := r.failure(in.kind, op)
			e.Message = cmp.Or(r.Message, e.Message)
			in.err = &e
		}
	}
	return in
}

func (r *rule) failure(kind string, op *wire.Operation) wire.Error {
	switch kind {
	case kindThrottle:
		return throttled(op.Service)
	case kindServerError:
		return wire.Error{Status: http.StatusInternalServerError, Code: serverErrorCodes[op.Service], Message: "We encountered an internal error. Please try again."}
	case kindAccessDenied:
		return wire.Error{
			Status: http.StatusForbidden, Code: wire.CodeAccessDenied,
			Message: "User is not authorized to perform: " + op.String() + " with an explicit deny in a service control policy",
		}
	}
	return wire.Error{Status: cmp.Or(r.Status, http.StatusBadRequest), Code: r.Code}
}

var serverErrorCodes = map[string]string{
	"athena": "InternalServerException", "glue": "InternalServiceException", "iam": "ServiceFailure",
	"iceberg": "InternalServerErrorException", "lakeformation": "InternalServiceException", "s3": "InternalError",
	"s3tables": "InternalServerErrorException", "sts": "InternalFailure", "kms": "KMSInternalException",
	"s3control": "InternalError", wire.GlueIceberg: "InternalServerErrorException",
	"ram": "ServerInternalException", "organizations": "ServiceException",
}

func throttled(service string) wire.Error {
	e := wire.Error{Status: http.StatusBadRequest, Code: "ThrottlingException", Message: "Rate exceeded"}
	switch service {
	case "iam", "sts":
		e.Code = "Throttling"
	case "athena", "organizations":
		e.Code = "TooManyRequestsException"
	case "lakeformation", "ram":
		e.Status = http.StatusTooManyRequests
	case "s3tables", wire.S3TablesIceberg, wire.GlueIceberg:
		e.Status, e.Code = http.StatusTooManyRequests, "TooManyRequestsException"
	case "s3", "s3control":
		e = wire.Error{Status: http.StatusServiceUnavailable, Code: "SlowDown", Message: "Please reduce your request rate."}
	}
	return e
}
