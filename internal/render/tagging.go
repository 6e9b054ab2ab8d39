package render

import (
	"maps"
	"slices"
)

// Tagging is LF-tags as the JSON of a review and of an audit has them.
type Tagging struct {
	// Tags has one value for each key, a column's own before its table's.
	Tags map[string]string `json:"tags"`
	// TagValues has every value, and is set only where some key has several.
	TagValues map[string][]string `json:"tag_values,omitempty"`
}

// NewTagging takes the values of each key, a column's own first.
func NewTagging(values map[string][]string) Tagging {
	t := Tagging{Tags: map[string]string{}}
	for key, all := range values {
		if len(all) > 0 {
			t.Tags[key] = all[0]
		}
		if len(all) > 1 {
			t.TagValues = values
		}
	}
	return t
}

// Pairs lists every value as KEY=VALUE, in the order of the keys.
func (t Tagging) Pairs() (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(t.Tags)) {
		values := t.TagValues[key]
		if values == nil {
			values = []string{t.Tags[key]}
		}
		for _, value := range values {
			pairs = append(pairs, key+"="+value)
		}
	}
	return pairs
}
