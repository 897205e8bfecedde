package tofu

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

const defaultWorkspace = "default"

func workspace(unit config.Unit) string {
	return cmp.Or(unit.Tofu.Workspace, unit.Env["TF_WORKSPACE"], defaultWorkspace)
}

// identifier is a backend setting that helps to say which state is meant.
type identifier struct {
	setting  string
	required bool
	// fallback is the backend's default, which is left out of a target.
	fallback string
	// env is the variable that the backend reads when the setting is absent.
	env string
}

var cloudIdentifiers = []identifier{
	{setting: "hostname", fallback: "app.terraform.io", env: "TF_CLOUD_HOSTNAME"},
	{setting: "organization", required: true, env: "TF_CLOUD_ORGANIZATION"},
	{setting: "workspaces.name"},
	{setting: "workspaces.prefix"},
}

var identifiers = map[string][]identifier{
	"azurerm": {{setting: "storage_account_name", required: true}, {setting: "container_name", required: true}, {setting: "key", required: true}},
	"cloud":   cloudIdentifiers,
	"consul":  {{setting: "address", env: "CONSUL_HTTP_ADDR"}, {setting: "datacenter"}, {setting: "path", required: true}},
	"cos":     {{setting: "bucket", required: true}, {setting: "prefix"}, {setting: "key", fallback: stateFile}},
	"gcs":     {{setting: "bucket", required: true}, {setting: "prefix"}},
	"http":    {{setting: "address", required: true, env: "TF_HTTP_ADDRESS"}},
	"kubernetes": {
		{setting: "host"}, {setting: "config_context"},
		{setting: "namespace", fallback: "default", env: "KUBE_NAMESPACE"}, {setting: "secret_suffix", required: true},
	},
	"oci": {{setting: "namespace", required: true}, {setting: "bucket", required: true}, {setting: "key", fallback: stateFile}},
	"oss": {{setting: "bucket", required: true}, {setting: "prefix", fallback: "env:"}, {setting: "key", fallback: stateFile}},
	"pg": {
		{setting: "conn_str", required: true, env: "PG_CONN_STR"},
		{setting: "schema_name", fallback: "terraform_remote_state", env: "PG_SCHEMA_NAME"},
		{setting: "table_name", fallback: "states", env: "PG_TABLE_NAME"},
	},
	"remote": cloudIdentifiers,
	"s3":     {{setting: "endpoint"}, {setting: "endpoints.s3"}, {setting: "bucket", required: true}, {setting: "key", required: true}},
}

// target names a state, as in "s3 bucket=b key=k". It is empty for a state in
// the store, and where a setting that matters is unknown.
func target(backend tfconfig.Backend, workspace string, env map[string]string) string {
	if backend.Type == "local" {
		if location, known := localState(backend, workspace); known && filepath.IsAbs(location) {
			return "local path=" + path.Clean(filepath.ToSlash(location))
		}
		return ""
	}
	backend, workspace = canonical(backend, workspace)
	parts := []string{backend.Type}
	for _, id := range identifiersOf(backend) {
		outer, _, _ := strings.Cut(id.setting, ".")
		value := cmp.Or(backend.Settings[id.setting], env[id.env])
		if backend.Unknown[id.setting] || backend.Unknown[outer] || value == "" && id.required {
			return ""
		}
		if value != "" && value != id.fallback {
			parts = append(parts, id.setting+"="+withoutCredentials(value))
		}
	}
	if workspace != defaultWorkspace {
		parts = append(parts, "workspace="+workspace)
	}
	return strings.Join(parts, " ")
}

// identifiersOf takes, for a backend newer than pandu, all that is not a secret.
func identifiersOf(backend tfconfig.Backend) []identifier {
	if known, ok := identifiers[backend.Type]; ok {
		return known
	}
	var all []identifier
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(backend.Settings)), slices.Sorted(maps.Keys(backend.Unknown))) {
		if !secretName.MatchString(name) {
			all = append(all, identifier{setting: name})
		}
	}
	return all
}

// canonical gives one spelling to a state that can be reached in several ways.
func canonical(backend tfconfig.Backend, workspace string) (tfconfig.Backend, string) {
	settings := maps.Clone(backend.Settings)
	backend.Settings = settings
	switch backend.Type {
	case "s3":
		if backend.Unknown["workspace_key_prefix"] && workspace != defaultWorkspace {
			delete(settings, "key")
		} else if settings["key"] != "" && workspace != defaultWorkspace {
			settings["key"] = path.Join(cmp.Or(settings["workspace_key_prefix"], "env:"), workspace, settings["key"])
		}
		return backend, defaultWorkspace
	case "gcs":
		settings["prefix"] = strings.Trim(settings["prefix"], "/")
	case "cloud", "remote":
		backend.Type = "cloud"
		if settings["workspaces.name"] == "" && workspace != defaultWorkspace {
			settings["workspaces.name"] = settings["workspaces.prefix"] + workspace
			delete(settings, "workspaces.prefix")
		}
		return backend, defaultWorkspace
	}
	return backend, workspace
}

// loginSetting finds who logs in, in a connection string of KEY=VALUE pairs.
var loginSetting = regexp.MustCompile(`\b(?:user|\w*password)\s*=\s*('(?:[^'\\]|\\.)*'|\S*)\s*`)

func withoutCredentials(value string) string {
	address, err := url.Parse(value)
	if err != nil || address.Host == "" && address.Scheme == "" {
		return strings.TrimSpace(loginSetting.ReplaceAllString(urlPassword.ReplaceAllString(value, "://"), ""))
	}
	query := address.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return name == "user" || secretName.MatchString(name) })
	address.User, address.RawQuery = nil, query.Encode()
	return address.String()
}
