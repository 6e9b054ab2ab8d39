resource "lakehouse_database" "raw" {
  name     = "raw"
  location = "s3://lake-data/raw"
}

resource "lakehouse_table" "events" {
  database = lakehouse_database.raw.name
  name     = "events"
  columns  = [{ name = "id", type = "bigint" }, { name = "at", type = "timestamp" }]
}
