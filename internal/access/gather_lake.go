package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

const lakePageSize = 1000

// listRegistrations returns the mode of each registered location, by its ARN.
func (g *gatherer) listRegistrations(ctx context.Context) (map[string]Registration, error) {
	modes := map[string]Registration{}
	pages := lf.NewListResourcesPaginator(g.clients.LakeFormation, &lf.ListResourcesInput{
		MaxResults: aws.Int32(lakePageSize),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the registered locations: %w", g.lake.Explain(ctx, err))
		}
		for _, info := range page.ResourceInfoList {
			mode := Registered
			if aws.ToBool(info.HybridAccessEnabled) {
				mode = Hybrid
			}
			modes[registrationKey(aws.ToString(info.ResourceArn))] = mode
		}
	}
	return modes, nil
}

func (g *gatherer) readRegistrations(ctx context.Context) (err error) {
	g.Registrations, err = g.account.registrations.Get(ctx, struct{}{}, g.listRegistrations)
	for _, t := range g.Tables {
		t.storage = g.storageOf(t)
		t.Registration = g.registrationOf(t)
	}
	return err
}

func (g *gatherer) storageOf(t *Table) string {
	if t.Catalog.IsS3Tables() {
		return g.clients.Scope.BucketARN(t.Catalog)
	}
	return t.files
}

// covers returns a test of whether a grant or opt-in can bear on the snapshot's tables or on its target.
func (g *gatherer) covers() func(lakeformation.Target) bool {
	databases := map[catalog.Table]bool{}
	for _, t := range g.Tables {
		databases[allTablesBeside(t)] = true
	}
	return func(t lakeformation.Target) bool {
		switch t.Kind {
		case lakeformation.KindTagPolicy:
			return true
		case lakeformation.KindCatalog:
			return g.scopes(t) ||
				slices.ContainsFunc(g.Tables, func(table *Table) bool { return holdsCatalog(t.Catalog, table.Catalog) })
		case lakeformation.KindAllTables:
			return g.scopes(t) || databases[t.TableName()]
		default:
			return g.scopes(t) || g.byName[t.TableName()] != nil
		}
	}
}

// concerns reports whether the query covers a holder of grants or opt-ins.
func (g *gatherer) concerns() func(principal.ID) bool {
	wanted := map[string]bool{principal.IAMAllowed.Key(): true}
	for _, p := range g.Query.Principals {
		for _, key := range identitiesOf(p) {
			wanted[key] = true
		}
	}
	return func(p principal.ID) bool { return len(g.Query.Principals) == 0 || wanted[p.Key()] }
}

func (g *gatherer) readGrants(ctx context.Context) error {
	listed, err := g.account.grants.Get(ctx, struct{}{}, g.lake.AllGrants)
	if err == nil {
		// Clipped, so that appending cannot write to a listing that others share.
		listed, err = g.completeListing(ctx, slices.Clip(listed))
	}
	if err != nil {
		return fmt.Errorf("listing the grants: %w", g.lake.Explain(ctx, err))
	}

	covers, concerns := g.covers(), g.concerns()
	var unrecognized []string
	for _, grants := range [][]lakeformation.Grant{listed, g.unlistedOpenings(listed)} {
		for _, grant := range grants {
			if covers(grant.Target) && (concerns(grant.Principal) || g.isReceived(grant)) {
				g.Grants = append(g.Grants, grant)
			}
			if grant.Target.Unrecognized() && permissionsOf(grant.Permissions).Has(Select|Insert|Delete) && concerns(grant.Principal) {
				unrecognized = append(unrecognized, string(grant.Principal))
			}
		}
	}
	if len(unrecognized) > 0 {
		g.gap(fmt.Sprintf("AWS lists grants to %s on a kind of resource that this provider does not know. "+
			"They may reach every table, as one on AnyResource does, and are not listed.",
			someOf(unrecognized, principalsPerGap, strings.Clone)))
	}
	for _, grant := range g.Grants {
		if grant.Condition != "" {
			g.gap(fmt.Sprintf("The grant of %s has a condition, which was not evaluated: "+
				"whoever meets it has that access too, and is not listed with it.", grant))
		}
	}
	return nil
}

// completeListing guards against an account-wide listing that leaves out a whole
// catalog. It asks about one table of each catalog that the listing is silent
// on, and if that table has grants, about all the others.
func (g *gatherer) completeListing(ctx context.Context, grants []lakeformation.Grant) ([]lakeformation.Grant, error) {
	settled := map[catalog.ID]bool{}
	for _, grant := range grants {
		settled[grant.Target.Catalog] = settled[grant.Target.Catalog] || grant.Target.Database != ""
	}
	for _, t := range g.Tables {
		if settled[t.Catalog] || t.Absent || g.isForeign(t.Catalog) {
			continue
		}
		settled[t.Catalog] = true
		sample, err := g.GrantsOnEach(ctx, []lakeformation.Target{lakeformation.TableTarget(t.Table)})
		if err != nil {
			return nil, err
		}
		explicit := func(grant lakeformation.Grant) bool {
			return lakeformation.RoleOf(g.settings, grant.Principal) == lakeformation.NotAdmin
		}
		if !slices.ContainsFunc(sample, explicit) {
			continue
		}
		objects := map[catalog.Table]lakeformation.Target{}
		for _, other := range g.Tables {
			if other.Catalog == t.Catalog {
				objects[other.Table] = lakeformation.TableTarget(other.Table)
				objects[allTablesBeside(other)] = lakeformation.AllTablesTarget(other.Catalog, other.Database)
			}
		}
		targets := slices.Collect(maps.Values(objects))
		for name := range objects {
			if database := lakeformation.DatabaseTarget(name.Catalog, name.Database); name.Name == "" && g.scopes(database) {
				targets = append(targets, database)
			}
		}
		more, err := g.GrantsOnEach(ctx, targets)
		if err != nil {
			return nil, err
		}
		grants = append(grants, lakeformation.Merge(more)...)
	}
	return grants, nil
}

