package report

import (
	"bytes"
	"os"
	"testing"

	"github.com/pandu-ops/pandu/internal/policy"
)

func TestTheRulesPageIsUpToDate(t *testing.T) {
	const page = "../../docs/rules.md"
	var want bytes.Buffer
	if err := (Rules{policy.Rules()}).WriteMarkdown(&want); err != nil {
		t.Fatal(err)
	}
	if os.Getenv("PANDU_WRITE_DOCS") != "" {
		if err := os.WriteFile(page, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(page); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("docs/rules.md is out of date; run `make docs` (%v)", err)
	}
}
