package e2e_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pandu-ops/pandu/internal/testlab"
)

const till = "clusters/main/eu-1/till"

func TestKubeOwnership(t *testing.T) {
	onOneCluster(t, map[string]func(*kubeWorld){
		"two units":          twoUnitsCannotRenderOneObject,
		"moved":              aMovedObjectKeepsItsUID,
		"regrouped":          anObjectInAnotherGroupKeepsItsUID,
		"another repository": anotherRepositorysObjectIsNotTaken,
		"client side":        adoptingDropsClientSideFields,
		"baseline":           aBaselineWritesNothing,
		"bounds":             aUnitStaysInItsBounds,
		"impersonation":      writesAreImpersonated,
		"sops":               sopsIsDecryptedAtApply,
		"shadow":             aShadowedUnitIsHandedOverAndBack,
		"two clusters":       aClusterIsNeverGuessed,
	})
}

func twoUnitsCannotRenderOneObject(w *kubeWorld) {
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.pandu(0, "apply")
	w.write(till+"/copy.yaml", configMap("settings", "b"))
	w.ship(3).says(shop+"/settings.yaml:1", till+"/copy.yaml:1", "ownership").unit(till, "blocked")
	w.has("configmap/settings", ".data.key", "a")
}

func aMovedObjectKeepsItsUID(w *kubeWorld) {
	w.rules("prod", "", "")
	w.manifests("own.yaml", configMap("shop", "a"))
	w.manifests("left.yaml", configMap("left", "a"))
	w.write(till+"/own.yaml", configMap("till", "a"))
	w.write(till+"/right.yaml", configMap("right", "a"))
	w.adopt()
	w.pandu(0, "apply")
	left, right := w.uid("configmap/left"), w.uid("configmap/right")

	w.git("mv", shop+"/left.yaml", till)
	w.change(till+"/left.yaml", `"a"`, `"b"`)
	w.json(2, "apply").unit(till, "waiting") // Its old owner has not let go.
	w.has("configmap/left", ".data.key", "a")
	w.git("mv", till+"/right.yaml", shop)
	w.ship(0)
	w.has("configmap/left", ".metadata.uid", left)
	w.has("configmap/left", ".data.key", "b")
	w.has("configmap/right", ".metadata.uid", right)
	w.json(0, "drift")

	w.remove(till + "/left.yaml")
	w.ship(0)
	w.lacks("configmap/left")
}

func anObjectInAnotherGroupKeepsItsUID(w *kubeWorld) {
	const common = "kind: Event, metadata: {name: note}, eventTime: '2026-01-01T00:00:00.000000Z', action: Act, reason: Why, type: Normal, reportingInstance: one, "
	w.manifests("event.yaml", "{apiVersion: v1, "+common+"reportingComponent: example.com/test, involvedObject: {kind: Pod, name: p, namespace: $NS}}")
	w.adopt()
	w.ship(0)
	first := w.uid("event/note")
	w.manifests("event.yaml", "{apiVersion: events.k8s.io/v1, "+common+"reportingController: example.com/test, regarding: {kind: Pod, name: p, namespace: $NS}}")
	w.ship(0).unit(shop, "applied")
	w.has("event/note", ".metadata.uid", first)
}

func anotherRepositorysObjectIsNotTaken(w *kubeWorld) {
	w.manifests("settings.yaml", configMap("settings", "first"))
	w.adopt()
	w.pandu(0, "apply")

	first := w.repo
	w.repo = w.path("second")
	w.must(os.Mkdir(w.repo, 0o700))
	w.git("init", "-q", "-b", "main")
	w.become("dev1")
	w.rules("dev", "", "")
	w.manifests("settings.yaml", configMap("settings", "second"))
	w.adopt()
	w.json(1, "apply").says("another repository", "pandu.dev/adopt", "nothing was changed")
	w.has("configmap/settings", ".data.key", "first")
	w.manifests("settings.yaml", annotated(configMap("settings", "second"), `pandu.dev/adopt: "true"`))
	w.commit("Adopt it")
	w.json(2, "apply").says("adopts-object")
	mend := w.nineOfWhichThreeFail(http.StatusForbidden)
	w.ship(1)
	mend()
	w.remove(shop + "/parts.yaml")
	w.manifests("settings.yaml", configMap("spare", "second"))
	w.ship(0)
	w.has("configmap/settings", ".data.key", "second") // Backing out deletes only what the failed sync made.

	w.repo = first
	w.json(1, "drift", "--heal").says("another repository")
	w.manifests("settings.yaml", configMap("other", "first"))
	w.ship(0).says("it was kept")
	w.has("configmap/settings", ".data.key", "second")
}

