package review

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

// withDatabase makes, drops or replaces a database or a namespace, and changes the defaults of its new tables.
func (e edit) withDatabase(before, after *access.CreateDatabase, err error) error {
	if err != nil {
		return err
	}
	if e.Deletes() {
		// Tables move out of a database before it goes, unless its successor needs the name.
		if after != nil && after.Database.Equal(before.Database) {
			e.step(makingDatabases, access.DropDatabase{Target: before.Database, Remade: true})
		} else {
			e.step(droppingDatabases, access.DropDatabase{Target: before.Database})
		}
		e.ends(before.Database)
	}
	switch {
	case e.Creates():
		e.step(makingDatabases, *after)
	case e.Updates() && after.Open != nil && (before.Open == nil || !slices.Equal(*before.Open, *after.Open)):
		e.step(makingDatabases, access.SetDefaults{Database: after.Database, Open: *after.Open})
	}
	return nil
}

func (e edit) database() error {
	before, after, err := parsed(e, func(a struct {
		Name, Location string
		IAMAccess      *bool `json:"grant_iam_access"`
	},
	) (access.CreateDatabase, error) {
		return access.NewDatabase(e.scope.Default(), a.Name, a.Location, a.IAMAccess), nil
	})
	if err == nil && after != nil && after.Open != nil && (e.Creates() || !reflect.DeepEqual(before.Open, after.Open)) {
		e.step(adding, after.Opening())
	}
	if err == nil && before != nil && after != nil {
		after.Follows = before.Database
	}
	return e.withDatabase(before, after, err)
}

func (e edit) awsDatabase() error {
	return e.withDatabase(parsed(e, func(a struct {
		Name     string
		Catalog  string     `json:"catalog_id"`
		Location string     `json:"location_uri"`
		Remote   []struct{} `json:"federated_database"`
		Defaults []struct {
			Permissions []string
			Principal   []struct {
				Identifier principal.ID `json:"data_lake_principal_identifier"`
			}
		} `json:"create_table_default_permission"`
	},
	) (c access.CreateDatabase, err error) {
		in, err := e.catalog(a.Catalog)
		c.Database = lakeformation.DatabaseTarget(in, lakeformation.Fold(a.Name))
		c.Location, _ = catalog.ParseLocation(a.Location)
		for _, d := range a.Defaults {
			if c.Open = cmp.Or(c.Open, new(lakeformation.Permissions)); len(d.Principal) > 0 && d.Principal[0].Identifier == principal.IAMAllowed {
				*c.Open, _ = lakeformation.ParsePermissions(d.Permissions)
			}
		}
		if len(a.Remote) > 0 {
			err = errors.New("it stands for a database elsewhere, whose tables are not evaluated")
		}
		return c, err
	}))
}

func (e edit) namespace() error {
	return e.withDatabase(parsed(e, func(a struct {
		Bucket, Name, Namespace string
		ARN                     string `json:"table_bucket_arn"`
	},
	) (access.CreateDatabase, error) {
		in, err := e.bucket(a.Bucket + a.ARN)
		return access.CreateDatabase{Database: lakeformation.DatabaseTarget(in, a.Name+a.Namespace)}, err
	}))
}

func (e edit) tableBucket() error {
	if !e.Deletes() {
		return nil
	}
	var state struct{ Name string }
	if err := e.Before().Decode(&state); err != nil {
		return err
	}
	in, err := e.bucket(state.Name)
	when := droppingDatabases
	if e.Creates() {
		when = dropping
	}
	e.step(when, access.DropDatabase{Target: lakeformation.CatalogTarget(in)})
	e.ends(lakeformation.CatalogTarget(in))
	return err
}

func (e edit) s3Bucket() error {
	var state struct {
		Bucket string
		Force  bool `json:"force_destroy"`
	}
	if e.Deletes() && e.Before().Decode(&state) == nil && state.Force {
		e.loses("s3://"+state.Bucket, "the bucket is deleted with every object in it")
	}
	return e.ownPolicy()
}
