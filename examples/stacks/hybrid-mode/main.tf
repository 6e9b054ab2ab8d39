locals {
  location = "s3://${var.data_bucket}/${var.name}"
  roles    = "arn:${var.partition}:iam::${data.lakehouse_streamlined_policy_document.storage.account_id}:role"
  analyst  = "${local.roles}/${var.analyst_role}"
  etl      = "${local.roles}/${var.etl_role}"

  confidential = { table_001 = "True", table_002 = "False" }
}

data "lakehouse_streamlined_policy_document" "storage" {
  allow = [{ access = "lake_formation_role", location = local.location }]
}

resource "lakehouse_service_role" "storage" {
  name    = "${var.name}-lake-formation"
  service = "lakeformation"
  policy  = data.lakehouse_streamlined_policy_document.storage.json
}

resource "lakehouse_database" "this" {
  name     = var.name
  location = local.location
}

resource "lakehouse_table" "this" {
  for_each = local.confidential

  database = lakehouse_database.this.name
  name     = each.key
  columns  = [{ name = "id", type = "int" }, { name = "label", type = "string" }]

  # Leave these two out for data that matters.
  deletion_protection = false
  purge_on_destroy    = true
}

resource "lakehouse_athena_statement" "rows" {
  for_each = lakehouse_table.this

  database = each.value.database
  sql      = "INSERT INTO ${each.value.name} VALUES (1, 'first'), (2, 'second')"
  triggers = { table = each.value.uuid }
}

# In hybrid mode, whoever is not opted in goes on reading with its own credentials.
resource "lakehouse_lf_location" "data" {
  location = local.location
  role_arn = lakehouse_service_role.storage.arn
  hybrid   = true

  depends_on = [lakehouse_athena_statement.rows]
}

resource "lakehouse_lf_tag" "confidential" {
  key    = var.tag_key
  values = ["True", "False"]
}

resource "lakehouse_lf_tag_assignment" "table" {
  for_each = local.confidential

  target = { database = var.name, table = lakehouse_table.this[each.key].name }
  tags   = { (lakehouse_lf_tag.confidential.key) = each.value }
}

resource "lakehouse_lf_grant" "analyst" {
  principals  = [local.analyst]
  permissions = ["SELECT", "DESCRIBE"]
  target = {
    tag_policy = { resource_type = "table", tags = { (lakehouse_lf_tag.confidential.key) = ["False"] } }
  }
}

resource "lakehouse_lf_optin" "analyst" {
  for_each = var.opt_in ? local.confidential : {}

  principals = [local.analyst]
  target     = { database = var.name, table = each.key }

  # Grants come first: an opt-in takes effect at once.
  depends_on = [lakehouse_lf_grant.analyst, lakehouse_lf_tag_assignment.table, lakehouse_lf_location.data]
}

resource "lakehouse_lf_grant" "etl" {
  count = var.grant_etl ? 1 : 0

  principals  = [local.etl]
  permissions = ["ALL"]
  target      = { database = var.name, all_tables = true }

  depends_on = [lakehouse_table.this]
}

resource "lakehouse_lf_enforcement" "this" {
  count = var.enforce ? 1 : 0

  target            = { database = var.name }
  accept_lockout_of = var.accept_lockout_of

  # Unsetting enforce goes back to hybrid mode.
  restore_on_destroy = true

  depends_on = [lakehouse_lf_grant.etl, lakehouse_lf_optin.analyst, lakehouse_lf_location.data]
}
