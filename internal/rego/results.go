package rego

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	opa "github.com/open-policy-agent/opa/v1/rego"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
)

// read turns the values of the rules into results. What conftest would take for a
// pass, such as `deny := true`, is not taken for one here.
func (s *Set) read(values opa.Vars, document plan.Document) (results []policy.Custom, err error) {
	for i, r := range s.rules {
		defined, _ := values["rule"+strconv.Itoa(i)].([]any)
		if excepted, _ := values["excepted"+strconv.Itoa(i)].([]any); len(defined) == 0 || len(excepted) > 0 || defined[0] == false {
			continue
		}
		items, isList := defined[0].([]any)
		if defined[0] == true && r.effect == policy.EffectApprove {
			continue // A policy from before pandu may have its own use for the name.
		}
		if !isList {
			items = defined
		}
		for _, item := range items {
			result, err := r.result(item)
			if err != nil {
				return nil, err
			}
			if result.Address = cmp.Or(result.Address, document.Address); result.File == "" && document.Address != "" {
				result.File, result.Line = document.File, document.Line
			}
			if result.Message != "" {
				results = append(results, result)
			}
		}
	}
	return results, nil
}

func (r rule) result(item any) (policy.Custom, error) {
	result := policy.Custom{Rule: r.String(), Effect: r.effect, Policy: diag.Location(r.at.File, 0)}
	malformed := func(what string) error {
		return diag.At(r.at.File, r.at.Row, "policy-failed", fmt.Sprintf("%s gave %s, so there is no verdict.", r, what),
			`Give a message, or an object such as {"msg": "…"}. An approve rule adds "team", and may add "count".`)
	}
	switch item := item.(type) {
	case string:
		if result.Message = item; r.effect == policy.EffectApprove && item != "" && !strings.Contains(item, " ") {
			return r.result(map[string]any{"team": item})
		}
	case bool:
		result.Message = r.String() + " is true."
	case map[string]any:
		var isText bool
		if result.Message, isText = item["msg"].(string); !isText && r.effect != policy.EffectApprove {
			return result, malformed(`an object with no "msg"`)
		}
		result.Address, _ = item["address"].(string)
		if at, located := item["_loc"].(map[string]any); located {
			result.File, _ = at["file"].(string)
			result.Line = whole(at["line"])
		}
		if r.effect == policy.EffectApprove {
			result.Team, _ = item["team"].(string)
			if result.Count = whole(item["count"]); result.Team == "" || item["count"] != nil && result.Count < 1 {
				return result, malformed(`an object with no "team", or with a "count" under 1`)
			}
			result.Message = cmp.Or(result.Message, r.String()+" asks for the approval of "+result.Team+".")
		}
	default:
		return result, malformed("something that is no message")
	}
	return result, nil
}

func whole(value any) int {
	number, _ := value.(json.Number)
	n, _ := strconv.Atoi(number.String())
	return n
}
