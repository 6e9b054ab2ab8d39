package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
)

// revokeRecord is what has been tried to revoke one right.
type revokeRecord struct {
	// reply is AWS's latest refusal, or nil.
	reply error
	// accepted means that some attempt succeeded, or may have.
	accepted bool
	// alone and rebuilt mark the two fallbacks: an entry for its permission alone, and rebuildRows.
	alone, rebuilt bool
}

func (c *change) revoke(ctx context.Context, set rights, singly bool) {
	c.recordRevokes(set, c.send(ctx, write{rights: set, revoke: true, singly: singly, skipRevoke: c.skipRevoke}), singly)
}

func (c *change) recordRevokes(set rights, refused map[right]refusal, singly bool) {
	for r := range set {
		if record := c.revokes[r]; record != nil {
			f := refused[r]
			record.reply, record.alone = f.err, singly
			record.accepted = record.accepted || f.err == nil || f.mayHaveLanded
		}
	}
}

// confirm reads until the change shows. Only a read proves a revoke: AWS can say
// "No permissions revoked" of a grant that stays in force,
// https://github.com/hashicorp/terraform-provider-aws/issues/39082.
func (c *change) confirm(ctx context.Context, touched map[rowID]bool) (unconfirmed error) {
	start := time.Now()
	account := sync.OnceValues(func() ([]Grant, error) { return c.AllGrants(ctx) })
	err := consistency.Until(ctx, func(ctx context.Context) (bool, string, error) {
		c.release(c.dropping.where(c.skipRevoke))
		rows, err := c.readBack(ctx, c.expected, c.dropping)
		if err != nil {
			return false, "", err
		}
		listed := rightsOf(rows)
		// Until then, a right that is still listed is taken for a read that lags.
		late := time.Since(start) > c.timeout/4
		c.checkRevokes(ctx, listed, late, account)
		missing := c.expected.where(func(r right) bool { return !listed.covers(r) })
		if len(missing)+len(c.dropping) == 0 {
			return true, "", nil
		}
		if time.Since(start) > c.timeout {
			if len(missing) > 0 {
				unconfirmed = fmt.Errorf("ListPermissions does not show %s", List(missing.grants()))
			}
			return true, "", nil
		}
		// A revoke can take along what the same principal was meant to keep.
		c.grant(ctx, missing.where(func(r right) bool { return touched[r.pair()] }))
		stuck := c.dropping.where(func(r right) bool {
			record := c.revokes[r]
			return (r.part != "" || r.option) && record.alone && !record.rebuilt && (late || !record.accepted)
		})
		c.rebuildRows(ctx, rows, stuck)
		// A refusal is tried again, since what blocks it can be a grant that another
		// resource is about to revoke. A success is repeated until nothing is left to revoke.
		c.revoke(ctx, c.dropping.where(func(r right) bool {
			record := c.revokes[r]
			return !stuck.has(r) && (!record.alone || !record.accepted || record.reply == nil)
		}), true)
		return false, "ListPermissions does not show the change yet", nil
	})
	if err != nil && len(c.expected) > 0 {
		unconfirmed = err
	}
	stillListed := errors.New("ListPermissions still shows it")
	notConfirmed := fmt.Errorf("the revoke was sent, but could not be confirmed: %w", err)
	for r, target := range c.dropping {
		why := stillListed
		switch reply := c.revokes[r].reply; {
		case reply != nil && !nothingRevoked(reply):
			why = reply
		case err != nil:
			why = notConfirmed
		case reply != nil:
			why = fmt.Errorf("%w, although AWS answered: %w", stillListed, reply)
		}
		c.failures = append(c.failures, failure{"revoking", rights{r: target}, why})
	}
	return unconfirmed
}

// release gives up rights that are gone, or are no longer this owner's.
func (c *change) release(set rights) {
	for r := range set {
		delete(c.dropping, r)
		delete(c.held, r)
	}
}

