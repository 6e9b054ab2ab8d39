locals {
  prefix = replace(var.name, "-", "_")

  # How Athena's SQL names each layer.
  sql_names = {
    bronze = lakehouse_database.bronze.name
    silver = "\"s3tablescatalog/${lakehouse_table_bucket.silver.name}\".${lakehouse_namespace.silver.name}"
    gold   = lakehouse_database.gold.name
  }
}

resource "lakehouse_database" "bronze" {
  name     = "${local.prefix}_bronze"
  location = var.location
}

data "lakehouse_streamlined_policy_document" "upkeep" {
  allow = [{ access = "maintain", database = "${local.prefix}_bronze", location = var.location }]
}

resource "lakehouse_service_role" "upkeep" {
  name    = "${var.name}-upkeep"
  service = "glue"
  policy  = data.lakehouse_streamlined_policy_document.upkeep.json
}

resource "lakehouse_table" "bronze" {
  for_each = var.layers.bronze

  database     = lakehouse_database.bronze.name
  name         = each.key
  columns      = each.value.columns
  partition_by = each.value.partition_by

  maintenance = {
    role_arn   = lakehouse_service_role.upkeep.arn
    compaction = {}
    snapshots  = { max_age_hours = 7 * 24 }
  }

  deletion_protection = !var.disposable
  purge_on_destroy    = var.disposable
}

resource "lakehouse_table_bucket" "silver" {
  name = var.name
}

resource "lakehouse_namespace" "silver" {
  bucket = lakehouse_table_bucket.silver.name
  name   = "silver"
}

resource "lakehouse_table" "silver" {
  for_each = var.layers.silver

  bucket            = lakehouse_namespace.silver.bucket
  namespace         = lakehouse_namespace.silver.name
  name              = each.key
  columns           = each.value.columns
  partition_by      = each.value.partition_by
  identifier_fields = each.value.identifier_fields

  deletion_protection = !var.disposable
}

resource "lakehouse_database" "gold" {
  name = "${local.prefix}_gold"
}

resource "lakehouse_view" "gold" {
  for_each = var.layers.gold

  database    = lakehouse_database.gold.name
  name        = each.key
  description = each.value.description
  query       = templatestring(each.value.query, local.sql_names)

  # A view is made after its sources, and again in the apply that changes their columns.
  depends_on = [lakehouse_table.bronze, lakehouse_table.silver]
}
