list "lakehouse_share" "sales" {
  provider = lakehouse

  config {
    database = "sales"
  }
}
