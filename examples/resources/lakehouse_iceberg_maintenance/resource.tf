resource "lakehouse_iceberg_maintenance" "orders" {
  database = lakehouse_table.orders.database
  table    = lakehouse_table.orders.name

  optimize = { where = "order_date >= DATE '2026-01-01'" }
  vacuum   = { max_snapshot_age_seconds = 7 * 86400, min_snapshots_to_keep = 5 }

  # Runs again after each load.
  triggers = { load = lakehouse_athena_statement.load.query_id }
}

resource "lakehouse_table" "orders" {
  database     = "default"
  name         = "orders"
  location     = "s3://lake-data/orders"
  columns      = [{ name = "id", type = "int" }, { name = "order_date", type = "date" }]
  partition_by = ["order_date"]

  deletion_protection = false
}

resource "lakehouse_athena_statement" "load" {
  database = lakehouse_table.orders.database
  sql      = "INSERT INTO orders VALUES (1, DATE '2026-01-15')"
}