func adoptingDropsClientSideFields(w *kubeWorld) {
	w.feed(webDeployment, "apply", "--filename", "-")
	first := w.uid("deployment/web")
	w.manifests("web.yaml", webDeployment)
	w.adopt()
	w.json(2, "apply").says("object-exists").unit(shop, "awaiting-approval")
	w.json(2, "plan").says("object-exists")
	w.ship(0)
	w.edit(shop+"/web.yaml", "          env: [{name: MODE, value: fast}]\n", "")
	w.ship(0)
	w.has("deployment/web", ".spec.template.spec.containers[0].env", "")
	w.has("deployment/web", ".metadata.uid", first)
}

func aBaselineWritesNothing(w *kubeWorld) {
	w.feed(webDeployment+"\n---\n"+configMap("settings", "a"), "apply", "--filename", "-")
	w.manifests("web.yaml", webDeployment)
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt("--baseline")
	w.json(0, "apply").lists()
	w.json(0, "drift").unit(shop, "in-sync")
	if writes := w.writes(); len(writes) > 0 {
		w.t.Fatalf("it wrote: %v", writes)
	}
	w.edit(shop+"/web.yaml", "          env: [{name: MODE, value: fast}]\n", "")
	w.remove(shop + "/settings.yaml")
	w.commit("Drop a variable and a ConfigMap")
	w.json(0, "apply").unit(shop, "applied")
	w.has("deployment/web", ".spec.template.spec.containers[0].env", "")
	w.lacks("configmap/settings")
}

func aUnitStaysInItsBounds(w *kubeWorld) {
	w.rules("dev", "namespaces: [$NS], secretPrefix: teams/shop", "")
	secret := func(name, key string) string {
		return "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: " + name + "}, spec: {data: [{secretKey: k, remoteRef: {key: " + key + "}}]}}"
	}
	w.manifests("all.yaml", configMap("inside", "a"), secret("own", "teams/shop/db"),
		secret("neighbour", "teams/shopping/db"), secret("climber", "teams/shop/../till/db"),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: outside, namespace: kube-system}}",
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}")
	w.adopt()
	var outside []string
	for _, f := range w.json(3, "apply").unit(shop, "blocked").Findings {
		if f.Class == "ownership" {
			outside = append(outside, filepath.Base(f.Address))
		}
	}
	if got := strings.Join(outside, " "); got != "outside high climber neighbour" {
		w.t.Errorf("out of bounds: %s", got)
	}
}

func writesAreImpersonated(w *kubeWorld) {
	w.rules("dev", "serviceAccount: deployer", "")
	w.kubectl("create", "role", "deployer", "--verb", "create,patch,delete", "--resource", "configmaps")
	w.kubectl("create", "rolebinding", "deployer", "--role", "deployer", "--serviceaccount", "$NS:deployer")
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.pandu(0, "apply")
	w.manifests("web.yaml", webDeployment)
	w.ship(1).says("forbidden", "nothing was changed")
	for _, write := range w.writes() {
		if write.ImpersonatedUser.Username != w.expand("system:serviceaccount:$NS:deployer") {
			w.t.Errorf("not impersonated: %+v", write)
		}
	}
}

