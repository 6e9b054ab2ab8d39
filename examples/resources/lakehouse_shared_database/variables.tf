variable "owner_account" {
  description = "The id of the account that shares the database."
  type        = string
}
