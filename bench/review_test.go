package bench_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pandu-ops/pandu/internal/testlab"
)

const reviewTarget = 50 * time.Millisecond

// BenchmarkReview times the whole process on a small plan, and so mostly what
// it costs to start pandu and load its catalogue.
func BenchmarkReview(b *testing.B) {
	tofu, pandu := testlab.Tool(b, "tofu"), testlab.Pandu(b)
	env := append(testlab.StartMoto(b).Env(), "TF_CLI_CONFIG_FILE="+testlab.ProviderMirror(b, "aws"))
	directory := shell{b, filepath.Join(copyOfRepository(b), "units", "aws"), env}
	directory.run(tofu, "init")
	directory.run(tofu, "plan", "-out=tfplan")
	show := exec.CommandContext(b.Context(), tofu, "show", "-json", "tfplan")
	show.Dir, show.Env = directory.dir, append(os.Environ(), env...)
	shown, err := show.Output()
	if err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(directory.dir, "plan.json"), shown, 0o600); err != nil {
		b.Fatal(err)
	}

	var review samples
	for b.Loop() {
		review.take(directory, []string{pandu, "review", "plan.json"})
	}
	review.report(b, "pandu")
	if took := median(review.wall); took >= reviewTarget {
		b.Errorf("pandu review takes %v; the target is under %v", took, reviewTarget)
	}
}

// BenchmarkRefusals times how soon input that cannot be judged is turned away.
func BenchmarkRefusals(b *testing.B) {
	dir := b.TempDir()
	const start = `{"format_version": "1.2", "variables": {"a": {"value": `
	for name, text := range map[string]string{
		"cut-off":   start + "[" + strings.Repeat(`"some text", `, 20_000_000),
		"too-deep":  start + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + "}}}",
		"too-large": start,
	} {
		file := filepath.Join(dir, name+".json")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
		if name == "too-large" && os.Truncate(file, 1<<30+1) != nil {
			b.Fatal("the file cannot be made")
		}
		b.Run(name, func(b *testing.B) {
			pandu := testlab.Pandu(b)
			for b.Loop() {
				if out, _ := exec.Command(pandu, "review", file).CombinedOutput(); !strings.Contains(string(out), ": "+name+": ") {
					b.Fatalf("got %.200s", out)
				}
			}
			if took := b.Elapsed() / time.Duration(b.N); took >= time.Second {
				b.Errorf("it takes %s", took)
			}
		})
	}
}
