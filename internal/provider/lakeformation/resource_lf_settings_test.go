package lakeformation_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/lakeformation"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

func TestAccSettingsKeepWhatTheyDoNotDeclare(t *testing.T) {
	l := pt.NewGlueLake(t, acctest.Sandbox(t))
	l.KeepProvider()
	ctx := t.Context()
	read := func() lakeformation.Settings {
		l.Settle()
		settings, err := l.LF.Settings(ctx)
		l.Must(err)
		return settings
	}
	l.Must(l.LF.UpdateSettings(ctx, func(s *lakeformation.Settings) bool {
		changed := s.Parameters["SET_SOURCE_IDENTITY"] == ""
		s.Parameters = map[string]string{"CROSS_ACCOUNT_VERSION": "1", "SET_SOURCE_IDENTITY": "TRUE"}
		s.TrustedResourceOwners, s.AllowExternalDataFiltering = []string{"999988887777"}, new(true)
		return changed
	}))
	before := read()
	settings := func(arguments ...string) string { return pt.Block("lf_settings", "this", arguments...) }
	admins := pt.Block("lf_admin", "each", fmt.Sprintf("for_each = toset([%q, %q])", l.Role("analyst"), l.Role("etl")), "principal = each.key")
	declared := []string{"cross_account_version = 4", "allow_full_table_external_data_access = true",
		`trusted_resource_owners = ["arn:aws:iam::444455556666:root"]`, `authorized_session_tag_values = ["Amazon EMR"]`}

	settle(l, settings(declared...), admins)
	now := read()
	o := lakeformation.OptionsOf(now)
	if len(now.DataLakeAdmins) != 3 || now.Parameters["SET_SOURCE_IDENTITY"] != "TRUE" || o.CrossAccountVersion != 4 || !*o.FullTableAccess || !*o.Filtering ||
		!slices.Equal(o.TrustedOwners, []string{"999988887777", "444455556666"}) || !slices.Equal(o.SessionTagValues, []string{"Amazon EMR"}) ||
		!reflect.DeepEqual(now.CreateTableDefaultPermissions, before.CreateTableDefaultPermissions) ||
		!reflect.DeepEqual(now.CreateDatabaseDefaultPermissions, before.CreateDatabaseDefaultPermissions) || len(now.CreateTableDefaultPermissions) == 0 {
		t.Errorf("the settings are %+v", now)
	}

	settle(l, settings(append(declared, "lifecycle { create_before_destroy = true }")...), admins)
	l.Apply("-replace=lakehouse_lf_settings.this")
	l.ExpectEmptyPlan()
	l.Define(pt.Block("lf_settings", "elsewhere", declared...), admins)
	acctest.Says(t, l.Run("plan"), "Two resources declare the same setting", "moved {")
	settle(l, settings(declared...), admins)

	l.Must(l.LF.UpdateSettings(ctx, lakeformation.OptionsEdit{Remove: lakeformation.Options{SessionTagValues: o.SessionTagValues}}.Apply))
	acctest.Says(t, l.Run("plan"), "1 to change")
	l.Define(settings(append([]string{"cross_account_version = 5"}, declared...)...), admins)
	acctest.Says(t, l.Run("plan"), "version 5 cannot be undone")
	acctest.Says(t, settle(l, settings(append([]string{"cross_account_version = 2"}, declared...)...), admins), "is not lowered")

	l.Destroy()
	if now = read(); fmt.Sprint(lakeformation.OptionsOf(now).TrustedOwners, now.AuthorizedSessionTagValueList) != "[999988887777] []" ||
		*lakeformation.OptionsOf(now).FullTableAccess || !*now.AllowExternalDataFiltering || len(now.DataLakeAdmins) != 1 ||
		now.Parameters["CROSS_ACCOUNT_VERSION"] != "4" || now.Parameters["SET_SOURCE_IDENTITY"] != "TRUE" {
		t.Errorf("after destroy the settings are %+v", now)
	}

	// An import owns nothing that the configuration leaves out.
	l.ResetRequests()
	l.Define(settings("cross_account_version = 4"), `data "lakehouse_lf_settings" "now" {}`,
		`output "now" { value = "${data.lakehouse_lf_settings.now.cross_account_version} ${length(data.lakehouse_lf_settings.now.admins)}" }`)
	acctest.Says(t, l.Fail("import", "lakehouse_lf_settings.this", "444455556666"), "not the id of the provider's account")
	l.Run("import", "lakehouse_lf_settings.this", l.Account)
	acctest.Says(t, l.Apply(), "0 added, 0 changed", `now = "4 1"`)
	l.Destroy()
	l.ExpectWrites()
}
