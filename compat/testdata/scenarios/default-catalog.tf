# A database with a table and a view. Many values are not spelled as AWS spells them.
resource "lakehouse_database" "raw" {
  name             = "raw"
  location         = "s3://lake-data/raw/"
  description      = "As it arrives"
  properties       = { owner = "platform" }
  tags             = { team = "platform" }
  grant_iam_access = false
}

resource "lakehouse_service_role" "upkeep" {
  name    = "upkeep"
  service = "glue"
  policy  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "glue:GetTable", Resource = "*" }] })
}

resource "lakehouse_table" "events" {
  database          = lakehouse_database.raw.name
  name              = "events"
  location          = "arn:aws:s3:::lake-data/raw/events/"
  columns           = [{ name = "id", type = "BIGINT", required = true }]
  identifier_fields = ["id"]
  maintenance       = { role_arn = lakehouse_service_role.upkeep.arn, compaction = {}, orphan_files = { min_age_days = 7 } }

  deletion_protection = false
}

resource "lakehouse_view" "ids" {
  database    = lakehouse_database.raw.name
  name        = "ids"
  description = "Every id"
  query       = "select * FROM ${lakehouse_table.events.name};"
}

resource "lakehouse_lf_grants_exclusive" "raw" {
  target            = { database = lakehouse_database.raw.name }
  grants            = []
  ignore_principals = ["role/audit-*"]
}
