package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"terraform-provider-lakehouse/internal/aws/client"
)

// progress says what a long run is doing: on one line of a terminal, or now and then in a log.
type progress struct {
	stop func()

	mu        sync.Mutex
	requests  int
	operation string
}

func startProgress(w io.Writer, terminal bool) *progress {
	const erase = "\r\x1b[K"
	p, every, line := &progress{}, 15*time.Second, "Reading from AWS: %d requests, now %s\n"
	if terminal {
		every, line = time.Second, erase+"Reading from AWS: %d requests, now %s"
	}
	ended, done := make(chan struct{}), make(chan struct{})
	p.stop = sync.OnceFunc(func() {
		close(ended)
		<-done
	})
	go func() {
		defer close(done)
		for tick := time.Tick(every); ; {
			select {
			case <-tick:
				p.mu.Lock()
				fmt.Fprintf(w, line, p.requests, p.operation)
				p.mu.Unlock()
			case <-ended:
				if terminal {
					fmt.Fprint(w, erase)
				}
				return
			}
		}
	}()
	return p
}

func (p *progress) observe(_ context.Context, attempt client.Attempt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.operation = p.requests+1, attempt.Operation
}
