// Package cluster talks to a Kubernetes API server. It knows objects and
// resources, and nothing of units, plans or ownership.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Access says how to reach a cluster.
type Access struct {
	// Kubeconfig is a list of files, as in KUBECONFIG. If it is empty the usual
	// ones are read, and failing those a Pod's own service account is used.
	Kubeconfig string
	// Context must exist, if it is set and pandu runs outside a cluster.
	Context string
	// Names are otherwise looked for among the contexts, in order.
	Names []string
	// Fallback allows the current context where none has one of those names.
	Fallback bool
}

// Client reaches one cluster as one user. It is safe for concurrent use.
type Client struct {
	// Namespace is that of the context, or of the Pod that pandu runs in.
	Namespace string
	config    *rest.Config
	dynamic   dynamic.Interface
	raw       rest.Interface
	kinds     *kinds
}

// Connect reads the configuration. It sends nothing yet.
func Connect(access Access) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // They would write to the user's home.
	if access.Kubeconfig != "" {
		rules.Precedence = filepath.SplitList(access.Kubeconfig)
	}
	merged, err := rules.Load()
	if err != nil {
		// The parser's own words may quote a token.
		return nil, diag.New("bad-kubeconfig", fmt.Sprintf("The kubeconfig %s cannot be read.", strings.Join(rules.Precedence, ", ")), "Check it with `kubectl config view`.")
	}
	overrides := &clientcmd.ConfigOverrides{}
	if overrides.CurrentContext, err = access.choose(slices.Sorted(maps.Keys(merged.Contexts))); err != nil {
		return nil, err
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, diag.New("no-kubeconfig", "There is no kubeconfig, and pandu is not running in a cluster.", "Set KUBECONFIG. Planning and approving need none.")
	} else if err != nil {
		return nil, diag.New("bad-kubeconfig", fmt.Sprintf("The kubeconfig cannot be used: %v.", err), "Check it with `kubectl config view`.")
	}
	// The server's own priority and fairness set the pace.
	config.QPS, config.UserAgent, config.WarningHandlerWithContext = -1, "pandu", rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	client, err := newClient(config, &kinds{})
	if err == nil {
		client.Namespace, _, err = loader.Namespace()
	}
	return client, err
}

// choose returns "" for the current context, or for the Pod's own account.
func (a Access) choose(contexts []string) (string, error) {
	wanted := a.Names
	if a.Context != "" {
		wanted = []string{a.Context}
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return slices.Contains(contexts, name) }); i >= 0 {
		return wanted[i], nil
	}
	switch {
	case len(contexts) == 0, a.Context == "" && a.Fallback:
		return "", nil
	case a.Context != "":
		return "", diag.New("no-context", fmt.Sprintf("The kubeconfig has no context %q. It has %s.", a.Context, strings.Join(contexts, ", ")),
			"Add that context, or correct its name.")
	}
	return "", diag.New("no-context", "The rules name several clusters, and no context of the kubeconfig is named after this unit's.",
		"Set kube.context for the unit in pandu.yaml, so that it cannot reach the wrong cluster.")
}

func newClient(config *rest.Config, known *kinds) (*Client, error) {
	http, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	raw, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), http)
	if err != nil {
		return nil, err
	}
	return &Client{config: config, dynamic: dynamic.New(raw), raw: raw, kinds: known}, nil
}

// Server is the address of the API server.
func (c *Client) Server() string { return c.config.Host }

// As returns a client that impersonates a user, or this one for "".
func (c *Client) As(user string) (*Client, error) {
	if user == "" {
		return c, nil
	}
	config := rest.CopyConfig(c.config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	return newClient(config, c.kinds)
}

// requestTimeout is just over the API server's own.
const requestTimeout = 65 * time.Second

// do retries a request through a moment's trouble. Longer outages are the caller's.
func do[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	for pause := 100 * time.Millisecond; ; pause *= 3 {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		result, err := request(attempt)
		cancel()
		if !Transient(err) || errors.Is(err, context.DeadlineExceeded) || isConflict(err) || pause > time.Second || !Sleep(ctx, pause) {
			return result, err
		}
	}
}

// Sleep reports whether ctx lasted that long.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