func sopsIsDecryptedAtApply(w *kubeWorld) {
	archive, err := txtar.ParseFile(filepath.Join(testlab.Root(w.t), "internal/manifest/testdata/sops.txtar"))
	w.must(err)
	fixtures := map[string]string{}
	for _, file := range archive.Files {
		fixtures[file.Name] = string(file.Data)
	}
	encrypted, _, _ := strings.Cut(fixtures["app/secret.yaml"], "\n---\n")
	w.manifests("secret.yaml", encrypted)
	w.manifests("kustomization.yaml", "{namespace: $NS, resources: [secret.yaml]}")
	w.adopt()
	w.json(0, "plan").unit(shop, "ready")
	w.json(1, "apply").says("SOPS_AGE_KEY", "nothing was changed")
	w.env = append(w.env, "SOPS_AGE_KEY="+fixtures["key.txt"])
	w.pandu(0, "apply")
	secret := w.kubectl("get", "secrets", "--output", "name")
	stored := w.get(secret, ".data.password")
	if plain, _ := base64.StdEncoding.DecodeString(stored); !strings.HasPrefix(string(plain), canary) {
		w.t.Fatalf("the Secret holds %q", plain)
	}
	w.json(0, "drift").unit(shop, "in-sync")
	w.kubectl("patch", secret, "--patch", `{"stringData": {"password": "`+canary+`by-hand", "extra": "`+canary+`added"}}`)
	if out := w.pandu(2, "drift").says("data.password", "data.extra").String() + w.pandu(0, "drift", "--heal").String(); strings.Contains(out, stored) {
		w.t.Errorf("the secret was shown: %s", out)
	}
	w.has(secret, ".data.password", stored)
	w.has(secret, ".data.extra", "")
	w.manifests("kustomization.yaml", "{namespace: $NS, resources: [secret.yaml, exported.yaml]}")
	w.manifests("exported.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: exported,
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"old":"`+canary+`old"}}'}}}`)
	w.ship(3).says("plaintext-secret")
	w.checkNoSecretIsStored()
}

func aShadowedUnitIsHandedOverAndBack(w *kubeWorld) {
	argoSyncs := func() {
		w.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager", "argocd-controller", "--filename", filepath.Join(w.repo, shop))
	}
	w.rules("dev", "", "drift: [{action: heal}]\n")
	w.edit("pandu.yaml", "kind: kube,", "kind: kube, writer: argocd,")
	w.manifests("web.yaml", webDeployment)
	w.adopt()
	argoSyncs()
	first := w.uid("deployment/web")
	w.json(0, "drift").unit(shop, "in-sync")

	w.git("checkout", "-q", "-b", "topic")
	w.change(shop+"/web.yaml", "web:1.0", "web:1.1")
	if planned := w.json(0, "plan").unit(shop, "ready"); len(planned.Changes) != 1 || planned.Changes[0].Action != "update" {
		w.t.Fatalf("planned %+v", planned.Changes)
	}
	w.git("checkout", "-q", "main")
	w.git("merge", "-q", "topic")
	w.json(0, "apply").unit(shop, "unchanged")
	w.json(2, "drift").says("argocd writes this unit", "web:1.1").unit(shop, "drifted")
	if writes := w.writes(); len(writes) > 0 {
		w.t.Fatalf("it wrote: %v", writes)
	}
	argoSyncs()

	w.edit("pandu.yaml", "writer: argocd", "writer: pandu")
	w.ship(0)
	w.edit(shop+"/web.yaml", "          env: [{name: MODE, value: fast}]\n", "")
	w.ship(0)
	w.has("deployment/web", ".spec.template.spec.containers[0].env", "")
	w.edit("pandu.yaml", "writer: pandu", "writer: argocd")
	w.ship(0)
	argoSyncs()
	w.json(0, "drift").unit(shop, "in-sync")
	w.has("deployment/web", ".metadata.uid", first)
}

func aClusterIsNeverGuessed(w *kubeWorld) {
	w.edit("pandu.yaml", "clusters/main/eu-1/*", "clusters/*/*/*")
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.write("clusters/main/us-1/shop/settings.yaml", configMap("settings", "b"))
	w.adopt()
	w.json(0, "plan")
	w.json(1, "apply").says("kube.context")
	w.lacks("configmap/settings")
}
