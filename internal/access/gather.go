package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	gluesdk "github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// fewTables is the most tables whose tags, at a request each, are read more than once.
const fewTables = 20

// Reader reads from AWS what the evaluation of access needs.
type Reader struct {
	clients *client.Clients
	glue    *glue.Service
	lake    *lakeformation.Service

	latest     latestReads
	principals sharedDirectory
	answers    sharedAnswers
}

// NewReader returns a Reader that sees the writes made through lake.
func NewReader(clients *client.Clients, dataCatalog *glue.Service, lake *lakeformation.Service) *Reader {
	return &Reader{clients: clients, glue: dataCatalog, lake: lake}
}

// TargetKinds are the kinds of target that a Query can have.
var TargetKinds = []lakeformation.Kind{
	lakeformation.KindCatalog,
	lakeformation.KindDatabase,
	lakeformation.KindAllTables,
	lakeformation.KindTable,
}

// Query says what a snapshot covers.
type Query struct {
	Target lakeformation.Target
	// Principals limits the snapshot. None stands for every role and user of the
	// account, and everybody else who holds a grant on the tables.
	Principals []principal.ID
	// BeforeRegistering also asks IAM what would matter once the tables' files are registered.
	BeforeRegistering bool
	// Planned are grants that do not exist yet. The snapshot has the tags and filters that they need.
	Planned []lakeformation.Grant
	// Changes are those that a Forecast is to judge. The snapshot has the tables that they name.
	Changes []Change
	// Shared takes the account-wide reads that other queries of the run have made. It is
	// good for a plan; whatever decides a write, or is reported as fact, reads afresh.
	Shared bool

	// folder is an S3 ARN with a final slash. If it is set, the snapshot has only the tables stored in it.
	folder string
	// followsLinks adds the tables behind the target's resource links.
	followsLinks bool
}

// gatherer fills a snapshot. What Glue and Lake Formation will not tell it about
// the target is an error, since nothing true could be said without. What IAM
// will not tell it is a gap, and the evaluator then assumes the widest access.
type gatherer struct {
	*Snapshot
	Query
	*Reader
	begun     time.Time
	account   *accountReads
	settings  lakeformation.Settings
	databases []Database
	byName    map[catalog.Table]*Table
	// scopes are the objects whose own grants are read beside those that bear on the tables.
	scopes func(lakeformation.Target) bool
}

func (r *Reader) newGatherer(q Query) *gatherer {
	account := &accountReads{}
	if q.Shared {
		account = r.sharedAccountReads()
	}
	return &gatherer{
		Snapshot: &Snapshot{Account: r.clients.Scope.Account},
		Query:    q,
		Reader:   r,
		begun:    time.Now(),
		account:  account,
		byName:   map[catalog.Table]*Table{},
		scopes:   func(t lakeformation.Target) bool { return Beneath(t, q.Target) },
	}
}

func (g *gatherer) run(ctx context.Context, steps ...func(context.Context) error) (*Snapshot, error) {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return g.Snapshot, ctx.Err()
}

// Gather reads a snapshot afresh. If the target does not exist, the error is fault.ErrNotFound.
func (r *Reader) Gather(ctx context.Context, q Query) (*Snapshot, error) {
	q.followsLinks = true
	g, err := r.readLake(ctx, q)
	if err != nil {
		return nil, err
	}
	return g.run(ctx, g.readIAM, g.checkCreators)
}

// readLake reads all but IAM.
func (r *Reader) readLake(ctx context.Context, q Query) (*gatherer, error) {
	g, err := r.readUntilStable(ctx, q)
	if err == nil && len(g.Tables) > fewTables {
		err = g.readTags(ctx)
	}
	return g, err
}

// readUntilStable reads Glue and Lake Formation. Their listings can lag behind a
// write, so shortly after one of this process's own it reads until the answer holds still.
func (r *Reader) readUntilStable(ctx context.Context, q Query) (g *gatherer, err error) {
	start := time.Now()
	var reads consistency.Streak[*Snapshot]
	err = consistency.Until(ctx, func(ctx context.Context) (bool, string, error) {
		lagging := time.Since(start) < consistency.ListingLag &&
			r.clients.LagLeft(consistency.ListingLag, lf.ServiceID, gluesdk.ServiceID) > 0
		g = r.newGatherer(q)
		_, err := g.run(ctx, g.readSettings, g.readTables, g.followLinks, g.keepToFolder, g.readSources, g.readChangedTables,
			g.readRegistrations, g.readGrants, g.readOptIns, g.readFilters)
		if err == nil && len(g.Tables) <= fewTables {
			err = g.readTags(ctx)
		}
		return q.Shared || !lagging || reads.HoldsStill(g.Snapshot), "the listings are still changing", err
	})
	return g, err
}

func (g *gatherer) addPrincipal(p principal.ID) {
	g.Snapshot.Principals = append(g.Snapshot.Principals, Principal{ID: p, Admin: lakeformation.RoleOf(g.settings, p)})
}

