resource "lakehouse_database" "sales" {
  name = "sales"
}

# Name in depends_on the grants that readers will fall back on.
resource "lakehouse_lf_enforcement" "sales" {
  target            = { database = lakehouse_database.sales.name }
  accept_lockout_of = ["arn:aws:iam::111122223333:role/retired-job"]
}

# Databases made from now on start without IAM_ALLOWED_PRINCIPALS.
resource "lakehouse_lf_enforcement" "new_databases" {
  target             = { catalog = "AwsDataCatalog" }
  restore_on_destroy = true
}
