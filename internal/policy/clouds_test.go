package policy

import (
	"strconv"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/plan"
)

func quotedJSON(text string) string { return strconv.Quote(strings.ReplaceAll(text, "'", `"`)) }

func TestGoogleCloud(t *testing.T) {
	const member, binding, firewall, audit = "google_project_iam_member", "google_project_iam_binding", "google_compute_firewall", "google_project_iam_audit_config"
	const anywhere = `'source_ranges':['0.0.0.0/0'],'direction':!,`
	policyData := func(text string) string { return `'policy_data':` + quotedJSON(text) }
	networks := func(cidr string) string {
		return `'settings':[{'ip_configuration':[{'authorized_networks':[{'value':'` + cidr + `'}]}]}]`
	}
	const github = `'oidc':[{'issuer_uri':'https://token.actions.githubusercontent.com'}]`
	runClassCases(t, []classCase{
		{"owner", create(member, `'role':'roles/owner','member':?`), "iam unknown-value wildcard-admin"},
		{"viewer", create(member, `'role':'roles/viewer','member':'user:a'`), "iam"},
		{"unknown role", create(member, `'role':?,'member':'user:a'`), "iam unknown-value"},
		{"one more owner", update(binding, `'role':'roles/owner','members':['user:a']`, `'role':'roles/owner','members':['user:a','user:b']`), "iam wildcard-admin"},
		{"one owner fewer", update(binding, `'role':'roles/owner','members':['user:a','user:b']`, `'role':'roles/owner','members':['user:a']`), "(wildcard-admin) iam"},
		{"an owner's condition goes", update(member, `'role':'roles/owner','member':'user:a','condition':[{'expression':'e'}]`, `'role':'roles/owner','member':'user:a'`), "iam wildcard-admin"},
		{"owner in a policy", create("google_folder_iam_policy", policyData(`{'bindings':[{'role':'roles/owner','members':['user:a']}]}`)), "iam wildcard-admin"},
		{"owner of one topic", create("google_pubsub_topic_iam_member", `'role':'roles/owner','member':'user:a'`), "iam"},
		{"all users", create("google_storage_bucket_iam_member", `'role':'roles/storage.objectViewer','member':'allUsers'`), "iam public-data"},
		{"all accounts", create("google_compute_image_iam_binding", `'role':'r','members':['allAuthenticatedUsers']`), "iam public-data"},
		{"all users in a policy", create("google_kms_crypto_key_iam_policy", policyData(`{'bindings':[{'role':'r','members':['allUsers']}]}`)), "iam public-data"},
		{"unknown policy", create("google_storage_bucket_iam_policy", `'policy_data':?`), "iam unknown-value"},
		{"a public site", create("google_cloud_run_v2_service_iam_member", `'role':'roles/run.invoker','member':'allUsers'`), "iam"},
		{"any repository", create("google_iam_workload_identity_pool_provider", github), "iam public-admin"},
		{"one owner's repositories", create("google_iam_workload_identity_pool_provider", github+`,'attribute_condition':'c'`), "iam"},
		{"a range of ports", create(firewall, anywhere+`'allow':[{'protocol':'icmp'},{'protocol':'tcp','ports':['80','20-25']}]`), "network public-admin"},
		{"no ports is all", create(firewall, anywhere+`'allow':[{'protocol':'tcp','ports':[]}]`), "network public-admin"},
		{"web ports", create(firewall, anywhere+`'allow':[{'protocol':'tcp','ports':['80','443']}]`), "network"},
		{"unknown ports", create(firewall, anywhere+`'allow':[{'protocol':'tcp','ports':[?]}]`), "network unknown-value"},
		{"a denial", create(firewall, anywhere+`'allow':[],'deny':[{'protocol':'all'}]`), "network"},
		{"switched on", update(firewall, `'source_ranges':['::/0'],'disabled':true,'allow':[{'protocol':'all'}]`, `'source_ranges':['::/0'],'allow':[{'protocol':'all'}]`), "network public-admin"},
		{"a policy's rule", create("google_compute_firewall_policy_rule",
			`'direction':'INGRESS','action':'allow','match':[{'src_ip_ranges':['0.0.0.0/0'],'layer4_configs':[{'ip_protocol':'tcp','ports':['3389']}]}]`), "network public-admin"},
		{"open database", create("google_sql_database_instance", networks("0.0.0.0/0")), "database public-admin"},
		{"database for an office", create("google_sql_database_instance", networks("192.0.2.0/24")), "database"},
		{"open cluster", create("google_container_cluster", `'master_authorized_networks_config':!,'private_cluster_config':!`), "public-admin"},
		{"private cluster", create("google_container_cluster", `'master_authorized_networks_config':!,'private_cluster_config':[{'enable_private_endpoint':true}]`), ""},
		{"audit config goes", remove(audit, `'project':'p'`), "audit-off destroy"},
		{"somebody is exempt", update(audit, `'audit_log_config':[{'log_type':'A'}]`, `'audit_log_config':[{'log_type':'A','exempted_members':['user:a']}]`), "audit-off"},
		{"more is audited", update(audit, `'audit_log_config':[{'log_type':'A'}]`, `'audit_log_config':[{'log_type':'A'},{'log_type':'B'}]`), ""},
		{"a policy audits less", update("google_project_iam_policy", policyData(`{'auditConfigs':[{'service':'s','auditLogConfigs':[{'logType':'A'}]}]}`), policyData(`{}`)), "audit-off iam"},
		{"sink stopped", update("google_logging_folder_sink", `'disabled':false`, `'disabled':true`), "audit-off"},
		{"prevention lifted", update("google_storage_bucket", `'public_access_prevention':'enforced'`, `'public_access_prevention':'inherited'`), "public-data"},
		{"new bucket", create("google_storage_bucket", `'name':'a','public_access_prevention':!`), ""},
		{"new release", update("google_cloud_run_v2_service", `'template':[{'containers':[{'image':'a:1'}]}]`, `'template':[{'containers':[{'image':'a:2'}]}]`), ""},
	})
}

