output "sql_names" {
  description = "How Athena's SQL names each layer."
  value       = local.sql_names
}

output "table_ids" {
  description = "An id for each table, which changes only if the table is made anew."
  value = {
    bronze = { for name, table in lakehouse_table.bronze : name => table.uuid }
    silver = { for name, table in lakehouse_table.silver : name => table.uuid }
  }
}

output "view_columns" {
  description = "The columns of each gold view, with their types."
  value       = { for name, view in lakehouse_view.gold : name => { for column in view.columns : column.name => column.type } }
}
