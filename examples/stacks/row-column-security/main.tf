locals {
  location = "s3://${var.data_bucket}/${var.name}"
  roles    = "arn:${var.partition}:iam::${data.lakehouse_streamlined_policy_document.storage.account_id}:role"
  analyst  = "${local.roles}/${var.analyst_role}"
  etl      = "${local.roles}/${var.etl_role}"
}

data "lakehouse_streamlined_policy_document" "storage" {
  allow = [{ access = "lake_formation_role", location = local.location }]
}

resource "lakehouse_service_role" "storage" {
  name    = "${var.name}-lake-formation"
  service = "lakeformation"
  policy  = data.lakehouse_streamlined_policy_document.storage.json
}

# Born closed, so that its table is never open to IAM.
resource "lakehouse_database" "this" {
  name             = var.name
  location         = local.location
  grant_iam_access = false
}

resource "lakehouse_table" "customers" {
  database = lakehouse_database.this.name
  name     = "customers"
  columns = [
    { name = "id", type = "int" },
    { name = "name", type = "string" },
    { name = "region", type = "string" },
    { name = "email", type = "string" },
    { name = "spend", type = "int" },
  ]

  # Leave these two out for data that matters.
  deletion_protection = false
  purge_on_destroy    = true
}

resource "lakehouse_athena_statement" "customers" {
  database = lakehouse_database.this.name
  triggers = { table = lakehouse_table.customers.uuid }
  sql      = <<-SQL
    INSERT INTO customers VALUES
      (1, 'Ada',   'eu', 'ada@example.com',   120),
      (2, 'Bruno', 'eu', 'bruno@example.com',  80),
      (3, 'Cleo',  'us', 'cleo@example.com',  300)
  SQL
}

resource "lakehouse_lf_location" "data" {
  location = local.location
  role_arn = lakehouse_service_role.storage.arn

  depends_on = [lakehouse_athena_statement.customers]
}

resource "lakehouse_lf_data_filter" "eu_only" {
  database         = var.name
  table            = "customers"
  name             = "eu_only"
  row_filter       = "region = 'eu'"
  excluded_columns = ["email"]

  depends_on = [lakehouse_lf_location.data]
}

resource "lakehouse_lf_grant" "analyst" {
  principals  = [local.analyst]
  target      = { database = var.name, table = "customers", data_filter = lakehouse_lf_data_filter.eu_only.name }
  permissions = ["SELECT"]
}

data "lakehouse_streamlined_policy_document" "definer" {
  access_mode = "lake_formation"
  allow       = [{ access = "read", database = var.name, tables = ["customers"] }]
  athena      = {}
}

resource "lakehouse_service_role" "definer" {
  name    = "${var.name}-view-definer"
  service = "view_definer"
  policies = concat(data.lakehouse_streamlined_policy_document.definer.documents, [jsonencode({
    Version = "2012-10-17"
    Statement = [
      # Glue validates the view's query through a connection that the provider makes for that time.
      { Effect = "Allow", Action = "glue:PassConnection", Resource = "arn:${var.partition}:glue:*:*:connection/lakehouse-view-*" },
      { Effect = "Allow", Action = "iam:PassRole", Resource = "${local.roles}/${var.name}-view-definer" },
    ]
  })])
}

resource "lakehouse_lf_grant" "definer_reads" {
  principals  = [lakehouse_service_role.definer.arn]
  target      = { database = var.name, table = lakehouse_table.customers.name }
  permissions = ["SELECT"]
  grantable   = ["SELECT"]
}

resource "lakehouse_lf_grant" "definer_creates" {
  principals  = [lakehouse_service_role.definer.arn]
  target      = { database = lakehouse_database.this.name }
  permissions = ["CREATE_TABLE"]
}

# A Data Catalog view reads as its definer, so its readers need no grant on the table.
resource "lakehouse_view" "spend_by_region" {
  database         = lakehouse_database.this.name
  name             = "spend_by_region"
  security         = "definer"
  definer_role_arn = lakehouse_service_role.definer.arn
  query            = "SELECT region, SUM(spend) AS spend FROM ${lakehouse_table.customers.name} GROUP BY region"

  depends_on = [lakehouse_lf_location.data, lakehouse_lf_grant.definer_reads, lakehouse_lf_grant.definer_creates]
}

resource "lakehouse_lf_grant" "etl" {
  principals  = [local.etl]
  target      = { database = var.name, table = lakehouse_view.spend_by_region.name }
  permissions = ["SELECT"]
}
