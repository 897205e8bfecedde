package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
)

// The expected classes in this file are model-labelled.

// valueOfNode reads the word UNKNOWN as a value that a chart makes up.
func valueOfNode(node *yaml.Node) plan.Value {
	switch {
	case node.Kind == yaml.SequenceNode:
		var items []plan.Value
		for _, item := range node.Content {
			items = append(items, valueOfNode(item))
		}
		return plan.List(items...)
	case node.Kind == yaml.MappingNode:
		var members []plan.Member
		for pair := range slices.Chunk(node.Content, 2) {
			members = append(members, plan.Member{Key: pair[0].Value, Value: valueOfNode(pair[1])})
		}
		return plan.Object(members...)
	case node.Value == "UNKNOWN":
		return plan.Unknown()
	case node.Tag == "!!str":
		return plan.String(node.Value)
	}
	return value(`'v':` + node.Value).Get("v")
}

// kubeObject reads "APIVERSION KIND MEMBERS", the last in YAML's flow style.
func kubeObject(text string) plan.Value {
	if text == "" {
		return plan.Value{}
	}
	parts := strings.SplitN(text+" ", " ", 3)
	if !strings.HasPrefix(parts[2], "metadata:") {
		parts[2] = "metadata: {name: x}, " + parts[2]
	}
	var document yaml.Node
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", parts[0], parts[1], parts[2]), &document); err != nil {
		panic(fmt.Sprintf("%s: %v", text, err))
	}
	return valueOfNode(document.Content[0])
}

func kubeChange(action plan.Action, before, after string) plan.Change {
	c := plan.Change{Action: action, Before: kubeObject(before), After: kubeObject(after), File: "app.yaml", Line: 1}
	either := c.After
	if after == "" {
		either = c.Before
	}
	c.Type = either.Get("kind").Text()
	if group, _, grouped := strings.Cut(either.Get("apiVersion").Text(), "/"); grouped {
		c.Type += "." + group
	}
	c.Address = c.Type + "/shop/" + either.Get("metadata").Get("name").Text()
	return c
}

func made(object string) plan.Change     { return kubeChange(plan.Create, "", object) }
func pruned(object string) plan.Change   { return kubeChange(plan.Delete, object, "") }
func replaced(object string) plan.Change { return kubeChange(plan.Replace, object, object) }
func edited(object, from, to string) plan.Change {
	if !strings.Contains(object, from) {
		panic(from + " is not in " + object)
	}
	return kubeChange(plan.Update, object, strings.Replace(object, from, to, 1))
}

var kubeUnit = config.Unit{UnitEntry: config.UnitEntry{Kind: config.KindKube}, Production: true}

func judgeObjects(changes ...plan.Change) Verdict {
	p := &plan.Plan{}
	for _, c := range changes {
		if c.Action == plan.Invoke {
			p.Invocations = append(p.Invocations, c)
		} else {
			p.Changes = append(p.Changes, c)
		}
	}
	return Judge(Input{Plan: p, Unit: kubeUnit})
}

const app = "name: app, image: example.com/app:1"

func workload(kind, pod string) string {
	return kind + " spec: {replicas: 2, selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {" + pod + "}}}"
}
func deployment(pod string) string { return workload("apps/v1 Deployment", pod) }
func container(more string) string { return deployment("containers: [{" + app + ", " + more + "}]") }
func podWith(more string) string   { return deployment("containers: [{" + app + "}], " + more) }
func image(name string) string     { return deployment(`containers: [{name: app, image: "` + name + `"}]`) }
func env(name, value string) string {
	return container(fmt.Sprintf("env: [{name: %s, value: %q}]", name, value))
}
func configFile(text string) string { return fmt.Sprintf("v1 ConfigMap data: {app.conf: %q}", text) }
func job(metadata string) string {
	return "batch/v1 Job metadata: {" + metadata + "}, spec: {template: {spec: {restartPolicy: Never, containers: [{" + app + "}]}}}"
}
func balancer(annotations, spec string) string {
	return "v1 Service metadata: {name: x, annotations: {" + annotations + "}}, spec: {type: LoadBalancer, " + spec + "}"
}
func namespaceAt(level string) string {
	return "v1 Namespace metadata: {name: x, labels: {pod-security.kubernetes.io/enforce: " + level + "}}"
}

