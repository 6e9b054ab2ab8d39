package consistency

import "reflect"

// stableReads is how many equal reads in a row are believed before ListingLag is up.
const stableReads = 3

// Streak counts equal readings, for a caller who cannot know what the answer should be. The zero Streak is ready for use.
type Streak[T any] struct {
	last  T
	alike int
}

// HoldsStill records a reading, and reports whether enough in a row have been the same.
func (s *Streak[T]) HoldsStill(now T) bool {
	if !reflect.DeepEqual(s.last, now) {
		s.last, s.alike = now, 0
	}
	s.alike++
	return s.alike >= stableReads
}
