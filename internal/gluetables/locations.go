package gluetables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
)

// ErrUnchecked means that the caller may not list the tables whose locations a table's could overlap.
var ErrUnchecked = errors.New("the locations of other tables cannot be listed")

// ErrLocation is wrapped by the refusal of a location.
var ErrLocation = errors.New("the location cannot be used")

// locations is what one process knows of where tables lie.
type locations struct {
	// listings is keyed by the time of this process's last statement, which may have made a table.
	listings   consistency.Reads[listingKey, map[catalog.Table]catalog.Location]
	lifecycles consistency.Reads[string, []s3types.LifecycleRule]

	mu sync.Mutex
	// claimed holds the tables that this process plans or has made, which a listing may lack.
	claimed map[catalog.Table]catalog.Location
	// purging holds the tables whose files are being deleted, which outlast their entries.
	purging map[catalog.Table]catalog.Location
	// planned holds the location that the plan gives a database, as text.
	planned sync.Map
}

type listingKey struct {
	// database is empty for the whole catalog.
	database string
	after    time.Time
}

func overlap(a, b catalog.Location) bool { return a.Contains(b) || b.Contains(a) }

// overlapping lists, by name, the tables other than table that share files with a location.
func overlapping(all map[catalog.Table]catalog.Location, table catalog.Table, location catalog.Location) (others []catalog.Table) {
	for other, at := range all {
		if other != table && overlap(at, location) {
			others = append(others, other)
		}
	}
	slices.SortFunc(others, func(a, b catalog.Table) int { return strings.Compare(a.String(), b.String()) })
	return others
}

func (l *locations) claim(table catalog.Table, location catalog.Location) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if others := overlapping(l.claimed, table, location); len(others) > 0 {
		return errOverlap(location, others[0], l.claimed[others[0]])
	}
	if others := overlapping(l.purging, table, location); len(others) > 0 {
		return refuseLocation("%s overlaps %s, where the files of table %s are being deleted. Apply again", location, l.purging[others[0]], others[0])
	}
	if l.claimed == nil {
		l.claimed = map[catalog.Table]catalog.Location{}
	}
	l.claimed[table] = location
	return nil
}

func (l *locations) release(table catalog.Table) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.claimed, table)
}

// holdForPurge keeps new tables away from a location until done.
func (l *locations) holdForPurge(table catalog.Table, location catalog.Location) (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.purging == nil {
		l.purging = map[catalog.Table]catalog.Location{}
	}
	l.purging[table] = location
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.purging, table)
	}
}

func refuseLocation(format string, args ...any) error {
	return fault.At(fault.Argument("location"), fmt.Errorf("%w: %s", ErrLocation, fmt.Sprintf(format, args...)))
}

// errOverlap follows https://docs.aws.amazon.com/glue/latest/dg/optimizer-notes.html.
func errOverlap(location catalog.Location, other catalog.Table, at catalog.Location) error {
	return refuseLocation("%s overlaps %s, where table %s lies. The clean-up of either table would delete the other's files. "+
		"Give each table a folder of its own, outside the other's", location, at, other)
}

// ParseLocation reads the location of a table.
func ParseLocation(text string) (catalog.Location, error) {
	location, err := catalog.ParseLocation(text)
	if err == nil && location.Prefix == "" {
		err = fmt.Errorf("%s is the root of its bucket, where the table's clean-up would take every other object for its own. "+
			"Name a folder, such as %q", location, location.Join("TABLE").String())
	}
	return location, err
}

// ExpectDatabase tells later plans of this process where a database will have its tables. location is empty for nowhere.
func (s *Service) ExpectDatabase(name, location string) { s.locations.planned.Store(name, location) }

// ExpectUnknownDatabase is ExpectDatabase for a location that is not known yet.
func (s *Service) ExpectUnknownDatabase(name string) { s.locations.planned.Store(name, nil) }

