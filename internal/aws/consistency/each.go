package consistency

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// fanOut bounds the requests that one call has in flight.
const fanOut = 8

// Each calls do for 0 to n-1, a few at a time, and stops at the first error.
func Each(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fanOut)
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}
