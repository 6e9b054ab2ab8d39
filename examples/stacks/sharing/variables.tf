variable "receiver_account" {
  description = "The id of the account that receives the database."
  type        = string
  default     = "444455556666"
}

variable "receiver_profile" {
  description = "An AWS profile of that account's data lake administrator. Leave it out for the sandbox."
  type        = string
  default     = null
}

variable "analyst_role" {
  description = "An existing role of the receiving account: its name, after its path if it has one."
  type        = string
  default     = "analyst"
}

variable "columns" {
  description = "Share only these columns of the table, and not the whole database."
  type        = list(string)
  default     = null
}

variable "data_bucket" {
  description = "An S3 bucket of the owner's, for the table's files. The default exists only in the sandbox."
  type        = string
  default     = "lake-data"
}

variable "scratch_bucket" {
  description = "An S3 bucket of the owner's, for query results. The default exists only in the sandbox."
  type        = string
  default     = "scratch"
}

variable "partition" {
  description = "The partition in role ARNs."
  type        = string
  default     = "aws"
}

variable "name" {
  description = "Name of the database, and the start of the role's and the link's."
  type        = string
  default     = "sales"
}
