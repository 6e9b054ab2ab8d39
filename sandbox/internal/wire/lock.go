package wire

import "sync"

// guard is the lock of one account, or of several that have joined.
type guard struct {
	sync.Mutex
	accounts []*Account
}

// joining lets one goroutine at a time hold two guards. Nobody else waits for a guard while holding one,
// so accounts that reach for each other cannot deadlock.
var joining sync.Mutex

func (a *Account) lock() {
	for {
		g := a.guard.Load()
		g.Lock()
		if g == a.guard.Load() {
			return
		}
		g.Unlock() // the account joined another meanwhile
	}
}

func (a *Account) unlock() { a.guard.Load().Unlock() }

// Join puts two accounts, and all that either has joined, under one lock for good, and runs f under it.
// Their services may then call each other freely. The caller must hold no account's lock.
func Join(a, b *Account, f func()) {
	joining.Lock()
	defer joining.Unlock()
	kept, ended := a.guard.Load(), b.guard.Load()
	kept.Lock()
	defer kept.Unlock()
	if ended != kept {
		ended.Lock()
		defer ended.Unlock()
		for _, moved := range ended.accounts {
			moved.guard.Store(kept)
		}
		kept.accounts = append(kept.accounts, ended.accounts...)
	}
	f()
}

// Peers finds a service in the same Region of other accounts. The account's lock must be held.
type Peers[Service any] interface {
	// Meet joins an account, at once or when it is first used. It may release the lock meanwhile.
	Meet(account string)
	// Get returns the service of this account or of one that it has joined, and otherwise nil.
	Get(account string) *Service
	// Others returns the service of each account that this one has joined, in the order of their ids.
	Others() []*Service
}
