# In the owner's account.
resource "lakehouse_lf_settings" "this" {
  cross_account_version = 4
}

resource "lakehouse_share" "sales" {
  recipients = [var.receiver_account]
  target = {
    database = lakehouse_database.sales.name
    table    = var.columns == null ? null : lakehouse_table.orders.name
    columns  = var.columns
  }

  depends_on = [lakehouse_lf_settings.this, lakehouse_lf_location.data]
}

# In the receiver's account.
resource "lakehouse_shared_database" "sales" {
  provider = lakehouse.receiver

  name          = "partner_${var.name}"
  owner_catalog = lakehouse_database.sales.catalog
  database      = lakehouse_database.sales.name
  tables        = [lakehouse_table.orders.name]
  readers       = ["arn:${var.partition}:iam::${var.receiver_account}:role/${var.analyst_role}"]

  # Another kind of target comes with a new invitation, which this accepts in the same apply.
  lifecycle {
    replace_triggered_by = [lakehouse_share.sales.target]
  }

  depends_on = [lakehouse_share.sales]
}
