package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/awsstate"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

func (e edit) tag() error {
	before, after, err := parsed(e, func(a lakeformation.Tag) (lakeformation.Tag, error) {
		return lakeformation.Tag{Key: lakeformation.Fold(a.Key), Values: lakeformation.FoldAll(a.Values)}, nil
	})
	if err != nil || before == nil {
		return err
	}
	gone := *before
	if after != nil && after.Key == before.Key && (e.Updates() || !e.isHashicorps()) {
		if gone.Values = lakeformation.Without(before.Values, after.Values); len(gone.Values) > 0 {
			e.step(dropping, access.DropTagValues(gone))
		}
		return nil
	}
	// This provider leaves the key to whoever has other values of it.
	if all, err := e.lake.TagValues(e.ctx, gone.Key); err == nil && !e.isHashicorps() && len(lakeformation.Without(all, gone.Values)) > 0 {
		e.step(dropping, access.DropTagValues(gone))
		return nil
	}
	e.step(dropping, access.DropTag{Key: gone.Key})
	e.ends(lakeformation.Target{Kind: lakeformation.KindTag, TagKey: gone.Key})
	return nil
}

func (e edit) expression() error {
	var before, after *access.SetExpression
	var err error
	if e.isHashicorps() {
		before, after, err = parsed(e, func(a awsstate.Expression) (access.SetExpression, error) {
			return access.SetExpression{Name: a.Name, Tags: a.Tags()}, nil
		})
	} else {
		before, after, err = sides[access.SetExpression](e)
	}
	if err != nil {
		return err
	}
	if before != nil && (after == nil || after.Name != before.Name || e.Deletes() && e.isHashicorps()) {
		e.step(dropping, access.SetExpression{Name: before.Name})
		e.ends(lakeformation.Target{Kind: lakeformation.KindTagExpression, ExpressionName: before.Name})
	}
	if after != nil {
		e.step(adding, *after)
	}
	return nil
}

func (e edit) location() error {
	register := func(text string, hybrid bool) (c access.Register, err error) {
		if c.Mode = access.Registered; hybrid {
			c.Mode = access.Hybrid
		}
		c.LocationARN, err = lakeformation.LocationARN(e.scope, text)
		return c, err
	}
	before, after, err := parsed(e, func(a struct {
		Location, ARN string
		Hybrid        bool
		HybridAccess  bool `json:"hybrid_access_enabled"`
	},
	) (access.Register, error) {
		return register(a.Location+a.ARN, a.Hybrid || a.HybridAccess)
	})
	if err != nil || reflect.DeepEqual(before, after) {
		return err
	}
	if before != nil {
		e.step(removing, access.Register{LocationARN: before.LocationARN})
	}
	if after != nil {
		e.step(adding, *after)
	}
	return nil
}

func (e edit) admin() error {
	before, after, err := parsed(e, func(a struct {
		Principal string
		ReadOnly  bool `json:"read_only"`
	},
	) (lakeformation.Grant, error) {
		p, err := principal.Parse(a.Principal)
		if a.ReadOnly {
			return access.AdminGrant(e.scope.Account, p, lakeformation.ReadOnlyAdmin), err
		}
		return access.AdminGrant(e.scope.Account, p, lakeformation.Admin), err
	})
	if before != nil {
		e.step(removing, access.Revoke{*before})
	}
	if after != nil {
		e.step(adding, access.Grant{*after})
	}
	return err
}

