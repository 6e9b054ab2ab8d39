package mv

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// grantsPerStep is one request's worth, so that one grant of a step is proof of the rest.
const grantsPerStep = 20

// restore gives a view that has just been built the access that rec saved, as it has been changed
// since. It narrows first and grants last, so that a failure midway leaves too little access and
// never too much. It records its progress, so that running it again undoes no later change.
func (c *change) restore(ctx context.Context, view View, rec record) (err error) {
	k := c.lockCustody(view.Table)
	defer k.Unlock()
	rec.Saved, err = c.latest(ctx, view.Table, k, rec)
	if err != nil {
		return err
	}
	c.lake.Forget()
	held, err := readNewView(ctx, view, c.lake.GrantsOn)
	if err != nil {
		return err
	}
	if rec.Saved.Narrowed {
		return c.resumeGrants(ctx, view, rec, held)
	}
	if c.resumed && c.closedSinceBuilt(ctx, view, held) {
		rec.Saved.Grants = slices.DeleteFunc(rec.Saved.Grants, isIAM)
	}
	open, err := c.closeUnlessOpen(ctx, view, rec, held)
	if err != nil {
		return err
	}
	if err := c.narrow(ctx, view, rec.Saved); err != nil {
		return err
	}
	grants := c.fittingGrants(ctx, view, rec.Saved.grantsUnder(rec.Definer), held)
	if c.resumed && len(grants) > 0 {
		c.warn("Grants were restored from an earlier apply's record",
			"%s gets back %s. If one of them was revoked by hand while no apply was running, revoke it again.",
			view.Table, lakeformation.List(grants))
	}
	if open {
		grants = append(grants, iamGrants(view.Table, rec.Saved)...)
	}
	return c.grantInSteps(ctx, view, rec, grants, held)
}

// readNewView waits out a Lake Formation that still answers as it did before the view was created.
func readNewView[T any](ctx context.Context, view View, read func(context.Context, lakeformation.Target) (T, error)) (got T, err error) {
	late := func(err error) bool {
		return errors.Is(err, fault.ErrNotFound) || errors.Is(err, lakeformation.ErrHidden)
	}
	err = consistency.Retry(ctx, consistency.LakeFormationLag, late, func(ctx context.Context) error {
		got, err = read(ctx, lakeformation.TableTarget(view.Table))
		return err
	})
	return got, err
}

// closedSinceBuilt reports whether somebody has revoked what the database's defaults gave the view.
// On S3 Tables a view can be born closed whatever the defaults, so there it cannot be told.
func (c *change) closedSinceBuilt(ctx context.Context, view View, held []lakeformation.Grant) bool {
	if view.Catalog.IsS3Tables() || slices.ContainsFunc(held, isIAM) {
		return false
	}
	open, _ := c.openByDefault(ctx, view.Table)
	return open
}

// narrow puts back the tags, filters and opt-ins. A key that the new view has been given keeps its value.
func (c *change) narrow(ctx context.Context, view View, saved *savedAccess) error {
	tags := c.fittingTags(view, saved.Tags)
	if len(tags) > 0 {
		assigned, err := readNewView(ctx, view, c.lake.AssignedTags)
		if err != nil {
			return err
		}
		// What agrees is sent all the same, since a late read can show the old view's tags.
		was := lakeformation.Governance{Tags: tags}
		later := lakeformation.Difference(was, lakeformation.Governance{Tags: ownTags(view, assigned)}).Added
		tags = was.Amended(lakeformation.Amendment{Removed: later}).Tags
	}
	for _, some := range lakeformation.ColumnsFirst(tags) {
		if err := c.lake.Assign(ctx, some); err != nil {
			return err
		}
	}
	for _, f := range saved.Filters {
		if !view.fitsFilter(f) {
			c.warn("Data filter on a removed column was not restored",
				"The new query lacks a column that %s names. The grants through that filter are gone too. "+
					"Make it again with the view's new columns.", f.Target())
			saved.Grants = slices.DeleteFunc(saved.Grants, func(g lakeformation.Grant) bool {
				return g.Target.Equal(f.Target())
			})
		} else if err := c.lake.CreateFilter(ctx, f); err != nil && !errors.Is(err, fault.ErrExists) {
			return err
		}
	}
	return putBack(ctx, c, saved.OptIns, c.lake.OptIn)
}

func (v View) fitsFilter(f lakeformation.Filter) bool {
	named := slices.Concat(f.Columns, f.ExcludedColumns)
	return len(v.ownColumns(named)) == len(named)
}

// ownTags is the tags that were assigned to the view or its columns. It is not certain that AWS
// hides inherited tags when asked to. If it does not, it shows them on every column.
func ownTags(view View, tags lakeformation.ObjectTags) []lakeformation.Assignment {
	echoed := func(parents ...map[string]string) func(key, value string) bool {
		return func(key, value string) bool {
			parent := slices.IndexFunc(parents, func(p map[string]string) bool { return p[key] != "" })
			return parent >= 0 && parents[parent][key] == value &&
				!slices.ContainsFunc(view.columnNames(), func(name string) bool { return tags.Columns[name][key] == "" })
		}
	}
	own := lakeformation.ObjectTags{Table: maps.Clone(tags.Table), Columns: map[string]map[string]string{}}
	maps.DeleteFunc(own.Table, echoed(tags.Database))
	for name, column := range tags.Columns {
		own.Columns[name] = maps.Clone(column)
		maps.DeleteFunc(own.Columns[name], echoed(tags.Table, tags.Database))
	}
	return own.Assignments(lakeformation.TableTarget(view.Table))
}

