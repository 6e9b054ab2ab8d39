resource "lakehouse_shared_database" "sales" {
  name          = "partner_sales"
  owner_catalog = var.owner_account
  database      = "sales"
  readers       = [lakehouse_service_role.reports.arn]
}

data "lakehouse_streamlined_policy_document" "reports" {
  allow = [{ access = "read", catalog = var.owner_account, database = "sales", link = "partner_sales" }]
}

resource "lakehouse_service_role" "reports" {
  name    = "reports"
  service = "glue"
  policy  = data.lakehouse_streamlined_policy_document.reports.json
}
