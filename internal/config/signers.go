package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// MergeKey is a forge's own key, which signs the merges that it makes for anyone.
type MergeKey struct {
	Keys    []string `yaml:"keys"`
	GPGKeys []string `yaml:"gpgKeys"`
}

// Signer is anyone whose signature on a commit or tag is trusted.
type Signer struct {
	Name string
	Person
	MergeKey bool
	// at is where the rules list them.
	at string
}

// Signers lists the people, the bots and the merge keys.
func (c *Config) Signers() []Signer {
	var signers []Signer
	for _, name := range sortedKeys(c.People) {
		signers = append(signers, Signer{Name: name, Person: c.People[name], at: "people." + name})
	}
	for _, name := range sortedKeys(c.Bots) {
		signers = append(signers, Signer{Name: name, Person: c.Bots[name], at: "bots." + name})
	}
	for _, name := range sortedKeys(c.MergeKeys) {
		key := c.MergeKeys[name]
		signers = append(signers, Signer{Name: name, Person: Person{Keys: key.Keys, GPGKeys: key.GPGKeys}, MergeKey: true, at: "mergeKeys." + name})
	}
	return signers
}

// PGPKeys returns a person's OpenPGP keys. Parse has refused any that is malformed.
func (p Person) PGPKeys() (keys openpgp.EntityList) {
	for _, armored := range p.GPGKeys {
		keys = append(keys, parsePGP(armored)...)
	}
	return keys
}

// parsePGP returns nothing unless all is well, and public.
func parsePGP(armored string) openpgp.EntityList {
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armored))
	if err != nil || slices.ContainsFunc(keys, func(key *openpgp.Entity) bool { return key.PrivateKey != nil }) {
		return nil
	}
	return keys
}

// checkSigners refuses a shared key too: its signature would name two makers.
func (k *checker) checkSigners() {
	holders := map[string]string{}
	for _, signer := range k.Signers() {
		claim := func(keyPath, identity string) {
			if other, taken := holders[identity]; taken && other != signer.at {
				k.fault(keyPath, "shared-identity", fmt.Sprintf("%s and %s have the same key.", other, signer.at), "Give each their own key.")
			}
			holders[identity] = signer.at
		}
		for i, line := range signer.Keys {
			keyPath := fmt.Sprintf("%s.keys[%d]", signer.at, i)
			if key, err := parseKey(line); err != nil {
				k.fault(keyPath, "bad-key", fmt.Sprintf("A key of %s is not an SSH public key.", signer.Name),
					"Paste the one line of the .pub file, such as \"ssh-ed25519 AAAA…\". Never paste a private key.")
			} else {
				claim(keyPath, string(key.Marshal()))
			}
		}
		for i, armored := range signer.GPGKeys {
			keyPath, keys := fmt.Sprintf("%s.gpgKeys[%d]", signer.at, i), parsePGP(armored)
			if len(keys) == 0 {
				k.fault(keyPath, "bad-key", fmt.Sprintf("A key of %s is not an OpenPGP public key.", signer.Name),
					"Paste what `gpg --export --armor ADDRESS` prints, as a `|` block. Never paste a private key.")
			}
			for _, key := range keys {
				claim(keyPath, string(key.PrimaryKey.Fingerprint))
			}
		}
	}
}
