resource "lakehouse_lf_settings" "this" {
  cross_account_version                 = 4
  allow_full_table_external_data_access = true
}