// resumeGrants makes the grants that an earlier apply did not get to.
func (c *change) resumeGrants(ctx context.Context, view View, rec record, held []lakeformation.Grant) error {
	grants, sending := rec.Saved.Grants, rec.Saved.Sending
	if len(lakeformation.CommonGrants(sending, held)) > 0 {
		if missing := lakeformation.CommonGrants(grants, lakeformation.Subtract(sending, held)); len(missing) > 0 {
			c.warn("Grants that were revoked since were not restored",
				"An earlier apply put back the grants of %s, and these are not there now: %s.",
				view.Table, lakeformation.List(missing))
		}
		grants = lakeformation.Subtract(grants, sending)
	}
	if rec.IAMAccess != nil || rec.Saved.DefaultsOpen && c.defaultsClosed(ctx, view.Table) {
		grants = slices.DeleteFunc(grants, isIAM)
	}
	if rec.IAMAccess != nil {
		if err := c.setAccess(ctx, view, record{IAMAccess: rec.IAMAccess}); err != nil {
			return err
		}
	}
	return c.grantInSteps(ctx, view, rec, grants, held)
}

// grantInSteps goes on after a step that fails, and leaves in the job's record only what has not been granted.
func (c *change) grantInSteps(ctx context.Context, view View, rec record, grants, held []lakeformation.Grant) error {
	owed := grants
	note := func(sending []lakeformation.Grant) {
		saved := *rec.Saved
		saved.Narrowed, saved.Grants, saved.Sending = true, owed, sending
		rec.Saved = &saved
		// Progress matters only if this apply is cut off, which is no reason to keep the readers out.
		_ = c.job.rewrite(ctx, rec)
	}
	var errs []error
	for step := range slices.Chunk(grants, grantsPerStep) {
		note(lakeformation.Subtract(step, held))
		made := step
		err := putBack(ctx, c, step, c.lake.Grant)
		if err != nil {
			errs = append(errs, err)
			listed, _ := c.lake.GrantsOn(ctx, lakeformation.TableTarget(view.Table))
			made = lakeformation.CommonGrants(step, lakeformation.Subtract(listed, held))
		}
		owed = lakeformation.Subtract(owed, made)
	}
	note(nil)
	return errors.Join(errs...)
}

func putBack[T lakeformation.Row](ctx context.Context, c *change, saved []T, put func(context.Context, []T) error) error {
	deleted, err := lakeformation.PutBack(ctx, c.lake, saved, put)
	for _, id := range deleted {
		c.warn("Access of a deleted principal was not restored",
			"%s no longer exists, so what it held on the old view is gone.", id)
	}
	return err
}

// fittingGrants is the saved grants that the new view can take, other than to IAM_ALLOWED_PRINCIPALS.
func (c *change) fittingGrants(ctx context.Context, view View, saved, held []lakeformation.Grant) []lakeformation.Grant {
	// AWS lists what administrators and the creator hold implicitly like any
	// grant. Granted in earnest, it would outlast their being so.
	var implicit []lakeformation.Grant
	for _, g := range held {
		if !looksImplicit(g) {
			continue
		}
		if g.Principal.SameIdentity(principal.ID(view.Definer)) {
			implicit = append(implicit, g)
		} else if role, _ := c.lake.AdminRoleOf(ctx, g.Principal); role != lakeformation.NotAdmin {
			// An administrator reads only by a grant, so a late listing must not hide one.
			g.Permissions = g.Permissions.Minus(lakeformation.Permissions{lakeformation.Select})
			implicit = append(implicit, g)
		}
	}
	var fitting []lakeformation.Grant
	for _, g := range lakeformation.Subtract(saved, implicit) {
		switch kept, fits := lakeformation.Fit(g.Target.Columns, g.Target.ExcludedColumns, view.columnNames()); {
		case isIAM(g):
		case !fits:
			c.warn("Grant on a removed column was not restored",
				"The new query lacks a column that this grant names: %s. If it is still needed, grant it on the new columns.", g)
		default:
			g.Target.Columns = kept
			fitting = append(fitting, g)
		}
	}
	return fitting
}

// fittingTags is the saved tags that the new view can take.
func (c *change) fittingTags(view View, saved []lakeformation.Assignment) []lakeformation.Assignment {
	var fitting []lakeformation.Assignment
	for _, a := range saved {
		kept := view.ownColumns(a.Target.Columns)
		if len(kept) < len(a.Target.Columns) && !strings.HasPrefix(a.Target.Columns[0], glue.InternalPrefix) {
			c.warn("LF-tags of a removed column were not restored",
				"The new query lacks %s. If it was renamed, the new column has only the view's own tags until it "+
					"is tagged.", a.Target)
		}
		if len(kept) > 0 || len(a.Target.Columns) == 0 {
			a.Target.Columns = kept
			fitting = append(fitting, a)
		}
	}
	return fitting
}

// ownColumns returns those of the names that are columns of the view.
func (v View) ownColumns(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(v.Columns, func(column glue.Column) bool { return strings.EqualFold(column.Name, name) })
	})
}
