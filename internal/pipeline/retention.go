package pipeline

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/store"
)

// Retained is the evidence within the stated period, all of which could be read.
type Retained struct {
	Days  int       `json:"days"`
	Owner string    `json:"owner"`
	Since time.Time `json:"since"`
	// LogStart is later than Since in a store that is younger than the period.
	LogStart  time.Time `json:"logStart"`
	Entries   int       `json:"entries"`
	Plans     int       `json:"plans"`
	Logs      int       `json:"engineLogs"`
	Approvals int       `json:"statements"`
}

// Retention verifies the log, and opens every plan and signature of the period.
func (a *Auditor) Retention(ctx context.Context) (Retained, error) {
	return store.Get(ctx, a.store, func(tx *store.Tx) (r Retained, err error) {
		rules, err := rulesInForce(tx)
		if err != nil {
			return r, err
		}
		if !rules.inForce() || rules.config.Retention.Owner == "" {
			return r, diag.At(config.FileName, 0, "no-retention", "The rules in force state no retention period.",
				"Add `retention: {period: 400d, owner: TEAM}`, and have the rules approved and applied.")
		}
		if _, err := tx.VerifyLog(); err != nil {
			return r, err
		}
		first, err := tx.Entry(0)
		if err != nil {
			return r, err
		}
		stated := rules.config.Retention
		r = Retained{Days: int(stated.Period.Hours() / 24), Owner: stated.Owner, Since: time.Now().UTC().Add(-stated.Period.Duration), LogStart: first.Time}
		err = tx.EachEntry(store.Filter{Since: r.Since}, func(entry evidence.Entry, _ []byte) error { return r.read(tx, entry) })
		return r, err
	})
}

func (r *Retained) read(tx *store.Tx, entry evidence.Entry) error {
	if r.Entries++; entry.Statement.Payload != "" {
		if _, _, err := entry.Statement.Open(); err != nil {
			return evidence.Tampered("The signature in entry %d can no longer be checked.", entry.Index)
		}
		r.Approvals++
	}
	for _, attachment := range entry.Attachments {
		if attachment.Name != evidence.ReviewAttachment {
			r.Logs++ // Verifying the log has read it.
			continue
		}
		var review evidence.Review
		data, err := tx.Attachment(attachment.Digest)
		if err != nil || json.Unmarshal(data, &review) != nil || review.Plan == nil || review.Verdict.Digest() != entry.Digests.Verdict {
			return evidence.Tampered("The plan of entry %d can no longer be read.", entry.Index)
		}
		r.Plans++
	}
	return nil
}
