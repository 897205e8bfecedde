package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type logged struct {
	Entries []struct{ Kind, Actor, Run string }
}

// shipTicket has a risky change reviewed on a branch, and squashed without its message.
func (w *world) shipTicket(message string) {
	w.t.Helper()
	w.git("checkout", "-q", "-b", "ticket")
	w.edit(web+"/main.tf", "image-1", "image-2")
	w.commit(message)
	w.pandu(2, "plan")
	w.approve(0, "lead1", web)
	w.git("checkout", "-q", "main")
	w.git("merge", "-q", "--squash", "ticket")
	w.commit("Squash")
	w.json(0, "apply").unit(web, "applied")
}

func TestAnExportVerifiesOffline(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.shipTicket("OPS-12: rebuild the servers")
	outside := t.TempDir()
	bundle, key := filepath.Join(outside, "ops-12.jsonl"), filepath.Join(outside, "pandu.pub")
	w.pandu(1, "audit", "export", "--out", bundle, "--ticket", "OPS-13").says("No evidence matches")
	w.pandu(0, "audit", "export", "--out", bundle, "--ticket", "OPS-12")
	w.must(os.WriteFile(key, []byte(w.pandu(0, "audit", "key").stdout), 0o600))
	want := len(decode[logged](w.json(0, "audit", "log", "--ticket", "ops-12")).Entries)
	verified := decode[struct{ Size, Bundle json.RawMessage }](w.json(0, "-C", outside, "audit", "verify", bundle, "--key", key))
	var excerpt struct{ Entries int }
	if w.must(json.Unmarshal(verified.Bundle, &excerpt)); excerpt.Entries != want || want < 5 {
		t.Errorf("the bundle has %d entries, and the log %d for the ticket", excerpt.Entries, want)
	}

	text, err := os.ReadFile(bundle)
	w.must(err)
	lines := strings.SplitAfter(string(text), "\n")
	var first struct{ Envelope json.RawMessage }
	var plan struct{ Data []byte }
	w.must(json.Unmarshal([]byte(lines[1]), &first))
	w.must(json.Unmarshal([]byte(lines[2]), &plan))
	w.write("envelope.json", string(first.Envelope))
	w.write("review.json", string(plan.Data))
	w.exec("cosign", "verify-blob-attestation", "--key", key, "--signature", "envelope.json", "--insecure-ignore-tlog", "--offline",
		"--type", "https://github.com/pandu-ops/pandu/evidence/entry/v1", "review.json")

	w.must(os.WriteFile(bundle, []byte(strings.Join(lines[:len(lines)-2], "")), 0o600))
	w.pandu(3, "-C", outside, "audit", "verify", bundle, "--key", key).says("ends before its seal")
}

func TestTheLogIsSearchedAndTabled(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.putInForce("prod: {production: true}", "prod: {production: true, requireTicket: true}\ntickets: {pattern: 'Ticket: (\\S+)'}")
	w.change("vars/web.tfvars", "2", "3")
	w.json(3, "apply").says("ticket-missing")
	w.shipTicket("Rebuild\n\nTicket: =SUM(A1)")

	today := time.Now().UTC()
	for want, flags := range map[int][]string{
		2: {"--person", "lead1@example.com", "--kind", "approval", "--since", today.AddDate(0, 0, -1).Format(time.DateOnly)},
		1: {"--person", "lead1", "--kind", "apply-start", "--unit", web, "--until", today.Format(time.DateOnly)},
		0: {"--until", today.AddDate(0, 0, -2).Format(time.DateOnly)},
	} {
		if got := decode[logged](w.json(0, append([]string{"audit", "log"}, flags...)...)).Entries; len(got) != want {
			t.Errorf("%v: got %v, want %d", flags, got, want)
		}
	}

	w.pandu(0, "audit", "export", "--out", w.path("changes.csv"), "--unit", web)
	file, err := os.Open(w.path("changes.csv"))
	w.must(err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if w.must(err); len(rows) != 3 || strings.Join(rows[2][2:6], " ")+" "+rows[2][9] != web+" converge applied '=SUM(A1) lead1" {
		t.Errorf("got %q", rows)
	}
}

func TestAPublishedCheckpointShowsARewrittenLog(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.exec("git", "init", "-q", "--bare", w.path("witness.git"))
	toDirectory := []string{"audit", "checkpoint", "--dir", w.path("witness")}
	toRef := []string{"audit", "checkpoint", "--ref", "refs/heads/checkpoints", "--remote", w.path("witness.git")}
	w.pandu(0, toRef...)
	w.pandu(0, "store", "backup", "--out", w.path("backup.tar.gz"))
	w.pandu(0, "pause", web, "--reason", "what is to be hidden")
	w.pandu(0, toDirectory...)
	w.pandu(0, toRef...)
	w.pandu(0, "resume", web)
	w.must(os.WriteFile(w.path("checkpoint"), []byte(w.git("-C", w.path("witness.git"), "show", "checkpoints:checkpoint")+"\n"), 0o600))
	verify := []string{"audit", "verify", "--checkpoint", w.path("checkpoint")}
	w.pandu(0, verify...).says("has only grown")

	// Whoever runs the store puts the older copy back, and carries on from there.
	w.pandu(1, "store", "restore", w.path("backup.tar.gz")).says("store-exists")
	w.must(os.RemoveAll(filepath.Join(w.repo, ".git", "pandu")))
	w.pandu(0, "store", "restore", w.path("backup.tar.gz"))
	w.pandu(3, verify...).says("cut back")
	w.pandu(0, "pause", web, "--reason", "something innocent")
	w.pandu(0, "audit", "verify")
	for _, args := range [][]string{verify, toDirectory, toRef} {
		w.pandu(3, args...).says("rewritten")
	}
}

func TestABackupOfALiveStoreKeepsItsState(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.pandu(1, "audit", "retention").says("no-retention")
	w.putInForce("units:", "retention: {period: 400d, owner: security}\nunits:")
	w.write("infra/job/main.tf", "resource \"terraform_data\" \"job\" {}\n")
	w.commit("Add a unit whose state is in the store")
	_, applied := w.start("apply")
	w.pandu(0, "store", "backup", "--out", w.path("during.tar.gz"))
	applied()
	w.pandu(0, "store", "restore", w.path("during.tar.gz"), "--store", w.path("during"))
	w.pandu(0, "apply")

	w.pandu(0, "store", "backup", "--out", w.path("after.tar.gz"))
	w.env = append(w.env, "PANDU_STORE="+w.path("after"))
	w.must(os.Truncate(w.path("during.tar.gz"), 2000))
	w.pandu(1, "store", "restore", w.path("during.tar.gz")).says("bad-backup")
	w.pandu(0, "store", "restore", w.path("after.tar.gz"))
	w.json(0, "apply", "infra/job").unit("infra/job", "unchanged")
	w.pandu(0, "audit", "retention").says("400 days", "security", "1 signed statement")
}
