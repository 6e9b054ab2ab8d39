data "lakehouse_streamlined_policy_document" "lake_formation" {
  allow = [{ access = "lake_formation_role" }]
}

resource "lakehouse_service_role" "lake_formation" {
  name    = "s3tables-lake-formation"
  service = "lakeformation"
  policy  = data.lakehouse_streamlined_policy_document.lake_formation.json
}

resource "lakehouse_s3tables_iam_catalog" "this" {
  access_mode             = "lake_formation"
  lake_formation_role_arn = lakehouse_service_role.lake_formation.arn
}
