// Package server assembles the sandbox's services per account and serves them on one HTTP endpoint.
package server

import (
	"maps"
	"net/http"
	"strings"
	"sync"

	"lakehouse-sandbox/internal/wire"
)

const (
	// DefaultAccount is the account of any access key that does not select one.
	DefaultAccount = "111122223333"
	// DefaultRegion is the Region of requests that name none.
	DefaultRegion = "us-east-1"
	// MaxRequestBytes is the largest request body.
	MaxRequestBytes = 64 << 20
)

// Config configures a Server.
type Config struct {
	// Switches sets each new account's switches.
	Switches map[string]string
}

// Server is the sandbox as an http.Handler.
type Server struct {
	config   Config
	mu       sync.Mutex
	accounts map[string]*account
}

// New returns a Server with no accounts yet. It fails on an unknown switch or value.
func New(config Config) (*Server, error) {
	if err := wire.NewAccount().SetSwitches(config.Switches); err != nil {
		return nil, err
	}
	return &Server{config: config, accounts: map[string]*account{}}, nil
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := checkProxyTarget(r); err != nil {
		req := parseRequest(r)
		send(w, req, wire.ErrorReply(req.dialect(), err, req.RequestID))
		return
	}
	if name, ok := strings.CutPrefix(r.URL.Path, controlPrefix); ok {
		s.serveControl(w, r, strings.TrimSuffix(name, "/"))
		return
	}
	s.serveAWS(w, r)
}

// WithRegion runs f on an account's Region under the account's lock. It is for tests.
func (s *Server) WithRegion(accountID, region string, f func(*Region)) {
	a := s.use(accountID)
	a.Do(func() { f(a.region(region)) })
}

// Close stops every account's background work.
func (s *Server) Close() {
	s.mu.Lock()
	accounts := maps.Clone(s.accounts)
	s.mu.Unlock() // a request may be waiting for it with an account's lock held
	for _, a := range accounts {
		a.Close()
	}
}

func (s *Server) account(id string) *account {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.accounts[id]
	if a == nil {
		a = &account{
			Account: wire.NewAccount(), id: id, server: s, waiting: map[*account]bool{},
			partitions: map[string]*partition{}, regions: map[string]*Region{}, requests: newRequestLog(), faults: faults{},
		}
		a.joined = map[string]*account{id: a}
		_ = a.SetSwitches(s.config.Switches) // checked by New
		s.accounts[id] = a
	}
	return a
}
