package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pandu-ops/pandu/internal/testlab"
)

const (
	unitDir   = "clusters/main/eu-1/prod"
	kubeRules = `version: 1
people: {dev1: {email: dev1@example.com}}
teams: {platform: [dev1]}
rules: {owner: platform}
environments: {dev: {}}
units: [{path: ` + unitDir + `, kind: kube, environment: dev, kube: {namespace: %s}}]
`
	// application is four objects. Its Deployment has no Pods, which no node could run.
	application = `apiVersion: v1
kind: ConfigMap
metadata: {name: app-%[1]d, labels: {app: app-%[1]d}}
data: {mode: fast, region: eu-1}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: app-%[1]d, labels: {app: app-%[1]d}}
---
apiVersion: v1
kind: Service
metadata: {name: app-%[1]d, labels: {app: app-%[1]d}}
spec: {clusterIP: None, selector: {app: app-%[1]d}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%[1]d, labels: {app: app-%[1]d}}
spec:
  replicas: 0
  selector: {matchLabels: {app: app-%[1]d}}
  template:
    metadata: {labels: {app: app-%[1]d}}
    spec:
      serviceAccountName: app-%[1]d
      containers:
        - name: app
          image: example.com/app:1.0
          envFrom: [{configMapRef: {name: app-%[1]d}}]
          ports: [{containerPort: 8080}]
          resources: {requests: {cpu: 100m, memory: 64Mi}}
---
`
)

// estate is an adopted repository of one unit, and the empty namespace that it is for.
type estate struct {
	shell
	cluster   *testlab.Cluster
	namespace string
}

func newEstate(b *testing.B, cluster *testlab.Cluster, namespace string, objects int) estate {
	b.Helper()
	e := estate{shell{b, b.TempDir(), []string{"KUBECONFIG=" + cluster.Kubeconfig, "PANDU_CACHE=" + b.TempDir(), "HOME=" + b.TempDir()}}, cluster, namespace}
	var manifests strings.Builder
	for i := range objects / 4 {
		fmt.Fprintf(&manifests, application, i)
	}
	for name, text := range map[string]string{"pandu.yaml": fmt.Sprintf(kubeRules, namespace), unitDir + "/all.yaml": manifests.String()} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(e.dir, name)), 0o700); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	e.run("git", "init", "-q", "-b", "main")
	e.run("git", "add", ".")
	e.run("git", "-c", "user.name=dev1", "-c", "user.email=dev1@example.com", "commit", "-q", "-m", "Start")
	e.run(testlab.Pandu(b), "adopt")
	cluster.Kubectl(b, "", "create", "namespace", namespace)
	return e
}

func (e estate) kubectl(args ...string) []string {
	return append([]string{testlab.Tool(e.b, "kubectl"), "--namespace", e.namespace, "--filename", unitDir}, args...)
}

// BenchmarkKubeFirstSync gives each side its own empty control plane in each round.
func BenchmarkKubeFirstSync(b *testing.B) {
	testlab.Pandu(b)
	var kubectl, unchecked, pandu samples
	for b.Loop() {
		for _, side := range []*samples{&kubectl, &unchecked, &pandu} {
			cluster := testlab.StartCluster(b)
			cluster.StopControllers()
			e := newEstate(b, cluster, "shop", 2000)
			if validate := fmt.Sprintf("--validate=%t", side == &kubectl); side != &pandu {
				side.take(e.shell, e.kubectl("apply", "--server-side", validate, "--dry-run=server"), e.kubectl("apply", "--server-side", validate))
			} else {
				side.take(e.shell, []string{testlab.Pandu(b), "apply"})
			}
			if made := strings.Count(cluster.Kubectl(b, "", "get", "deployments", "--namespace", "shop", "--output", "name"), "app-"); made != 500 {
				b.Fatalf("%d Deployments were made", made)
			}
			cluster.StopAPIServer()
		}
	}
	kubectl.report(b, "kubectl")
	unchecked.report(b, "kubectl-unvalidated")
	pandu.report(b, "pandu")
	ratio := millis(median(pandu.wall)) / millis(median(kubectl.wall))
	if b.ReportMetric(ratio, "ratio"); ratio > 0.5 {
		b.Errorf("the first sync takes %.2f of kubectl's time (%s against %s), and the target is 0.5", ratio, median(pandu.wall), median(kubectl.wall))
	}
}

// runningAgent has made its first sync, and watches.
type runningAgent struct {
	estate
	url       string
	pid       int
	firstSync time.Duration
}

