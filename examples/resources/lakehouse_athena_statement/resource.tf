resource "lakehouse_table" "countries" {
  database = "default"
  name     = "countries"
  location = "s3://lake-data/countries"
  columns  = [{ name = "code", type = "string" }, { name = "name", type = "string" }]

  deletion_protection = false
}

resource "lakehouse_athena_statement" "load" {
  database    = lakehouse_table.countries.database
  sql         = "INSERT INTO countries VALUES ('DE', 'Germany'), ('JP', 'Japan')"
  destroy_sql = "DELETE FROM countries WHERE code IN ('DE', 'JP')"

  # Runs again if the table is ever made anew.
  triggers = { table = lakehouse_table.countries.uuid }
}
