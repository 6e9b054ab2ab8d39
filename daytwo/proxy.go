package daytwo

import (
	"bytes"
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

var (
	readOperation = regexp.MustCompile(`^(GET |HEAD |POST get|POST list|Get|List|Describe|Search|Simulate|BatchGet|AssumeRole)`)
	// pollOperation follows work that writes in the background.
	pollOperation = regexp.MustCompile(`^Get(JobRun|QueryExecution|MaterializedViewRefreshTaskRun)`)
	namedPath     = regexp.MustCompile(`^/[A-Z]\w+$`)
	transport     = &http.Transport{MaxIdleConnsPerHost: 64}
)

// watcher is told of a write, or of a poll of background work, before the provider has the reply.
// It returns false if the provider is to get no more writes through.
type watcher func(operation string, write bool, status int) (goOn bool)

// proxy stands between the provider and the sandbox. It lets one write through at a time.
type proxy struct {
	sandbox *httputil.ReverseProxy

	mu      sync.Mutex
	watcher watcher
}

func newProxy(sandbox *url.URL) *proxy {
	forward := httputil.NewSingleHostReverseProxy(sandbox)
	// A killed provider leaves requests unfinished, which is no news.
	forward.Transport, forward.ErrorLog = transport, log.New(io.Discard, "", 0)
	return &proxy{sandbox: forward}
}

// watch sets the watcher, once the last has returned. With none, writes are refused.
func (p *proxy) watch(w watcher) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watcher = w
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	operation := operationOf(r, body)
	write := !readOperation.MatchString(operation)
	if !write && !pollOperation.MatchString(operation) {
		p.sandbox.ServeHTTP(w, r)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watcher == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	reply := httptest.NewRecorder()
	p.sandbox.ServeHTTP(reply, r.WithContext(context.WithoutCancel(r.Context())))
	if !p.watcher(operation, write, reply.Code) {
		p.watcher = nil
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // fails only if the provider has gone
}

// operationOf names a request as its protocol does, or else by its method and the ends of its path.
func operationOf(r *http.Request, body []byte) string {
	if target := r.Header.Get("X-Amz-Target"); target != "" {
		return target[strings.LastIndex(target, ".")+1:]
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(body))
		return form.Get("Action")
	}
	if namedPath.MatchString(r.URL.Path) {
		return r.URL.Path[1:]
	}
	parts := strings.Split(r.URL.Path, "/")
	return r.Method + " " + parts[min(1, len(parts)-1)] + "/…/" + parts[len(parts)-1]
}
