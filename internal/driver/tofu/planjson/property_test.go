package planjson

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pandu-ops/pandu/internal/plan"
)

// The seed is fixed, so that a failure repeats; -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func stored(t rapid.TB, p *plan.Plan) (string, *plan.Plan) {
	t.Helper()
	var back plan.Plan
	data, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(data), &back
}

// tree is generated JSON: a leaf's text, a list's items or an object's members.
type tree struct {
	leaf  string
	keys  []string
	items []tree
}

// secretSlot stands wherever the generated plan has its secret.
const secretSlot = "<secret>"

func drawTree(t *rapid.T, depth int) tree {
	switch rapid.IntRange(0, min(depth, 2)).Draw(t, "kind") {
	case 0:
		return tree{leaf: rapid.SampledFrom([]string{`null`, `true`, `1`, `2.5`, `""`, `"é\n"`, `"` + secretSlot + `"`, `"a ` + secretSlot + ` b"`}).Draw(t, "leaf")}
	case 1:
		var list tree
		for range rapid.IntRange(0, 3).Draw(t, "length") {
			list.items = append(list.items, drawTree(t, depth-1))
		}
		return list
	}
	return drawObject(t, depth, "a", "b.c", "$unknown", "", secretSlot)
}

func drawObject(t *rapid.T, depth int, keys ...string) tree {
	object := tree{keys: rapid.SliceOfNDistinct(rapid.SampledFrom(keys), 1, len(keys), rapid.ID).Draw(t, "keys")}
	for range object.keys {
		object.items = append(object.items, drawTree(t, depth-1))
	}
	return object
}

func (n tree) text(reversed bool) string {
	if n.leaf != "" {
		return n.leaf
	}
	parts := make([]string, len(n.items))
	for i, item := range n.items {
		if parts[i] = item.text(reversed); n.keys != nil {
			parts[i] = strconv.Quote(n.keys[i]) + ":" + parts[i]
		}
	}
	if n.keys == nil {
		return "[" + strings.Join(parts, ",") + "]"
	}
	if reversed {
		slices.Reverse(parts)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// drawPlan returns a way to write one plan. Written again, it has its keys and
// changes in another order, a no-op more and another timestamp.
func drawPlan(t *rapid.T) func(secret string, again bool) *plan.Plan {
	var changes [2][]string
	for i := range rapid.IntRange(1, 3).Draw(t, "changes") {
		before, after := drawObject(t, 3, "x", "y", "z"), drawObject(t, 3, "x", "y", "z")
		marks := rapid.SampledFrom([]string{`"after_unknown":{}`, `"after_unknown":{"x":true}`, `"after_unknown":{"y":[true]}`, `"after_sensitive":{"z":true}`}).Draw(t, "marks")
		for form := range changes {
			changes[form] = append(changes[form], fmt.Sprintf(`{"address":"a.r%d","type":"a","change":{"actions":["update"],"before":%s,"after":%s,%s}}`,
				i, before.text(form == 1), after.text(form == 1), marks))
		}
	}
	changes[1] = append(changes[1], `{"address":"a.same","type":"a","change":{"actions":["no-op"],"before":{"x":1},"after":{"x":1}}}`)
	slices.Reverse(changes[1])
	return func(secret string, again bool) *plan.Plan {
		list := changes[0]
		if again {
			list = changes[1]
		}
		text := planOf(fmt.Sprintf(`"timestamp":"%t","resource_changes":[%s],"variables":{"v":{"value":%q}},
			"configuration":{"root_module":{"variables":{"v":{"sensitive":true}}}}`, again, strings.Join(list, ","), secretSlot))
		p, err := Read(strings.NewReader(strings.ReplaceAll(text, secretSlot, secret)), "plan.json")
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
}

func TestTwoPlansOfOneChangeAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		write := drawPlan(t)
		first, second := write("CANARY-1", false), write("CANARY-1", true)
		if first.Digest(nil) != second.Digest(nil) || first.SecretMAC(nil, nil) != second.SecretMAC(nil, nil) {
			t.Fatalf("they differ: %q", plan.Compare(first, second, nil))
		}
	})
}

func TestAStoredPlanKeepsItsDigestAndNoSecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPlan(t)("CANARY-1", false)
		text, back := stored(t, p)
		if strings.Contains(text, "CANARY") || back.Digest(nil) != p.Digest(nil) {
			t.Fatalf("stored as %s; differences: %q", text, plan.Compare(p, back, nil))
		}
	})
}

func TestTheDigestSaysNothingOfASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		write := drawPlan(t)
		// These sort on opposite sides of every other key.
		if first, second := write("!first-secret", false), write("~second-secret", false); first.Digest(nil) != second.Digest(nil) {
			t.Fatalf("it depends on the secret: %q", plan.Compare(first, second, nil))
		}
	})
}
