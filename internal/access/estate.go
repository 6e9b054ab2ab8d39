package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Survey is Gather for several catalogs at once, with every LF-tag, and with the grants on the databases and catalogs that in covers.
// Of in, what is empty stands for all, and a zero Catalog for every catalog of the account.
func (r *Reader) Survey(ctx context.Context, in catalog.Table, principals []principal.ID) (*Snapshot, error) {
	g := r.newGatherer(Query{Target: lakeformation.CatalogTarget(r.clients.Scope.Default()), Principals: principals})
	catalogs := r.ownCatalogs()
	if in.Catalog != (catalog.ID{}) {
		catalogs, g.Target.Catalog = []catalog.ID{in.Catalog}, in.Catalog
	} else if err := g.noteOtherCatalogs(ctx); err != nil {
		return nil, err
	}
	databases, err := g.walkEach(ctx, catalogs)
	if err != nil {
		return nil, err
	}
	fits := func(name catalog.Table) bool {
		return (in.Database == "" || in.Database == name.Database) && (in.Name == "" || in.Name == name.Name)
	}
	named := slices.DeleteFunc(slices.Clone(databases), func(d Database) bool { return in.Database != "" && in.Database != d.Name() })
	shared, err := g.walkShared(ctx, g.linkTargets(named))
	if err != nil {
		return nil, err
	}
	g.choose(databases, fits)
	g.choose(shared, func(name catalog.Table) bool { return in.Name == "" || in.Name == name.Name })
	g.noteDirectShares()
	if len(g.databases) == 0 && (in.Database != "" || in.Name != "") {
		return nil, fault.ErrNotFound
	}
	g.scopes = func(t lakeformation.Target) bool {
		return t.Table == "" && fits(t.TableName()) &&
			slices.ContainsFunc(catalogs, func(id catalog.ID) bool { return Beneath(t, lakeformation.CatalogTarget(id)) })
	}
	if _, err := g.run(ctx, g.readSettings, g.readSources, g.readGovernance, g.readIAM, g.checkCreators); err != nil {
		return nil, err
	}
	for i, grant := range g.Grants {
		// Of a catalog that was not asked about, only SUPER_USER reaches the tables.
		if grant.Target.Kind == lakeformation.KindCatalog && !g.scopes(grant.Target) {
			g.Grants[i] = less(grant, grant.Permissions.Minus(lakeformation.Permissions{lakeformation.SuperUser}))
		}
	}
	g.Grants = slices.DeleteFunc(g.Grants, func(grant lakeformation.Grant) bool {
		return len(grant.Permissions)+len(grant.Grantable) == 0 || in.Name != "" && grant.Target.ResourceType == lakeformation.KindDatabase
	})
	for _, admin := range AdminGrants(g.Account, g.settings) {
		if g.scopes(admin.Target) && g.concerns()(admin.Principal) {
			g.Grants = append(g.Grants, admin)
		}
	}
	return g.Snapshot, nil
}

func (r *Reader) ownCatalogs() []catalog.ID {
	return []catalog.ID{r.clients.Scope.Default(), r.clients.Scope.Parent()}
}

// walkEach takes an account without s3tablescatalog to have no table buckets.
func (g *gatherer) walkEach(ctx context.Context, catalogs []catalog.ID) (all []Database, err error) {
	for _, id := range catalogs {
		switch databases, err := g.Walk(ctx, lakeformation.CatalogTarget(id)); {
		case err == nil:
			all = append(all, databases...)
		case id.Parent && fault.AccessDenied(err):
			g.blindSpot(fmt.Sprintf("The table buckets could not be listed (%s), so their tables are missing.", shortError(err)))
		case !id.Parent || !errors.Is(err, fault.ErrNotFound):
			return nil, err
		}
	}
	return all, nil
}

func (g *gatherer) noteOtherCatalogs(ctx context.Context) error {
	names, err := g.glue.TopCatalogs(ctx)
	if fault.AccessDenied(err) {
		g.gap("glue:GetCatalogs was denied. Catalogs that are neither Glue's own nor of S3 Tables may exist, and were not evaluated.")
	} else if err != nil {
		return fmt.Errorf("listing the catalogs: %w", err)
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == catalog.ParentName }); len(names) > 0 {
		g.gap(fmt.Sprintf("These catalogs are neither Glue's own nor of S3 Tables, and were not evaluated: %s.", lakeformation.List(names)))
	}
	return nil
}

// choose adds the tables that fit, and the databases that fit under a name without a table.
// It leaves out a resource link that can be followed, which gives nothing that its target does not.
func (g *gatherer) choose(databases []Database, fits func(catalog.Table) bool) {
	for _, d := range databases {
		d.Tables = slices.DeleteFunc(slices.Clone(d.Tables), func(t gluetypes.Table) bool {
			_, isLink := glue.LinkedTable(g.clients.Scope, &t)
			return isLink || !fits(d.TableName(t))
		})
		if _, isLink := glue.LinkedDatabase(g.clients.Scope, &d.Glue); isLink {
			continue
		}
		if len(d.Tables) > 0 || fits(catalog.Table{Catalog: d.Catalog, Database: d.Name()}) {
			g.databases = append(g.databases, d)
			g.addTables(d, false)
		}
	}
}

// readGovernance reads all that Lake Formation has on the chosen databases and tables.
func (g *gatherer) readGovernance(ctx context.Context) error {
	if _, err := g.run(ctx, g.readRegistrations, g.readGrants, g.readOptIns, g.readFilters); err != nil {
		return err
	}
	if err := g.readExpressions(ctx, lakeformation.KindTable, lakeformation.KindDatabase); err != nil {
		return err
	}
	g.noteDefaults()
	// A table that is here only under a view has its tags read too, and so must have its database's.
	for _, t := range g.Tables {
		if _, read := g.Databases[allTablesBeside(t)]; t.Outside && !read {
			g.Databases[allTablesBeside(t)] = Inheritance{}
		}
	}
	tags, err := g.lake.AllTags(ctx)
	if len(tags) > 0 || fault.AccessDenied(err) || err == nil && g.tagsMatter() {
		err = g.readOwnTags(ctx, g.Tables)
	}
	for _, t := range g.Tables {
		g.inheritTags(t)
	}
	return err
}
