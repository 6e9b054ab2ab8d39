# terraform apply -invoke=action.lakehouse_iceberg_vacuum.orders
action "lakehouse_iceberg_vacuum" "orders" {
  config {
    database                 = lakehouse_table.orders.database
    table                    = lakehouse_table.orders.name
    max_snapshot_age_seconds = 7 * 86400
  }
}

resource "lakehouse_table" "orders" {
  database     = "default"
  name         = "orders"
  location     = "s3://lake-data/orders"
  columns      = [{ name = "id", type = "int" }, { name = "order_date", type = "date" }]
  partition_by = ["order_date"]

  deletion_protection = false
}
