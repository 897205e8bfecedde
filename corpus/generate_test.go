package corpus_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

var generate = flag.Bool("generate", false, "plan the cases that are new or have changed")

// readPlan returns a case's plan, unless that was made from other inputs.
func readPlan(c testCase) ([]byte, error) {
	data, err := os.ReadFile(c.file())
	if err != nil {
		return nil, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if reader.Comment != c.inputs() {
		return nil, errors.New("the case has changed since it was planned")
	}
	return io.ReadAll(reader)
}

func writePlan(c testCase, planJSON []byte) error {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	writer.Comment = c.inputs()
	_, err := writer.Write(planJSON)
	return errors.Join(err, writer.Close(), os.WriteFile(c.file(), packed.Bytes(), 0o600))
}

func TestGenerate(t *testing.T) {
	if !*generate {
		t.Skip("runs with -generate; see `make corpus`")
	}
	cases := loadCases(t)
	files, _ := filepath.Glob("plans/*.json.gz")
	for _, file := range files {
		if !slices.ContainsFunc(cases, func(c testCase) bool { return c.file() == file }) {
			if err := os.Remove(file); err != nil {
				t.Fatal(err)
			}
		}
	}
	cases = slices.DeleteFunc(cases, func(c testCase) bool { _, err := readPlan(c); return err == nil })
	if len(cases) == 0 {
		return
	}
	fixtures := map[*fixture]bool{}
	for _, c := range cases {
		if c.before != nil {
			fixtures[c.before] = true
		}
	}
	e := startEngine(t)
	states := priorStates(t, e, fixtures)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{"main.tf": c.after}
			if c.before != nil {
				files["terraform.tfstate"], files["given/main.tf"] = states[c.before.name], unfolded(c.before.config)
			}
			planJSON, err := e.run(t, files, planCommands...)
			if err == nil {
				err = writePlan(c, planJSON)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
