# Every view in the default catalog. To narrow it, add a config block with a database.
list "lakehouse_view" "all" {
  provider = lakehouse
}
