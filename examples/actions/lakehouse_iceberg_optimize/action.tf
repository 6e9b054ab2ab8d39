# terraform apply -invoke=action.lakehouse_iceberg_optimize.orders
action "lakehouse_iceberg_optimize" "orders" {
  config {
    database = lakehouse_table.orders.database
    table    = lakehouse_table.orders.name
    where    = "order_date >= DATE '2026-01-01'"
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
