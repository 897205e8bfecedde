terraform {
  backend "local" {
    path = "@STATE_DIR@/web.tfstate"
  }
}

variable "replicas" {
  default = 2
}

resource "terraform_data" "servers" {
  input            = { replicas = var.replicas }
  triggers_replace = { image = "debian-12" }
}
