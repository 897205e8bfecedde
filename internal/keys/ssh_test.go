package keys

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pandu-ops/pandu/internal/diag"
)

// agentWith connects to an agent, in this process, that holds one key.
func agentWith(t *testing.T, key ed25519.PrivateKey) net.Conn {
	t.Helper()
	held := agent.NewKeyring()
	if err := held.Add(agent.AddedKey{PrivateKey: key}); err != nil {
		t.Fatal(err)
	}
	client, server := net.Pipe()
	go agent.ServeAgent(held, server) //nolint:errcheck // It ends when the client hangs up.
	return client
}

func TestSigner(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(dir, "no-agent"))
	key, other := ed25519.NewKeyFromSeed(make([]byte, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	public := must(ssh.NewPublicKey(key.Public()))
	plain := pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))
	for name, data := range map[string][]byte{
		"plain":   plain,
		"windows": append([]byte("\ufeff"), bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))...),
		"locked":  pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("right")))),
		"public":  ssh.MarshalAuthorizedKey(public),
		"text":    []byte("not a key"),
	} {
		write(t, filepath.Join(dir, name), data)
	}
	typing := func(passphrase string) SSH {
		return SSH{Passphrase: func(string) ([]byte, error) { return []byte(passphrase), nil }}
	}
	for name, tc := range map[string]struct {
		file string
		ssh  SSH
		want string
	}{
		"plain":                    {"plain", SSH{}, ""},
		"saved on Windows":         {"windows", SSH{}, ""},
		"right passphrase":         {"locked", typing("right"), ""},
		"wrong passphrase":         {"locked", typing("wrong"), "key-locked"},
		"nobody to ask":            {"locked", SSH{}, "key-locked"},
		"locked, in the agent":     {"locked", SSH{agent: agentWith(t, key)}, ""},
		"public, in the agent":     {"public", SSH{agent: agentWith(t, key)}, ""},
		"public, not in the agent": {"public", SSH{agent: agentWith(t, other)}, "key-locked"},
		"not a key":                {"text", SSH{}, "bad-key"},
		"absent":                   {"absent", SSH{}, "bad-key"},
	} {
		signer, err := tc.ssh.Signer(t.Context(), filepath.Join(dir, tc.file))
		got := ""
		if err != nil {
			got = diag.All(err)[0].Code
		} else if public.Verify([]byte("text"), must(signer.Sign(nil, []byte("text")))) != nil {
			got = "another key"
		}
		if got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
		}
		tc.ssh.Close()
	}
}
