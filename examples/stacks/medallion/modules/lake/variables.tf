terraform {
  required_providers {
    lakehouse = { source = "terraform.local/lakehouse/lakehouse" }
  }
}

variable "name" {
  description = "Name of the table bucket, and the start of the other names."
  type        = string
}

variable "location" {
  description = "The s3:// folder of the bronze tables."
  type        = string
}

variable "layers" {
  description = "The tables of bronze and silver, and the views of gold, by name."
  type = object({
    bronze = map(object({
      columns      = list(object({ name = string, type = string, required = optional(bool), doc = optional(string) }))
      partition_by = optional(list(string))
    }))
    silver = map(object({
      columns           = list(object({ name = string, type = string, required = optional(bool), doc = optional(string) }))
      partition_by      = optional(list(string))
      identifier_fields = optional(set(string))
    }))
    gold = map(object({ query = string, description = optional(string) }))
  })
}

variable "disposable" {
  description = "Let destroy delete the tables with their data."
  type        = bool
  default     = false
}
