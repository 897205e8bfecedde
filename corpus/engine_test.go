package corpus_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

const providerConfig = `provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  max_retries                 = 1
}
`

// engine runs OpenTofu against moto, with one AWS provider for all its runs.
type engine struct {
	tofu string
	env  []string
}

func startEngine(t *testing.T) engine {
	t.Helper()
	env := append(os.Environ(), testlab.StartMoto(t).Env()...)
	env = append(env, "TF_CLI_CONFIG_FILE="+testlab.ProviderMirror(t, "aws", "random"), "TF_VAR_password=CANARY-from-a-variable")
	// Decoding the provider's schema is most of each run, and collecting its garbage most of that.
	return engine{testlab.Tool(t, "tofu"), append(env, "TF_REATTACH_PROVIDERS="+startProvider(t, env), "GOGC=off", "GOMEMLIMIT=2GiB")}
}

// startProvider returns the setting that attaches an engine to the provider.
func startProvider(t *testing.T, env []string) string {
	t.Helper()
	binaries, _ := filepath.Glob(filepath.Join(testlab.Root(t), ".tools/providers/*/hashicorp/aws/*", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-aws*"))
	if len(binaries) == 0 {
		t.Fatal("the AWS provider is not installed for this platform")
	}
	provider := exec.CommandContext(t.Context(), binaries[0], "-debug")
	provider.Env = slices.Concat(env, []string{"TF_LOG=off", "GOGC=400"})
	out, err := provider.StdoutPipe()
	if err == nil {
		err = provider.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Wait() })
	setting := regexp.MustCompile(`TF_REATTACH_PROVIDERS='\{"[^"]*"(.*)'`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if match := setting.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return `{"hashicorp/aws"` + match[1]
		}
	}
	t.Fatal("the provider ended without saying where it listens")
	return ""
}

// run writes the files into a new directory, runs each command there, and
// returns what the last one prints.
func (e engine) run(t *testing.T, files map[string]string, commands ...string) ([]byte, error) {
	t.Helper()
	dir := t.TempDir()
	files["provider.tf"] = providerConfig
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	var stdout, stderr bytes.Buffer
	for _, command := range commands {
		stdout.Reset()
		cmd := exec.CommandContext(t.Context(), e.tofu, strings.Fields(command)...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, e.env, &stdout, &stderr
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("tofu %s: %w\n%s", command, err, &stderr)
		}
	}
	return stdout.Bytes(), nil
}

var planCommands = []string{"init -no-color", "plan -no-color -input=false -refresh=false -out=tfplan", "show -json tfplan"}
