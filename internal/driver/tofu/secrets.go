package tofu

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

var (
	secretName = regexp.MustCompile(`(?i)^TF_TOKEN_|^TF_ENCRYPTION$|(secret|token|passw(or)?d|passphrase|credentials?|auth|` +
		`(api|access|private|secret|client|encryption|customer)_?key)(_?(data|pem|json|string|value))?$`)
	urlPassword = regexp.MustCompile(`://[^/\s:@]*:(\S+)@`)
)

// urlCredentials finds a login, or a key in the query, in a module's source.
// An engine quotes the source in full when a download fails.
var urlCredentials = regexp.MustCompile(`(https?://|://[^/\s:@]*:)[^/\s"]+(@)|([?&](?:sshkey|\w*(?:secret|token))=)[^&\s"']+`)

func maskURLCredentials(text string) string {
	return urlCredentials.ReplaceAllString(text, "${1}${3}"+plan.Mask+"${2}")
}

// minGuessedSecret keeps a placeholder such as "test", under a secret's name,
// from masking every value that happens to contain it.
const minGuessedSecret = 8

// secretsAmong guesses which environment variables or settings are secret.
func secretsAmong(values map[string]string) []string {
	var found []string
	for name, value := range values {
		if secretName.MatchString(name) && len(value) >= minGuessedSecret && !namesFile(value) {
			found = append(found, value)
		}
		if match := urlPassword.FindStringSubmatch(value); match != nil && len(match[1]) >= minGuessedSecret {
			unescaped, _ := url.PathUnescape(match[1]) // It is empty if the password was not escaped.
			found = append(found, match[1], unescaped)
		}
		for _, match := range loginSetting.FindAllStringSubmatch(value, -1) {
			if !strings.HasPrefix(match[0], "user") && len(match[1]) >= minGuessedSecret {
				found = append(found, strings.Trim(match[1], "'"))
			}
		}
	}
	return found
}

func namesFile(value string) bool {
	_, err := os.Stat(value)
	return filepath.IsAbs(value) && err == nil
}

// stateSnapshot is the part of a state file that pandu reads.
type stateSnapshot struct {
	Lineage string `json:"lineage"`
	Serial  uint64 `json:"serial"`
	Outputs map[string]struct {
		Value     json.RawMessage `json:"value"`
		Sensitive bool            `json:"sensitive"`
	} `json:"outputs"`
	Resources []struct {
		Instances []struct {
			Attributes map[string]json.RawMessage `json:"attributes"`
			Sensitive  [][]pathStep               `json:"sensitive_attributes"`
		} `json:"instances"`
	} `json:"resources"`
}

type pathStep struct {
	Value json.RawMessage `json:"value"`
}

// stateSecrets returns the values that a state marks as sensitive, or keeps
// under a secret's name. A state that cannot be read yields none.
func stateSecrets(data []byte) []string {
	var state stateSnapshot
	_ = json.Unmarshal(data, &state) // What did decode is still of use.
	var found []string
	for _, output := range state.Outputs {
		if output.Sensitive {
			found = append(found, jsonStrings(output.Value)...)
		}
	}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			for name, value := range instance.Attributes {
				var text string
				if json.Unmarshal(value, &text) == nil {
					found = append(found, secretsAmong(map[string]string{name: text})...)
				}
			}
			for _, steps := range instance.Sensitive {
				// The whole attribute is taken: too much is masked rather than too little.
				var name string
				if len(steps) > 0 && json.Unmarshal(steps[0].Value, &name) == nil {
					found = append(found, jsonStrings(instance.Attributes[name])...)
				}
			}
		}
	}
	return found
}

// jsonStrings returns the strings in a value of a state, however deep.
func jsonStrings(value json.RawMessage) []string {
	var (
		text   string
		list   []json.RawMessage
		object map[string]json.RawMessage
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		return []string{text}
	case json.Unmarshal(value, &object) == nil:
		if len(object) == 2 && object["type"] != nil && object["value"] != nil {
			return jsonStrings(object["value"]) // A value of no fixed type is stored beside its type.
		}
		for _, item := range object {
			list = append(list, item)
		}
	case json.Unmarshal(value, &list) != nil:
		return nil
	}
	var found []string
	for _, item := range list {
		found = append(found, jsonStrings(item)...)
	}
	return found
}
