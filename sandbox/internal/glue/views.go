package glue

import (
	"cmp"
	"slices"

	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

const maxSubObjects = 10

var switchViewRegistration = wire.BoolSwitch("glue_view_needs_registration", true,
	"A Data Catalog view's base tables must be in registered locations, as AWS's guide says.")

// checkCatalogView is observed: a Data Catalog view can be made only once
// IAM_ALLOWED_PRINCIPALS is gone from its base tables and from their databases'
// defaults. Documented: its definer holds SELECT on all of each, with the
// grant option, and each is in a registered location.
// https://docs.aws.amazon.com/lake-formation/latest/dg/views-prereqs.html
func (s *Service) checkCatalogView(caller wire.Caller, d *Database, in *TableInput) error {
	view := *in.ViewDefinition
	view.Definer = cmp.Or(view.Definer, caller.ARN)
	switch {
	case len(view.Representations) == 0:
		return invalid("A view definition needs at least one representation.")
	case len(view.SubObjects) > maxSubObjects:
		return invalid("A view can refer to at most %d tables.", maxSubObjects)
	case s.iam.CheckPrincipal(view.Definer) != nil:
		return invalid("Invalid definer: %s", view.Definer)
	}
	if view.Definer != caller.ARN {
		if err := s.iam.PassRole(caller, view.Definer, "glue.amazonaws.com"); err != nil {
			return err
		}
	}
	var bases []*Table
	for _, arn := range view.SubObjects {
		n, _ := ParseARN(arn)
		base := s.Table(n)
		switch {
		case base == nil:
			return notFound("Table %s not found.", arn)
		case base.IsView() || base.TargetTable != nil:
			return invalid("Multi Dialect views may not reference views or resource links: %s", base.Name)
		case s.lf.OpenToIAM(base.FullName()):
			return invalid("Multi Dialect views may only reference Lake Formation managed tables: %s has %s permissions", base.Name, lakeformation.IAMAllowedPrincipals)
		case lakeformation.NamesIAM(s.tableDefaults(base.database)):
			return invalid("Create Table Default Permissions should be empty, either in the database or settings: %s gives new tables to %s", base.DatabaseName, lakeformation.IAMAllowedPrincipals)
		}
		bases = append(bases, base)
	}
	// Documented: nor may the view's own database open its new tables to IAM.
	if lakeformation.NamesIAM(s.tableDefaults(d)) {
		return invalid("Create Table Default Permissions should be empty, either in the database or settings: %s gives new tables to %s", d.Name, lakeformation.IAMAllowedPrincipals)
	}
	for _, base := range bases {
		n := base.FullName()
		if _, ok := s.lf.Registration(s.storageARN(base.database.catalog, base.Location())); !ok && switchViewRegistration.Get(s.env) {
			return invalid("Multi Dialect views may only reference Lake Formation managed tables: the location of %s is not registered", base.Name)
		}
		if d := s.lf.Decide(view.Definer, n, lakeformation.Select); !d.Allowed || d.Cells != nil || !s.lf.MayGrant(view.Definer, n, lakeformation.Select) {
			return wire.Deniedf("Insufficient Lake Formation permission(s) on %s: the definer %s needs SELECT on the whole table, with the grant option", base.Name, view.Definer)
		}
	}
	in.ViewDefinition, in.TableType = &view, TypeView
	return nil
}

// checkRepresentations gives observed texts, for views made through the API.
// https://github.com/hashicorp/terraform-provider-aws/issues/49042
func checkRepresentations(in *TableInput) error {
	view := in.ViewDefinition
	if view == nil {
		return nil
	}
	if view.IsManaged || view.RefreshSeconds != 0 || view.LastRefreshType != "" {
		return wire.Unsupportedf("creating a materialized view through the Glue API; use a Glue job")
	}
	for _, r := range view.Representations {
		switch {
		case !slices.Contains([]string{"ATHENA", "SPARK", "REDSHIFT"}, r.Dialect):
			return invalid("Dialect must be one of: [REDSHIFT, ATHENA, SPARK]")
		case r.ValidationConnection != "" && in.StorageDescriptor != nil:
			return invalid("Storage descriptor may not be defined when creating a validated Glue view")
		case r.Dialect == "ATHENA" && r.ViewExpandedText != "":
			return invalid("View Expanded Text is not supported")
		case r.Dialect == "SPARK" && (in.StorageDescriptor == nil || len(in.StorageDescriptor.Columns) == 0):
			return invalid("Storage Descriptor and columns must be provided with View Definition!")
		}
	}
	return nil
}

// mergeRepresentations applies a ViewUpdateAction. The text for a missing one is observed.
// https://github.com/hashicorp/terraform-provider-aws/issues/48534
func mergeRepresentations(have, given []ViewRepresentation, action string) ([]ViewRepresentation, error) {
	if !slices.Contains([]string{"ADD", "REPLACE", "ADD_OR_REPLACE", "DROP"}, action) {
		return nil, invalid("View update action must be one of: [ADD, REPLACE, ADD_OR_REPLACE, DROP]")
	}
	merged := slices.Clone(have)
	for _, r := range given {
		i := slices.IndexFunc(merged, func(o ViewRepresentation) bool { return o.Dialect == r.Dialect })
		switch {
		case i >= 0 && action == "ADD":
			return nil, failure(CodeAlreadyExists, "The view already has the dialect %s.", r.Dialect)
		case i < 0 && (action == "REPLACE" || action == "DROP"):
			return nil, notFound("The view does not have the dialect %s.", r.Dialect)
		case i < 0:
			merged = append(merged, r)
		case action == "DROP":
			merged = slices.Delete(merged, i, i+1)
		default:
			merged[i] = r
		}
	}
	return merged, nil
}
