resource "lakehouse_database" "sales" {
  name        = "sales"
  location    = "s3://lake-data/sales"
  description = "Orders and customers"

  # Only Lake Formation's grants give access to it, and to its tables.
  grant_iam_access = false
}
