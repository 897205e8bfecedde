package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/plan"
)

func findingOf(v Verdict, rule string) (Finding, bool) {
	i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Rule == rule && f.Effect != EffectWarn })
	if i < 0 {
		return Finding{}, false
	}
	return v.Findings[i], true
}

func TestAWeakerDenyIsNamed(t *testing.T) {
	denying := func(statement string) string {
		return `'policy':` + quotedJSON(`{'Statement':[{'Effect':'Deny',`+statement+`}]}`)
	}
	before := denying(`'Principal':'*','Action':['s3:Delete*','s3:Put*'],'Resource':'a/*'`)
	for after, weaker := range map[string]bool{
		`'policy':''`: true,
		denying(`'Principal':'*','Action':'s3:Put*','Resource':'a/*'`):                            true,
		denying(`'Principal':'*','Action':'s3:*','Resource':'a/b'`):                               true,
		denying(`'Principal':{'AWS':'1'},'Action':'*','Resource':'*'`):                            true,
		denying(`'Principal':'*','Action':'*','Resource':'*','Condition':{'Bool':{'k':'v'}}`):     true,
		denying(`'Principal':'*','Action':'S3:*','Resource':'*'`):                                 false,
		denying(`'Sid':'New','Principal':'*','Action':['s3:Put*','s3:Delete*'],'Resource':'a/*'`): false,
	} {
		v := judge(true, update("aws_s3_bucket", before, after))
		if _, found := findingOf(v, "deny-weakened"); found != weaker || classes(v) != "iam" {
			t.Errorf("%s: want weaker to be %t, got %v", after, weaker, v.Findings)
		}
	}
}

