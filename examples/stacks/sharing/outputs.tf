data "lakehouse_lf_access" "receiver" {
  provider = lakehouse.receiver

  target     = { database = lakehouse_shared_database.sales.name }
  principals = lakehouse_shared_database.sales.readers

  depends_on = [lakehouse_shared_database.sales]
}

output "readers" {
  description = "What the receiver's role reads through the link."
  value = [
    for a in data.lakehouse_lf_access.receiver.access :
    "${basename(a.principal)} reads ${a.table} (${join(", ", a.columns)})"
  ]
}
