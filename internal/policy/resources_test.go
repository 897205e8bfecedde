package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
)

// value reads an object's members, written with single quotes. In it, ? is an
// unknown that the configuration sets, and ! one that the provider chooses.
func value(members string) plan.Value {
	const unknown = `{"$unknown":true}`
	var v plan.Value
	if err := json.Unmarshal([]byte("{"+strings.NewReplacer("'", `"`, "?", unknown, "!", unknown).Replace(members)+"}"), &v); err != nil {
		panic(fmt.Sprintf("%s: %v", members, err))
	}
	return v
}

func change(action plan.Action, resourceType, before, after string) plan.Change {
	c := plan.Change{Address: resourceType + ".x", Type: resourceType, Action: action}
	if action != plan.Create {
		c.Before = value(before)
	}
	if action != plan.Delete && action != plan.Forget {
		c.After = value(after)
	}
	for name := range value(strings.ReplaceAll(after, "!", "0")).Members() {
		if value(strings.ReplaceAll(after, "!", "0")).Get(name).HoldsUnknown() {
			c.Pending = append(c.Pending, name)
		}
	}
	return c
}

func create(resourceType, after string) plan.Change {
	return change(plan.Create, resourceType, "", after)
}
func remove(resourceType, before string) plan.Change {
	return change(plan.Delete, resourceType, before, "")
}
func update(resourceType, before, after string) plan.Change {
	return change(plan.Update, resourceType, before, after)
}

func withLiteral(c plan.Change, name string) plan.Change {
	c.Literal = []string{name}
	return c
}

func judge(production bool, changes ...plan.Change) Verdict {
	return Judge(Input{Plan: &plan.Plan{Changes: changes}, Unit: config.Unit{Production: production}})
}

