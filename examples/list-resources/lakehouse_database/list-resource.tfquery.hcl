list "lakehouse_database" "all" {
  provider = lakehouse
}
