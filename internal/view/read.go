package view

import (
	"context"
	"slices"

	"terraform-provider-lakehouse/internal/catalog"
)

// Notes is what one plan or apply passes to the next about a view. Later releases must be able to read its JSON.
type Notes struct {
	// Stored is a digest of AWS's copy of the query when it was last seen. AWS may rewrite the
	// text that it is sent, so drift is a change of this, and not a difference from the configuration.
	Stored string `json:"stored,omitempty"`
	// Unshown means that a write has not been seen to land, and that Stored is from before it.
	Unshown bool `json:"unshown,omitempty"`
	// Shape is a digest of the source columns behind the view's own, as they were when it was made.
	Shape string `json:"shape,omitempty"`
	// Stale means that those have changed since.
	Stale bool `json:"stale,omitempty"`
	// Missing names the sources that do not exist.
	Missing []string `json:"missing,omitempty"`
	// Elsewhere names what the view reads, if it was made to look its unqualified names up outside its own database.
	Elsewhere []string `json:"elsewhere,omitempty"`
	// Connection means that the connection of its last validation could not be deleted.
	Connection bool `json:"connection,omitempty"`
}

// Read returns a view with the query on record, unless that has been changed outside.
// Besides the view it reads each source, once in a process.
func (s *Service) Read(ctx context.Context, name catalog.Table, recorded string, last Notes) (View, Notes, error) {
	v, err := s.Get(ctx, name)
	if err != nil {
		return v, last, err
	}
	notes := Notes{Stored: v.stored, Shape: last.Shape, Connection: last.Connection}
	if v.Query != "" && !slices.Equal(v.Reads, v.Sources()) {
		for _, source := range v.Reads {
			notes.Elsewhere = append(notes.Elsewhere, source.String())
		}
	}
	asWritten := last.Stored == v.stored
	if last.Unshown {
		asWritten = !asWritten
	}
	switch {
	case asWritten, v.Query != "" && SameQuery(v.Query, recorded), last.Stored == "" && recorded != "":
		v.Query = recorded
	default:
		notes.Shape = ""
	}
	now, err := s.shapeOf(ctx, v.resolve())
	if err != nil {
		return v, last, err
	}
	notes.Missing = now.missing
	switch {
	case now.digest == "":
	case notes.Shape != "":
		notes.Stale = notes.Shape != now.digest || last.Stale && last.Shape == now.digest && now.miscounts(v)
	default:
		// Of a view that others made, only the number of its columns tells.
		notes.Shape, notes.Stale = now.digest, now.miscounts(v)
	}
	return v, notes, nil
}