// classes lists a verdict's classes by name; one that only warns is in brackets.
func classes(v Verdict) string {
	var names []string
	for _, f := range v.Findings {
		if f.Effect == EffectWarn {
			names = append(names, "("+string(f.Class)+")")
		} else {
			names = append(names, string(f.Class))
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func document(statement string) string {
	return strconv.Quote(strings.ReplaceAll(`{'Statement':[{'Effect':'Allow',`+statement+`}]}`, "'", `"`))
}

func ingress(protocol string, from, to int, sources string) string {
	return fmt.Sprintf(`'ingress':[{'protocol':'%s','from_port':%d,'to_port':%d,%s}]`, protocol, from, to, sources)
}

const world = `'cidr_blocks':['0.0.0.0/0']`

type classCase struct {
	name   string
	change plan.Change
	want   string
}

func runClassCases(t *testing.T, cases []classCase) {
	t.Helper()
	for _, tc := range cases {
		if got := classes(judge(true, tc.change)); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestLoss(t *testing.T) {
	forgotten := change(plan.Replace, "aws_s3_bucket", ``, ``)
	forgotten.Order = plan.ForgetThenCreate
	runClassCases(t, []classCase{
		{"table", remove("aws_dynamodb_table", ``), "database stateful-delete"},
		{"volume", remove("aws_ebs_volume", ``), "stateful-delete"},
		{"key", remove("aws_kms_key", ``), "secret stateful-delete"},
		{"replaced bucket", change(plan.Replace, "aws_s3_bucket", `'bucket':'a'`, `'bucket':'b'`), "stateful-delete"},
		{"another cloud's database", remove("google_sql_database_instance", ``), "database stateful-delete"},
		{"namespace", remove("kubernetes_namespace_v1", ``), "stateful-delete"},
		{"forgotten database", change(plan.Forget, "aws_db_instance", ``, ``), "destroy"},
		{"forgotten, then created", forgotten, "destroy"},
		{"function", remove("aws_lambda_function", ``), "destroy"},
		{"unknown type", remove("acme_widget", ``), "destroy"},
		{"unknown action", change("archive", "aws_cloudwatch_log_group", ``, ``), "unknown-value"},
		{"unknown action that deletes", change("backup-then-delete", "aws_s3_bucket", ``, ``), "stateful-delete unknown-value"},
		{"move", change(plan.Move, "aws_iam_role", `'name':'a'`, `'name':'a'`), ""},
	})
}

func TestEncryption(t *testing.T) {
	runClassCases(t, []classCase{
		{"database, off", create("aws_db_instance", `'storage_encrypted':false`), "database encryption-off"},
		{"database, left out", create("aws_db_instance", `'engine':'mysql'`), "database encryption-off"},
		{"the provider's own snapshot id excuses nothing", create("aws_db_instance", `'snapshot_identifier':!`), "database encryption-off"},
		{"restored from a snapshot", create("aws_db_instance", `'snapshot_identifier':?`), "database"},
		{"replica", create("aws_db_instance", `'replicate_source_db':'main'`), "database"},
		{"database, on", create("aws_db_instance", `'storage_encrypted':true`), "database"},
		{"database, unknown", create("aws_db_instance", `'storage_encrypted':?`), "database unknown-value"},
		{"old fault, new tag", update("aws_db_instance", `'storage_encrypted':false`, `'storage_encrypted':false,'tags':{'a':'b'}`), "(encryption-off)"},
		{"cluster", create("aws_rds_cluster", `'storage_encrypted':false,'replication_source_identifier':!`), "database encryption-off"},
		{"volume", create("aws_ebs_volume", `'encrypted':false`), "encryption-off"},
		{"root disk", create("aws_instance", `'root_block_device':[{'encrypted':false}]`), "encryption-off"},
		{"root disk left to the account", create("aws_instance", `'root_block_device':!`), ""},
		{"launch template", create("aws_launch_template", `'block_device_mappings':[{'ebs':[{'encrypted':'false'}]}]`), "encryption-off"},
		{"queue", update("aws_sqs_queue", `'sqs_managed_sse_enabled':true`, `'sqs_managed_sse_enabled':false`), "encryption-off"},
		{"queue moves to its own key", update("aws_sqs_queue", `'sqs_managed_sse_enabled':true`, `'sqs_managed_sse_enabled':false,'kms_master_key_id':'k'`), ""},
		{"bucket's setting removed", remove("aws_s3_bucket_server_side_encryption_configuration", `'bucket':'a'`), "destroy encryption-off"},
		{"listener", update("aws_lb_listener", `'protocol':'HTTPS'`, `'protocol':'HTTP'`), "encryption-off network"},
	})
}

func TestExposure(t *testing.T) {
	const group, rule = "aws_security_group", "aws_vpc_security_group_ingress_rule"
	private := ingress("tcp", 22, 22, `'cidr_blocks':['10.0.0.0/8']`)
	runClassCases(t, []classCase{
		{"RDP", create(group, ingress("tcp", 3389, 3389, world)), "network public-admin"},
		{"a range", create(group, ingress("6", 5000, 6000, world)), "network public-admin"},
		{"all protocols", create(group, ingress("-1", 0, 0, world)), "network public-admin"},
		{"IPv6", create(group, ingress("tcp", 22, 22, `'ipv6_cidr_blocks':['::/0']`)), "network public-admin"},
		{"two halves", create(group, ingress("tcp", 22, 22, `'cidr_blocks':['0.0.0.0/1','128.0.0.0/1']`)), "network public-admin"},
		{"private", create(group, private), "network"},
		{"HTTPS", create(group, ingress("tcp", 443, 443, world)), "network"},
		{"ICMP", create(group, ingress("icmp", -1, -1, world)), "network"},
		{"unknown source", update(group, private, ingress("tcp", 22, 22, `'cidr_blocks':[?]`)), "network unknown-value"},
		{"unknown source of HTTPS", create(group, ingress("tcp", 443, 443, `'cidr_blocks':?`)), "network"},
		{"a second port beside an old fault", update(group, ingress("tcp", 22, 22, world), ingress("tcp", 22, 23, world)), "network public-admin"},
		{"closing it", update(group, ingress("tcp", 22, 22, world), private), "network"},
		{"imported as it is", change(plan.Import, group, ingress("tcp", 22, 22, world), ingress("tcp", 22, 22, world)), "(public-admin)"},
		{"a rule's description", update(group, private, ingress("tcp", 22, 22, `'description':'d','cidr_blocks':['10.0.0.0/8']`)), ""},
		{"stand-alone rule", create(rule, `'ip_protocol':'-1','cidr_ipv4':'0.0.0.0/0'`), "network public-admin"},
		{"egress", create("aws_security_group_rule", `'type':'egress','protocol':'-1',`+world), "network"},
		{"public database", update("aws_db_instance", `'storage_encrypted':true`, `'storage_encrypted':true,'publicly_accessible':true`), "database public-admin"},
		{"public cluster", create("aws_eks_cluster", `'vpc_config':[{'endpoint_public_access':true,'public_access_cidrs':!}]`), "network public-admin"},
		{"cluster for an office", create("aws_eks_cluster", `'vpc_config':[{'endpoint_public_access':true,'public_access_cidrs':['192.0.2.0/24']}]`), "network"},
		{"route", create("aws_route", ``), "network"},
		{"DNS", update("aws_route53_record", `'records':['a']`, `'records':['b']`), "network"},
		{"a family's type", create("aws_vpc_block_public_access_exclusion", ``), "network"},
		{"ACL", create("aws_s3_bucket_acl", `'acl':'public-read'`), "public-data"},
		{"access block", update("aws_s3_bucket_public_access_block", `'block_public_acls':true`, `'block_public_acls':false`), "(public-data) public-data"},
		{"snapshot", create("aws_db_snapshot", `'shared_accounts':['all']`), "iam public-data"},
	})
}

func TestPolicyDocuments(t *testing.T) {
	grant := func(statement string) plan.Change { return create("aws_iam_policy", `'policy':`+document(statement)) }
	share := func(statement string) plan.Change {
		return create("aws_sqs_queue_policy", `'policy':`+document(`'Action':'sqs:*',`+statement))
	}
	runClassCases(t, []classCase{
		{"everything", grant(`'Action':['s3:Get*','*'],'Resource':['*']`), "iam wildcard-admin"},
		{"spelled longer", grant(`'Action':'*:*','Resource':'arn:aws:*:*:*:*'`), "iam wildcard-admin"},
		{"all but one action", grant(`'NotAction':'s3:DeleteBucket','Resource':'*'`), "iam wildcard-admin"},
		{"all but IAM", grant(`'NotAction':'iam:*','Resource':'*'`), "iam"},
		{"one service", grant(`'Action':'s3:*','Resource':'*'`), "iam"},
		{"one resource", grant(`'Action':'*','Resource':'arn:aws:s3:::a'`), "iam"},
		{"a denial", create("aws_iam_policy", `'policy':`+strings.Replace(document(`'Action':'*','Resource':'*'`), "Allow", "Deny", 1)), "iam"},
		{"unreadable", create("aws_iam_policy", `'policy':'{'`), "iam unknown-value"},
		{"unknown", create("aws_iam_role_policy", `'policy':?`), "iam unknown-value"},
		{"inline", create("aws_iam_role", `'inline_policy':[{'policy':`+document(`'Action':'*','Resource':'*'`)+`}]`), "iam wildcard-admin"},
		{"attached", create("aws_iam_user_policy_attachment", `'policy_arn':'arn:aws:iam::aws:policy/AdministratorAccess'`), "iam wildcard-admin"},
		{"anyone may assume", create("aws_iam_role", `'assume_role_policy':`+document(`'Principal':{'AWS':'*'}`)), "iam public-admin"},
		{"anyone", share(`'Principal':{'AWS':['*']}`), "iam public-data"},
		{"anyone with TLS", share(`'Principal':'*','Condition':{'Bool':{'aws:SecureTransport':'true'}}`), "iam public-data"},
		{"anyone without the key", share(`'Principal':'*','Condition':{'StringEqualsIfExists':{'aws:SourceAccount':'1'}}`), "iam public-data"},
		{"any address", share(`'Principal':'*','Condition':{'IpAddress':{'aws:SourceIp':'0.0.0.0/0'}}`), "iam public-data"},
		{"one topic", share(`'Principal':'*','Condition':{'ArnEquals':{'aws:SourceArn':'arn:aws:sns:eu-west-1:1:t'}}`), "iam"},
		{"a service", share(`'Principal':{'Service':'sns.amazonaws.com'}`), "iam"},
	})
}

func TestSafeguardsAndTheRest(t *testing.T) {
	const logs, version = "aws_cloudwatch_log_group", "aws_secretsmanager_secret_version"
	runClassCases(t, []classCase{
		{"trail stopped", update("aws_cloudtrail", `'enable_logging':true`, `'enable_logging':false`), "audit-off"},
		{"trail narrowed", update("aws_cloudtrail", `'is_multi_region_trail':true`, `'is_multi_region_trail':false`), "audit-off"},
		{"flow log", remove("aws_flow_log", `'vpc_id':'v'`), "audit-off destroy"},
		{"cluster's audit log", update("aws_eks_cluster", `'enabled_cluster_log_types':['api','audit']`, `'enabled_cluster_log_types':['api']`), "audit-off safeguard"},
		{"shorter retention", update(logs, `'retention_in_days':30`, `'retention_in_days':7`), "safeguard"},
		{"no longer for ever", update(logs, `'retention_in_days':0`, `'retention_in_days':365`), "safeguard"},
		{"longer retention", update(logs, `'retention_in_days':30`, `'retention_in_days':0`), ""},
		{"unknown retention", update(logs, `'retention_in_days':30`, `'retention_in_days':?`), "safeguard"},
		{"versioning", update("aws_s3_bucket_versioning", `'versioning_configuration':[{'status':'Enabled'}]`, `'versioning_configuration':[{'status':'Suspended'}]`), "safeguard"},
		{"recovery", update("aws_dynamodb_table", `'point_in_time_recovery':[{'enabled':true}]`, `'point_in_time_recovery':[{'enabled':false}]`), "database safeguard"},
		{"deletion protection", update("aws_lb", `'enable_deletion_protection':true`, `'enable_deletion_protection':false`), "safeguard"},
		{"a table's tags", update("aws_dynamodb_table", `'tags':{}`, `'tags':{'a':'b'},'tags_all':!`), ""},
		{"a function's role", update("aws_lambda_function", `'role':'a'`, `'role':'b'`), "iam"},
		{"a function's memory", update("aws_lambda_function", `'memory_size':128`, `'memory_size':256`), ""},
		{"invocation", create("aws_lambda_invocation", ``), "exec"},
		{"secret", create(version, `'secret_string':'s'`), "secret"},
		{"secret in the source", withLiteral(create(version, `'secret_string':'s'`), "secret_string"), "plaintext-secret secret"},
		{"secret long in the source", withLiteral(change(plan.Move, version, `'secret_string':'s'`, `'secret_string':'s'`), "secret_string"), "(plaintext-secret)"},
		{"plain parameter", withLiteral(create("aws_ssm_parameter", `'type':'String','value':'v'`), "value"), ""},
		{"unknown type", update("acme_widget", `'size':1`, `'size':2`), "unclassified"},
		{"unknown type's tags", update("acme_widget", `'size':1`, `'size':1,'description':'d'`), ""},
		{"type named like a file of the catalogue", create("rules_delete", ``), "unclassified"},
	})
}

func TestChangesAreJudgedTogether(t *testing.T) {
	eighth := func(i int) plan.Change {
		return create("aws_vpc_security_group_ingress_rule",
			fmt.Sprintf(`'security_group_id':'sg','ip_protocol':'tcp','from_port':22,'to_port':22,'cidr_ipv4':'%d.0.0.0/3'`, i*32))
	}
	block := remove("aws_s3_bucket_public_access_block", `'bucket':'a'`)
	logs := func(n int) []plan.Change {
		return slices.Repeat([]plan.Change{create("aws_cloudwatch_log_group", ``)}, n)
	}
	for name, tc := range map[string]struct {
		changes []plan.Change
		want    string
	}{
		"one narrow rule":               {[]plan.Change{eighth(1)}, "network"},
		"rules that add up":             {[]plan.Change{eighth(1), eighth(2), eighth(3)}, "network public-admin"},
		"protection goes":               {[]plan.Change{block}, "destroy public-data"},
		"protection goes with a bucket": {[]plan.Change{block, remove("aws_s3_bucket", `'id':'a'`)}, "destroy stateful-delete"},
		"at the blast radius":           {logs(50), ""},
		"over the blast radius":         {logs(51), "blast-radius"},
	} {
		if got := classes(judge(true, tc.changes...)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestASecretIsJudgedButNotQuoted(t *testing.T) {
	c := create("aws_s3_bucket_policy", `'policy':`+document(`'Principal':'*','Action':'s3:CANARY'`))
	c.After = c.After.WithSensitive(value(`'policy':true`))
	if v := judge(true, c); v.Decision != Block || strings.Contains(fmt.Sprint(v), "CANARY") {
		t.Errorf("got %v", v)
	}
}

func FuzzPolicyDocument(f *testing.F) {
	f.Add(`{"Statement":{"Effect":"Allow","Principal":"*","Action":"*","Resource":"*"}}`)
	f.Add(`{"Statement":[{"NotAction":["[a"],"NotResource":"arn:","Condition":{"IpAddress":{"aws:SourceIp":["::/0",1]}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, resourceType := range []string{"aws_iam_policy", "aws_s3_bucket_policy"} {
			c := plan.Change{Type: resourceType, Action: plan.Create, After: plan.Object(plan.Member{Key: "policy", Value: plan.String(text)})}
			if judge(false, c).Decision == Auto {
				t.Errorf("a new %s is auto", resourceType)
			}
		}
	})
}
