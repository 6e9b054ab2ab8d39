# Stops any other caller at plan, before the first write.
data "lakehouse_lf_caller" "this" {
  require_admin = true
}