// awsSettings goes by what AWS has, since hashicorp/aws replaces the settings whole, and empties them on destroy.
func (e edit) awsSettings() error {
	type places struct {
		Admins   []string
		ReadOnly []string `json:"read_only_admins"`
	}
	type others struct {
		Databases      any `json:"create_database_default_permissions"`
		Tables         any `json:"create_table_default_permissions"`
		Filtering      any `json:"allow_external_data_filtering"`
		FilteringList  any `json:"external_data_filtering_allow_list"`
		FullTable      any `json:"allow_full_table_external_data_access"`
		SessionTags    any `json:"authorized_session_tag_values"`
		ResourceOwners any `json:"trusted_resource_owners"`
	}
	_, after, err := sides[places](e)
	if err != nil {
		return err
	}
	settings, err := e.lake.Settings(e.ctx)
	if err != nil {
		return fmt.Errorf("the data lake settings could not be read (%w)", err)
	}
	e.step(removing, access.Revoke(access.AdminGrants(e.scope.Account, settings)))
	after = cmp.Or(after, &places{})
	for role, texts := range map[lakeformation.AdminRole][]string{lakeformation.Admin: after.Admins, lakeformation.ReadOnlyAdmin: after.ReadOnly} {
		principals, problem := principal.ParseAll(texts)
		for _, p := range principals {
			e.step(adding, access.Grant{access.AdminGrant(e.scope.Account, p, role)})
		}
		err = errors.Join(err, problem)
	}
	if was, will, unknown := sides[others](e); unknown != nil || !reflect.DeepEqual(was, will) {
		e.gap("%s: of its settings only the administrators are evaluated, and not the defaults for new databases or those for other engines.", e.Address)
	}
	return err
}

func (e edit) enforcement() error {
	type enforced struct {
		target   lakeformation.Target
		restores bool
	}
	before, after, err := parsed(e, func(a struct {
		Target  target
		Restore bool `json:"restore_on_destroy"`
	},
	) (enforced, error) {
		on, err := e.target(a.Target)
		return enforced{on, a.Restore}, err
	})
	if err != nil {
		return err
	}
	if before != nil && before.restores &&
		(after == nil || after.restores && !access.Beneath(e.renamed().Target(before.target), after.target)) {
		e.step(removing, access.Reopen{Target: before.target})
		e.gap("%s: it reopens what it once closed, and a plan's JSON does not say what that was. All of %s is taken to reopen.", e.Address, before.target)
	}
	if after != nil {
		e.step(last, access.Close{Target: after.target})
	}
	return nil
}

func (e edit) s3TablesCatalog() error {
	before, after, err := sides[struct {
		Mode          string           `json:"access_mode"`
		InitialGrants []grantArguments `json:"initial_grants"`
		Adopted       bool
	}](e)
	if err != nil {
		return err
	}
	everything := lakeformation.CatalogTarget(e.scope.Parent())
	buckets := access.Register{LocationARN: e.scope.ARN("s3tables", "bucket/*")}
	switch {
	case e.Deletes() && !before.Adopted:
		e.step(switching, access.DropDatabase{Target: everything})
		e.mountGap = e.Address + ": deleting the catalog ends every grant in the table buckets, and takes their tables from every engine. That is not listed."
		return nil
	case after == nil, e.Updates() && (after.Mode == "" || strings.EqualFold(before.Mode, after.Mode)):
		return nil
	case e.Creates():
		e.mountGap = e.Address + ": it may bring the tables of existing table buckets into the catalog, and those are not evaluated."
	}
	if !strings.EqualFold(after.Mode, "lake_formation") {
		e.step(switching, access.Reset{Target: everything})
		if e.Updates() {
			e.step(switching, buckets)
		}
		return nil
	}
	grants, err := e.grants(after.InitialGrants)
	buckets.Mode = access.Registered
	e.step(switching, buckets, access.Close{Target: everything}, access.Grant(grants))
	return err
}

// bucketOutlasts reports whether the account may have a table bucket that the plan does not delete.
func (t *translator) bucketOutlasts(ctx context.Context) bool {
	found, err := t.clients.S3Tables.ListTableBuckets(ctx, &s3tables.ListTableBucketsInput{})
	if err != nil || aws.ToString(found.ContinuationToken) != "" {
		return true
	}
	for _, bucket := range found.TableBuckets {
		target := lakeformation.CatalogTarget(catalog.ID{Account: t.scope.Account, Bucket: aws.ToString(bucket.Name)})
		if !slices.ContainsFunc(t.ended, func(end ending) bool { return end.Equal(target) }) {
			return true
		}
	}
	return false
}
