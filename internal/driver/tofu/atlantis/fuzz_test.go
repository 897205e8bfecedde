package atlantis_test

import (
	"cmp"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/driver/tofu/atlantis"
)

func FuzzRead(f *testing.F) {
	f.Add("projects: [{dir: a}, {dir: a}, {dir: b, name: rules, workflow: w}]\nworkflows: {w: {plan: {steps: [{plan: {extra_args: [-var-file]}}]}}}")
	f.Add("projects: [1, [], {dir: {}}, &p {dir: a, autoplan: 3, depends_on: x}, {<<: *p}]\nworkflows: [default]")
	f.Fuzz(func(t *testing.T, text string) {
		imported, _ := atlantis.Read(fstest.MapFS{"atlantis.yaml": {Data: []byte(text)}}, func(string) bool { return true })
		taken := map[string]bool{"rules": true}
		for _, unit := range imported.Units {
			name := cmp.Or(unit.Name, unit.Path)
			if taken[name] || unit.Writer != atlantis.Writer {
				t.Errorf("the unit %+v has a name that is taken, or another writer", unit)
			}
			taken[name] = true
		}
	})
}
