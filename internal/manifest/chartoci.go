package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// pullChart speaks to the registry itself, since Helm's client takes no context
// and no environment.
func (r *renderer) pullChart(ctx context.Context, address, wanted string) (data []byte, version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	repo, err := r.openRegistry(address)
	if err != nil {
		return nil, "", err
	}
	if version, err = resolveTag(ctx, repo, wanted); err != nil {
		return nil, "", err
	}
	// A tag cannot hold the plus sign of a version.
	descriptor, body, err := repo.FetchReference(ctx, strings.ReplaceAll(version, "+", "_"))
	if err != nil {
		return nil, "", err
	}
	defer body.Close()
	var manifest ocispec.Manifest
	if descriptor.Size > maxDownload {
		return nil, "", errors.New("its manifest is too large")
	}
	if data, err = content.ReadAll(body, descriptor); err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		return nil, "", err
	}
	for _, layer := range manifest.Layers {
		if (layer.MediaType == chartLayer || layer.MediaType == "application/tar+gzip") && layer.Size <= maxDownload {
			data, err = cached(r.CacheDir, layer.Digest.String(), func() ([]byte, error) { return content.FetchAll(ctx, repo, layer) })
			return data, version, err
		}
	}
	return nil, "", errors.New("it is not a Helm chart")
}

func resolveTag(ctx context.Context, repo *oras.Repository, wanted string) (string, error) {
	if repo.Reference.Reference != "" {
		return repo.Reference.Reference, nil
	}
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(wanted, "v")); err == nil || sha256Digest.MatchString(wanted) {
		return wanted, nil
	}
	var versions []string
	if err := repo.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		return nil
	}); err != nil {
		return "", err
	}
	return pickVersion(versions, wanted)
}

func (r *renderer) openRegistry(address string) (*oras.Repository, error) {
	repo, err := oras.NewRepository(strings.TrimPrefix(address, "oci://"))
	if err != nil {
		return nil, errors.New("it is not of the form oci://HOST/PATH, with no credentials")
	}
	host := (&url.URL{Host: repo.Reference.Registry}).Hostname()
	repo.PlainHTTP = host == "localhost" || net.ParseIP(host).IsLoopback()

	helm, err := credentials.NewStore(r.helmConfig("HELM_REGISTRY_CONFIG", "registry/config.json"), credentials.StoreOptions{})
	if err != nil {
		return nil, errors.New("the registry configuration of Helm is damaged")
	}
	var store credentials.Store = helm
	docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if dir := r.Env["DOCKER_CONFIG"]; dir != "" {
		docker, err = credentials.NewStore(filepath.Join(dir, "config.json"), credentials.StoreOptions{})
	}
	if err == nil {
		store = credentials.NewStoreWithFallbacks(helm, docker)
	}
	repo.Client = &auth.Client{Client: retry.DefaultClient, Cache: auth.NewCache(), Credential: credentials.Credential(store)}
	return repo, nil
}