const (
	rbac         = "rbac.authorization.k8s.io/v1 "
	adminRole    = rbac + `ClusterRole rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`
	adminBinding = rbac + "ClusterRoleBinding roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: Group, name: ops}]"
	plainSecret  = "v1 Secret stringData: {password: CANARY-one}"
	sopsSecret   = `v1 Secret metadata: {name: x, labels: {v: a}}, stringData: {a: "ENC[one]"}, sops: {mac: m}`
	sealed       = "bitnami.com/v1alpha1 SealedSecret spec: {encryptedData: {password: AgBone}}"
	clusterIP    = "v1 Service spec: {type: ClusterIP, ports: [{port: 5432}]}"
	route        = "networking.k8s.io/v1 Ingress metadata: {name: x, labels: {v: a}, annotations: {example.com/allow: office, argocd.argoproj.io/sync-wave: '1'}}, spec: {rules: [{host: a.example.com}]}"
	widget       = "example.com/v1 Widget metadata: {name: x, labels: {v: a}}, spec: {size: 1}"
	postgres     = "ports: [{port: 5432}]"
	escalated    = "securityContext: {privileged: true}"
	hostLogs     = "containers: [{" + app + ", volumeMounts: [{name: v, mountPath: /v, readOnly: true}]}], volumes: [{name: v, hostPath: {path: /var/log}}]"
)

