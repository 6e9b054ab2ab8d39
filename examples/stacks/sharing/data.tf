locals {
  location = "s3://${var.data_bucket}/${var.name}"
}

data "lakehouse_streamlined_policy_document" "storage" {
  allow = [{ access = "lake_formation_role", location = local.location }]
}

resource "lakehouse_service_role" "storage" {
  name    = "${var.name}-lake-formation"
  service = "lakeformation"
  policy  = data.lakehouse_streamlined_policy_document.storage.json
}

resource "lakehouse_database" "sales" {
  name             = var.name
  location         = local.location
  grant_iam_access = false
}

resource "lakehouse_table" "orders" {
  database = lakehouse_database.sales.name
  name     = "orders"
  columns = [
    { name = "id", type = "int" },
    { name = "email", type = "string" },
    { name = "amount", type = "int" },
  ]

  # Leave these two out for data that matters.
  deletion_protection = false
  purge_on_destroy    = true
}

resource "lakehouse_athena_statement" "orders" {
  database = lakehouse_database.sales.name
  triggers = { table = lakehouse_table.orders.uuid }
  sql      = "INSERT INTO orders VALUES (1, 'a@example.com', 120), (2, 'b@example.com', 80)"
}

resource "lakehouse_lf_location" "data" {
  location = local.location
  role_arn = lakehouse_service_role.storage.arn

  depends_on = [lakehouse_athena_statement.orders]
}
