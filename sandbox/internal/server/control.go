package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"lakehouse-sandbox/internal/wire"
)

const (
	controlPrefix   = "/_sandbox/"
	maxControlBytes = 1 << 20
	// maxLogEntries bounds the memory of a sandbox that runs for days. The counts go on past it.
	maxLogEntries = 200_000
)

// requestLog counts an account's AWS requests.
type requestLog struct {
	Total      int            `json:"total"`
	Operations map[string]int `json:"operations"`
	Log        []logEntry     `json:"log"`
}

type logEntry struct {
	Operation string `json:"operation"`
	Write     bool   `json:"write"`
	Status    int    `json:"status"`
	Fault     string `json:"fault,omitempty"`
}

func newRequestLog() requestLog { return requestLog{Operations: map[string]int{}, Log: []logEntry{}} }

func (l *requestLog) add(op *wire.Operation, status int, fault string) {
	name := op.String()
	l.Total++
	l.Operations[name]++
	if len(l.Log) < maxLogEntries {
		l.Log = append(l.Log, logEntry{name, op.Effect == wire.Write, status, fault})
	}
}

// controls holds the control API by method and name. Each runs under the account's lock.
var controls = map[string]func(a *account, body []byte) (any, error){
	"GET requests": func(a *account, _ []byte) (any, error) { return a.requests, nil },
	"DELETE requests": func(a *account, _ []byte) (any, error) {
		a.requests = newRequestLog()
		return a.requests, nil
	},
	"GET faults": func(a *account, _ []byte) (any, error) { return a.faults, nil },
	"POST faults": func(a *account, body []byte) (any, error) {
		r := new(rule)
		if err := decodeControl(body, r); err != nil {
			return nil, err
		}
		if err := r.prepare(); err != nil {
			return nil, err
		}
		a.faults = append(a.faults, r)
		return r, nil
	},
	"DELETE faults": func(a *account, _ []byte) (any, error) {
		a.faults = faults{}
		return a.faults, nil
	},
	"GET switches": func(a *account, _ []byte) (any, error) { return a.Switches(), nil },
	"PUT switches": func(a *account, body []byte) (any, error) {
		var values map[string]string
		if err := decodeControl(body, &values); err != nil {
			return nil, fmt.Errorf(`%w; send names with strings, such as {"page_size":"1"}`, err)
		}
		err := a.SetSwitches(values)
		for _, p := range a.partitions {
			p.iam.ApplyProfile()
		}
		return a.Switches(), err
	},
	"GET clock": func(a *account, _ []byte) (any, error) { return a.clock(), nil },
	"POST clock": func(a *account, body []byte) (any, error) {
		var in struct{ Advance string }
		if err := decodeControl(body, &in); err != nil {
			return nil, err
		}
		d, err := time.ParseDuration(in.Advance)
		if err != nil {
			return nil, fmt.Errorf(`advance cannot be %q; send a duration, such as {"advance":"90m"}`, in.Advance)
		}
		err = a.Advance(d)
		return a.clock(), err
	},
	"GET inventory": func(a *account, _ []byte) (any, error) {
		if len(a.regions) == 0 {
			a.region(DefaultRegion) // so that an unused account shows what it starts with
		}
		return a.Inventory(), nil
	},
	"GET history":      func(a *account, _ []byte) (any, error) { return a.History(), nil },
	"GET cells":        (*account).cells,
	"GET organization": (*account).organization,
	"PUT organization": (*account).putOrganization,
	"GET operations": func(a *account, _ []byte) (any, error) {
		names := slices.Concat(a.partition("aws").env.Router.Operations(), a.region(DefaultRegion).Env.Router.Operations())
		slices.Sort(names)
		return names, nil
	},
}

// clockReading is an account's time, and how far it is ahead of the real time.
type clockReading struct {
	Now   time.Time `json:"now"`
	Ahead string    `json:"ahead"`
}

func (a *account) clock() clockReading { return clockReading{a.Now(), a.Ahead().String()} }

func decodeControl(body []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	if err := d.Decode(v); err != nil {
		return fmt.Errorf("the body is not valid: %w", err)
	}
	return nil
}

func (s *Server) serveControl(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Type", "application/json")
	fail := func(status int, err error) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()}) // fails only if the client has gone
	}
	control := controls[r.Method+" "+name]
	if control == nil {
		fail(http.StatusNotFound, fmt.Errorf("there is no %s %s; the control API has requests (GET, DELETE), faults (GET, POST, DELETE), "+
			"switches and organization (GET, PUT), clock (GET, POST), and inventory, history, cells and operations (GET)", r.Method, r.URL.Path))
		return
	}
	id := cmp.Or(r.URL.Query().Get("account"), DefaultAccount)
	if !wire.IsAccountID(id) {
		fail(http.StatusBadRequest, fmt.Errorf("account must be twelve digits, not %q", id))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxControlBytes))
	if err != nil {
		fail(http.StatusBadRequest, err)
		return
	}
	a := s.use(id)
	a.Do(func() {
		var result any
		if result, err = control(a, body); err == nil {
			body, err = json.Marshal(result)
		}
	})
	if err != nil {
		fail(http.StatusBadRequest, err)
		return
	}
	_, _ = w.Write(append(body, '\n')) // fails only if the client has gone
}
