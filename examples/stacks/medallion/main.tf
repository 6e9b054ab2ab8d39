resource "lakehouse_s3tables_iam_catalog" "this" {
  adopt_existing = var.adopt_catalog
}

module "lake" {
  source = "./modules/lake"

  name     = var.name
  location = "s3://${var.data_bucket}/${var.name}"
  layers   = yamldecode(file("${path.module}/${var.lake_file}"))

  # Leave this out for data that matters.
  disposable = true

  # Athena reaches the silver tables through the catalog.
  depends_on = [lakehouse_s3tables_iam_catalog.this]
}

# These two stand in for your pipeline.
resource "lakehouse_athena_statement" "ingest" {
  triggers = { table = module.lake.table_ids.bronze.orders }
  sql      = <<-SQL
    INSERT INTO ${module.lake.sql_names.bronze}.orders (id, customer, amount, ordered_on) VALUES
      (1, 'c1', '15.00', DATE '2026-01-05'),
      (2, 'c2', '22.50', DATE '2026-01-06'),
      (3, 'c1', '8.25',  DATE '2026-02-07')
  SQL
}

resource "lakehouse_athena_statement" "clean" {
  triggers = { table = module.lake.table_ids.silver.orders }
  sql      = <<-SQL
    INSERT INTO ${module.lake.sql_names.silver}.orders
    SELECT id, customer, CAST(amount AS decimal(10,2)) FROM ${module.lake.sql_names.bronze}.orders
  SQL

  depends_on = [lakehouse_athena_statement.ingest]
}
