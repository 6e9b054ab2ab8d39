package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"
)

const (
	contentJSON   = "application/json"
	contentJSON11 = "application/x-amz-json-1.1"
)

// Empty is the input or output of an operation that has none.
type Empty struct{}

// NoContent is the output of a REST operation that answers 204.
type NoContent struct{}

// Handler runs one operation under the account's lock. Its output is encoded before the lock
// is released, so it may point into live state. A nil output is sent as an empty one.
type Handler[In, Out any] func(*Call, *In) (*Out, error)

// JSON adds an operation of a JSON 1.1 service: glue, athena, kms or organizations.
func JSON[In, Out any](r *Router, service, name string, effect Effect, h Handler[In, Out]) {
	r.Add(&Operation{Service: service, Name: name, Effect: effect, Handle: serveJSON(service, contentJSON11, h)})
}

// REST adds an operation of a rest-json service: lakeformation, ram, s3tables or an Iceberg endpoint.
// The route is a method and a path, as in "GET /buckets/{arn}". Input fields tagged
// `path:"arn"` or `query:"prefix"` come from the URL and the others from the body.
func REST[In, Out any](r *Router, service, name, route string, effect Effect, h Handler[In, Out]) {
	method, path, _ := strings.Cut(route, " ")
	r.Add(&Operation{
		Service: service, Name: name, Effect: effect, Handle: serveJSON(service, contentJSON, h),
		method: method, segments: strings.Split(strings.Trim(path, "/"), "/"),
	})
}

func serveJSON[In, Out any](service, contentType string, h Handler[In, Out]) func(*Call) (*Reply, error) {
	return func(c *Call) (*Reply, error) {
		in := new(In)
		// Iceberg's specification lets a server skip what it does not know.
		if err := Decode(c.Body, in); err != nil && (!isIceberg(service) || !IsCode(err, CodeUnsupported)) {
			return nil, err
		}
		if err := bindURL(c, reflect.ValueOf(in).Elem()); err != nil {
			return nil, Errorf(http.StatusBadRequest, "ValidationException", "%v", err)
		}
		out, err := h(c, in)
		if err != nil {
			return nil, err
		}
		if _, ok := any(out).(*NoContent); ok {
			return &Reply{Status: http.StatusNoContent}, nil
		}
		body := []byte("{}")
		if out != nil {
			if body, err = json.Marshal(out); err != nil {
				return nil, err
			}
		}
		return &Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: body}, nil
	}
}

// Decode decodes a request's JSON over what target already holds. A member that target lacks would be ignored, so it
// is refused, unless its value is empty and asks for nothing.
func Decode[T any](body []byte, target *T) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := json.Unmarshal(body, target); err != nil {
		return Errorf(http.StatusBadRequest, "SerializationException", "The request body is not valid: %v", err)
	}
	if unknownMember[T](body) == "" {
		return nil
	}
	var tree any
	_ = json.Unmarshal(body, &tree) // decoded above
	dropEmpty(tree)
	body, _ = json.Marshal(tree) // came from JSON
	if name := unknownMember[T](body); name != "" {
		return Unsupportedf("the parameter %s in this request", name)
	}
	return nil
}

// unknownMember returns the quoted name of the first member that T lacks, or "".
func unknownMember[T any](body []byte) string {
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	// encoding/json has no type for this error.
	_, name, _ := strings.Cut(fmt.Sprint(d.Decode(new(T))), "json: unknown field ")
	return name
}

// dropEmpty removes the empty members from a decoded JSON value, and reports whether it is empty itself.
func dropEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, member any) bool { return dropEmpty(member) })
		return len(v) == 0
	case []any:
		for _, item := range v {
			dropEmpty(item)
		}
		return len(v) == 0
	}
	return value == nil || value == "" || value == false || value == 0.0
}

func bindURL(c *Call, v reflect.Value) error {
	if v.Kind() != reflect.Struct || c.labels == nil {
		return nil
	}
	query := c.Request.URL.Query()
	for i := range v.NumField() {
		field := v.Type().Field(i)
		var err error
		if field.Anonymous {
			err = bindURL(c, v.Field(i))
		} else if label, ok := field.Tag.Lookup("path"); ok {
			err = setText(v.Field(i), label, c.labels[label])
		} else if name, ok := field.Tag.Lookup("query"); ok && query.Has(name) {
			err = setText(v.Field(i), name, query[name]...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setText stores URL or form text in a string, number, boolean, []string or a pointer to one.
func setText(v reflect.Value, name string, values ...string) error {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return setText(v.Elem(), name, values...)
	case reflect.Slice:
		v.Set(reflect.ValueOf(values))
	case reflect.Bool:
		b, err := strconv.ParseBool(values[0])
		if err != nil {
			return fmt.Errorf("%s must be true or false, not %q", name, values[0])
		}
		v.SetBool(b)
	case reflect.Int, reflect.Int32, reflect.Int64:
		n, err := strconv.ParseInt(values[0], 10, 32)
		if err != nil {
			return fmt.Errorf("%s must be a whole number, not %q", name, values[0])
		}
		v.SetInt(n)
	default:
		v.SetString(values[0])
	}
	return nil
}