// Place returns where a new table will lie, which is under its database unless asked is set, and keeps that from other tables.
// Beside ErrUnchecked the location can be used. The error is ErrNoDatabase also while the database's location is unknown.
func (s *Service) Place(ctx context.Context, table catalog.Table, asked catalog.Location) (catalog.Location, error) {
	if asked == (catalog.Location{}) {
		home, err := s.databaseLocation(ctx, table)
		if err != nil {
			return asked, err
		}
		folder, err := catalog.ParseLocation(home)
		if err != nil {
			return asked, refuseLocation("database %s has no location in S3 for table %s to lie under. "+
				"Set location here or on the database", table.Database, table.Name)
		}
		asked = folder.Join(table.Name)
	}
	err := s.CheckLocation(ctx, table, asked)
	if errors.Is(err, ErrLocation) {
		return asked, err
	}
	// The claim comes last: a table that the check found gone may have left its files to a purge that began meanwhile.
	return asked, cmp.Or(s.locations.claim(table, asked), err)
}

func (s *Service) databaseLocation(ctx context.Context, table catalog.Table) (string, error) {
	if planned, found := s.locations.planned.Load(table.Database); found {
		if location, known := planned.(string); known {
			return location, nil
		}
		return "", ErrNoDatabase
	}
	database, err := s.glue.Database(ctx, table.Catalog, table.Database)
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return "", fmt.Errorf("%s: %w", table.Database, ErrNoDatabase)
	case err != nil:
		return "", fmt.Errorf("reading the location of database %s: %w", table.Database, err)
	}
	return aws.ToString(database.LocationUri), nil
}

// CheckLocation refuses a bucket's root, and a location that overlaps that of another table of the default catalog.
func (s *Service) CheckLocation(ctx context.Context, table catalog.Table, location catalog.Location) error {
	if _, err := ParseLocation(location.String()); err != nil {
		return refuseLocation("%v", err)
	}
	all, err := s.listLocations(ctx, "")
	var unchecked error
	if fault.AccessDenied(err) {
		unchecked = fmt.Errorf("%w: %w", ErrUnchecked, err)
		all, err = s.listLocations(ctx, table.Database)
	}
	if err != nil && !fault.AccessDenied(err) && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	for _, other := range overlapping(all, table, location) {
		// The listing is shared, and the other table may have gone since.
		entry, err := s.glue.Table(ctx, other)
		if errors.Is(err, fault.ErrNotFound) {
			continue
		}
		at := all[other]
		if err == nil {
			at, _ = glue.LocationOf(entry)
		}
		if overlap(at, location) {
			return errOverlap(location, other, at)
		}
	}
	return unchecked
}

func (s *Service) listLocations(ctx context.Context, database string) (map[catalog.Table]catalog.Location, error) {
	key := listingKey{database, s.aws.LastWrite("Athena")}
	return s.locations.listings.Get(ctx, key, func(ctx context.Context) (map[catalog.Table]catalog.Location, error) {
		databases, err := s.access.WalkDefault(ctx, database)
		all := map[catalog.Table]catalog.Location{}
		for name, entry := range access.Entries(databases) {
			if location, ok := glue.LocationOf(entry); ok {
				all[name] = location
			}
		}
		return all, err
	})
}

// ExpiringRule names a lifecycle rule of the bucket that would delete a table's files, or is empty.
// It is also empty if the rules cannot be read.
func (s *Service) ExpiringRule(ctx context.Context, location catalog.Location) string {
	rules, _ := s.locations.lifecycles.Get(ctx, location.Bucket, func(ctx context.Context) ([]s3types.LifecycleRule, error) {
		out, err := s.aws.S3.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &location.Bucket})
		if err != nil {
			return nil, ctx.Err()
		}
		return out.Rules, nil
	})
	for i, rule := range rules {
		expires := rule.Expiration != nil && (aws.ToInt32(rule.Expiration.Days) > 0 || rule.Expiration.Date != nil)
		prefix, untagged := prefixOf(rule)
		covers := strings.HasPrefix(location.Key(""), prefix) || strings.HasPrefix(prefix, location.Key(""))
		if rule.Status == s3types.ExpirationStatusEnabled && expires && untagged && covers {
			if id := aws.ToString(rule.ID); id != "" {
				return id
			}
			return fmt.Sprintf("number %d", i+1)
		}
	}
	return ""
}

// prefixOf also reports whether the rule applies to objects without tags, which is how engines write them.
func prefixOf(rule s3types.LifecycleRule) (prefix string, untagged bool) {
	switch f := rule.Filter; {
	case f == nil:
		return aws.ToString(rule.Prefix), true //nolint:staticcheck // older rules have only this
	case f.And != nil:
		return aws.ToString(f.And.Prefix), len(f.And.Tags) == 0
	default:
		return aws.ToString(f.Prefix), f.Tag == nil
	}
}
