package store

import "database/sql"

// PutSealed keeps one of a run's files, encrypted.
func (tx *Tx) PutSealed(runID, name string, data []byte) error {
	sealed, err := tx.keys.Seal(data)
	if err != nil {
		return err
	}
	return tx.exec("INSERT INTO sealed_files (run, name, sealed) VALUES ($1, $2, $3) ON CONFLICT (run, name) DO UPDATE SET sealed = excluded.sealed",
		runID, name, sealed)
}

// Sealed returns a run's files by name. One that no longer decrypts is left out.
func (tx *Tx) Sealed(runID string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := tx.eachRow("SELECT name, sealed FROM sealed_files WHERE run = $1", []any{runID}, func(rows *sql.Rows) error {
		var name string
		var sealed []byte
		if err := rows.Scan(&name, &sealed); err != nil {
			return err
		}
		if data, err := tx.keys.Unseal(sealed); err == nil {
			files[name] = data
		}
		return nil
	})
	return files, err
}

// DeleteSealed removes one of a run's files.
func (tx *Tx) DeleteSealed(runID, name string) error {
	return tx.exec("DELETE FROM sealed_files WHERE run = $1 AND name = $2", runID, name)
}
