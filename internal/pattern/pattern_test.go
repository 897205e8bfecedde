package pattern

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPatterns(t *testing.T) {
	matchers := map[string]func(pattern, text string) bool{"Path": Path, "Text": Text, "Address": Address, "Field": Field}
	for _, tc := range []struct {
		matcher, pattern, text string
		want                   bool
	}{
		{"Path", "", "a/b", true},
		{"Path", "infra/*", "infra/db", true},
		{"Path", "infra/*", "infra/db/prod", false},
		{"Path", "infra/**", "infra/db/prod", true},
		{"Path", "a[1]", "a[1]", true},
		{"Path", "a[", "ab", false},
		{"Text", `aws_s3_bucket.b["a"]`, `aws_s3_bucket.b["a"]`, true},
		{"Text", "x.y[0]", "x.y0", false},
		{"Text", "x.old", "x.older", false},
		{"Text", "module.*.db", "module.a.module.b.db", true},
		{"Address", "Deployment/*", "Deployment.apps/shop/web", true},
		{"Address", "Deployment.other/*", "Deployment.apps/shop/web", false},
		{"Address", "aws_s3_object/*", `aws_s3_object.o["a/b"]`, false},
		{"Field", "tags", "tags.Name", true},
		{"Field", "ingress", "ingress[0].port", true},
		{"Field", "tags", "tags_all", false},
	} {
		if got := matchers[tc.matcher](tc.pattern, tc.text); got != tc.want {
			t.Errorf("%s(%q, %q) = %t", tc.matcher, tc.pattern, tc.text, got)
		}
	}
}

func FuzzTextAgreesWithRegexp(f *testing.F) {
	for _, seed := range [][2]string{{"a*a", "a"}, {"*ab*b", "ab"}, {"**", ""}, {"a*b*c", "acbc"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		reference, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil || pattern == "" || !utf8.ValidString(text) {
			t.Skip()
		}
		if got := Text(pattern, text); got != reference.MatchString(text) {
			t.Errorf("Text(%q, %q) = %t", pattern, text, got)
		}
	})
}
