package gluetables

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// Database is a database of the account's default catalog.
type Database struct {
	Name, Description, Location string
	Properties, Tags            map[string]string
	// IAMAccess says whether IAM_ALLOWED_PRINCIPALS holds the database and its new tables. In a new one, nil leaves that to the account's defaults.
	IAMAccess *bool
}

// DatabaseParts chooses what to read besides a database's definition.
type DatabaseParts struct {
	Tags bool
	// IAMAccess asks for the database's own grant.
	IAMAccess bool
}

// DatabaseEdit is a change to a database. Its nil parts change nothing.
type DatabaseEdit struct {
	Description, Location        *string
	SetProperties, SetTags       map[string]string
	RemoveProperties, RemoveTags []string
	IAMAccess                    *bool
}

// ErrNotADatabase means that a name belongs to a resource link or a federated database.
var ErrNotADatabase = errors.New("it is a resource link or a federated database, which holds no tables of its own")

// listingLag is how much longer Glue's reads may miss what this process has written, by any way.
func (s *Service) listingLag() time.Duration {
	return s.aws.LagLeft(consistency.ListingLag, "Glue", "Athena")
}

// SameLocation reports whether two texts name the same folder, or are the same text.
func SameLocation(a, b string) bool {
	first, errA := catalog.ParseLocation(a)
	second, errB := catalog.ParseLocation(b)
	return a == b || errA == nil && errB == nil && first == second
}

// locationURI is nil for no location. Engines take only the s3:// form.
func locationURI(text string) *string {
	location, err := catalog.ParseLocation(text)
	if err != nil {
		return nil
	}
	return new(location.String())
}

func openDefault(open bool) lakeformation.Permissions {
	if open {
		return lakeformation.Permissions{lakeformation.All}
	}
	return nil
}

func (s *Service) opening(database string) []lakeformation.Grant {
	return []lakeformation.Grant{{
		Principal:   principal.IAMAllowed,
		Target:      lakeformation.DatabaseTarget(s.aws.Scope.Default(), database),
		Permissions: openDefault(true),
	}}
}

// CreateDatabase makes a database, whose tables are as open or closed as asked from the first. made is true beside an
// error if only the grant on the database itself is not as asked: Glue gives that by the account's defaults alone.
func (s *Service) CreateDatabase(ctx context.Context, d Database) (made bool, err error) {
	input := &types.DatabaseInput{Name: &d.Name, Description: client.Optional(d.Description), LocationUri: locationURI(d.Location)}
	if len(d.Properties) > 0 {
		input.Parameters = d.Properties
	}
	if d.IAMAccess != nil {
		input.CreateTableDefaultPermissions = []types.PrincipalPermissions{}
		glue.SetOpenDefault(input, openDefault(*d.IAMAccess))
	}
	in := &sdk.CreateDatabaseInput{DatabaseInput: input}
	if len(d.Tags) > 0 {
		in.Tags = d.Tags
	}
	_, err = consistency.CreateOnce(ctx, consistency.Creation{
		Send: func(ctx context.Context) error {
			return s.whileAccessSpreads(ctx, func(ctx context.Context) error {
				return consistency.Retry(ctx, consistency.ConflictLag, glue.Transient, func(ctx context.Context) error {
					_, err := s.aws.Glue.CreateDatabase(ctx, in)
					return err
				})
			})
		},
		Taken:  func(err error) bool { return fault.Is(err, "AlreadyExistsException") },
		IsOurs: func(ctx context.Context) bool { return s.isNewAs(ctx, d) },
	})
	if err != nil {
		return false, fmt.Errorf("creating database %s: %w", d.Name, err)
	}
	s.ExpectDatabase(d.Name, d.Location)
	s.lake.Forget()
	if d.IAMAccess == nil {
		return true, nil
	}
	return true, s.setOpening(ctx, d.Name, *d.IAMAccess)
}

// isNewAs reports whether a database is as d describes it, and empty.
func (s *Service) isNewAs(ctx context.Context, d Database) bool {
	found, err := s.ReadDatabase(ctx, d.Name, DatabaseParts{})
	if err != nil || found.Description != d.Description || !SameLocation(found.Location, d.Location) || !maps.Equal(found.Properties, d.Properties) {
		return false
	}
	tables, err := s.glue.Tables(ctx, s.aws.Scope.Default(), d.Name)
	return err == nil && len(tables) == 0 && (d.IAMAccess == nil || *d.IAMAccess == *found.IAMAccess)
}

func (s *Service) setOpening(ctx context.Context, database string, open bool) (err error) {
	if open {
		err = s.lake.Grant(ctx, s.opening(database))
	} else {
		err = s.lake.Revoke(ctx, s.opening(database))
	}
	if err != nil {
		return fault.At(fault.Argument("grant_iam_access"), fmt.Errorf("setting the grant of IAM_ALLOWED_PRINCIPALS on database %s: %w", database, err))
	}
	return nil
}