func TestFederatedTrust(t *testing.T) {
	const github, cluster = "token.actions.githubusercontent.com", "oidc.eks.example.com/id/A1"
	for _, tc := range []struct{ issuer, operator, claim, value, want string }{
		{github, "StringEquals", "aud", "sts.amazonaws.com", "public-federation"},
		{github, "StringLike", "sub", "*", "public-federation"},
		{github, "StringLike", "sub", "repo:example*", "public-federation"},
		{github, "StringLike", "sub", "repo:*/shop:*", "public-federation"},
		{github, "StringNotEquals", "sub", "repo:example/shop", "public-federation"},
		{github, "StringLike", "sub", "repo:example/*", ""},
		{github, "ForAllValues:StringEquals", "sub", "repo:example/shop:environment:prod", ""},
		{github, "StringEquals", "repository_owner_id", "12", ""},
		{"app.terraform.io", "StringLike", "sub", "organization:example:*", ""},
		{cluster, "StringEquals", "aud", "sts.amazonaws.com", "trust-any-subject"},
		{cluster, "StringLike", "sub", "system:serviceaccount:*:*", "trust-any-subject"},
		{cluster, "StringLike", "sub", "system:serviceaccount:shop:*", ""},
	} {
		v := judge(true, create("aws_iam_role", `'assume_role_policy':`+document(fmt.Sprintf(
			`'Principal':{'Federated':'arn:aws:iam::1:oidc-provider/%s'},'Condition':{'%s':{'%[1]s:%[3]s':'%[4]s'}}`, tc.issuer, tc.operator, tc.claim, tc.value))))
		var got []string
		for _, f := range v.Findings {
			if f.Rule != "iam-change" {
				got = append(got, f.Rule)
			}
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestAReplacementNamesItsCause(t *testing.T) {
	forced, tainted := change(plan.Replace, "aws_db_instance", ``, ``), change(plan.Replace, "aws_db_instance", ``, ``)
	forced.ForcedBy, tainted.Reason = []string{"db_name", "engine"}, "it is tainted"
	for want, c := range map[string]plan.Change{"forced by db_name, engine": forced, "it is tainted": tainted} {
		if f, _ := findingOf(judge(true, c), "stateful-replace"); !strings.Contains(f.Message, want) {
			t.Errorf("want %q in %q", want, f.Message)
		}
	}
}

func TestAnUnknownInABlock(t *testing.T) {
	const key = "rule.default.key"
	c := update("acme_widget", `'rule':[{'default':[{'kind':'a'}]}]`, `'rule':[{'default':[{'kind':'a','key':!}]}]`)
	if providerChooses(&c, key) {
		t.Error("a block that the configuration does not show may be dynamic, and set it")
	}
	if c.Constant = []string{"rule.default.kind"}; !providerChooses(&c, key) {
		t.Error("the only block is static, and does not set it")
	}
	if c.After = value(`'rule':[{'default':[{'kind':'a'}]},{'default':[{'key':!}]}]`); providerChooses(&c, key) {
		t.Error("a second block may be dynamic")
	}
}

func TestRenames(t *testing.T) {
	const volume = "aws_ebs_volume"
	at := func(address string, c plan.Change) plan.Change {
		c.Address = strings.Replace(address, "@", volume+".", 1)
		return c
	}
	gone := func(address, values string) plan.Change { return at(address, remove(volume, values)) }
	made := func(address, values string) plan.Change { return at(address, create(volume, values+`,'id':!`)) }
	for name, tc := range map[string]struct {
		changes []plan.Change
		want    string
	}{
		"one":                {[]plan.Change{gone("@a", `'size':1,'id':'i'`), made("@b", `'size':1`)}, "@a>@b"},
		"another name":       {[]plan.Change{gone("@a", `'name':'x','a':1,'b':1,'c':1,'d':1`), made("@b", `'name':'y','a':1,'b':1,'c':1,'d':1`)}, ""},
		"other values":       {[]plan.Change{gone("@a", `'size':1,'type':'x'`), made("@b", `'size':2,'type':'y'`)}, ""},
		"count to for_each":  {[]plan.Change{gone("@a[0]", `'name':'y'`), gone("@a[1]", `'name':'x'`), made(`@a["x"]`, `'name':'x'`), made(`@a["y"]`, `'name':'y'`)}, `@a[0]>@a["y"] @a[1]>@a["x"]`},
		"told apart by tags": {[]plan.Change{gone("@a", `'tags':{'n':'1'}`), gone("@b", `'tags':{'n':'2'}`), made("@c", `'tags':{'n':'2'}`)}, "@b>@c"},
		"into a module":      {[]plan.Change{gone("@a", `'size':1`), gone("@b", `'size':1`), made("module.m.@a", `'size':1`), made("module.m.@b", `'size':1`)}, "@a>module.m.@a @b>module.m.@b"},
		"no telling which":   {[]plan.Change{gone("@a", `'size':1`), gone("@b", `'size':1`), made("@c", `'size':1`)}, ""},
	} {
		moves := renames(tc.changes)
		var got []string
		for _, from := range slices.Sorted(maps.Keys(moves)) {
			got = append(got, strings.ReplaceAll(from+">"+moves[from], volume+".", "@"))
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
	f, _ := findingOf(judge(true, gone("@a", `'size':1`), made("@b", `'size':1`)), "stateful-delete")
	if !strings.Contains(f.Fix, "moved block with from = aws_ebs_volume.a and to = aws_ebs_volume.b.") {
		t.Errorf("got the fix %q", f.Fix)
	}
}

// Each resource is renamed, which is the most that one change must know of the others.
func BenchmarkJudgeRenames(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		var changes []plan.Change
		for i := range size / 2 {
			values := fmt.Sprintf(`'name':'q%d','delay_seconds':5`, i)
			old, fresh := remove("aws_sqs_queue", values), create("aws_sqs_queue", values)
			old.Address, fresh.Address = fmt.Sprintf("%s[%d]", old.Address, i), fmt.Sprintf(`%s["q%d"]`, fresh.Address, i)
			changes = append(changes, old, fresh)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				judge(true, changes...)
			}
		})
	}
}
