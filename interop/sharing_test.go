//go:build interop

package interop

import (
	"fmt"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
	pt "terraform-provider-lakehouse/internal/provider/providertest"
)

func TestLinkAndSettingsMoveFromHashicorp(t *testing.T) {
	l := pt.NewGlueLake(t, validated(t))
	owner := l.Partner()
	owner.Example("resources/lakehouse_share").Apply()
	l.AddHashicorpAWS()
	l.Define(fmt.Sprintf(`
resource "aws_glue_catalog_database" "sales" {
  name = "theirs"
  target_database {
    catalog_id    = %q
    database_name = "sales"
  }
}
resource "aws_lakeformation_data_lake_settings" "this" {
  admins                  = [%q]
  trusted_resource_owners = [%[1]q]
  parameters              = { CROSS_ACCOUNT_VERSION = "4" }
}`, owner.Account, l.Role("admin")))
	l.Apply()

	l.ResetRequests()
	link := func(arguments ...string) string {
		return pt.Block("shared_database", "sales", append(arguments, `name = "theirs"`, `database = "sales"`, fmt.Sprintf("owner_catalog = %q", owner.Account))...)
	}
	settings := pt.Block("lf_settings", "this", "cross_account_version = 4")
	l.Define(link(), "moved {\nfrom = aws_glue_catalog_database.sales\nto = lakehouse_shared_database.sales\n}",
		settings, "moved {\nfrom = aws_lakeformation_data_lake_settings.this\nto = lakehouse_lf_settings.this\n}")
	acctest.Says(t, l.Apply(), "0 added", "0 destroyed")
	l.ExpectEmptyPlan()
	// hashicorp/aws had left the invitations open.
	l.ExpectWrites("ram:AcceptResourceShareInvitation", "ram:AcceptResourceShareInvitation")
	l.Destroy("-target=lakehouse_lf_settings.this")
	l.ExpectWrites()
}
