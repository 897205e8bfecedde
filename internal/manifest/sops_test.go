package manifest

import (
	"path/filepath"
	"testing"

	"filippo.io/age"
)

func withoutKeys(t *testing.T) {
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", "")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
}

func TestDecryptAfterKustomize(t *testing.T) {
	withoutKeys(t)
	tree := fixture(t, "sops")
	want := tree.with(files{"app/secret.yaml": tree["clear.yaml"]}).render(t, Source{Dir: "app"}).Objects
	home := files{"sops/age/keys.txt": "# A comment.\r\n" + tree["key.txt"]}.write(t)
	for name, value := range map[string]string{"SOPS_AGE_KEY": tree["key.txt"], "SOPS_AGE_KEY_FILE": filepath.Join(home, "sops/age/keys.txt"), "XDG_CONFIG_HOME": home} {
		var got []Object
		for _, object := range tree.render(t, Source{Dir: "app"}).Objects {
			opened, err := Decrypt(object.Unstructured, map[string]string{name: value})
			must(t, err)
			same(t, [2]bool{true, false}, [2]bool{Encrypted(object.Unstructured), Encrypted(opened)})
			got = append(got, Object{Unstructured: opened})
		}
		same(t, contents(want), contents(got))
	}
}

func TestDecryptRefuses(t *testing.T) {
	withoutKeys(t)
	tree := fixture(t, "sops")
	secret := find(t, tree.render(t, Source{Dir: "app"}).Objects, "Secret")
	other, err := age.GenerateX25519Identity()
	must(t, err)
	for mentions, env := range map[string]map[string]string{
		"None of the 0":     nil,
		"None of the 1":     {"SOPS_AGE_KEY": other.String()},
		"does not hold":     {"SOPS_AGE_KEY": "CANARY-2"},
		"SOPS_AGE_KEY_FILE": {"SOPS_AGE_KEY_FILE": "CANARY-2"},
	} {
		_, err := Decrypt(secret.Unstructured, env)
		refused(t, err, "sops-no-key", mentions)
	}

	values := secret.Object["stringData"].(map[string]any)
	values["moved"] = values["password"]
	_, err = Decrypt(secret.Unstructured, map[string]string{"SOPS_AGE_KEY": tree["key.txt"]})
	refused(t, err, "sops-damaged", "stringData.moved")
}
