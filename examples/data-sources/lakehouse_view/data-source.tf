resource "lakehouse_view" "regions" {
  database = "default"
  name     = "regions"
  query    = "SELECT * FROM (VALUES ('eu', 1), ('us', 2)) AS t (region, code)"
}

data "lakehouse_view" "regions" {
  database = lakehouse_view.regions.database
  name     = lakehouse_view.regions.name
}

output "column_names" {
  value = data.lakehouse_view.regions.columns[*].name
}
