package report

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
)

// validate puts a log to the SARIF 2.1.0 schema, which has no room for unknown keys.
func validate(schema string, log []byte) error {
	result, err := gojsonschema.Validate(gojsonschema.NewStringLoader(schema), gojsonschema.NewBytesLoader(log))
	if err == nil && !result.Valid() {
		err = fmt.Errorf("%v", result.Errors())
	}
	return err
}

// sarifSchema reads the schema in place from go-sarif, which does not export it.
func sarifSchema(t *testing.T) string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	return string(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')])
}

func TestSARIFValidates(t *testing.T) {
	schema := sarifSchema(t)
	risky := judgedOf(
		plan.Change{Address: `aws_s3_bucket.a["x y"]`, Type: "aws_s3_bucket", Action: plan.Delete, File: "my dir/main.tf", Line: 3},
		plan.Change{Address: "aws_iam_role.a", Type: "aws_iam_role", Action: plan.Create})
	for name, review := range map[string]Review{
		"no findings": {Plans: []Reviewed{{"plan.json", judgedOf()}}},
		"findings":    {Plans: []Reviewed{{"/plans/a.json", risky}, {"b.json", risky}}, Errors: diag.All(diag.At("c.json", 1, "bad", "It is cut short.", ""))},
	} {
		var log bytes.Buffer
		if err := review.WriteSARIF(&log, "1.0.0"); err != nil {
			t.Fatal(err)
		}
		if err := validate(schema, log.Bytes()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if validate(schema, bytes.Replace(log.Bytes(), []byte(`"2.1.0"`), []byte(`"2"`), 1)) == nil {
			t.Errorf("%s: a wrong version validates too", name)
		}
	}
}
