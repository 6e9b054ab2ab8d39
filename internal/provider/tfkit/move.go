package tfkit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-lakehouse/internal/catalog"
)

// Moved is the state that a moved block hands over. The refresh that follows completes it.
type Moved[M any] struct {
	// Call reports and keeps private state. It cannot reach AWS.
	*Call
	// State starts blank.
	State M
	// Identity may be left for the refresh to set.
	Identity Identity
	// Scope starts with the Region that the source's state names, if any. It becomes the resource's [Home].
	Scope catalog.Scope
}

// Mover takes over the state of some types of hashicorp/aws.
type Mover[M any] struct {
	sourceTypes []string
	convert     func(ctx context.Context, source []byte, to *Moved[M]) error
}

// MoveFrom makes a Mover. Source is what convert needs of the source's state, with json tags.
func MoveFrom[Source, M any](convert func(context.Context, Source, *Moved[M]) error, sourceTypes ...string) Mover[M] {
	return Mover[M]{sourceTypes, func(ctx context.Context, state []byte, to *Moved[M]) error {
		var source Source
		if err := json.Unmarshal(state, &source); err != nil {
			return err
		}
		return convert(ctx, source, to)
	}}
}

func (r *resourceCall[M]) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: r.move}}
}

// move matches on the type's name alone, because OpenTofu reports the source provider as plain "aws".
func (r *resourceCall[M]) move(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	i := slices.IndexFunc(r.Moves, func(m Mover[M]) bool { return slices.Contains(m.sourceTypes, req.SourceTypeName) })
	if i < 0 || req.SourceRawState == nil {
		return
	}
	to := &Moved[M]{Call: r.newCall(&resp.Diagnostics, resp.TargetPrivate)}
	to.State = r.decode(ctx, to.Report, nil)
	var place struct {
		Region string `json:"region"`
	}
	err := json.Unmarshal(req.SourceRawState.JSON, &place)
	if err == nil {
		to.Scope.Region = place.Region
		err = r.Moves[i].convert(ctx, req.SourceRawState.JSON, to)
	}
	if err != nil {
		to.Error("Cannot move this "+req.SourceTypeName, err,
			"Keep it in hashicorp/aws, or use a removed block with destroy = false and an import block.")
		return
	}
	resp.TargetState.Raw = tftypes.NewValue(r.objectType, r.encode(ctx, to.Report, to.State, nil))
	homeKey.Set(ctx, to.Call, r.homeIn(to.Scope))
	if to.Identity != nil && resp.TargetIdentity != nil {
		r.Identity.write(ctx, to.Report, resp.TargetIdentity, to.Identity, to.Scope)
	}
}

// GlueObject is what a move needs of the state of an aws_glue_catalog_database or an aws_glue_catalog_table.
type GlueObject struct {
	CatalogID string `json:"catalog_id"`
	Database  string `json:"database_name"`
	Name      string `json:"name"`
}

// MoveFromGlue is MoveFrom for an object of the default catalog.
func MoveFromGlue[M any](sourceType string, convert func(GlueObject, *Moved[M])) []Mover[M] {
	return []Mover[M]{MoveFrom(func(_ context.Context, source GlueObject, to *Moved[M]) error {
		if !catalog.IsAccountID(source.CatalogID) {
			return fmt.Errorf("%s is in the catalog %q, and not in an account's default catalog", source.Name, source.CatalogID)
		}
		to.Scope.Account = source.CatalogID
		convert(source, to)
		return nil
	}, sourceType)}
}
