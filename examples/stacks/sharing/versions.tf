terraform {
  required_version = ">= 1.11"

  required_providers {
    lakehouse = { source = "terraform.local/lakehouse/lakehouse" }
  }
}

# The owner's account.
provider "lakehouse" {
  athena = { workgroup = "primary", output_location = "s3://${var.scratch_bucket}/athena/" }
}

provider "lakehouse" {
  alias   = "receiver"
  profile = var.receiver_profile

  # In the sandbox, an account's id is its access key.
  access_key = var.receiver_profile == null ? var.receiver_account : null
  secret_key = var.receiver_profile == null ? "sandbox" : null
}