func startAgent(b *testing.B, objects int) runningAgent {
	b.Helper()
	cluster := testlab.StartCluster(b)
	cluster.StopControllers()
	address := fmt.Sprintf("127.0.0.1:%d", testlab.FreePort(b))
	a := runningAgent{estate: newEstate(b, cluster, "shop", objects), url: "http://" + address}
	cmd := exec.CommandContext(b.Context(), testlab.Pandu(b), "agent", "--repo", a.dir, "--cluster", "eu-1",
		"--store", filepath.Join(a.dir, ".git", "pandu"), "--listen", address, "--interval", "1h")
	cmd.Env = append(os.Environ(), a.env...)
	start := time.Now()
	testlab.Serve(b, cmd, func() bool { return true })
	for !strings.Contains(a.ask(http.MethodGet, "/metrics"), a.alerts(0)) {
		if time.Sleep(100 * time.Millisecond); time.Since(start) > 15*time.Minute {
			b.Fatal("the agent made no first sync")
		}
	}
	a.pid, a.firstSync = cmd.Process.Pid, time.Since(start)
	return a
}

func (runningAgent) alerts(n int) string {
	return fmt.Sprintf("pandu_agent_drift{action=\"alert\",unit=%q} %d\n", unitDir, n)
}

// ask returns "" unless the agent answers that all is well.
func (a runningAgent) ask(method, path string) string {
	request, _ := http.NewRequest(method, a.url+path, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil && response.StatusCode == http.StatusOK {
		return string(body)
	}
	return ""
}

// peakMB is the most memory that the agent has ever had resident.
func (a runningAgent) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.pid))
	if err != nil {
		a.b.Skip("memory is read from /proc")
	}
	kilobytes, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kilobytes * 1024 / 1e6
}

// writes counts the agent's requests that are no reads, dry runs too, but for its Lease.
func (a runningAgent) writes() (count int) {
	log, err := os.ReadFile(a.cluster.AuditLog)
	if err != nil {
		a.b.Fatal(err)
	}
	write := regexp.MustCompile(`"verb":"(create|update|patch|delete)`)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, `"userAgent":"pandu"`) && !strings.Contains(line, "/leases") && write.MatchString(line) {
			count++
		}
	}
	return count
}

// seesEdit times a hand edit, from before kubectl starts until the agent reports it.
func (a runningAgent) seesEdit(n int) time.Duration {
	start := time.Now()
	a.cluster.Kubectl(a.b, "", "patch", "configmap", fmt.Sprintf("app-%d", n), "--namespace", a.namespace, "--patch", `{"data": {"mode": "slow"}}`)
	testlab.WaitFor(a.b, "the edit to be seen", func() bool { return strings.Contains(a.ask(http.MethodGet, "/metrics"), a.alerts(n+1)) })
	return time.Since(start)
}

func BenchmarkKubeAgent(b *testing.B) {
	a := startAgent(b, 2000)
	written := a.writes()
	var diff, drift samples
	var resyncs, edits []time.Duration
	for b.Loop() {
		diff.take(a.shell, a.kubectl("diff", "--server-side"))
		drift.take(a.shell, []string{testlab.Pandu(b), "drift"})
		start := time.Now()
		if a.ask(http.MethodPost, "/sync") == "" {
			b.Fatal("the resync failed")
		}
		resyncs = append(resyncs, time.Since(start))
	}
	if written < 4000 || a.writes() != written {
		b.Errorf("the first sync made %d writes and dry runs, and the resyncs %d", written, a.writes()-written)
	}
	for i := range 9 {
		edits = append(edits, a.seesEdit(i))
	}
	diff.report(b, "kubectl-diff")
	drift.report(b, "pandu-drift")
	b.ReportMetric(millis(median(resyncs)), "resync-ms")
	b.ReportMetric(millis(median(edits)), "edit-seen-ms")
	b.ReportMetric(a.peakMB(), "peak-MB")
	if 20*median(resyncs) > median(diff.wall) || median(edits) >= time.Second || a.peakMB() >= 150 {
		b.Errorf("a target is missed: resync %s beside kubectl's %s, an edit seen in %s, %.0f MB", median(resyncs), median(diff.wall), median(edits), a.peakMB())
	}
}

// BenchmarkKubeScale sets ten times the objects against 2,000.
func BenchmarkKubeScale(b *testing.B) {
	for b.Loop() {
		var seconds, megabytes []float64
		for _, objects := range []int{2000, 20000} {
			a := startAgent(b, objects)
			seconds, megabytes = append(seconds, a.firstSync.Seconds()), append(megabytes, a.peakMB())
			b.ReportMetric(a.firstSync.Seconds(), fmt.Sprintf("%d-sync-s", objects))
			b.ReportMetric(a.peakMB(), fmt.Sprintf("%d-peak-MB", objects))
			b.ReportMetric(millis(a.seesEdit(0)), fmt.Sprintf("%d-edit-seen-ms", objects))
			a.cluster.StopAPIServer()
		}
		if seconds[1] > 10*seconds[0] || megabytes[1] > 10*megabytes[0] {
			b.Errorf("ten times the objects took %v seconds and %v MB", seconds, megabytes)
		}
	}
	b.ReportMetric(0, "ns/op")
}