func (c *change) checkRevokes(ctx context.Context, listed rights, late bool, account func() ([]Grant, error)) {
	gone := map[string]bool{}
	isGone := func(r right, target *Target) bool {
		if _, asked := gone[r.object]; !asked {
			gone[r.object] = c.isGone(ctx, *target)
		}
		return gone[r.object]
	}
	wider := sync.OnceValue(func() func(right) bool { return widerGrants(account) })
	for r, target := range c.dropping {
		record := c.revokes[r]
		// Once the last grant on a withdrawn share is revoked, a repeat finds nothing that this account may see.
		repeated := record.accepted && isHidden(record.reply) && target.Catalog.Account != c.scope.Account
		judged := record.reply == nil || repeated || fault.Is(record.reply, codeInvalidInput, codeNotFound)
		exhausted := record.rebuilt || (record.alone && nothingRevoked(record.reply) && (r.part == "" || record.accepted))
		switch {
		// A caller who was denied the revoke may not be shown the grant either.
		case !listed.has(r) && (judged || isGone(r, target)):
			c.release(rights{r: target})
		case !judged && !late && isGone(r, target):
			// The listing has yet to drop the grants of a deleted object.
		case !judged:
			delete(c.dropping, r)
			c.failures = append(c.failures, failure{"revoking", rights{r: target}, record.reply})
		case exhausted && (c.isImplicit(ctx, r, target, listed) || (late && wider()(r))):
			c.implicit[r] = target
			c.release(rights{r: target})
		}
	}
}

// isImplicit reports whether r would be listed with no grant behind it:
// https://github.com/hashicorp/terraform-provider-aws/issues/35160.
func (c *change) isImplicit(ctx context.Context, r right, target *Target, listed rights) bool {
	if target.Kind == KindColumns {
		return false
	}
	all := right{rowID: r.rowID, part: r.part, permission: All}
	creator := right{rowID: r.rowID, part: r.part, permission: Drop, option: true}
	if (listed.covers(all) && !c.dropping.has(all)) || (listed.covers(creator) && !c.dropping.has(creator)) {
		return true
	}
	settings, err := c.sharedSettings(ctx)
	return err == nil && RoleOf(settings, r.principal) != NotAdmin
}

// widerGrants tells the rights that an object's listing shows only on the strength
// of a grant on all tables or on tags. The account's listing has the raw grants:
// https://github.com/hashicorp/terraform-provider-aws/issues/44574.
func widerGrants(account func() ([]Grant, error)) func(right) bool {
	rows, _ := account()
	raw, held := rightsOf(rows), byPrincipal(rows)
	return func(r right) bool {
		return !raw.has(r) && slices.ContainsFunc(held[r.principal], func(g Grant) bool {
			return (g.Target.Kind == KindAllTables || g.Target.Kind == KindTagPolicy) &&
				(g.Permissions.Has(r.permission) || g.Permissions.Has(All))
		})
	}
}

// rebuildRows is the last resort where AWS will not take one column, value or
// grant option out of a row: revoke the row as it is listed, and grant the rest of it again.
func (c *change) rebuildRows(ctx context.Context, rows []Grant, stuck rights) {
	if len(stuck) == 0 {
		return
	}
	cell := func(r right) right { return right{rowID: r.rowID, permission: r.permission} }
	// Rows with one rowID would merge in a single write, so each goes in another.
	var layers []rights
	depth := map[rowID]int{}
	for _, g := range rows {
		row := rightsOf([]Grant{g})
		hit := map[right]bool{}
		var h rowID
		for r := range row.where(stuck.has) {
			hit[cell(r)], h = true, r.rowID
		}
		if len(hit) == 0 {
			continue
		}
		depth[h]++
		if depth[h] > len(layers) {
			layers = append(layers, rights{})
		}
		for r, target := range row.where(func(r right) bool { return hit[cell(r)] }) {
			layers[depth[h]-1][r] = target
		}
	}
	for _, layer := range layers {
		rest := layer.where(func(r right) bool {
			return !c.dropping.has(r) && !c.dropping.has(right{rowID: r.rowID, part: r.part, permission: r.permission})
		})
		// Where the rest makes a row of its own, granting it first leaves no gap.
		c.grant(ctx, rest.where(func(r right) bool { return r.part != "" }))
		refused := c.send(ctx, write{rights: layer, revoke: true, singly: true})
		c.recordRevokes(layer, refused, true)
		// The rest goes back even after Ctrl-C.
		restoring, cancel := consistency.Detached(ctx)
		c.grant(restoring, rest.where(func(r right) bool { return refused[r].err == nil || refused[r].mayHaveLanded }))
		cancel()
	}
	for r := range stuck {
		c.revokes[r].rebuilt = true
	}
}
