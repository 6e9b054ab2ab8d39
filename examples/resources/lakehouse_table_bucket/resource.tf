resource "lakehouse_table_bucket" "analytics" {
  name = "analytics"
}

resource "lakehouse_table_bucket" "archive" {
  name          = "archive"
  storage_class = "INTELLIGENT_TIERING"
  metrics       = true

  maintenance = {
    unreferenced_files = { unreferenced_days = 7, non_current_days = 30 }
  }
  tags = { team = "data-platform" }
}
