package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// valuesFiles merges files that are named from dir. Later ones win.
func (r *renderer) valuesFiles(values map[string]any, dir string, names []string, at Place) (map[string]any, error) {
	for _, name := range names {
		file, err := r.tree.join(dir, name, at)
		if err != nil {
			return nil, err
		}
		data, err := readFile(r.tree, file, at)
		if err != nil {
			return nil, err
		}
		roots, err := documentsOf(file, data)
		if err != nil {
			return nil, err
		}
		if len(roots) > 0 && text(roots[0], "sops", "mac") != "" {
			return nil, diag.At(file, child(roots[0], "sops").Line, "bad-values", "These values are encrypted, and charts are rendered without keys.",
				"Put the secret in a SOPS-encrypted Secret, and give the chart its name.")
		}
		more, err := loader.LoadValues(bytes.NewReader(textfile.Decode(data)))
		if err != nil {
			return nil, diag.At(file, 1, "bad-values", "This file is not a mapping of values.", "Write it as keys and values.")
		}
		values = loader.MergeMaps(values, more)
	}
	return values, nil
}

func setValues(values map[string]any, set map[string]string, at Place) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		value := set[key]
		// Each key has one value, so outside a {list} a comma is only a comma.
		if !strings.HasPrefix(value, "{") {
			value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
		}
		if strvals.ParseInto(key+"="+value, values) != nil {
			return at.fault("bad-values", fmt.Sprintf("The value %q cannot be set.", key), "Write it as for Helm's --set, or move it to a values file.")
		}
	}
	return nil
}

var (
	schemaFault = regexp.MustCompile(`(?m)^\s*- at '([^']*)': (.*)$`)
	// valueless matches the validator's messages that do not quote the value.
	valueless = regexp.MustCompile(`^(got \w+, want [\w ,]+|missing propert.*|additional propert.*|value must be .*)$`)
)

func validateValues(loaded *chart.Chart, values common.Values, at Place) error {
	for each := range charts(loaded) {
		var schema any
		if json.Unmarshal(each.Schema, &schema) == nil && namesFile(schema, false) {
			return at.fault("outside-tree", fmt.Sprintf("The values.schema.json of %s refers to a file on this machine.", each.Name()), "Move what it refers to into its $defs.")
		}
	}
	err := util.ValidateAgainstSchema(loaded, values)
	if err == nil {
		return nil
	}
	var faults []string
	for _, match := range schemaFault.FindAllStringSubmatch(err.Error(), -1) {
		problem := "not accepted"
		if valueless.MatchString(match[2]) {
			problem = match[2]
		}
		faults = append(faults, fmt.Sprintf("/%s: %s", strings.TrimPrefix(match[1], "/"), problem))
	}
	if len(faults) == 0 {
		faults = []string{redact(strings.Join(strings.Fields(err.Error()), " "))}
	}
	slices.Sort(faults)
	return at.fault("bad-values", "The values do not fit the chart's schema: "+strings.Join(faults, "; ")+".", "Change them to what values.schema.json allows.")
}

// namesFile reports whether a schema would have the validator open a file. With
// no URL as its base, a relative reference does.
func namesFile(schema any, based bool) bool {
	switch schema := schema.(type) {
	case []any:
		return slices.ContainsFunc(schema, func(item any) bool { return namesFile(item, based) })
	case map[string]any:
		id, _ := schema["$id"].(string)
		based = based || strings.HasPrefix(id, "http")
		for key, value := range schema {
			if target, ok := value.(string); ok && slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"}, key) {
				elsewhere := target == "" || target[0] == '#' || strings.HasPrefix(target, "urn:") || strings.HasPrefix(target, "http://") || strings.HasPrefix(target, "https://")
				if strings.HasPrefix(strings.ToLower(target), "file:") || !elsewhere && !based {
					return true
				}
			}
			if namesFile(value, based) {
				return true
			}
		}
	}
	return false
}
