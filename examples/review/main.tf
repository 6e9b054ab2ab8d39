variable "bucket" {
  description = "An S3 bucket for the table's files."
  type        = string
  default     = "lake-data"
}

variable "tag_email" {
  description = "Plan with false, and review that plan."
  type        = bool
  default     = true
}

resource "lakehouse_database" "sales" {
  name             = "sales"
  location         = "s3://${var.bucket}/sales"
  grant_iam_access = false
}

resource "lakehouse_table" "orders" {
  database            = lakehouse_database.sales.name
  name                = "orders"
  columns             = [{ name = "id", type = "bigint" }, { name = "email", type = "string" }]
  deletion_protection = false
}

resource "lakehouse_lf_tag" "pii" {
  key    = "pii"
  values = ["yes", "no"]
}

resource "lakehouse_lf_tag_assignment" "email" {
  count  = var.tag_email ? 1 : 0
  target = { database = lakehouse_database.sales.name, table = lakehouse_table.orders.name, columns = ["email"] }
  tags   = { (lakehouse_lf_tag.pii.key) = "yes" }
}

resource "lakehouse_lf_tag_assignment" "sales" {
  target     = { database = lakehouse_database.sales.name }
  tags       = { (lakehouse_lf_tag.pii.key) = "no" }
  depends_on = [lakehouse_lf_tag_assignment.email]
}

resource "lakehouse_lf_grant" "analyst" {
  principals  = ["arn:aws:iam::${lakehouse_database.sales.catalog}:role/analyst"]
  target      = { tag_policy = { resource_type = "table", tags = { (lakehouse_lf_tag.pii.key) = ["no"] } } }
  permissions = ["SELECT"]
}
