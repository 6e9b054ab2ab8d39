variable "receiver_account" {
  description = "The id of the other account."
  type        = string
  default     = "444455556666"
}
