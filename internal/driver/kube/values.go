package kube

import (
	"bytes"
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/plan"
)

var secretFields = []string{"data", "stringData"}

func isSecret(id manifest.ID) bool { return id.Group == "" && id.Kind == "Secret" }

// value is the entry as a plan shows it. A nil entry is null.
func (e *entry) value() plan.Value {
	if e == nil {
		return plan.Value{}
	}
	object := e.object()
	for key, member := range object.Object {
		object.Object[key] = withUnknowns(member, plan.KeyPath("", key), e.varies)
	}
	return valueOf(object)
}

func withUnknowns(value any, path string, varies []string) any {
	if len(varies) == 0 {
		return value
	}
	if slices.Contains(varies, path) {
		return plan.Unknown()
	}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = withUnknowns(member, plan.KeyPath(path, key), varies)
		}
	case []any:
		for i, item := range value {
			value[i] = withUnknowns(item, plan.IndexPath(path, i), varies)
		}
	}
	return value
}

// valueOf marks a Secret's data, and leaves out SOPS's bookkeeping.
func valueOf(object *unstructured.Unstructured) plan.Value {
	if object == nil {
		return plan.Value{}
	}
	// It is never applied, and in a Secret it repeats the data.
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", lastApplied)
	var members []plan.Member
	for key, member := range object.Object {
		value := plan.FromGo(member)
		if key == "sops" && manifest.Encrypted(object) {
			value = plan.Object(plan.Member{Key: "encrypted", Value: plan.Bool(true)})
		} else if isSecret(manifest.IDOf(object)) && slices.Contains(secretFields, key) {
			value = eachSensitive(value)
		}
		members = append(members, plan.Member{Key: key, Value: value})
	}
	return plan.Object(members...)
}

// eachSensitive keeps the keys in view.
func eachSensitive(data plan.Value) plan.Value {
	if data.Kind() != plan.KindObject {
		return data.MarkSensitive()
	}
	var members []plan.Member
	for key, value := range data.Members() {
		members = append(members, plan.Member{Key: key, Value: value.MarkSensitive()})
	}
	return plan.Object(members...)
}

// learn makes an object's secrets known, so that their copies are masked too.
func learn(secrets *plan.Redactor, object plan.Value) {
	secrets.Learn("", object)
	for _, value := range object.Get("data").Members() {
		if decoded, err := base64.StdEncoding.DecodeString(value.Text()); err == nil && value.IsSensitive() {
			secrets.Add(string(decoded))
		}
	}
}

func secretsOf(groups ...[]*entry) *plan.Redactor {
	secrets := plan.NewRedactor()
	for _, e := range slices.Concat(groups...) {
		if isSecret(e.ID) {
			learn(secrets, e.value())
		}
	}
	return secrets
}

const encryptedPrefix = "ENC["

func (e *entry) encrypted() bool {
	return bytes.Contains(e.Body, []byte(encryptedPrefix)) && manifest.Encrypted(e.object())
}

// asStored writes an object as the server keeps it. A Secret's stringData is
// never stored, so a key that was removed from it would otherwise stay.
func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	delete(object.Object, "status")
	if manifest.Encrypted(object) {
		delete(object.Object, "sops")
	}
	for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", lastApplied)
	plain, isMap := object.Object["stringData"].(map[string]any)
	if !isMap || !isSecret(manifest.IDOf(object)) {
		return object
	}
	data, _ := object.Object["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		// What is no string stays, for the server to refuse.
		if text, isText := value.(string); isText {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(plain, key)
		}
	}
	if object.Object["data"] = data; len(plain) == 0 {
		delete(object.Object, "stringData")
	}
	return object
}
