data "lakehouse_lf_settings" "this" {}

output "can_share_s3_tables" {
  value = data.lakehouse_lf_settings.this.cross_account_version >= 4
}
