package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// This file has what other accounts share with the snapshot's.

func (s *Snapshot) isForeign(id catalog.ID) bool { return id.Account != "" && id.Account != s.Account }

// isReceived reports whether a grant is another account's, to this one or to an organization that this one is in.
func (s *Snapshot) isReceived(g lakeformation.Grant) bool {
	return s.isForeign(g.Target.Catalog) && (string(g.Principal) == s.Account || g.Principal.IsOrganization())
}

// withinShare cuts routes to another account's table down to what that account has shared. Columns and rows intersect:
// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html.
func (x index) withinShare(rs routes, t *Table) (cut routes) {
	received := x.grantees[x.Account]
	if received == nil || !slices.Contains(x.sharers, t.Catalog.Account) {
		// AWS does not list what was shared, so it may be everything.
		return rs
	}
	for _, limit := range x.grantedBy(resolvedPrincipal{as: []*grantee{received}}, t) {
		for _, r := range rs {
			r.permissions &= limit.permissions | Describe
			r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(c string) bool { return !slices.Contains(limit.columns, c) })
			if len(r.columns) == 0 {
				r.permissions &^= Select
			}
			if r.rows != "" && limit.rows != "" && r.rows != limit.rows {
				r.rows = fmt.Sprintf("(%s) AND (%s)", limit.rows, r.rows)
			}
			r.rows, r.fields = cmp.Or(r.rows, limit.rows), overlay(limit.fields, r.fields)
			cut = cut.add(t, r)
		}
	}
	return cut
}

// cannotDoWithout reports whether the failure of a read about an object ends the gathering.
// Another account may share a table and not its tags or filters.
func (g *gatherer) cannotDoWithout(about catalog.Table, err error) bool {
	return err != nil && (!g.isForeign(about.Catalog) || !isUnshared(err))
}

func isUnshared(err error) bool {
	return errors.Is(err, fault.ErrNotFound) || errors.Is(err, lakeformation.ErrHidden) || fault.AccessDenied(err)
}

