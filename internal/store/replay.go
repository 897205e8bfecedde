package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"

	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/run"
)

// Replayable is how many of the newest plans keep what a policy would read of them.
const Replayable = 200

// PutDocuments seals what policies read of a run's plan, and drops the oldest.
func (tx *Tx) PutDocuments(runID string, documents []plan.Document) error {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is a valid one.
	if err := errors.Join(json.NewEncoder(zip).Encode(documents), zip.Close()); err != nil {
		return err
	}
	sealed, err := tx.keys.Seal(packed.Bytes())
	if err != nil {
		return err
	}
	if err := tx.exec("INSERT INTO policy_inputs (seq, sealed) SELECT seq, $1 FROM runs WHERE id = $2", sealed, runID); err != nil {
		return err
	}
	return tx.exec("DELETE FROM policy_inputs WHERE seq NOT IN (SELECT seq FROM policy_inputs ORDER BY seq DESC LIMIT $1)", Replayable)
}

// Documents returns what PutDocuments was given.
func (tx *Tx) Documents(runID string) (documents []plan.Document, err error) {
	var sealed []byte
	if err := tx.scanOne("SELECT sealed FROM policy_inputs JOIN runs USING (seq) WHERE id = $1", []any{runID}, &sealed); err != nil {
		return nil, err
	}
	packed, err := tx.keys.Unseal(sealed)
	if err != nil {
		return nil, err
	}
	unzip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return documents, json.NewDecoder(unzip).Decode(&documents)
}

// ReplayableRuns returns the runs that have documents, the newest first.
func (tx *Tx) ReplayableRuns() ([]run.Run, error) {
	return records[run.Run](tx, "SELECT record FROM runs JOIN policy_inputs USING (seq) ORDER BY seq DESC")
}
