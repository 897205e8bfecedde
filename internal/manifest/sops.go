package manifest

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
)

var sopsValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]$`)

// Encrypted reports whether SOPS has encrypted an object. Some of its values may
// still be in the clear.
func Encrypted(object *unstructured.Unstructured) bool {
	mac, _, _ := unstructured.NestedString(object.Object, "sops", "mac")
	return strings.HasPrefix(mac, "ENC[")
}

// Decrypt returns a copy of an object with its values in the clear and no sops
// key. Each value is authenticated with its path. The MAC of the whole file is
// not checked, since rendering changes what it covers.
func Decrypt(object *unstructured.Unstructured, env map[string]string) (*unstructured.Unstructured, error) {
	opened := object.DeepCopy()
	if !Encrypted(object) {
		return opened, nil
	}
	key, err := dataKey(object, env)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err == nil {
		delete(opened.Object, "sops")
		_, err = decryptValue(block, opened.Object, "")
	}
	if err != nil {
		return nil, diag.New("sops-damaged", fmt.Sprintf("%s cannot be decrypted: %v.", IDOf(object), err),
			"Edit encrypted files only with sops, and do not move or rename their values.")
	}
	return opened, nil
}

func getenv(env map[string]string, name string) string { return cmp.Or(env[name], os.Getenv(name)) }

func dataKey(object *unstructured.Unstructured, env map[string]string) ([]byte, error) {
	metadata, _ := object.Object["sops"].(map[string]any)
	entries, _ := metadata["age"].([]any)
	if groups, _ := metadata["key_groups"].([]any); len(groups) == 1 {
		group, _ := groups[0].(map[string]any)
		entries, _ = group["age"].([]any)
	}
	if len(entries) == 0 {
		return nil, diag.New("sops-unsupported", fmt.Sprintf("%s is not encrypted for an age key in a single key group.", IDOf(object)),
			"Add an age recipient to .sops.yaml, and run `sops updatekeys` on the file.")
	}
	identities, err := ageIdentities(env)
	if err != nil {
		return nil, err
	}
	var recipients []string
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		recipient, _ := fields["recipient"].(string)
		sealed, _ := fields["enc"].(string)
		recipients = append(recipients, recipient)
		if reader, err := age.Decrypt(armor.NewReader(strings.NewReader(sealed)), identities...); err == nil {
			if key, err := io.ReadAll(reader); err == nil {
				return key, nil
			}
		}
	}
	return nil, diag.New("sops-no-key", fmt.Sprintf("None of the %d age keys at hand opens %s, which is encrypted for %s.", len(identities), IDOf(object), strings.Join(recipients, ", ")),
		"Set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE to the key of one of them.")
}

func ageIdentities(env map[string]string) ([]age.Identity, error) {
	type keys struct{ origin, text string }
	sources := []keys{{"SOPS_AGE_KEY", strings.ReplaceAll(getenv(env, "SOPS_AGE_KEY"), " AGE-SECRET-KEY-", "\nAGE-SECRET-KEY-")}}
	if file := getenv(env, "SOPS_AGE_KEY_FILE"); file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			// The name is not quoted: people put the key itself there by mistake.
			return nil, diag.New("sops-no-key", "The file that SOPS_AGE_KEY_FILE names cannot be read.", "Set it to the path of a file made by age-keygen.")
		}
		sources = append(sources, keys{"SOPS_AGE_KEY_FILE", string(textfile.Decode(data))})
	}
	userDir, _ := os.UserConfigDir()
	if dir := cmp.Or(getenv(env, "XDG_CONFIG_HOME"), userDir); dir != "" {
		file := filepath.Join(dir, "sops", "age", "keys.txt")
		data, _ := os.ReadFile(file) // It is optional.
		sources = append(sources, keys{file, string(textfile.Decode(data))})
	}
	var identities []age.Identity
	var malformed error
	for _, source := range sources {
		if strings.TrimSpace(source.text) == "" {
			continue
		}
		parsed, err := age.ParseIdentities(strings.NewReader(strings.TrimSpace(source.text)))
		if err != nil && malformed == nil {
			malformed = diag.New("sops-no-key", source.origin+" does not hold age keys.", "Give it lines that start with AGE-SECRET-KEY-, as age-keygen writes them.")
		}
		identities = append(identities, parsed...)
	}
	if len(identities) == 0 {
		return nil, malformed
	}
	return identities, nil
}

var errSopsComment = errors.New("a comment stands in place of a value")

// decryptValue works in place. Path is what SOPS authenticates: each key, and a colon.
func decryptValue(block cipher.Block, value any, path string) (any, error) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			var err error
			if value[key], err = decryptValue(block, item, path+key+":"); err != nil {
				return nil, err
			}
		}
	case []any:
		kept := value[:0]
		for _, item := range value {
			item, err := decryptValue(block, item, path)
			if err == nil {
				kept = append(kept, item)
			} else if !errors.Is(err, errSopsComment) {
				return nil, err
			}
		}
		return kept, nil
	case string:
		if strings.HasPrefix(value, "ENC[AES256_GCM,") {
			return decryptText(block, value, path)
		}
	}
	return value, nil
}

func decryptText(block cipher.Block, value, path string) (any, error) {
	damaged := fmt.Errorf("the value of %s was changed or moved after it was encrypted", strings.ReplaceAll(strings.TrimSuffix(path, ":"), ":", "."))
	match := sopsValue.FindStringSubmatch(value)
	if match == nil {
		return nil, damaged
	}
	if match[4] == "comment" {
		return nil, errSopsComment
	}
	data, dataErr := base64.StdEncoding.DecodeString(match[1])
	nonce, nonceErr := base64.StdEncoding.DecodeString(match[2])
	tag, tagErr := base64.StdEncoding.DecodeString(match[3])
	gcm, gcmErr := cipher.NewGCMWithNonceSize(block, len(nonce))
	if errors.Join(dataErr, nonceErr, tagErr, gcmErr) != nil {
		return nil, damaged
	}
	opened, err := gcm.Open(nil, nonce, append(data, tag...), []byte(path))
	if err != nil {
		return nil, damaged
	}
	var typed any = string(opened)
	switch match[4] {
	case "int":
		typed, err = strconv.ParseInt(string(opened), 10, 64)
	case "float":
		typed, err = strconv.ParseFloat(string(opened), 64)
	case "bool":
		typed, err = strconv.ParseBool(string(opened))
	}
	if err != nil {
		return nil, damaged
	}
	return typed, nil
}
