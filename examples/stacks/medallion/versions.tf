terraform {
  required_version = ">= 1.11"

  required_providers {
    lakehouse = { source = "terraform.local/lakehouse/lakehouse" }
  }
}

provider "lakehouse" {
  athena = { workgroup = "primary", output_location = "s3://${var.scratch_bucket}/athena/" }
}
