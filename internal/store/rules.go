package store

import (
	"encoding/json"
	"fmt"
)

// Rules are the files of the unit "rules" as they were once put in force.
type Rules struct {
	// Generation counts from 1. It is 0 in an empty store.
	Generation int64
	Commit     string
	Digest     string
	Files      map[string][]byte
}

// Rules returns the rules in force.
func (tx *Tx) Rules() (Rules, error) { return tx.newestRules("") }

// RulesNamed returns the rules that had a digest, or the zero value.
func (tx *Tx) RulesNamed(digest string) (Rules, error) {
	return tx.newestRules("WHERE digest = $1", digest)
}

func (tx *Tx) newestRules(where string, args ...any) (Rules, error) {
	var rules Rules
	var sealed []byte
	err := tx.scanOne("SELECT generation, commit_id, digest, sealed FROM rules "+where+" ORDER BY generation DESC LIMIT 1", args,
		&rules.Generation, &rules.Commit, &rules.Digest, &sealed)
	if err != nil || rules.Generation == 0 {
		return rules, err
	}
	err = unseal(tx, sealed, &rules.Files)
	return rules, err
}

// RulesGeneration is a cheap way to tell whether the rules have changed.
func (tx *Tx) RulesGeneration() (generation int64, err error) {
	err = tx.scanOne("SELECT coalesce(max(generation), 0) FROM rules", nil, &generation)
	return generation, err
}

// PutRules puts rules in force. They are sealed, since a unit's env may hold a
// secret that Git should never have had.
func (tx *Tx) PutRules(rules Rules) error {
	sealed, err := seal(tx, rules.Files)
	if err != nil {
		return err
	}
	return tx.exec("INSERT INTO rules (generation, commit_id, digest, sealed) SELECT coalesce(max(generation), 0) + 1, $1, $2, $3 FROM rules",
		rules.Commit, rules.Digest, sealed)
}

func seal[T any](tx *Tx, value T) ([]byte, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return tx.keys.Seal(plain)
}

func unseal[T any](tx *Tx, sealed []byte, target *T) error {
	plain, err := tx.keys.Unseal(sealed)
	if err != nil {
		return fmt.Errorf("the store's key does not open what it sealed: %w", err)
	}
	return json.Unmarshal(plain, target)
}
