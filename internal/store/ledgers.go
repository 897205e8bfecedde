package store

import (
	"encoding/json"
	"fmt"

	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/evidence"
)

// PutLedger keeps what a driver has written to a unit's target. Other units may
// read its claims; its data is sealed.
func (tx *Tx) PutLedger(stateID string, claims json.RawMessage, data []byte) error {
	sealed, err := tx.keys.Seal(data)
	if err != nil {
		return err
	}
	// The digest is keyed, or it would confirm a guess at a secret.
	return tx.exec(`INSERT INTO ledgers (state_id, digest, claims, sealed) VALUES ($1, $2, $3, $4)
		ON CONFLICT (state_id) DO UPDATE SET digest = excluded.digest, claims = excluded.claims, sealed = excluded.sealed`,
		stateID, evidence.DigestOf(fmt.Appendf(nil, "%x %s", tx.keys.MAC, evidence.DigestOf(data))), string(claims), sealed)
}

// Ledger returns a ledger's data, or nil if there is none.
func (tx *Tx) Ledger(stateID string) ([]byte, error) {
	var sealed []byte
	if err := tx.scanOne("SELECT sealed FROM ledgers WHERE state_id = $1", []any{stateID}, &sealed); err != nil || sealed == nil {
		return nil, err
	}
	return tx.keys.Unseal(sealed)
}

// LedgerDigest tells one version of a ledger from another. With none it is "".
func (tx *Tx) LedgerDigest(stateID string) (digest string, err error) {
	err = tx.scanOne("SELECT digest FROM ledgers WHERE state_id = $1", []any{stateID}, &digest)
	return digest, err
}

// Claims returns a ledger's claims, or nil if there is none.
func (tx *Tx) Claims(stateID string) (json.RawMessage, error) {
	return first[json.RawMessage](tx, "SELECT claims FROM ledgers WHERE state_id = $1", stateID)
}

// DeleteLedger removes a ledger.
func (tx *Tx) DeleteLedger(stateID string) error {
	return tx.exec("DELETE FROM ledgers WHERE state_id = $1", stateID)
}

// Drift returns what was last seen of a unit's target, or the zero value.
func (tx *Tx) Drift(unit string) (drift.Record, error) {
	return first[drift.Record](tx, "SELECT record FROM drift WHERE unit = $1", unit)
}

// PutDrift saves what was seen of a unit's target.
func (tx *Tx) PutDrift(unit string, record drift.Record) error {
	return put(tx, record, "INSERT INTO drift (unit, record) VALUES ($1, $2) ON CONFLICT (unit) DO UPDATE SET record = excluded.record", unit)
}

// Repository returns the name that marks what this store's units own, or "".
func (tx *Tx) Repository() (id string, err error) {
	err = tx.scanOne("SELECT root_commit FROM repository", nil, &id)
	return id, err
}

// PutRepository sets that name, unless it is set.
func (tx *Tx) PutRepository(id string) error {
	return tx.exec("INSERT INTO repository (id, root_commit) VALUES (1, $1) ON CONFLICT DO NOTHING", id)
}
