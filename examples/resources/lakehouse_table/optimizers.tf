resource "lakehouse_table" "clicks" {
  database = lakehouse_database.raw.name
  name     = "clicks"

  columns = [
    { name = "id", type = "bigint", required = true },
    { name = "at", type = "timestamp" },
  ]
  identifier_fields = ["id"]
  partition_by      = ["day(at)"]

  maintenance = {
    role_arn     = lakehouse_service_role.upkeep.arn
    compaction   = { target_file_size_mb = 256 }
    snapshots    = { max_age_hours = 168 }
    orphan_files = { min_age_days = 7 }
  }
}

data "lakehouse_streamlined_policy_document" "upkeep" {
  allow = [{ access = "maintain", database = "raw", location = lakehouse_database.raw.location }]
}

resource "lakehouse_service_role" "upkeep" {
  name    = "raw-upkeep"
  service = "glue"
  policy  = data.lakehouse_streamlined_policy_document.upkeep.json
}
