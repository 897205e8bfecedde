resource "terraform_data" "orders" {
  input            = { storage_gb = 100 }
  triggers_replace = { name = "orders" }
}