// unlistedOpenings stands in for the rows that an S3 Tables catalog in IAM mode
// may not list. A bucket that is not registered, has open defaults, and shows
// no grant anywhere is taken to be left to IAM all the same.
func (g *gatherer) unlistedOpenings(grants []lakeformation.Grant) (assumed []lakeformation.Grant) {
	listsRows := map[catalog.ID]bool{}
	for _, grant := range grants {
		if grant.Target.Database != "" {
			listsRows[grant.Target.Catalog] = true
		}
	}
	for _, d := range g.databases {
		if !d.Catalog.IsS3Tables() || g.isForeign(d.Catalog) || listsRows[d.Catalog] ||
			!slices.ContainsFunc(d.Glue.CreateTableDefaultPermissions, glue.IsOpenDefault) {
			continue
		}
		for _, found := range d.Tables {
			if t := g.byName[d.TableName(found)]; t != nil && t.Registration != Registered {
				g.gap(fmt.Sprintf("AWS lists no grant in %s, whose defaults are those of IAM mode. "+
					"What is listed assumes that its tables are left to IAM.", d.Catalog))
				assumed = append(assumed, Opening(t.Table, lakeformation.Permissions{lakeformation.All}))
			}
		}
	}
	return assumed
}

func (g *gatherer) readOptIns(ctx context.Context) error {
	optIns, err := g.account.optIns.Get(ctx, struct{}{}, g.lake.AllOptIns)
	if fault.AccessDenied(err) {
		g.gap("lakeformation:ListLakeFormationOptIns was denied. What is listed assumes that nobody is opted in.")
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing the opt-ins: %w", g.lake.Explain(ctx, err))
	}
	covers, concerns := g.covers(), g.concerns()
	g.OptIns = slices.DeleteFunc(slices.Clone(optIns), func(o lakeformation.OptIn) bool {
		return !covers(o.Target) || !concerns(o.Principal)
	})
	for _, o := range g.OptIns {
		if o.Condition != "" {
			g.gap(fmt.Sprintf("An opt-in of %s on %s has a condition, which was not evaluated: "+
				"whoever meets it has less access than is listed.", o.Principal, o.Target))
		}
	}
	return nil
}

func (g *gatherer) readFilters(ctx context.Context) error {
	filtered := map[catalog.Table]bool{}
	for _, grant := range slices.Concat(g.Planned, g.Grants) {
		if grant.Target.Kind == lakeformation.KindDataFilter {
			filtered[grant.Target.TableName()] = true
		}
	}
	filters, err := g.FiltersOn(ctx, slices.Collect(maps.Keys(filtered)))
	g.Filters = make(map[string]lakeformation.Filter, len(filters))
	for _, filter := range filters {
		g.Filters[filter.Target().Key()] = filter
	}
	g.standInForFilters()
	return err
}

func (g *gatherer) tagsMatter() bool {
	return slices.ContainsFunc(slices.Concat(g.Planned, g.Grants), func(grant lakeformation.Grant) bool {
		return grant.Target.ResourceType == lakeformation.KindTable
	})
}

// readExpressions reads those that grants on the given kinds of object name.
func (g *gatherer) readExpressions(ctx context.Context, kinds ...lakeformation.Kind) error {
	g.Expressions = map[string]lakeformation.Expression{}
	for _, grant := range slices.Concat(g.Planned, g.Grants) {
		if !slices.Contains(kinds, grant.Target.ResourceType) {
			continue
		}
		if t := grant.Target; t.ExpressionName != "" && g.isForeign(t.Catalog) {
			g.gap(fmt.Sprintf("The tag expression %s belongs to account %s, and what is granted by it was not evaluated.", t.ExpressionName, t.Catalog.Account))
			continue
		}
		name := grant.Target.ExpressionName
		if _, read := g.Expressions[name]; name == "" || read {
			continue
		}
		named, err := g.lake.Expression(ctx, name)
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("reading the tag expression %s: %w", name, err)
		}
		g.Expressions[name] = named.Tags
	}
	return nil
}

// readTags costs a request for each table, so it reads nothing unless a grant depends on tags.
func (g *gatherer) readTags(ctx context.Context) error {
	if err := g.readExpressions(ctx, lakeformation.KindTable); err != nil || !g.tagsMatter() {
		return err
	}
	return consistency.Each(ctx, len(g.Tables), func(ctx context.Context, i int) error {
		t := g.Tables[i]
		if t.Absent {
			return nil
		}
		tags, err := g.lake.EffectiveTags(ctx, lakeformation.TableTarget(t.Table))
		if g.cannotDoWithout(t.Table, err) && !errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("reading the tags of %s: %w", t, err)
		}
		t.Tags, t.ColumnTags = map[string]string{}, tags.Columns
		maps.Copy(t.Tags, tags.Database)
		maps.Copy(t.Tags, tags.Table)
		// AWS repeats inherited tags on every column. Only those that differ matter.
		for _, own := range t.ColumnTags {
			maps.DeleteFunc(own, func(key, value string) bool { return t.Tags[key] == value })
		}
		maps.DeleteFunc(t.ColumnTags, func(_ string, own map[string]string) bool { return len(own) == 0 })
		return nil
	})
}