func (g *gatherer) readSettings(ctx context.Context) (err error) {
	g.settings, err = g.account.settings.Get(ctx, struct{}{}, g.lake.Settings)
	if err != nil {
		return fmt.Errorf("reading the data lake settings: %w", err)
	}
	if lakeformation.RoleOf(g.settings, principal.ID(g.clients.CallerARN)) == lakeformation.NotAdmin {
		g.blindSpot("The caller is not a data lake administrator, so AWS showed it only some of the tables, " +
			"grants and opt-ins. A read-only administrator sees them all.")
		g.Needs |= fault.NeedsReadOnlyAdmin
	}
	if owner := g.Target.Catalog.Account; owner != g.Account {
		g.blindSpot(fmt.Sprintf("The catalog belongs to account %s, "+
			"whose own grants and principals cannot be seen from here.", owner))
	}
	return nil
}

func (g *gatherer) readTables(ctx context.Context) (err error) {
	g.databases, err = g.Walk(ctx, g.Target)
	if err != nil && (!errors.Is(err, fault.ErrNotFound) || !g.creates()) {
		return err
	}
	for _, d := range g.databases {
		g.addTables(d, false)
	}
	return nil
}

func (g *gatherer) addTables(d Database, outside bool) {
	if _, leads := glue.LinkedDatabase(g.clients.Scope, &d.Glue); d.Glue.TargetDatabase != nil && (!leads || !g.followsLinks) {
		g.gap(fmt.Sprintf("The %s is a resource link. Access to its tables is decided on the link's target, "+
			"and was not evaluated.", lakeformation.DatabaseTarget(d.Catalog, d.Name())))
	}
	for _, found := range d.Tables {
		t := &Table{Table: d.TableName(found), Outside: outside, creator: principal.ID(aws.ToString(found.CreatedBy))}
		if found.TargetTable != nil {
			if _, leads := glue.LinkedTable(g.clients.Scope, &found); !leads || !g.followsLinks {
				g.gap(fmt.Sprintf("The table %s is a resource link. Access to it is decided on the link's target, "+
					"and was not evaluated.", t))
			}
			continue
		}
		if found.RLSProperties != nil {
			g.gap(fmt.Sprintf("The table %s has row-level security settings, which were not evaluated: "+
				"its readers may see fewer rows than is listed.", t))
		}
		g.describe(t, found)
		g.Tables, g.byName[t.Table] = append(g.Tables, t), t
	}
}

func (g *gatherer) describe(t *Table, found gluetypes.Table) {
	if g.isForeign(t.Catalog) && (found.IsRegisteredWithLakeFormation || t.Catalog.IsS3Tables()) {
		t.Registration = Registered
	}
	t.Columns, t.definition = glue.ColumnNames(&found), ViewOf(t.Table, &found)
	switch kind := glue.KindOf(&found); kind {
	case glue.CatalogView:
		t.Kind = CatalogView
	case glue.AthenaView:
		t.Kind = AthenaView
		query, err := glue.QueryOf(&found)
		if err == nil {
			_, t.Sources, err = query.Resolve(t.Catalog.Account)
		}
		t.Sources = glue.Distinct(t.Sources)
		if err != nil {
			g.gap(fmt.Sprintf("The tables under the view %s are not known, since %v. "+
				"Its readers may lack access to them.", t, err))
		}
	default:
		if location, ok := glue.LocationOf(&found); ok && !t.Catalog.IsS3Tables() {
			t.files = filesIn(location, g.clients.Scope)
		}
		t.Columns = columnsWhere(t, func(name string) bool { return t.definition == nil || !strings.HasPrefix(name, glue.InternalPrefix) })
		t.Iceberg = t.Catalog.IsS3Tables() || kind != glue.HiveTable
	}
}

// filesIn is the ARN of an object that stands for the data of the table in a folder.
func filesIn(folder catalog.Location, scope catalog.Scope) string {
	return folder.Join("data").Join("file").ARN(scope.Partition)
}

// readSources adds the tables that the views read, and the tables under those.
func (g *gatherer) readSources(ctx context.Context) error {
	tried := map[catalog.Table]bool{}
	for i := 0; i < len(g.Tables); i++ {
		view := g.Tables[i]
		for _, name := range view.Sources {
			if g.byName[name] != nil || tried[name] {
				continue
			}
			tried[name] = true
			found, err := g.Walk(ctx, lakeformation.TableTarget(name))
			switch {
			case err == nil:
				g.addTables(found[0], true)
			case errors.Is(err, fault.ErrNotFound) || fault.AccessDenied(err):
				g.gap(fmt.Sprintf("The table %s under the view %s could not be read (%s). "+
					"The view's readers may lack access to it.", name, view, shortError(err)))
			default:
				return err
			}
		}
	}
	return nil
}

// checkCreators notes each creator who is shown no grant to read its own table.
// AWS gives creators every permission, and does not say whether it always lists that.
func (g *gatherer) checkCreators(context.Context) error {
	e := newEvaluator(g.Snapshot)
	made := map[string][]int{}
	for i, t := range g.Tables {
		made[t.creator.Key()] = append(made[t.creator.Key()], i)
	}
	for _, p := range g.Snapshot.Principals {
		who := e.resolve(p)
		unlisted := slices.DeleteFunc(made[p.ID.Key()], func(i int) bool {
			return e.leftToIAM(who, i) || e.granted(who, g.Tables[i]).permissions().Has(Select)
		})
		if len(unlisted) > 0 {
			g.gap(fmt.Sprintf("%s created %s, but AWS lists no grant there for it. Unless they were revoked, "+
				"a creator's permissions may be in force all the same.",
				p.ID, someOf(unlisted, mostTables, func(i int) string { return g.Tables[i].String() })))
		}
	}
	return nil
}
