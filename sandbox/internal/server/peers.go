package server

import (
	"maps"
	"slices"

	"lakehouse-sandbox/internal/wire"
)

// use returns an account for a request. The first one joins it to the accounts that shared with it beforehand.
// Until then they stay apart, so that accounts which name the same outsider do not wait for each other.
func (s *Server) use(id string) *account {
	a := s.account(id)
	a.firstUse.Do(func() {
		s.mu.Lock()
		waiting := a.waiting
		a.used, a.waiting = true, nil
		s.mu.Unlock()
		for other := range waiting {
			join(other, a)
		}
	})
	return a
}

// meet joins an account to another, or leaves that for when the other is first used. It may release the lock.
func (a *account) meet(id string) {
	if a.joined[id] != nil {
		return
	}
	other := a.server.account(id)
	a.server.mu.Lock()
	used := other.used
	if !used {
		other.waiting[a] = true
	}
	a.server.mu.Unlock()
	if used {
		a.Unlocked(func() { join(a, other) })
	}
}

func join(a, b *account) {
	wire.Join(a.Account, b.Account, func() {
		all := a.joined
		for id, member := range maps.Clone(b.joined) {
			all[id], member.joined = member, all
		}
	})
}

// peers implements wire.Peers for the service that pick takes from an account.
type peers[Service any] struct {
	account *account
	pick    func(*account) *Service
}

func regionalPeers[Service any](a *account, region string, pick func(*Region) *Service) peers[Service] {
	return peers[Service]{a, func(other *account) *Service { return pick(other.region(region)) }}
}

func (p peers[Service]) Meet(id string) { p.account.meet(id) }

func (p peers[Service]) Get(id string) *Service {
	if other := p.account.joined[id]; other != nil {
		return p.pick(other)
	}
	return nil
}

func (p peers[Service]) Others() (all []*Service) {
	for _, id := range slices.Sorted(maps.Keys(p.account.joined)) {
		if id != p.account.id {
			all = append(all, p.Get(id))
		}
	}
	return all
}
