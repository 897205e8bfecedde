terraform_data: {}
