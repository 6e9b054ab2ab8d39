resource "lakehouse_table_bucket" "analytics" {
  name = "analytics"
}

resource "lakehouse_namespace" "sales" {
  bucket = lakehouse_table_bucket.analytics.name
  name   = "sales"
}

resource "lakehouse_table" "orders" {
  bucket    = lakehouse_namespace.sales.bucket
  namespace = lakehouse_namespace.sales.name
  name      = "orders"

  columns = [
    { name = "id", type = "bigint" },
    { name = "amount", type = "decimal(10,2)" },
    { name = "order_date", type = "date" },
  ]
  partition_by = ["month(order_date)"]
}
