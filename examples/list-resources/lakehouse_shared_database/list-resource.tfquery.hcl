list "lakehouse_shared_database" "all" {
  provider = lakehouse
}
