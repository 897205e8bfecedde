resource "terraform_data" "item" {
  count = 10
  input = "item-${count.index}"
}
