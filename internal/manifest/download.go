package manifest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	maxDownload     = 256 << 20
	downloadTimeout = 2 * time.Minute
)

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func download(ctx context.Context, client *http.Client, address string, user *url.Userinfo) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		// The library's message would quote a part of it.
		return nil, errors.New("the address is not a valid URL")
	}
	if password, _ := user.Password(); user != nil {
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("it is larger than %d MiB", maxDownload>>20)
	}
	return data, err
}

var sha256Digest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// cached returns the content with a digest, from the cache or else from fetch.
// Both are verified, so a damaged or wiped cache costs only time.
func cached(cacheDir, digest string, fetch func() ([]byte, error)) ([]byte, error) {
	if !sha256Digest.MatchString(digest) {
		return fetch()
	}
	file := filepath.Join(cacheDir, "charts", digest[len("sha256:"):]+".tgz")
	if cacheDir != "" {
		if data, err := os.ReadFile(file); err == nil && digestOf(data) == digest {
			return data, nil
		}
	}
	data, err := fetch()
	if err != nil {
		return nil, err
	}
	if digestOf(data) != digest {
		return nil, errors.New("its content does not have the digest that is published for it")
	}
	if cacheDir != "" && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, data, 0o600)
	}
	return data, nil
}
