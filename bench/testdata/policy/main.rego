# A small part of the built-in catalogue, as a team would write it for conftest.
package main

stateful := {"aws_db_instance", "aws_s3_bucket", "aws_dynamodb_table", "aws_kms_key", "aws_ebs_volume"}

admin_ports := {22, 3306, 3389, 5432}

written contains c if {
	some c in input.resource_changes
	some action in c.change.actions
	action in {"create", "update"}
}

listed(value) := value if is_array(value)

listed(value) := [value] if not is_array(value)

deny contains sprintf("%s holds data, and would be deleted", [c.address]) if {
	some c in input.resource_changes
	c.type in stateful
	"delete" in c.change.actions
}

deny contains sprintf("%s turns audit logging off", [c.address]) if {
	some c in input.resource_changes
	c.type == "aws_cloudtrail"
	"delete" in c.change.actions
}

deny contains sprintf("%s opens port %d to the world", [c.address, port]) if {
	some c in written
	c.type == "aws_security_group"
	some rule in c.change.after.ingress
	"0.0.0.0/0" in rule.cidr_blocks
	some port in admin_ports
	rule.from_port <= port
	port <= rule.to_port
}

deny contains sprintf("%s is not encrypted", [c.address]) if {
	some c in written
	c.type == "aws_db_instance"
	not c.change.after.storage_encrypted
}

deny contains sprintf("%s allows everything", [c.address]) if {
	some c in written
	c.type in {"aws_iam_policy", "aws_iam_role_policy"}
	some statement in listed(json.unmarshal(c.change.after.policy).Statement)
	"*" in listed(statement.Action)
	"*" in listed(statement.Resource)
}

deny contains sprintf("%s makes a bucket public", [c.address]) if {
	some c in written
	c.type == "aws_s3_bucket_policy"
	some statement in listed(json.unmarshal(c.change.after.policy).Statement)
	statement.Principal == "*"
}

warn contains sprintf("%s keeps fewer backups", [c.address]) if {
	some c in written
	c.change.after.backup_retention_period < c.change.before.backup_retention_period
}

warn contains sprintf("%s changes who can do what", [c.address]) if {
	some c in written
	startswith(c.type, "aws_iam_")
}