func TestKubernetesClasses(t *testing.T) {
	for want, cases := range map[string]map[string]plan.Change{
		"": {
			"image bump":            edited(image("example.com/app:1"), "app:1", "app:2"),
			"replica count":         edited(container(""), "replicas: 2", "replicas: 0"),
			"ConfigMap edit":        edited(configFile("a=1"), "a=1", "a=2"),
			"ClusterIP":             edited(clusterIP, "5432", "6379"),
			"headless Service":      made("v1 Service spec: {clusterIP: None}"),
			"bare ServiceAccount":   made("v1 ServiceAccount"),
			"ServiceMonitor":        made("monitoring.coreos.com/v1 ServiceMonitor spec: {}"),
			"Rollout by reference":  made("argoproj.io/v1alpha1 Rollout spec: {workloadRef: {name: x}}"),
			"label on an Ingress":   edited(route, "v: a", "v: b"),
			"wave of an Ingress":    edited(route, "'1'", "'2'"),
			"label on unknown kind": edited(widget, "v: a", "v: b"),
			"new SOPS Secret":       made(sopsSecret),
			"label on SOPS Secret":  edited(sopsSecret, "v: a", "v: b"),
			"new SealedSecret":      made(sealed),
			"new ExternalSecret":    made("external-secrets.io/v1 ExternalSecret spec: {data: [{secretKey: password}]}"),
			"empty Secret":          made(`v1 Secret data: {tls.key: ""}`),
			"token Secret":          made("v1 Secret type: kubernetes.io/service-account-token"),
			"generated password":    made("v1 Secret data: {password: UNKNOWN}"),
			"substituted password":  made(`v1 Secret stringData: {password: "${DB_PASSWORD}"}`),
			"variable reference":    made(env("DB_PASSWORD", "$(OTHER)")),
			"path of a token":       made(env("VAULT_TOKEN", "/var/run/token")),
			"name of a Secret":      made(env("WEBHOOK_SECRET", "webhook-server-cert")),
			"password switch":       made(env("ALLOW_EMPTY_PASSWORD", "yes")),
			"placeholder":           made(env("API_TOKEN", "<your token>")),
			"URL with a variable":   made(env("URL", "postgres://app:$(PASSWORD)@db/app")),
			"script":                made(configFile("#!/bin/sh\nPASSWORD=$(cat /x)\ntoken = response.token2()\npassword_file: /etc/p4ssword\n")),
			"hardened":              made(container("securityContext: {privileged: false, allowPrivilegeEscalation: false, runAsUser: 1000, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}")),
			"privilege dropped":     edited(container(escalated), "true", "false"),
			"level tightened":       edited(namespaceAt("baseline"), "baseline", "restricted"),
			"registry port and tag": made(image("example.com:5000/app:1")),
			"latest by digest":      made(image("example.com/app:latest@sha256:abc")),
			"ordinary Job":          made(job("name: report")),
			"relabelled migration":  edited(job("name: migrate, labels: {v: a}"), "v: a", "v: b"),
			"migration's account":   kubeChange(plan.Invoke, "", "v1 ServiceAccount metadata: {name: migrate}"),
			"newer field":           made(podWith("somethingNew: true")),
			"claimed volume":        made(strings.Replace(workload("apps/v1 StatefulSet", "containers: [{"+app+", volumeMounts: [{name: d}]}]"), "replicas: 2", "volumeClaimTemplates: [{metadata: {name: d}}]", 1)),
		},
		"plaintext-secret": {
			"stringData":         made(plainSecret),
			"data":               made("v1 Secret data: {password: aHVudGVyMg==}"),
			"partly encrypted":   made(strings.Replace(sopsSecret, "{a:", "{b: CANARY-two, a:", 1)),
			"no SOPS metadata":   made(`v1 Secret stringData: {a: "ENC[one]"}`),
			"password in env":    made(env("DB_PASSWORD", "CANARY-env")),
			"token in env":       made(env("API_TOKEN", "CANARY-token")),
			"well-known token":   made(env("GH", "ghp_"+strings.Repeat("a1", 18))),
			"password in a URL":  made(env("URL", "postgres://app:CANARY-url@db/app")),
			"password in a file": made(configFile("user: app\npassword: CANARY-file\n")),
			"private key":        made(configFile("-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("AbCd", 16) + "\n-----END PRIVATE KEY-----\n")),
		},
		"plaintext-secret secret": {"changed value": edited(plainSecret, "one", "two")},
		"(plaintext-secret)":      {"edit beside an old one": edited(configFile("a: 1\npassword: CANARY-file\n"), "a: 1", "a: 2")},
		"secret": {
			"SOPS value":   edited(sopsSecret, "one", "two"),
			"sealed value": edited(sealed, "one", "two"),
		},
		"destroy secret": {"SealedSecret deleted": pruned(sealed)},
		"iam wildcard-admin": {
			"role":            made(adminRole),
			"binding":         made(adminBinding),
			"another subject": edited(adminBinding, "name: ops", "name: everyone"),
		},
		"iam unknown-value": {"generated role name": made(strings.Replace(adminBinding, "cluster-admin", "UNKNOWN", 1))},
		"iam": {
			"read everything": made(strings.Replace(adminRole, `verbs: ["*"]`, "verbs: [get]", 1)),
			"view binding":    made(strings.Replace(adminBinding, "cluster-admin", "view", 1)),
			"colon in a name": made(rbac + `ClusterRole metadata: {name: "system:x"}`),
			"aggregation":     edited(rbac+"ClusterRole metadata: {name: x, labels: {a: 'true'}}", "a: 'true'", "rbac.authorization.k8s.io/aggregate-to-view: 'true'"),
			"cloud identity":  made("v1 ServiceAccount metadata: {name: x, annotations: {eks.amazonaws.com/role-arn: r}}"),
			"webhook":         made("admissionregistration.k8s.io/v1 MutatingWebhookConfiguration"),
		},
		"privileged": {
			"privileged":       made(container(escalated)),
			"escalation":       made(container("securityContext: {allowPrivilegeEscalation: true}")),
			"capability":       made(container("securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}")),
			"procMount":        made(container("securityContext: {procMount: Unmasked}")),
			"hostPort":         made(container("ports: [{containerPort: 80, hostPort: 80}]")),
			"root":             made(podWith("securityContext: {runAsUser: 0}")),
			"unconfined":       made(podWith("securityContext: {seccompProfile: {type: Unconfined}}")),
			"hostPID":          made(podWith("hostPID: true")),
			"hostPath":         made(deployment(hostLogs)),
			"now writable":     edited(deployment(hostLogs), "readOnly: true", "readOnly: false"),
			"init container":   made(podWith("initContainers: [{name: i, image: 'i:1', " + escalated + "}]")),
			"ephemeral":        made("v1 Pod spec: {containers: [{" + app + "}], ephemeralContainers: [{name: e, image: 'e:1', " + escalated + "}]}"),
			"CronJob":          made("batch/v1 CronJob spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {hostNetwork: true, restartPolicy: Never, containers: [{" + app + "}]}}}}}"),
			"Rollout":          made(workload("argoproj.io/v1alpha1 Rollout", "hostIPC: true, containers: [{"+app+"}]")),
			"hook":             kubeChange(plan.Invoke, "", "v1 Pod spec: {hostPID: true, containers: [{"+app+"}]}"),
			"another gains it": edited(container(escalated), "name: app", "name: other"),
			"level lowered":    edited(namespaceAt("restricted"), "restricted", "baseline"),
			"level removed":    kubeChange(plan.Update, namespaceAt("baseline"), "v1 Namespace"),
			"level privileged": made(namespaceAt("privileged")),
		},
		"(privileged)": {
			"image bump":      edited(container(escalated), "app:1", "app:2"),
			"container moved": edited(container(escalated), "containers: [", "containers: [{name: first, image: 'f:1'}, "),
		},
		"migration": {
			"named":     made(job("name: db-migrate")),
			"annotated": made(job("name: x, annotations: {pandu.dev/migration: 'true'}")),
			"labelled":  made(job("name: x, labels: {pandu.dev/migration: 'true'}")),
			"hook":      kubeChange(plan.Invoke, job("name: flyway"), job("name: flyway")),
			"resumed":   edited(strings.Replace(job("name: migrate"), "spec: {", "spec: {suspend: true, ", 1), "true", "false"),
		},
		"destroy migration": {"replaced": replaced(job("name: migrate"))},
		"network": {
			"Ingress host":       edited(route, "a.example", "b.example"),
			"Ingress annotation": edited(route, "office", "all"),
			"route":              made("gateway.networking.k8s.io/v1 HTTPRoute"),
			"mesh policy":        made("security.istio.io/v1 AuthorizationPolicy"),
			"NodePort":           edited(clusterIP, "ClusterIP", "NodePort"),
			"externalIPs":        edited(clusterIP, "type: ClusterIP", "externalIPs: [192.0.2.1]"),
			"no longer exposed":  edited(balancer("", postgres), "LoadBalancer", "ClusterIP"),
			"web port":           made(balancer("", "ports: [{port: 443}]")),
			"narrowed":           made(balancer("", postgres+", loadBalancerSourceRanges: [10.0.0.0/8]")),
			"narrowed by note":   made(balancer("service.beta.kubernetes.io/load-balancer-source-ranges: '10.0.0.0/8, 192.0.2.0/24'", postgres)),
			"internal":           made(balancer("networking.gke.io/load-balancer-type: Internal", postgres)),
		},
		"destroy network": {"NetworkPolicy deleted": pruned("networking.k8s.io/v1 NetworkPolicy")},
		"network public-admin": {
			"database":           made(balancer("", postgres)),
			"behind other port":  made(balancer("", "ports: [{port: 2222, targetPort: 22}]")),
			"two halves":         made(balancer("", postgres+", loadBalancerSourceRanges: [0.0.0.0/1, 128.0.0.0/1]")),
			"no longer internal": edited(balancer("service.beta.kubernetes.io/azure-load-balancer-internal: 'true'", postgres), "true", "false"),
		},
		"network unknown-value":      {"generated range": made(balancer("", postgres+", loadBalancerSourceRanges: [UNKNOWN]"))},
		"mutable-image":              {"latest": made(image("app:latest")), "no tag": made(image("example.com:5000/app"))},
		"(mutable-image)":            {"scaled": edited(image("app"), "replicas: 2", "replicas: 3")},
		"mutable-image unclassified": {"custom workload": made(workload("example.com/v1 Runner", "containers: [{name: a, image: a}]"))},
		"stateful-delete": {
			"Namespace":   pruned("v1 Namespace"),
			"claim":       replaced("v1 PersistentVolumeClaim"),
			"volume":      pruned("v1 PersistentVolume"),
			"StatefulSet": pruned("apps/v1 StatefulSet"),
			"CRD":         pruned("apiextensions.k8s.io/v1 CustomResourceDefinition"),
		},
		"destroy": {
			"Deployment":   pruned(container(escalated)),
			"unknown kind": pruned(widget),
			"kept claim":   kubeChange(plan.Forget, "v1 PersistentVolumeClaim", ""),
		},
		"invalid": {
			"removed API":       made(workload("extensions/v1beta1 Deployment", "containers: [{"+app+"}]")),
			"wrong group":       made("v1 Deployment"),
			"selector":          edited(container(""), "{labels: {app: x}}", "{labels: {app: y}}"),
			"expression":        edited(container(""), "matchLabels: {app: x}", "matchExpressions: [{key: app, operator: NotIn, values: [x]}]"),
			"no selector":       edited(container(""), "selector: {matchLabels: {app: x}}, ", ""),
			"name":              made("v1 ConfigMap metadata: {name: My_Config}"),
			"number as label":   made("v1 ConfigMap metadata: {name: x, labels: {v: 1}}"),
			"label value":       made("v1 ConfigMap metadata: {name: x, labels: {v: a b}}"),
			"bool annotation":   made("v1 ConfigMap metadata: {name: x, annotations: {v: true}}"),
			"number as data":    made("v1 ConfigMap data: {port: 80}"),
			"number in env":     made(container("env: [{name: PORT, value: 80}]")),
			"no containers":     made(deployment("")),
			"no image":          made(image("")),
			"misspelt field":    made(container("volumeMount: []")),
			"misplaced field":   made(podWith("securityContext: {readOnlyRootFilesystem: true}")),
			"missing volume":    made(container("volumeMounts: [{name: v}]")),
			"quantity":          made(container("resources: {limits: {memory: 512MB}}")),
			"Job that restarts": made(strings.Replace(job("name: x"), "Never", "Always", 1)),
			"port range":        edited(clusterIP, "5432", "70000"),
		},
		"unclassified": {"new": made(widget), "changed": edited(widget, "size: 1", "size: 2")},
	} {
		for name, c := range cases {
			verdict := judgeObjects(c)
			if got := classes(verdict); got != want {
				t.Errorf("%s: got %q, want %q: %+v", name, got, want, verdict.Findings)
			}
			if strings.Contains(fmt.Sprint(verdict), "CANARY-") {
				t.Errorf("%s: the verdict quotes a secret: %+v", name, verdict)
			}
			p := &plan.Plan{Changes: []plan.Change{c}}
			if p.Conceal(nil); c.Type != "Secret" && strings.Contains(p.Changes[0].After.Describe(), "CANARY-") {
				t.Errorf("%s: the plan shows a secret that a rule names", name)
			}
		}
	}
}

func TestARegeneratedObjectIsAnEdit(t *testing.T) {
	const secret = `, stringData: {a: "ENC[%s]"}, sops: {mac: m}`
	for _, tc := range []struct{ old, fresh, want string }{
		{"v1 ConfigMap metadata: {name: web-5g7h9k2m4t}", "v1 ConfigMap metadata: {name: web-bcd6f8gh22}", ""},
		{"v1 ConfigMap metadata: {name: web-5g7h9k2m4t}", "v1 ConfigMap metadata: {name: api-bcd6f8gh22}", "destroy"},
		{"v1 ConfigMap metadata: {name: web-production}", "v1 ConfigMap metadata: {name: web-bcd6f8gh22}", "destroy"},
		{"v1 Secret metadata: {name: web-5g7h9k2m4t}" + fmt.Sprintf(secret, "a"), "v1 Secret metadata: {name: web-bcd6f8gh22}" + fmt.Sprintf(secret, "b"), "secret"},
	} {
		if got := classes(judgeObjects(pruned(tc.old), made(tc.fresh))); got != tc.want {
			t.Errorf("%s to %s: got %q, want %q", tc.old, tc.fresh, got, tc.want)
		}
	}
}

func TestAFindingIsWhereItsFieldIsWritten(t *testing.T) {
	const path = "spec.template.spec.containers[0].securityContext.privileged"
	c := made(container(escalated))
	c.Locate = func(field string) (string, int) { return map[string]string{path: "patch.yaml"}[field], 9 }
	if f := judgeObjects(c).Findings[0]; f.Field != path || f.File != "patch.yaml" || f.Line != 9 {
		t.Errorf("got %+v", f)
	}
}

func TestEveryKindIsWellFormed(t *testing.T) {
	rules, lists := append(keysOf(t, "rules"), ""), keysOf(t, "kube/lists")
	for _, name := range lists {
		if len(builtIn.list(name)) == 0 {
			t.Errorf("the list %s is empty", name)
		}
	}
	for _, group := range keysOf(t, "kube/kinds") {
		for name := range builtIn.apiGroup(group).Kinds {
			kind := builtIn.objectKind(name + "." + group)
			if !slices.Contains(rules, kind.Change) || (len(kind.Removed) > 0 && kind.Use == "") ||
				!slices.Contains([]condition{"", onlyExisting, onlyExposed, onlyWatched}, kind.Only) ||
				!slices.Contains([]nameForm{"", anyName, labelName, cronName}, kind.Name) ||
				slices.ContainsFunc(kind.Inspect, func(name string) bool { return inspectors[name] == nil }) ||
				slices.ContainsFunc(kind.Watched, func(name string) bool { return !slices.Contains(lists, name) }) {
				t.Errorf("%s.%s is malformed: %+v", name, group, kind)
			}
		}
	}
}
