package planjson

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhereASecretComesFrom(t *testing.T) {
	const fromVariable = `{'references':['local.anything']}`
	for name, tc := range map[string]struct{ before, after, sensitive, expressions, want string }{
		"a variable":            {`null`, `{'password':'CANARY-value'}`, `{'password':true}`, `{'password':` + fromVariable + `}`, "[] [password]"},
		"one that was there":    {`{'password':'CANARY-value'}`, `{'password':'CANARY-value','size':2}`, `{'password':true}`, `{}`, "[] []"},
		"inside a document":     {`null`, `{'secret_string':'{p: CANARY-value}'}`, `{'secret_string':true}`, `{}`, "[] [secret_string]"},
		"unmarked, in a map":    {`null`, `{'env':{'DB_PASSWORD':'CANARY-value'}}`, `{}`, `{}`, "[] [env]"},
		"generated":             {`null`, `{'password':'CANARY-other'}`, `{'password':true}`, `{'password':` + fromVariable + `}`, "[] []"},
		"the name of a secret":  {`null`, `{'secret':'orders'}`, `{}`, `{}`, "[] []"},
		"constant, in a block":  {`null`, `{'user':[{'password':'CANARY-c'}]}`, `{'user':[{'password':true}]}`, `{'user':[{'password':{'constant_value':'CANARY-c'}}]}`, "[user.password] []"},
		"constant, write-only":  {`null`, `{}`, `{}`, `{'password_wo':{'constant_value':'CANARY-c'}}`, "[password_wo] []"},
		"write-only and absent": {`null`, `{}`, `{}`, `{'password_wo':{'constant_value':null}}`, "[] []"},
	} {
		text := fmt.Sprintf(`{'format_version':'1.2','planned_values':{},'variables':{'db_password':{'value':'CANARY-value'},'name':{'value':'orders'}},
			'resource_changes':[{'address':'a_b.c','type':'a_b','action_reason':'replace_because_tainted',
				'change':{'actions':['delete','create'],'before':%s,'after':%s,'after_sensitive':%s}}],
			'configuration':{'root_module':{'resources':[{'address':'a_b.c','expressions':%s}]}}}`, tc.before, tc.after, tc.sensitive, tc.expressions)
		p, err := Read(strings.NewReader(strings.ReplaceAll(text, "'", `"`)), name)
		if err != nil {
			t.Fatal(err)
		}
		if c := p.Changes[0]; fmt.Sprint(c.Literal, c.FromVariable) != tc.want || c.Reason != "it is tainted" {
			t.Errorf("%s: got %v %v, %q; want %s", name, c.Literal, c.FromVariable, c.Reason, tc.want)
		}
	}
}
