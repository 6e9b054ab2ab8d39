package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/wire"
)

var (
	services = []string{
		"athena", "glue", wire.GlueIceberg, "iam", wire.S3TablesIceberg, "kms", "lakeformation", "organizations", "ram",
		"s3", "s3control", "s3tables", "sts",
	}
	regionPattern = regexp.MustCompile(`^[a-z0-9-]{1,32}$`)

	icebergEndpoints = map[string]string{"s3tables": wire.S3TablesIceberg, "glue": wire.GlueIceberg}
)

// request is an AWS request with what its signature says about it. The signature is not verified.
type request struct {
	*wire.Call
	accessKey, region, service string
}

func parseRequest(r *http.Request) request {
	_, credential, found := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	if !found {
		credential = r.URL.Query().Get("X-Amz-Credential")
	}
	scope := append(strings.Split(credential, "/"), "", "", "")
	req := request{Call: &wire.Call{Request: r, RequestID: wire.NewUUID()}, accessKey: scope[0], region: scope[2], service: scope[3]}
	if endpoint := icebergEndpoints[req.service]; endpoint != "" && strings.HasPrefix(r.URL.Path, "/iceberg/") {
		req.service = endpoint
	}
	if req.service == "s3" && r.Header.Get("X-Amz-Account-Id") != "" && strings.HasPrefix(r.URL.Path, s3.ControlPrefix) {
		req.service = "s3control"
	}
	return req
}

// admit reads the body and refuses a request that no account can serve.
func (req *request) admit(w http.ResponseWriter) error {
	tooLarge := wire.Errorf(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "The sandbox takes requests of at most %d MiB.", MaxRequestBytes>>20)
	if req.Request.ContentLength > MaxRequestBytes {
		return tooLarge
	}
	var err error
	if req.Body, err = io.ReadAll(http.MaxBytesReader(w, req.Request.Body, MaxRequestBytes)); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return tooLarge
		}
		return wire.Errorf(http.StatusBadRequest, "IncompleteBody", "The request body could not be read: %v", err)
	}
	switch {
	case req.service == "" && req.Form().Get("Action") == "AssumeRoleWithWebIdentity":
		// The one unsigned operation. Only its role says where it belongs.
		role, _ := wire.ParseARN(req.Form().Get("RoleArn"))
		req.service, req.accessKey, req.region = "sts", role.Account, cmp.Or(homeRegions[role.Partition], DefaultRegion)
	case req.service == "":
		return wire.Errorf(http.StatusForbidden, "MissingAuthenticationToken",
			"This is the lakehouse sandbox. Sign AWS requests with Signature Version 4, using any secret key; the control API is under /_sandbox/.")
	case !slices.Contains(services, req.service):
		return wire.Unsupportedf("the service %s; it has %s. Point that service's own endpoint at another emulator",
			req.service, strings.Join(services, ", "))
	case !regionPattern.MatchString(req.region):
		return wire.Errorf(http.StatusBadRequest, "InvalidSignatureException", "Credential should be scoped to a valid region.")
	}
	return nil
}

func (s *Server) serveAWS(w http.ResponseWriter, r *http.Request) {
	req := parseRequest(r)
	if err := req.admit(w); err != nil {
		send(w, req, wire.ErrorReply(req.dialect(), err, req.RequestID))
		return
	}
	a := s.use(cmp.Or(iam.AccountOfKey(req.accessKey), DefaultAccount))

	var (
		op    *wire.Operation
		fault injection
		reply *wire.Reply
	)
	a.Do(func() {
		req.Env = a.envFor(req.service, req.region)
		op = req.Router.Resolve(req.service, req.Call)
		fault = a.faults.inject(op, req.Call)
		if fault.kind == "" && req.service == "iam" && a.partition(req.Partition).iam.Throttles() {
			fault.kind, fault.err = kindThrottle, new(throttled(req.service))
		}
		if fault.latency > 0 {
			// A request that has arrived runs even if its client gives up meanwhile, as on AWS.
			a.Sleep(fault.latency)
		}
		err := fault.err
		if err == nil {
			reply, err = a.run(op, req)
		}
		if err != nil {
			reply = wire.ErrorReply(req.service, err, req.RequestID)
		}
		if fault.err == nil {
			reply = a.lag.filter(op, req.Call, reply)
		}
		a.requests.add(op, reply.Status, fault.kind)
	})
	if fault.kind == kindLostReply {
		panic(http.ErrAbortHandler) // net/http's way to drop the connection
	}
	send(w, req, reply)
}

// dialect names a service whose error shape the client can read, even if the sandbox lacks the one it called.
func (req request) dialect() string {
	if !slices.Contains(services, req.service) && strings.HasPrefix(req.Request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return "sts"
	}
	return req.service
}

func (a *account) run(op *wire.Operation, req request) (reply *wire.Reply, err error) {
	defer func() {
		if r := recover(); r != nil {
			log.Printf("panic in %s: %v\n%s", op, r, debug.Stack())
			err = fmt.Errorf("a bug in the sandbox's %s: %v", op, r)
		}
	}()
	if req.Caller, err = a.partition(req.Partition).iam.Authenticate(req.accessKey); err != nil {
		return nil, credentialError(req.service, wire.AsError(err))
	}
	req.Caller.Region = req.region
	return op.Handle(req.Call)
}

// credentialError gives an authentication failure the code that the service has for it.
func credentialError(service string, e *wire.Error) error {
	expired := e.Code == iam.CodeExpiredToken
	switch {
	case service == "iam" || service == "sts":
	case (service == "s3" || service == "s3control") && expired:
		e.Status = http.StatusBadRequest
	case service == "s3" || service == "s3control":
		e.Code, e.Message = "InvalidAccessKeyId", "The AWS Access Key Id you provided does not exist in our records."
	case expired:
		e.Code = "ExpiredTokenException"
	default:
		e.Code = "UnrecognizedClientException"
	}
	return e
}

func send(w http.ResponseWriter, req request, reply *wire.Reply) {
	maps.Copy(w.Header(), reply.Header)
	if req.service == "s3" || req.service == "s3control" {
		w.Header().Set("X-Amz-Request-Id", req.RequestID)
	} else {
		w.Header().Set("X-Amzn-Requestid", req.RequestID)
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // fails only if the client has gone
}
