package manifest

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/helmpath"
)

// fetchChart returns a remote chart's archive, and records what it was.
func (r *renderer) fetchChart(ctx context.Context, repo, name, version string, at Place) ([]byte, error) {
	address := strings.TrimPrefix(strings.TrimSuffix(repo, "/")+"/"+name, "/")
	key := strings.TrimSpace(address + " " + version)
	if data, done := r.archives[key]; done {
		return data, nil
	}
	var data []byte
	var err error
	switch {
	case strings.HasPrefix(address, "oci://"):
		data, version, err = r.pullChart(ctx, address, version)
	case repo == "":
		data, err = download(ctx, http.DefaultClient, address, nil)
	default:
		data, version, err = r.downloadChart(ctx, repo, name, version)
	}
	if err != nil {
		return nil, at.fault("chart-fetch", redact(fmt.Sprintf("The chart %s cannot be fetched: %v.", key, err)),
			"Check its name and version. For a private one, run `helm repo add` or `helm registry login` first.")
	}
	r.archives[key], r.Versions[redact(key)] = data, strings.TrimSpace(version+" "+digestOf(data))
	return data, nil
}

// pickVersion returns the wanted version, or the newest in the wanted range.
func pickVersion(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	accepted, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", errors.New("that is neither a version nor a range")
	}
	var best *semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && accepted.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", fmt.Errorf("none of its %d versions matches", len(versions))
	}
	return best.Original(), nil
}

// helmConfig returns the path of one of Helm's files, which a variable may override.
func (r *renderer) helmConfig(variable, name string) string {
	switch {
	case getenv(r.Env, variable) != "":
		return getenv(r.Env, variable)
	case r.Env["HELM_CONFIG_HOME"] != "":
		return filepath.Join(r.Env["HELM_CONFIG_HOME"], name)
	}
	return helmpath.ConfigPath(name)
}

// repository is an entry of Helm's repositories.yaml.
type repository struct {
	Name, URL, Username, Password string
	CertFile                      string `yaml:"certFile"`
	KeyFile                       string `yaml:"keyFile"`
	CAFile                        string `yaml:"caFile"`
	PassCredentials               bool   `yaml:"pass_credentials_all"`
}

func (r *renderer) repository(repo string) (repository, error) {
	var known struct{ Repositories []repository }
	data, _ := os.ReadFile(r.helmConfig("HELM_REPOSITORY_CONFIG", "repositories.yaml")) // It is optional.
	if yaml.Unmarshal(data, &known) != nil {
		return repository{}, errors.New("the repositories.yaml of Helm is damaged")
	}
	for _, entry := range known.Repositories {
		if strings.TrimSuffix(entry.URL, "/") == strings.TrimSuffix(repo, "/") || repo == "@"+entry.Name || repo == "alias:"+entry.Name {
			return entry, nil
		}
	}
	if !strings.HasPrefix(repo, "http://") && !strings.HasPrefix(repo, "https://") {
		return repository{}, errors.New("a repository starts with https://, http:// or oci://, or is an @name that Helm knows")
	}
	return repository{URL: repo}, nil
}

func (e repository) client() (*http.Client, error) {
	if e.CAFile == "" && e.CertFile == "" {
		return http.DefaultClient, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if e.CAFile != "" {
		authorities, err := os.ReadFile(e.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	if e.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}}, nil
}

// indexEntry is one version of a chart in a repository's index.
type indexEntry struct {
	Version, Digest string
	URLs            []string
}

func (r *renderer) downloadChart(ctx context.Context, repo, name, wanted string) (data []byte, version string, err error) {
	entry, err := r.repository(repo)
	if err != nil {
		return nil, "", err
	}
	base, err := url.Parse(entry.URL)
	if err != nil {
		return nil, "", errors.New("the repository is not a valid URL")
	}
	client, err := entry.client()
	if err != nil {
		return nil, "", err
	}
	user := base.User
	if entry.Username != "" {
		user = url.UserPassword(entry.Username, entry.Password)
	}
	base.User = nil
	base = base.JoinPath("index.yaml")
	if data, err = download(ctx, client, base.String(), user); err != nil {
		return nil, "", err
	}
	listed, err := findInIndex(data, name, wanted)
	if err != nil {
		return nil, "", err
	}
	address, err := base.Parse(listed.URLs[0])
	if err != nil {
		return nil, "", errors.New("the index gives no valid URL for it")
	}
	if address.Scheme == "oci" {
		return r.pullChart(ctx, address.String(), listed.Version)
	}
	if (address.Scheme != base.Scheme || address.Host != base.Host) && !entry.PassCredentials {
		user = nil
	}
	data, err = cached(r.CacheDir, "sha256:"+strings.TrimPrefix(listed.Digest, "sha256:"), func() ([]byte, error) {
		return download(ctx, client, address.String(), user)
	})
	return data, listed.Version, err
}

func findInIndex(data []byte, name, wanted string) (indexEntry, error) {
	var index struct{ Entries map[string][]indexEntry }
	if yaml.Unmarshal(data, &index) != nil {
		return indexEntry{}, errors.New("the repository's index.yaml is not a chart index")
	}
	entries := slices.DeleteFunc(index.Entries[name], func(entry indexEntry) bool { return len(entry.URLs) == 0 })
	if len(entries) == 0 {
		return indexEntry{}, errors.New("the repository has no chart of that name")
	}
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	version, err := pickVersion(versions, wanted)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, version)], nil
}