// linkTargets lists what the resource links among some databases and their tables lead to.
func (g *gatherer) linkTargets(databases []Database) (targets []catalog.Table) {
	for _, d := range databases {
		if target, ok := glue.LinkedDatabase(g.clients.Scope, &d.Glue); ok {
			targets = append(targets, target)
		}
	}
	for _, t := range Entries(databases) {
		if target, ok := glue.LinkedTable(g.clients.Scope, t); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// walkShared reads the databases of other accounts that some names lie in. One that cannot be read is a gap.
func (g *gatherer) walkShared(ctx context.Context, names []catalog.Table) (databases []Database, err error) {
	seen := map[catalog.Table]bool{}
	for _, name := range names {
		if name.Name = ""; seen[name] || !g.isForeign(name.Catalog) || name.Database == "" {
			continue
		}
		seen[name] = true
		target := lakeformation.DatabaseTarget(name.Catalog, name.Database)
		switch found, err := g.Walk(ctx, target); {
		case err == nil:
			databases = append(databases, found...)
		case isUnshared(err):
			g.gap(fmt.Sprintf("The database %s of account %s cannot be seen from here, so its tables were not evaluated. "+
				"It may not be shared with this account, or its invitation may be waiting.", name.Database, name.Catalog.Account))
		default:
			return nil, err
		}
	}
	return databases, nil
}

// followLinks adds the tables that the resource links in the query's target lead to.
func (g *gatherer) followLinks(ctx context.Context) error {
	if !g.followsLinks {
		return nil
	}
	for _, name := range g.linkTargets(g.databases) {
		target := lakeformation.DatabaseTarget(name.Catalog, name.Database)
		if name.Name = cmp.Or(name.Name, g.Target.Table); name.Name != "" {
			target = lakeformation.TableTarget(name)
		}
		switch found, err := g.Walk(ctx, target); {
		case err == nil:
			g.choose(found, func(name catalog.Table) bool { return name.Name != "" && g.byName[name] == nil })
		case isUnshared(err):
			g.gap(fmt.Sprintf("A resource link leads to %s, which could not be read (%s). It may no longer be shared.", target, shortError(err)))
		default:
			return err
		}
	}
	g.noteDirectShares()
	return nil
}

func (g *gatherer) noteDirectShares() {
	for _, t := range g.Tables {
		if g.isForeign(t.Catalog) && t.Catalog.Account != g.Target.Catalog.Account {
			g.gap(fmt.Sprintf("Account %s shares tables with this one. What it has granted straight to a role or user is shown only "+
				"to that role or user, and is not listed.", t.Catalog.Account))
		}
	}
}

// standInForFilters describes each filter of another account that a grant names and AWS does not show.
func (g *gatherer) standInForFilters() {
	for _, grant := range g.Grants {
		t := grant.Target
		if _, read := g.Filters[t.Key()]; t.Kind == lakeformation.KindDataFilter && g.isForeign(t.Catalog) && !read {
			g.Filters[t.Key()] = lakeformation.Filter{Table: t.TableName(), Name: t.DataFilter, Rows: "the owner's data filter " + t.DataFilter + " allows"}
			g.gap(fmt.Sprintf("The %s could not be read. It may hide columns that are listed.", t))
		}
	}
}

// Offer is what another account lets this one's administrators pass on, of one database.
type Offer struct {
	// Database and AllTables are the permissions on the database itself, and on its tables present and future.
	Database, AllTables lakeformation.Permissions
	// Tables has, for each table that can be seen now, the grants to pass on. They have no principal.
	Tables map[string][]lakeformation.Grant
	// Assumed says that Glue shows tables for which Lake Formation lists no share, and that they count as readable.
	Assumed bool
	// Withheld says that something is shared without the grant option.
	Withheld bool
}

// Received reads the Offer of another account's database. It is empty if nothing is shared.
func (r *Reader) Received(ctx context.Context, database lakeformation.Target, shared bool) (Offer, error) {
	g := r.newGatherer(Query{Target: database, Principals: []principal.ID{principal.ID(r.clients.Scope.Account)}, Shared: shared})
	offer := Offer{Tables: map[string][]lakeformation.Grant{}}
	switch err := g.readTables(ctx); {
	case fault.DeniedByIAM(err):
		// That says nothing of the share.
		return offer, err
	case isUnshared(err):
		return offer, nil
	case err != nil:
		return offer, err
	}
	if _, err := g.run(ctx, g.readGrants, g.readTags); err != nil {
		return offer, err
	}
	received := slices.DeleteFunc(g.Grants, func(grant lakeformation.Grant) bool {
		return !g.isReceived(grant) || grant.Target.Catalog.Account != database.Catalog.Account
	})
	for _, grant := range received {
		switch grant.Target.Kind {
		case lakeformation.KindDatabase:
			offer.Database = offer.Database.Union(grant.Grantable)
		case lakeformation.KindAllTables:
			offer.AllTables = offer.AllTables.Union(grant.Grantable)
		default:
		}
		offer.Withheld = offer.Withheld || len(grant.Grantable) == 0
	}
	offer.Assumed = len(received) == 0 && len(g.Tables) > 0
	for _, t := range g.Tables {
		if passed := g.passedOn(received, t); len(passed) > 0 {
			offer.Tables[t.Name] = passed
		} else if offer.Assumed {
			offer.Tables[t.Name] = []lakeformation.Grant{{Target: lakeformation.TableTarget(t.Table), Permissions: lakeformation.Permissions{lakeformation.Select}}}
		}
	}
	return offer, nil
}

// passedOn is what some received grants let an administrator grant of a table. Some columns are passed on as
// the whole table, of which AWS shows only those. It does not say so of a data filter, which is passed on as it is:
// https://docs.aws.amazon.com/lake-formation/latest/dg/data-filtering-notes.html.
func (s *Snapshot) passedOn(received []lakeformation.Grant, t *Table) (passed []lakeformation.Grant) {
	var whole Permissions
	for _, grant := range received {
		switch target, permissions := grant.Target, permissionsOf(grant.Grantable); {
		case target.ResourceType == lakeformation.KindTable && len(s.expressionOf(target)) > 0:
			whole |= tagGrant{tags: s.expressionOf(target), permissions: permissions, account: target.Catalog.Account}.on(t).permissions
		case target.Kind == lakeformation.KindDataFilter && target.Table == t.Name && permissions.Has(Select):
			passed = append(passed, lakeformation.Grant{Target: target, Permissions: lakeformation.Permissions{lakeformation.Select}})
		case target.Kind == lakeformation.KindAllTables, target.Kind != lakeformation.KindDataFilter && target.Table == t.Name:
			whole |= permissions
		}
	}
	if whole.Has(Select) {
		passed = nil
	}
	if permissions, _ := lakeformation.ParsePermissions(whole.Names()); whole != 0 {
		passed = append(passed, lakeformation.Grant{Target: lakeformation.TableTarget(t.Table), Permissions: permissions})
	}
	return passed
}
