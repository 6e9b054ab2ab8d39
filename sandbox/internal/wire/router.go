package wire

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The two Iceberg REST endpoints count as services of their own. Their requests are signed for s3tables and glue.
const (
	S3TablesIceberg = "iceberg"
	GlueIceberg     = "glueiceberg"
)

func isIceberg(service string) bool { return service == S3TablesIceberg || service == GlueIceberg }

type protocol int

const (
	protocolJSON protocol = iota
	protocolRESTJSON
	protocolQuery
	protocolRESTXML
)

func protocolOf(service string) protocol {
	switch service {
	case "lakeformation", "ram", "s3tables", S3TablesIceberg, GlueIceberg:
		return protocolRESTJSON
	case "iam", "sts", "s3control": // S3 Control has routes of its own, and this protocol's errors
		return protocolQuery
	case "s3":
		return protocolRESTXML
	}
	return protocolJSON
}

// Effect says what an operation does to state.
type Effect int

const (
	// Read changes nothing and always sees the latest write.
	Read Effect = iota
	// EventualRead is a read that may lag writes on AWS; the stale_reads switch applies to it.
	EventualRead
	// Write may change state.
	Write
)

// Reply is an HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Operation is a row of the routing table.
type Operation struct {
	Service string
	Name    string
	Effect  Effect
	Handle  func(*Call) (*Reply, error)

	method   string
	segments []string
}

// String returns "service:Name".
func (o *Operation) String() string { return o.Service + ":" + o.Name }

// Router is a routing table. Several packages may add operations of one service to it.
type Router struct {
	byName   map[string]*Operation
	byPath   map[string][]*Operation
	resolver map[string]func(*http.Request) string
}

// NewRouter returns an empty routing table.
func NewRouter() *Router {
	return &Router{byName: map[string]*Operation{}, byPath: map[string][]*Operation{}, resolver: map[string]func(*http.Request) string{}}
}

// Add adds an operation that reads and writes HTTP itself. It panics on a duplicate.
func (r *Router) Add(op *Operation) {
	if _, dup := r.byName[op.String()]; dup {
		panic("operation added twice: " + op.String())
	}
	r.byName[op.String()] = op
	if op.method != "" {
		r.byPath[op.Service] = append(r.byPath[op.Service], op)
	}
}

// ResolveWith sets the function that names the operation of a service's requests, for a
// service whose routes need more than a method and a path.
func (r *Router) ResolveWith(service string, name func(*http.Request) string) {
	r.resolver[service] = name
}

// Operations returns the sorted "service:Name" of every operation.
func (r *Router) Operations() []string { return slices.Sorted(maps.Keys(r.byName)) }

// Resolve returns the operation that a call to a service asks for. An operation that the
// table lacks resolves to a read that fails with a clear error.
func (r *Router) Resolve(service string, c *Call) *Operation {
	var name string
	switch resolve := r.resolver[service]; {
	case resolve != nil:
		name = resolve(c.Request)
	case protocolOf(service) == protocolQuery:
		name = c.Form().Get("Action")
	case protocolOf(service) == protocolRESTJSON:
		segments := strings.Split(strings.Trim(c.Request.URL.EscapedPath(), "/"), "/")
		for _, op := range r.byPath[service] {
			if labels, ok := op.match(c.Request.Method, segments); ok {
				c.labels = labels
				return op
			}
		}
		if c.Request.Method == http.MethodPost && len(segments) == 1 && service == "lakeformation" {
			return missing(service, segments[0])
		}
		return missing(service, c.Request.Method+" "+c.Request.URL.EscapedPath())
	default:
		target := c.Request.Header.Get("X-Amz-Target")
		name = target[strings.LastIndex(target, ".")+1:]
	}
	if op, ok := r.byName[service+":"+name]; ok {
		return op
	}
	if name == "" {
		name = c.Request.Method + " " + c.Request.URL.EscapedPath()
	}
	return missing(service, name)
}

func missing(service, name string) *Operation {
	return &Operation{Service: service, Name: name, Handle: func(*Call) (*Reply, error) {
		return nil, Unsupportedf("the operation %s:%s", service, name)
	}}
}

func (o *Operation) match(method string, segments []string) (map[string]string, bool) {
	if method != o.method || len(segments) != len(o.segments) {
		return nil, false
	}
	labels := map[string]string{}
	for i, want := range o.segments {
		label, isLabel := strings.CutPrefix(want, "{")
		if !isLabel {
			if want != segments[i] {
				return nil, false
			}
			continue
		}
		value, err := url.PathUnescape(segments[i])
		if err != nil {
			return nil, false
		}
		labels[strings.TrimSuffix(label, "}")] = value
	}
	return labels, true
}
