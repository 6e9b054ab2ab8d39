# Every table in the account. To narrow it, add a config block with a bucket, a namespace or a database.
list "lakehouse_table" "all" {
  provider = lakehouse
}
