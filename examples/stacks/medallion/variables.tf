variable "lake_file" {
  description = "The YAML file that describes the tables and views."
  type        = string
  default     = "lake.yaml"
}

variable "name" {
  description = "Name of the table bucket, and the start of the other names."
  type        = string
  default     = "medallion"
}

variable "data_bucket" {
  description = "An S3 bucket of yours, for the bronze tables' files. The default exists only in the sandbox."
  type        = string
  default     = "lake-data"
}

variable "scratch_bucket" {
  description = "An S3 bucket of yours, for query results. The default exists only in the sandbox."
  type        = string
  default     = "scratch"
}

variable "adopt_catalog" {
  description = "Use the account's s3tablescatalog if it has one already."
  type        = bool
  default     = false
}
