package config

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/diag"
)

func resolve(entries string) (*Config, []Unit, error) {
	tree := fstest.MapFS{
		"infra/db/main.tf": {}, "infra/web/main.tf": {}, "infra/docs/README.md": {}, "infra/web/.terraform/m/main.tf": {}, "rules/main.tf": {},
	}
	c := must(Parse([]byte(base + "environments: {dev: {}}\nunits: [" + entries + "]")))
	units, err := c.Resolve(tree, func(_ Kind, dir string) bool {
		_, err := fs.Stat(tree, dir+"/main.tf")
		return err == nil
	}, func(_ Kind, _ string, dirs []string) []string { return dirs })
	return c, units, err
}

func TestResolve(t *testing.T) {
	for entries, want := range map[string]string{
		"{path: infra/**}": "infra/db:true infra/web:true",
		"{path: infra/web, environment: dev}, {path: infra/*}":             "infra/db:true infra/web:false",
		"{path: infra/*}, {path: infra/web, environment: dev}":             "infra/db:true infra/web:true",
		"{path: infra/db}, {path: infra/db, name: copy, environment: dev}": "copy:false infra/db:true",
		"{path: infra/*, name: 'eu/{path}'}":                               "eu/infra/db:true eu/infra/web:true",
		"{path: infra/*, name: one}":                                       "duplicate-unit",
		"{path: rules}":                                                    "reserved-name",
	} {
		_, units, err := resolve(entries)
		var got []string
		for _, unit := range units {
			got = append(got, fmt.Sprintf("%s:%t", unit.Name, unit.Production))
		}
		for _, d := range diag.All(err) {
			got = append(got, d.Code)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", entries, got, want)
		}
	}
}

func TestSpellingOutDefaultsChangesNoUnit(t *testing.T) {
	_, plain, _ := resolve("{path: infra/db}")
	_, spelt, _ := resolve("{path: infra/db/, kind: tofu, owner: platform, writer: pandu, env: {}, tofu: {apply: replan, varFiles: []}}")
	if !plain[0].Equal(spelt[0]) {
		t.Errorf("%+v differs from %+v", spelt, plain)
	}
}

func TestCheckDependencies(t *testing.T) {
	for entries, want := range map[string]string{
		"{path: infra/db, dependsOn: [infra/*]}, {path: infra/web}":    "<nil>",
		"{path: infra/db, dependsOn: [infra/webs]}, {path: infra/web}": `Did you mean "infra/web"?`,
		"{path: infra/*, dependsOn: [infra/*]}":                        "pandu.yaml:6: dependency-cycle: These units wait for each other: infra/db → infra/web → infra/db.",
	} {
		c, units, _ := resolve(entries)
		if err := c.CheckDependencies(units)[0]; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", entries, err, want)
		}
	}
}
