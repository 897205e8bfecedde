package tofu_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/drivertest"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestConformance(t *testing.T) {
	testlab.Slow(t)
	testlab.Tool(t, "tofu")
	t.Parallel()
	module := func(text string) fstest.MapFS { return treeOf("-- app/main.tf --\n" + text) }
	declare := func(item drivertest.Item, body string) string {
		return fmt.Sprintf("variable %q {\n  default   = %q\n  sensitive = %t\n}\nresource \"terraform_data\" %[1]q {\n  input = var.%[1]s\n%[4]s}\n",
			item.Name, item.Value, item.Secret, body)
	}
	drivertest.Run(t, drivertest.Fixture{
		Driver: tofu.New(),
		Source: func(items ...drivertest.Item) fstest.MapFS {
			var text strings.Builder
			for _, item := range items {
				text.WriteString(declare(item, ""))
			}
			return module(text.String())
		},
		Failing: func(secret string) fstest.MapFS {
			return module(declare(drivertest.Item{Name: "password", Value: secret, Secret: true},
				"  provisioner \"local-exec\" {\n    command = \"echo ${nonsensitive(var.password)}; exit 1\"\n  }\n"))
		},
		Broken: module("resource \"terraform_data\" \"a\" {\n  input = = 1\n}\n"), BrokenFile: "app/main.tf", BrokenLine: 2,
		NewTarget: func(t *testing.T, stateDir string) drivertest.Target {
			t.Helper()
			return stateTarget{t, stateDir}
		},
	})
}

// stateTarget is a local state, which is all that there is of a terraform_data.
type stateTarget struct {
	t   *testing.T
	dir string
}

func (stateTarget) Unit() config.Unit {
	unit := appUnit()
	unit.Tofu.Engine = config.EngineOpenTofu
	return unit
}

func (stateTarget) Place(item drivertest.Item) (address, field string) {
	return "terraform_data." + item.Name, "input"
}

func (s stateTarget) file() string { return filepath.Join(s.dir, "terraform.tfstate") }

func (s stateTarget) Version() string {
	data, err := os.ReadFile(s.file())
	if err != nil && !os.IsNotExist(err) {
		s.t.Fatal(err)
	}
	return string(data)
}

func (s stateTarget) Values() map[string]string {
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct {
				Attributes struct{ Input struct{ Value string } }
			}
		}
	}
	if text := s.Version(); text != "" {
		if err := json.Unmarshal([]byte(text), &state); err != nil {
			s.t.Fatal(err)
		}
	}
	values := map[string]string{}
	for _, resource := range state.Resources {
		values[resource.Name] = resource.Instances[0].Attributes.Input.Value
	}
	return values
}

func (s stateTarget) Edit(item drivertest.Item, value string) {
	edited := strings.ReplaceAll(s.Version(), strconv.Quote(s.Values()[item.Name]), strconv.Quote(value))
	if err := os.WriteFile(s.file(), []byte(edited), 0o600); err != nil {
		s.t.Fatal(err)
	}
}
