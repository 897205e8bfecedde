package policy

import (
	"fmt"
	"testing"

	"github.com/pandu-ops/pandu/internal/plan"
)

// edit is an update in which the one %s of some members goes from before to after.
func edit(resourceType, members, before, after string) plan.Change {
	return update(resourceType, fmt.Sprintf(members, before), fmt.Sprintf(members, after))
}

func TestRetentionAndLocks(t *testing.T) {
	const bucket, registry, queue = "google_storage_bucket", "google_artifact_registry_repository", "azurerm_servicebus_queue"
	rule := func(action, age string) string {
		return `{'action':[{'type':'` + action + `'}],'condition':[{'age':` + age + `}]}`
	}
	const rules, cleanup = `'lifecycle_rule':[%s]`, `{'action':'DELETE','condition':[{'older_than':'30d'}]}`
	const logs = `{'filter':[{'prefix':'logs/'}],'expiration':[{'days':7}]}`
	runClassCases(t, []classCase{
		{"delete at once", edit(bucket, rules, "", rule("Delete", "0")), "safeguard"},
		{"delete sooner", edit(bucket, rules, rule("Delete", "30"), rule("Delete", "7")), "safeguard"},
		{"delete later", edit(bucket, rules, rule("Delete", "7"), rule("Delete", "30")), ""},
		{"colder storage", edit(bucket, rules, rule("Delete", "30"), rule("Delete", "30")+","+rule("SetStorageClass", "7")), ""},
		{"a new bucket", create(bucket, fmt.Sprintf(rules, rule("Delete", "7"))), ""},
		{"a second prefix", edit("aws_s3_bucket_lifecycle_configuration", `'rule':[%s]`, logs, logs+`,{'filter':[{'prefix':'a/'}],'expiration':[{'days':90}]}`), "safeguard"},
		{"locked", edit(bucket, `'retention_policy':[{'is_locked':%s}]`, "false", "true"), "safeguard"},
		{"unlocked", create(bucket, `'retention_policy':[{'is_locked':false,'retention_period':9}]`), ""},
		{"locked vault", edit("azurerm_recovery_services_vault", `'immutability':'%s'`, "Unlocked", "Locked"), "safeguard"},
		{"cleanup", edit(registry, `'cleanup_policies':[%s]`, "", cleanup), "safeguard"},
		{"keeps less", edit(registry, `'cleanup_policies':[`+cleanup+`,{'action':'KEEP','most_recent_versions':[{'keep_count':%s}]}]`, "9", "1"), "safeguard"},
		{"dry run", edit(registry, `'cleanup_policy_dry_run':true,'cleanup_policies':[%s]`, "", cleanup), ""},
		{"shorter", edit("google_pubsub_subscription", `'message_retention_duration':'%s'`, "604800s", "600s"), "safeguard"},
		{"longer", edit("google_pubsub_topic", `'message_retention_duration':'%s'`, "600s", "604800s"), ""},
		{"retention where there was none", edit("google_pubsub_topic", `'message_retention_duration':'%s'`, "", "600s"), ""},
		{"idle queue", edit(queue, `'auto_delete_on_idle':'%s'`, "P10675199DT2H48M5.4775807S", "PT5M"), "safeguard"},
		{"minutes to months", edit(queue, `'default_message_ttl':'%s'`, "PT5M", "P1M"), ""},
	})
}

func TestAccessAndDataFlow(t *testing.T) {
	const instance, account = "google_compute_instance", "azurerm_storage_account"
	runClassCases(t, []classCase{
		{"SSH key", edit(instance, `'metadata':{%s}`, "", `'ssh-keys':'a'`), "iam"},
		{"serial port", create(instance, `'metadata':{'serial-port-enable':'TRUE'}`), "iam"},
		{"other metadata", edit(instance, `'metadata':{'ssh-keys':'a','role':'%s'}`, "a", "b"), ""},
		{"exec on", edit("aws_ecs_service", `'enable_execute_command':%s`, "false", "true"), "iam"},
		{"exec off", edit("aws_ecs_service", `'enable_execute_command':%s`, "true", "false"), ""},
		{"admin password", edit("azurerm_windows_virtual_machine", `'admin_password':'%s'`, "a", "b"), "secret"},
		{"password logins", create("azurerm_linux_virtual_machine", `'disable_password_authentication':false`), "iam"},
		{"log subscription", create("aws_cloudwatch_log_subscription_filter", `'destination_arn':'a'`), "iam"},
		{"webhook", create("aws_sns_topic_subscription", `'protocol':'https','endpoint':'a'`), "iam"},
		{"queue", create("aws_sns_topic_subscription", `'protocol':'sqs','endpoint':'a'`), ""},
		{"older TLS", edit(account, `'min_tls_version':'%s'`, "TLS1_2", "TLS1_0"), "network"},
		{"newer TLS", edit(account, `'min_tls_version':'%s'`, "TLS1_0", "TLS1_2"), ""},
	})
}

func TestNestedLabels(t *testing.T) {
	const database = "google_sql_database_instance"
	runClassCases(t, []classCase{
		{"labels", edit(database, `'settings':[{'tier':'a','user_labels':{'a':'%s'}}]`, "1", "2"), ""},
		{"and a tier", edit(database, `'settings':[{'tier':'%s','user_labels':{'a':'%[1]s'}}]`, "1", "2"), "database"},
		{"a filter", edit("example_thing", `'filter':[{'tags':{'a':'%s'}}]`, "1", "2"), "unclassified"},
		{"a list of tags", edit("example_thing", `'node':[{'tags':['%s']}]`, "1", "2"), "unclassified"},
	})
}

func TestParametersNamedForSecrets(t *testing.T) {
	parameter := func(name string, constant ...string) plan.Change {
		c := create("aws_ssm_parameter", `'type':'String','name':'`+name+`','insecure_value':'Zx81kqCANARY9'`)
		c.Constant = constant
		return c
	}
	runClassCases(t, []classCase{
		{"constant", parameter("/db/password", "insecure_value"), "plaintext-secret secret"},
		{"from elsewhere", parameter("/db/password"), "secret"},
		{"a setting", parameter("/db/password/policy", "insecure_value"), ""},
	})
}
