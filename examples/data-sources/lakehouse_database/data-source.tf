data "lakehouse_database" "default" {
  name = "default"
}

output "new_tables_are_open_to_iam" {
  value = data.lakehouse_database.default.grant_iam_access
}
