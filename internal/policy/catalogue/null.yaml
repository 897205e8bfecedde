null_resource: {}
