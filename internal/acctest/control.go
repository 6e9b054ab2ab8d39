package acctest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Kinds of Fault.
const (
	Throttle     = "throttle"
	ServerError  = "server_error"
	LostReply    = "lost_reply"
	AccessDenied = "access_denied"
	// Error sends the fault's Status, Code and Message.
	Error   = "error"
	Latency = "latency"
	// Mixed picks among Throttle, ServerError and LostReply.
	Mixed = "mixed"
)

// Fault is a rule that makes the sandbox misbehave.
type Fault struct {
	Kind string `json:"kind"`
	// Operation is a glob such as "glue:Create*". Empty matches all.
	Operation    string `json:"operation,omitempty"`
	WritesOnly   bool   `json:"writes_only,omitempty"`
	BodyContains string `json:"body_contains,omitempty"`
	// Skip lets that many matching requests through first.
	Skip int `json:"skip,omitempty"`
	// Times is how often the rule fires. Zero is for ever.
	Times       int     `json:"times,omitempty"`
	Probability float64 `json:"probability,omitempty"`
	Seed        int     `json:"seed,omitempty"`
	Status      int     `json:"status,omitempty"`
	Code        string  `json:"code,omitempty"`
	Message     string  `json:"message,omitempty"`
	LatencyMS   int     `json:"latency_ms,omitempty"`
}

// Request is one request that the sandbox received.
type Request struct {
	Operation string `json:"operation"`
	Write     bool   `json:"write"`
	Status    int    `json:"status"`
}

// Requests are an account's requests since ResetRequests.
type Requests struct {
	Total      int            `json:"total"`
	Operations map[string]int `json:"operations"`
	Log        []Request      `json:"log"`
}

// Writes lists the operations that asked for a change, in order.
func (r Requests) Writes() []string {
	var writes []string
	for _, request := range r.Log {
		if request.Write {
			writes = append(writes, request.Operation)
		}
	}
	return writes
}

// Inject adds a fault rule.
func (e *Env) Inject(f Fault) {
	e.t.Helper()
	e.control(http.MethodPost, "faults", f, nil)
}

// ClearFaults removes every rule, and returns how often they fired in all.
func (e *Env) ClearFaults() (fired int) {
	e.t.Helper()
	var rules []struct {
		Fired int `json:"fired"`
	}
	e.control(http.MethodGet, "faults", nil, &rules)
	e.control(http.MethodDelete, "faults", nil, nil)
	for _, rule := range rules {
		fired += rule.Fired
	}
	return fired
}

// Switch sets one of the account's switches.
func (e *Env) Switch(name, value string) {
	e.t.Helper()
	e.control(http.MethodPut, "switches", map[string]string{name: value}, nil)
}

// Advance moves the account's clock forward.
func (e *Env) Advance(by time.Duration) {
	e.t.Helper()
	e.control(http.MethodPost, "clock", map[string]string{"advance": by.String()}, nil)
}

// Organize makes the account manage an organization whose other members lie in the given units. sharing lets RAM share within it.
func (e *Env) Organize(sharing bool, units map[string]string) {
	e.t.Helper()
	e.control(http.MethodPut, "organization", map[string]any{"sharing": sharing, "accounts": units}, nil)
}

// WithoutWaits makes queries, jobs and refreshes end by their first poll.
func (e *Env) WithoutWaits() {
	e.t.Helper()
	for _, name := range []string{"query_duration", "job_duration", "refresh_duration", "view_validation_duration"} {
		e.Switch(name, "0s")
	}
}

// Settle makes the sandbox's reads show every write at once, for a test of a
// change made outside: no provider can see one while AWS still hides it.
func (e *Env) Settle() {
	e.t.Helper()
	if !Real() {
		e.Switch("stale_reads", "0")
	}
}

// CatchUp moves the account's clock past the time for which reads and IAM lag. Unlike after Settle, later writes lag again.
func (e *Env) CatchUp() {
	e.t.Helper()
	e.Advance(5 * time.Second)
}

// ForCounting gives the account AWS's own page sizes and nothing to retry, for a test of how many requests are sent.
func (e *Env) ForCounting() {
	e.t.Helper()
	e.control(http.MethodPut, "switches",
		map[string]string{"page_size": "0", "empty_pages": "false", "stale_reads": "0", "lf_conflict_every": "0"}, nil)
}

// Requests returns the account's requests.
func (e *Env) Requests() (r Requests) {
	e.t.Helper()
	e.control(http.MethodGet, "requests", nil, &r)
	return r
}

// ResetRequests starts the count anew.
func (e *Env) ResetRequests() {
	e.t.Helper()
	e.control(http.MethodDelete, "requests", nil, nil)
}

// Inventory lists every object in the account, by kinds such as "glue:job".
func (e *Env) Inventory() (objects map[string][]string) {
	e.t.Helper()
	e.control(http.MethodGet, "inventory", nil, &objects)
	return objects
}

// History lists the work started in the account: "athena", "glue_job" and "refresh".
func (e *Env) History() (started map[string][]string) {
	e.t.Helper()
	e.control(http.MethodGet, "history", nil, &started)
	return started
}

// Grid is a table's rows as text. A cell that is NULL, or hidden, is empty.
type Grid struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// TableCells is what an Iceberg table or a view holds, and what SELECT * gives each role that may run it.
type TableCells struct {
	Namespace    string          `json:"namespace"`
	Name         string          `json:"name"`
	Materialized bool            `json:"materialized"`
	Stored       Grid            `json:"stored"`
	Readers      map[string]Grid `json:"readers"`
}

// Cells asks the sandbox what the roles can read now. It may be called from any goroutine.
func (e *Env) Cells(roles ...string) (tables []TableCells, err error) {
	err = e.tryControl(http.MethodGet, "cells", map[string][]string{"roles": roles}, &tables)
	return tables, err
}

func (e *Env) control(method, name string, in, out any) {
	e.t.Helper()
	if Real() {
		e.t.Fatal("the test controls the sandbox, so it must start with acctest.Sandbox")
	}
	e.must(e.tryControl(method, name, in, out))
}

func (e *Env) tryControl(method, name string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(context.Background(), method, e.URL+"/_sandbox/"+name+"?account="+e.Account, &body)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s /_sandbox/%s: %s: %s", method, name, resp.Status, reply)
	case out == nil:
		return nil
	}
	return json.Unmarshal(reply, out)
}

func (e *Env) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}