func databaseOf(found *types.Database) (Database, error) {
	d := Database{
		Name:        aws.ToString(found.Name),
		Description: aws.ToString(found.Description),
		Location:    aws.ToString(found.LocationUri),
		Properties:  found.Parameters,
		IAMAccess:   new(len(glue.OpenByDefault(found)) > 0),
	}
	if found.TargetDatabase != nil || found.FederatedDatabase != nil {
		return d, ErrNotADatabase
	}
	return d, nil
}

// ReadDatabase returns a database. Without parts.IAMAccess, its IAMAccess goes by the defaults of its new tables alone.
// With it, that is nil if those defaults and the database's own grant disagree.
func (s *Service) ReadDatabase(ctx context.Context, name string, parts DatabaseParts) (d Database, err error) {
	found, err := s.glue.Database(ctx, s.aws.Scope.Default(), name)
	if err == nil {
		d, err = databaseOf(found)
	}
	if err == nil && parts.Tags {
		var out *sdk.GetTagsOutput
		if out, err = s.aws.Glue.GetTags(ctx, &sdk.GetTagsInput{ResourceArn: s.databaseARN(name)}); err == nil {
			d.Tags = out.Tags
		}
	}
	if err == nil && parts.IAMAccess {
		var held []lakeformation.Grant
		held, err = s.lake.Held(ctx, s.opening(name))
		// A role that only plans may not be shown the grant, which is no drift.
		if errors.Is(err, lakeformation.ErrHidden) || fault.AccessDenied(err) {
			return d, nil
		}
		if *d.IAMAccess != (len(held) > 0) {
			d.IAMAccess = nil
		}
	}
	if err != nil {
		return d, fmt.Errorf("database %s: %w", name, err)
	}
	return d, nil
}

func (s *Service) databaseARN(name string) *string {
	return new(s.aws.Scope.DatabaseARN(s.aws.Scope.Default(), name))
}

// Databases lists the names of the default catalog's databases, without resource links and federated ones.
func (s *Service) Databases(ctx context.Context) (names []string, err error) {
	listed, err := s.glue.Databases(ctx, s.aws.Scope.Default())
	for i := range listed {
		if d, unfit := databaseOf(&listed[i]); unfit == nil {
			names = append(names, d.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// UpdateDatabase writes only what differs, and keeps what the edit does not name.
func (s *Service) UpdateDatabase(ctx context.Context, name string, e DatabaseEdit) error {
	var err error
	if e.Description != nil || e.Location != nil || e.IAMAccess != nil || len(e.SetProperties)+len(e.RemoveProperties) > 0 {
		err = s.glue.EditDatabase(ctx, s.aws.Scope.Default(), name, e.apply)
	}
	if err == nil && e.Location != nil {
		s.ExpectDatabase(name, *e.Location)
	}
	if err == nil && e.IAMAccess != nil {
		if now, unread := s.ReadDatabase(ctx, name, DatabaseParts{IAMAccess: true}); unread != nil || now.IAMAccess == nil || *now.IAMAccess != *e.IAMAccess {
			err = s.setOpening(ctx, name, *e.IAMAccess)
		}
	}
	if err == nil && len(e.RemoveTags) > 0 {
		_, err = s.aws.Glue.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: s.databaseARN(name), TagsToRemove: e.RemoveTags})
	}
	if err == nil && len(e.SetTags) > 0 {
		_, err = s.aws.Glue.TagResource(ctx, &sdk.TagResourceInput{ResourceArn: s.databaseARN(name), TagsToAdd: e.SetTags})
	}
	if err != nil {
		return fmt.Errorf("database %s: %w", name, err)
	}
	return nil
}

func (e DatabaseEdit) apply(in *types.DatabaseInput) (changed bool) {
	if e.Description != nil && *e.Description != aws.ToString(in.Description) {
		in.Description, changed = client.Optional(*e.Description), true
	}
	if e.Location != nil && !SameLocation(*e.Location, aws.ToString(in.LocationUri)) {
		in.LocationUri, changed = locationURI(*e.Location), true
	}
	properties := map[string]string{}
	maps.Copy(properties, in.Parameters)
	maps.DeleteFunc(properties, func(key, _ string) bool { return slices.Contains(e.RemoveProperties, key) })
	maps.Copy(properties, e.SetProperties)
	if !maps.Equal(properties, in.Parameters) {
		in.Parameters, changed = properties, true
	}
	return e.IAMAccess != nil && glue.SetOpenDefault(in, openDefault(*e.IAMAccess)) || changed
}
