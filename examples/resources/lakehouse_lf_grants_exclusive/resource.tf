resource "lakehouse_database" "finance" {
  name             = "finance"
  grant_iam_access = false
}

resource "lakehouse_lf_grant" "analysts" {
  principals  = ["arn:aws:iam::${lakehouse_database.finance.catalog}:role/analyst"]
  target      = { database = lakehouse_database.finance.name, all_tables = true }
  permissions = ["SELECT"]
}

# Any other grant on the database or in it shows in the next plan, and the apply revokes it.
resource "lakehouse_lf_grants_exclusive" "finance" {
  target            = { database = lakehouse_database.finance.name }
  grants            = [lakehouse_lf_grant.analysts]
  ignore_principals = ["role/AWSReservedSSO_Audit_*"]
}
