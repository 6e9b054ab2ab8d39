package lakeformation

import (
	"cmp"
	"slices"

	"lakehouse-sandbox/internal/wire"
)

// grant is everything that one principal holds on one target under one condition.
type grant struct {
	seq       uint64
	principal string
	target    target
	condition string
	// holderID is the unique id of the role or user to whom it was granted, or empty.
	holderID string
	// explicit was granted; implicit came with creating the object.
	explicit, implicit rights
	updated            wire.Time
	updatedBy          string
}

func (g *grant) rights() rights { return g.explicit.plus(g.implicit) }

func bySeq(a, b *grant) int { return cmp.Compare(a.seq, b.seq) }

// shelf holds the grants on one anchor.
type shelf struct {
	ordered     ledger[grant]
	byPrincipal map[string][]*grant
}

// holding pairs a principal with a database.
type holding struct {
	principal string
	database  Object
}

// grantStore indexes grants so that no operation on one resource scans the account.
type grantStore struct {
	seq     uint64
	ordered ledger[grant]
	shelves map[anchor]*shelf
	// inside counts a principal's grants on the tables of a database.
	inside map[holding]int
	// deliveries has an entry for each grantee in another account, even if nothing was delivered.
	deliveries map[string]map[anchor]delivery
}

func newGrantStore() grantStore {
	return grantStore{shelves: map[anchor]*shelf{}, inside: map[holding]int{}, deliveries: map[string]map[anchor]delivery{}}
}

// of returns a principal's grants on an anchor. Removing one does not disturb the result.
func (st *grantStore) of(principal string, a anchor) []*grant {
	if sh := st.shelves[a]; sh != nil {
		return sh.byPrincipal[principal]
	}
	return nil
}

// on returns a copy of the list of grants on an anchor.
func (st *grantStore) on(a anchor) []*grant {
	if sh := st.shelves[a]; sh != nil {
		return slices.Collect(sh.ordered.from(0))
	}
	return nil
}

func (st *grantStore) find(principal string, t target, condition string) *grant {
	for _, g := range st.of(principal, t.anchor) {
		if g.condition == condition && g.target.same(t) {
			return g
		}
	}
	return nil
}

// ensure finds a grant or adds an empty one.
func (st *grantStore) ensure(principal string, t target, condition string) *grant {
	if g := st.find(principal, t, condition); g != nil {
		return g
	}
	sh := st.shelves[t.anchor]
	if sh == nil {
		sh = &shelf{byPrincipal: map[string][]*grant{}}
		st.shelves[t.anchor] = sh
	}
	st.seq++
	g := &grant{seq: st.seq, principal: principal, target: t, condition: condition}
	st.ordered.add(g.seq, g)
	sh.ordered.add(g.seq, g)
	sh.byPrincipal[principal] = append(sh.byPrincipal[principal], g)
	st.count(g, 1)
	return g
}

func (st *grantStore) remove(g *grant) {
	sh := st.shelves[g.target.anchor]
	st.ordered.remove(g.seq)
	sh.ordered.remove(g.seq)
	rest := slices.DeleteFunc(slices.Clone(sh.byPrincipal[g.principal]), func(o *grant) bool { return o == g })
	if sh.byPrincipal[g.principal] = rest; len(rest) == 0 {
		delete(sh.byPrincipal, g.principal)
	}
	if sh.ordered.len() == 0 {
		delete(st.shelves, g.target.anchor)
	}
	st.count(g, -1)
}

func (st *grantStore) count(g *grant, delta int) {
	if g.condition != "" || !g.target.onTables() && g.target.kind != kindFilter {
		return
	}
	h := holding{g.principal, g.target.database()}
	if st.inside[h] += delta; st.inside[h] == 0 {
		delete(st.inside, h)
	}
}

func (st *grantStore) clear(a anchor) {
	for _, g := range st.on(a) {
		st.remove(g)
	}
}

// removeWhere scans the account, and is for the rare operations that touch much of it.
func (st *grantStore) removeWhere(doomed func(*grant) bool) {
	for _, g := range slices.Collect(st.ordered.from(0)) {
		if doomed(g) {
			st.remove(g)
		}
	}
}
