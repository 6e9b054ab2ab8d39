data "lakehouse_athena_query" "revenue" {
  sql = "SELECT * FROM ${module.lake.sql_names.gold}.revenue ORDER BY customer"

  depends_on = [module.lake, lakehouse_athena_statement.clean]
}

output "revenue" {
  description = "The rows of the gold view."
  value       = data.lakehouse_athena_query.revenue.rows
}

output "view_columns" {
  description = "The columns of each gold view, with their types."
  value       = module.lake.view_columns
}
