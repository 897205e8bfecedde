package e2e_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"
)

func TestVerifyFindsTampering(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.pandu(0, "audit", "verify")
	for name, statement := range map[string]string{
		"edited":    `UPDATE log_entries SET body = replace(body, 'dev1', 'dev2') WHERE idx = 1`,
		"removed":   `DELETE FROM log_entries WHERE idx = 1`,
		"cut short": `DELETE FROM log_entries WHERE idx = (SELECT max(idx) FROM log_entries)`,
		"reordered": `UPDATE log_entries SET idx = 99 WHERE idx = 1; UPDATE log_entries SET idx = 1 WHERE idx = 2; UPDATE log_entries SET idx = 2 WHERE idx = 99`,
	} {
		w.exec("cp", "-R", ".git/pandu", w.path(name))
		db, err := sql.Open("sqlite", filepath.Join(w.path(name), "pandu.db"))
		w.must(err)
		_, err = db.ExecContext(t.Context(), statement)
		w.must(err)
		w.must(db.Close())
		w.pandu(3, "audit", "verify", "--store", w.path(name))
	}
}