func TestADiagnosticSettingMayGoWithItsTarget(t *testing.T) {
	v := judge(true, remove("azurerm_monitor_diagnostic_setting", `'target_resource_id':'/a'`), remove("azurerm_service_plan", `'id':'/a'`))
	if got := classes(v); got != "destroy" {
		t.Errorf("got %q", got)
	}
}

func TestAzure(t *testing.T) {
	const assignment, rule, diagnostics = "azurerm_role_assignment", "azurerm_network_security_rule", "azurerm_monitor_diagnostic_setting"
	const allow = `'direction':'Inbound','access':'Allow','protocol':'Tcp',`
	addresses := func(first, last string) plan.Change {
		return create("azurerm_mssql_firewall_rule", `'start_ip_address':'`+first+`','end_ip_address':'`+last+`'`)
	}
	runClassCases(t, []classCase{
		{"owner", create(assignment, `'scope':'/subscriptions/s','role_definition_name':'Owner','role_definition_id':!`), "iam wildcard-admin"},
		{"owner by id", create(assignment, `'scope':'/subscriptions/s','role_definition_name':!,'role_definition_id':'/x/8e3af657-a8ff-443c-a75c-2fe8c4bcb635'`), "iam wildcard-admin"},
		{"owner of one vault", create(assignment, `'scope':'/subscriptions/s/resourceGroups/g/providers/v','role_definition_name':'Owner'`), "iam"},
		{"reader", create(assignment, `'scope':?,'role_definition_name':'Reader','role_definition_id':!`), "iam"},
		{"every action", create("azurerm_role_definition", `'permissions':[{'actions':['*']}]`), "iam wildcard-admin"},
		{"all but assigning roles", create("azurerm_role_definition", `'permissions':[{'actions':['*'],'not_actions':['Microsoft.Authorization/*/Write']}]`), "iam"},
		{"reading everything", create("azurerm_role_definition", `'permissions':[{'actions':['*/read']}]`), "iam"},
		{"any source", create(rule, allow+`'source_address_prefix':'*','destination_port_range':'22'`), "network public-admin"},
		{"the internet, in a range", create(rule, allow+`'source_address_prefix':'Internet','destination_port_range':'','destination_port_ranges':['443','3000-4000']`), "network public-admin"},
		{"every protocol, one web port", create(rule, `'protocol':'*','source_address_prefix':'*','destination_port_range':'443'`), "network"},
		{"the virtual network", create(rule, allow+`'source_address_prefix':'VirtualNetwork','destination_port_range':'*'`), "network"},
		{"unknown access", create(rule, `'access':?,'protocol':'*','source_address_prefix':'*','destination_port_range':'*'`), "network unknown-value"},
		{"inline", create("azurerm_network_security_group", `'security_rule':[{`+allow+`'source_address_prefixes':['0.0.0.0/1','128.0.0.0/1'],'destination_port_range':'*'}]`), "network public-admin"},
		{"inline denial", create("azurerm_network_security_group", `'security_rule':[{'access':'Deny','protocol':'*','source_address_prefix':'*','destination_port_range':'*'}]`), "network"},
		{"no inline rules", create("azurerm_network_security_group", `'security_rule':!`), "network"},
		{"public container", create("azurerm_storage_container", `'container_access_type':'blob'`), "public-data"},
		{"private container", create("azurerm_storage_container", `'container_access_type':'private'`), ""},
		{"every address", addresses("0.0.0.0", "255.255.255.255"), "network public-admin"},
		{"all of Azure", addresses("0.0.0.0", "0.0.0.0"), "network public-admin"},
		{"an office", addresses("192.0.2.0", "192.0.2.255"), "network"},
		{"unknown address", create("azurerm_redis_firewall_rule", `'start_ip':?,'end_ip':?`), "network unknown-value"},
		{"open cluster", create("azurerm_kubernetes_cluster", `'private_cluster_enabled':false`), "public-admin"},
		{"cluster for an office", create("azurerm_kubernetes_cluster", `'api_server_access_profile':[{'authorized_ip_ranges':['192.0.2.0/24']}]`), "network"},
		{"diagnostics go", remove(diagnostics, `'target_resource_id':'v'`), "audit-off destroy"},
		{"audit category goes", update(diagnostics, `'enabled_log':[{'category':'AuditEvent'}]`, `'enabled_log':[{'category':'Other'}]`), "audit-off safeguard"},
		{"resource group", remove("azurerm_resource_group", ``), "stateful-delete"},
		{"larger plan", update("azurerm_service_plan", `'sku_name':'B1'`, `'sku_name':'B2'`), ""},
	})
}
