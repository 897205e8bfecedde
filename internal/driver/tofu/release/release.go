// Package release finds and installs released builds of OpenTofu and Terraform.
//
// Nothing enters the cache before its checksum is verified, and then by one
// rename. Which version a unit needs is its caller's business.
package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Product says where an engine's releases are published.
type Product struct {
	Program string
	// MirrorVariable names the environment variable that replaces the official hosts.
	MirrorVariable string

	downloads, index string
	// folder precedes a version in the path of its files.
	folder string
	// mirroredIndex is the index's path on a mirror.
	mirroredIndex string
}

// The products.
var (
	OpenTofu = Product{
		Program: "tofu", MirrorVariable: "PANDU_TOFU_MIRROR", folder: "/v", mirroredIndex: "/api.json",
		downloads: "https://github.com/opentofu/opentofu/releases/download", index: "https://get.opentofu.org/tofu/api.json",
	}
	Terraform = Product{
		Program: "terraform", MirrorVariable: "PANDU_TERRAFORM_MIRROR", folder: "/terraform/", mirroredIndex: "/terraform/index.json",
		downloads: "https://releases.hashicorp.com", index: "https://releases.hashicorp.com/terraform/index.json",
	}
)

const (
	maxListBytes    = 64 << 20
	maxArchiveBytes = 1 << 30
	downloadTimeout = 15 * time.Minute
)

func (p Product) mirror() string { return strings.TrimRight(os.Getenv(p.MirrorVariable), "/") }

func (p Product) fileURL(v *version.Version, name string) string {
	return cmp.Or(p.mirror(), p.downloads) + p.folder + v.String() + "/" + name
}

// Published lists the versions that can be downloaded.
func (p Product) Published(ctx context.Context) ([]*version.Version, error) {
	address := p.index
	if mirror := p.mirror(); mirror != "" {
		address = mirror + p.mirroredIndex
	}
	var text strings.Builder
	if err := p.fetch(ctx, address, &text, maxListBytes); err != nil {
		return nil, err
	}
	var (
		listed struct{ Versions []struct{ ID string } }
		keyed  struct{ Versions map[string]struct{} }
		names  []string
	)
	switch data := []byte(text.String()); {
	case json.Unmarshal(data, &listed) == nil:
		for _, entry := range listed.Versions {
			names = append(names, entry.ID)
		}
	case json.Unmarshal(data, &keyed) == nil:
		for name := range keyed.Versions {
			names = append(names, name)
		}
	default:
		return nil, p.unavailable(address, errors.New("it is not a list of releases"))
	}
	return parseAll(names), nil
}

// parseAll passes over what is no version, and builds such as "1.2.3+ent".
func parseAll(names []string) []*version.Version {
	var versions []*version.Version
	for _, name := range names {
		if v, err := version.NewSemver(name); err == nil && v.Metadata() == "" {
			versions = append(versions, v)
		}
	}
	return versions
}

func (p Product) fetch(ctx context.Context, address string, to io.Writer, limit int64) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil {
		err = checkSecure(request, nil)
	}
	if err != nil {
		return p.unavailable(address, err)
	}
	response, err := (&http.Client{CheckRedirect: checkSecure}).Do(request)
	if err != nil {
		return p.unavailable(address, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return p.unavailable(address, errors.New(response.Status))
	}
	if _, err := io.Copy(to, http.MaxBytesReader(nil, response.Body, limit)); err != nil {
		return p.unavailable(address, err)
	}
	return nil
}

// checkSecure refuses plain HTTP between machines: the checksums come the same
// way as the archive, so they would prove nothing.
func checkSecure(request *http.Request, via []*http.Request) error {
	host := request.URL.Hostname()
	switch {
	case len(via) >= 10:
		return errors.New("too many redirects")
	case request.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return errors.New("engines are only downloaded over HTTPS")
	}
	return nil
}

// unavailable leaves out a mirror's login.
func (p Product) unavailable(address string, cause error) error {
	if failed, ok := errors.AsType[*url.Error](cause); ok {
		cause = failed.Err
	}
	shown := "the address in " + p.MirrorVariable
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		parsed.User = nil
		shown = parsed.String()
	}
	return diag.New("engine-download", fmt.Sprintf("Cannot fetch %s: %v.", shown, cause),
		fmt.Sprintf("Check that the version exists. Without access to that host, put the right %s on PATH, or set %s.", p.Program, p.MirrorVariable))
}
