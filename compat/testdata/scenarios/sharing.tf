resource "lakehouse_lf_settings" "this" {
  cross_account_version   = 4
  trusted_resource_owners = ["444455556666"]
}

resource "lakehouse_database" "shared" {
  name             = "shared"
  grant_iam_access = false
}

resource "lakehouse_share" "shared" {
  target     = { database = lakehouse_database.shared.name }
  recipients = ["444455556666"]
}

resource "lakehouse_shared_database" "theirs" {
  name          = "theirs"
  owner_catalog = "444455556666"
  database      = "sales"
  tables        = []
  readers       = ["arn:aws:iam::111122223333:role/analyst"]
}
