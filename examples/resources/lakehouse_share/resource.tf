resource "lakehouse_share" "sales" {
  target     = { database = lakehouse_database.sales.name }
  recipients = [var.receiver_account]

  depends_on = [lakehouse_lf_location.sales]
}

# What is shared must be closed to IAM, and lie in a registered location.
resource "lakehouse_database" "sales" {
  name             = "sales"
  location         = "s3://lake-data/sales"
  grant_iam_access = false
}

resource "lakehouse_lf_location" "sales" {
  location = lakehouse_database.sales.location
}
