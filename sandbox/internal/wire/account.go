package wire

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Account is the state that all of an account's services share. One mutex guards it and
// every service in the account; the server holds it around each handler, so services need
// no locks of their own and may call each other freely. Accounts that share data come to
// share that mutex: see Join.
type Account struct {
	// Organization is nil for an account that has not been put in one.
	Organization *Organization

	guard     atomic.Pointer[guard]
	closing   sync.Once
	closed    chan struct{}
	switches  map[string]any
	inventory map[string][]func() []string
	history   map[string][]string

	// ahead is how far the clock has moved, and goal how far it has been told to.
	ahead, goal time.Duration
	timers      map[*timer]bool
	timersMade  int
}

// NewAccount returns an account whose switches have their defaults.
func NewAccount() *Account {
	a := &Account{
		closed:    make(chan struct{}),
		timers:    map[*timer]bool{},
		switches:  map[string]any{},
		inventory: map[string][]func() []string{},
		history:   map[string][]string{"athena": {}, "glue_job": {}, "refresh": {}},
	}
	a.guard.Store(&guard{accounts: []*Account{a}})
	return a
}

// Do runs f under the account's lock. Handlers already hold it and must not call Do.
func (a *Account) Do(f func()) {
	a.lock()
	defer a.unlock()
	f()
}

// Unlocked releases the account's lock, which must be held, while f runs. Any state may have changed when it returns.
func (a *Account) Unlocked(f func()) {
	a.unlock()
	defer a.lock()
	f()
}

// Close takes the lock and cancels pending work.
func (a *Account) Close() {
	a.closing.Do(func() { a.Do(func() { close(a.closed) }) })
}

// AddInventory registers a function that names every object of a kind, such as "glue:job", in any order.
func (a *Account) AddInventory(kind string, list func() []string) {
	a.inventory[kind] = append(a.inventory[kind], list)
}

// Inventory returns the distinct names of the account's objects, sorted, by kind.
func (a *Account) Inventory() map[string][]string {
	all := map[string][]string{}
	for kind, lists := range a.inventory {
		names := []string{}
		for _, list := range lists {
			names = append(names, list()...)
		}
		slices.Sort(names)
		all[kind] = slices.Compact(names)
	}
	return all
}

// Record appends entries to the account's history of a kind: "athena", "glue_job" or "refresh".
func (a *Account) Record(kind string, entries ...string) {
	a.history[kind] = append(a.history[kind], entries...)
}

// History returns everything recorded, oldest first, by kind.
func (a *Account) History() map[string][]string { return maps.Clone(a.history) }

// Env is what a service is built on: its scope, its account's shared state and the
// routing table to add its operations to.
type Env struct {
	Scope
	*Shared
	Router *Router
}

// Shared names Account where it is embedded beside Scope, which has an Account field.
type Shared = Account

// NewEnv returns an Env with an empty routing table.
func NewEnv(scope Scope, account *Account) *Env {
	return &Env{Scope: scope, Shared: account, Router: NewRouter()}
}

// NewTestEnv returns an Env in a new account 111122223333 in us-east-1.
func NewTestEnv() *Env {
	return NewEnv(Scope{Partition: "aws", Region: "us-east-1", Account: "111122223333"}, NewAccount())
}

// NewCall returns a call by the given caller, for running a handler without HTTP.
func (e *Env) NewCall(caller Caller) *Call {
	return &Call{Env: e, Caller: caller, RequestID: NewUUID()}
}
