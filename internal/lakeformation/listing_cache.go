package lakeformation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/principal"
)

// directObjects is how many objects are listed one by one before the whole account is tried.
const directObjects = 5

// Row is a grant or an opt-in.
type Row interface {
	subject() (principal.ID, Target)
}

// RowsWhere is the rows whose principal and target pass a test.
func RowsWhere[T Row](rows []T, keep func(principal.ID, Target) bool) []T {
	return slices.DeleteFunc(slices.Clone(rows), func(r T) bool { return !keep(r.subject()) })
}

// listing is the rows of one object.
type listing[T Row] map[principal.ID][]T

func byPrincipal[T Row](rows []T) listing[T] {
	l := listing[T]{}
	for _, r := range rows {
		principal, _ := r.subject()
		l[principal] = append(l[principal], r)
	}
	return l
}

// listingCache shares listings among the resources of one plan.
//
// Neither the number of resources nor the size of the account is known ahead,
// so it pays as it goes: past the first few objects it reads the account-wide
// listing, but never more pages of it than objects have been asked for. A small
// account is then read once, and a huge one costs at most twice what listing
// each object would.
type listingCache[T Row] struct {
	listOne  func(context.Context, Target) ([]T, error)
	listPage func(context.Context, *string) ([]T, *string, error)

	direct consistency.Reads[string, listing[T]]
	paging consistency.Locks[struct{}]

	// version counts the calls of forget and reset.
	version atomic.Uint64

	mu    sync.Mutex
	state *snapshot[T]
}

type snapshot[T Row] struct {
	// bypass holds every object asked for or written to, and is true for those
	// that the snapshot must not answer. listingCache.mu guards it.
	bypass map[string]bool

	// listingCache.paging guards the rest.
	objects  map[string]listing[T]
	token    *string
	pages    int
	complete bool
	refused  bool
}

func (x *listingCache[T]) current() *snapshot[T] {
	if x.state == nil {
		x.state = &snapshot[T]{bypass: map[string]bool{}, objects: map[string]listing[T]{}}
	}
	return x.state
}

// lookUp returns object's listing. AWS does not promise that the account-wide
// listing is whole, so that one is used only if it shows all that is expected.
// A missing object has an empty listing.
func (x *listingCache[T]) lookUp(ctx context.Context, object Target, showsAll func(listing[T]) bool) (listing[T], error) {
	key := object.Key()
	x.mu.Lock()
	state := x.current()
	bypass, seen := state.bypass[key]
	if !seen {
		bypass = len(state.bypass) < directObjects
		state.bypass[key] = bypass
	}
	x.mu.Unlock()

	if !bypass {
		if l := x.fromSnapshot(ctx, state, key); l != nil && showsAll(l) {
			return l, nil
		}
	}
	return x.direct.Get(ctx, key, func(ctx context.Context) (listing[T], error) {
		rows, err := x.listOne(ctx, object)
		if errors.Is(err, fault.ErrNotFound) {
			return nil, nil
		}
		return byPrincipal(rows), err
	})
}

func (x *listingCache[T]) fromSnapshot(ctx context.Context, state *snapshot[T], key string) listing[T] {
	unlock, err := x.paging.Lock(ctx, struct{}{})
	if err != nil {
		return nil
	}
	defer unlock()
	for !state.complete && !state.refused && state.pages < x.asked(state) {
		rows, next, err := x.listPage(ctx, state.token)
		if err != nil {
			// Each object's own listing is tried next, and reports what is wrong.
			state.refused = true
			break
		}
		for _, r := range rows {
			principal, target := r.subject()
			object := target.Object().Key()
			if state.objects[object] == nil {
				state.objects[object] = listing[T]{}
			}
			state.objects[object][principal] = append(state.objects[object][principal], r)
		}
		state.pages++
		state.token, state.complete = next, aws.ToString(next) == ""
	}
	if !state.complete {
		return nil
	}
	return state.objects[key]
}

func (x *listingCache[T]) asked(state *snapshot[T]) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(state.bypass)
}

// forget is called after a write to the objects with these keys.
func (x *listingCache[T]) forget(keys ...string) {
	x.version.Add(1)
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, key := range keys {
		x.current().bypass[key] = true
		x.direct.Forget(key)
	}
}

func (x *listingCache[T]) reset() {
	x.version.Add(1)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.state = nil
	x.direct.Clear()
}
