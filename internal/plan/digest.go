package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/pandu-ops/pandu/internal/pattern"
)

// DigestScheme starts every digest of a plan or a verdict.
const DigestScheme = "v1:"

// Digest names what the plan would do. Two plans of one change agree on it, and
// a sensitive value counts by its position alone.
func (p *Plan) Digest(volatile []Volatile) string {
	sum := sha256.New()
	record, path := []byte("pandu plan\n"), make([]byte, 0, 256)
	sum.Write(record)
	for _, c := range p.effective() {
		record = c.appendHeader(record[:0])
		c.Redacted().boundFields(path, volatile, func(path []byte, before, after Value) {
			record = append(append(append(record, '\t'), path...), '\t')
			record = append(before.appendJSON(record, false), '\t')
			record = append(after.appendJSON(record, false), '\n')
		})
		sum.Write(record)
	}
	return DigestScheme + hex.EncodeToString(sum.Sum(nil))
}

func (c Change) appendHeader(out []byte) []byte {
	for _, part := range [...]string{c.Address, string(c.Action), string(c.Order), c.Deposed, c.MovedFrom, c.ImportID} {
		out = appendQuoted(out, part)
	}
	return append(out, '\n')
}

// boundFields visits the differences of a redacted change that are not volatile.
func (c Change) boundFields(scratch []byte, volatile []Volatile, visit func(path []byte, before, after Value)) {
	var ignored []string
	for _, v := range volatile {
		if pattern.Address(v.Address, c.Address) {
			ignored = append(ignored, v.Field)
		}
	}
	walkDifferences(scratch[:0], c.Before, c.After, func(path []byte, before, after Value) {
		if !slices.ContainsFunc(ignored, func(field string) bool { return pattern.Field(field, string(path)) }) {
			visit(path, before, after)
		}
	})
}

// SecretMAC binds the secrets that Digest leaves out, for whoever has the key.
// It is empty if none takes part in the change. It needs the plan as it was
// read: a stored one has no secrets left.
func (p *Plan) SecretMAC(key []byte, volatile []Volatile) string {
	mac, used := hmac.New(sha256.New, key), false
	add := func(parts ...string) {
		used = true
		for _, part := range parts {
			mac.Write(appendQuoted(nil, part))
		}
	}
	for _, name := range p.maskedNames {
		add("name", name)
	}
	for _, c := range p.effective() {
		if !c.Before.HoldsSecret() && !c.After.HoldsSecret() {
			continue
		}
		var w withholder
		w.change(*c).boundFields(nil, volatile, func(path []byte, before, after Value) {
			for _, secret := range slices.Concat(w.secretsIn(before), w.secretsIn(after), w.keysIn(path, before, after)) {
				add(c.Name(), string(path), secret)
			}
		})
	}
	if !used {
		return ""
	}
	return DigestScheme + hex.EncodeToString(mac.Sum(nil))
}
