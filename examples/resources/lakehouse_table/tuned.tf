resource "lakehouse_table" "shipments" {
  bucket    = lakehouse_namespace.sales.bucket
  namespace = lakehouse_namespace.sales.name
  name      = "shipments"

  columns = [
    { name = "id", type = "bigint", required = true },
    { name = "amount", type = "decimal(10,2)", doc = "In euros, tax included" },
    { name = "ship_date", type = "date" },
    { name = "address", type = "struct<city: string not null, postcode: int comment 'five digits'>" },
    { name = "labels", type = "map<string, string>" },
  ]
  partition_by = ["month(ship_date)", "bucket(16, id)"]
  sort_by      = ["amount desc", "id"]

  maintenance = {
    compaction = { strategy = "sort", target_file_size_mb = 256 }
    snapshots  = { min_to_keep = 10, max_age_hours = 168 }
  }
  tags = { team = "sales" }
}
