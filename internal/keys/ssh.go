package keys

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// SSH finds a person's signing keys, in files and in their agent.
type SSH struct {
	// Passphrase asks for a key's passphrase. It is nil where nobody can answer.
	Passphrase func(file string) ([]byte, error)

	agent net.Conn
}

// Close hangs up on the agent. Its signers work until then.
func (s *SSH) Close() {
	if s.agent != nil {
		_ = s.agent.Close()
	}
}

// AgentSigners lists the keys in the agent; with no agent there are none.
func (s *SSH) AgentSigners(ctx context.Context) []ssh.Signer {
	if s.agent == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return nil
		}
		s.agent = conn
	}
	signers, _ := agent.NewClient(s.agent).Signers()
	return signers
}

// Signer opens a private key, or finds a public key's other half in the agent.
func (s *SSH) Signer(ctx context.Context, file string) (ssh.Signer, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, diag.At(file, 0, "bad-key", "The key cannot be read: "+errors.Unwrap(err).Error()+".", "Name your SSH key, such as ~/.ssh/id_ed25519.")
	}
	data = textfile.Decode(data)
	signer, err := ssh.ParsePrivateKey(data)
	if err == nil {
		return signer, nil
	}
	var locked *ssh.PassphraseMissingError
	public, _ := PublicKey(file)
	if public == nil && !errors.As(err, &locked) {
		return nil, diag.At(file, 0, "bad-key", "This is not an SSH key.", "Make one with `ssh-keygen -t ed25519`.")
	}
	for _, held := range s.AgentSigners(ctx) {
		if public != nil && bytes.Equal(held.PublicKey().Marshal(), public.Marshal()) {
			return held, nil
		}
	}
	if !errors.As(err, &locked) || s.Passphrase == nil {
		return nil, diag.At(file, 0, "key-locked", "This key cannot sign by itself, and your SSH agent does not hold it.", "Load the private key with `ssh-add`.")
	}
	passphrase, err := s.Passphrase(file)
	if err != nil {
		return nil, err
	}
	if signer, err = ssh.ParsePrivateKeyWithPassphrase(data, passphrase); err != nil {
		return nil, diag.At(file, 0, "key-locked", "That passphrase does not open the key.", "Try again.")
	}
	return signer, nil
}

// UnlockedSigner opens a private key that has no passphrase.
func UnlockedSigner(file string) (ssh.Signer, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKey(textfile.Decode(data))
}

// PublicKey reads the public half from either file of a key pair.
func PublicKey(file string) (ssh.PublicKey, error) {
	for _, name := range []string{file, file + ".pub"} {
		data, _ := os.ReadFile(name) // A file that is missing holds no key.
		data = textfile.Decode(data)
		if key, _, _, _, err := ssh.ParseAuthorizedKey(data); err == nil {
			return key, nil
		}
		signer, err := ssh.ParsePrivateKey(data)
		if err == nil {
			return signer.PublicKey(), nil
		}
		if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
			return locked.PublicKey, nil
		}
	}
	return nil, diag.At(file, 0, "bad-key", "There is no SSH key here.", "Make one with `ssh-keygen -t ed25519`.")
}
