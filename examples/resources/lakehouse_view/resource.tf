resource "lakehouse_database" "sales" {
  name     = "sales"
  location = "s3://lake-data/sales"
}

resource "lakehouse_table" "orders" {
  database = lakehouse_database.sales.name
  name     = "orders"
  columns  = [{ name = "customer", type = "string" }, { name = "amount", type = "decimal(10,2)" }]
}

resource "lakehouse_view" "revenue" {
  database    = lakehouse_database.sales.name
  name        = "revenue"
  description = "What each customer has spent"
  query       = <<-SQL
    SELECT customer, SUM(amount) AS total
    FROM ${lakehouse_table.orders.name}
    GROUP BY customer
  SQL
}
