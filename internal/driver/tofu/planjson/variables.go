package planjson

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// variableTexts are the strings that the root module's variables hold. Going by
// value follows a variable through any number of locals and modules. An
// ephemeral one is in no plan.
type variableTexts struct {
	all map[string]bool
	// secret holds those that are also looked for inside a longer text.
	secret []string
}

func (d *document) variableTexts() variableTexts {
	const shortest, mostSecrets = 8, 64
	texts := variableTexts{all: map[string]bool{}}
	for name, variable := range d.variables.Members() {
		eachString(name, variable.Get("value"), func(key string, v plan.Value) {
			texts.all[v.Text()] = true
			if len(v.Text()) >= shortest && len(texts.secret) < mostSecrets && (isPasswordName(key) || slices.Contains(d.sensitiveVariables, name)) {
				texts.secret = append(texts.secret, v.Text())
			}
		})
	}
	return texts
}

// storedBy lists the attributes in which a change newly puts a variable's secret into the state.
func (t variableTexts) storedBy(c *plan.Change) []string {
	if len(t.all) == 0 {
		return nil
	}
	var names []string
	for name, value := range c.After.Members() {
		eachString(name, value, func(key string, v plan.Value) {
			if t.isSecret(key, v) && !holdsString(c.Before.Get(name), v.Text()) {
				names = append(names, name)
			}
		})
	}
	return slices.Compact(names)
}

func (t variableTexts) isSecret(key string, v plan.Value) bool {
	if !v.IsSensitive() {
		return t.all[v.Text()] && isPasswordName(key) && plan.IsNamedSecret(key, v.Text())
	}
	return plan.IsNamedSecret(key, v.Text()) &&
		(t.all[v.Text()] || slices.ContainsFunc(t.secret, func(secret string) bool { return strings.Contains(v.Text(), secret) }))
}

func isPasswordName(name string) bool {
	return plan.IsSecretName(name) && strings.Contains(strings.ToLower(name), "pass")
}

func holdsString(v plan.Value, text string) (found bool) {
	eachString("", v, func(_ string, s plan.Value) { found = found || s.Text() == text })
	return found
}

// eachString visits the strings that are not empty, each with its nearest key.
func eachString(key string, v plan.Value, visit func(key string, v plan.Value)) {
	switch v.Kind() {
	case plan.KindString:
		if v.Text() != "" {
			visit(key, v)
		}
	case plan.KindList:
		for i := range v.Len() {
			eachString(key, v.Index(i), visit)
		}
	default:
		for name, member := range v.Members() {
			eachString(name, member, visit)
		}
	}
}
