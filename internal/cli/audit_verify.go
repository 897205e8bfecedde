package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/evidence/bundle"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/report"
	"github.com/pandu-ops/pandu/internal/textfile"
)

func newAuditVerifyCmd(a *app) *cobra.Command {
	var keyFile string
	var checkpoints []string
	cmd := &cobra.Command{
		Use:   "verify [BUNDLE --key FILE]",
		Short: "Check that no entry was edited, removed or reordered",
		Long: `Check every entry and attachment of the store against its signed checkpoint. With
--checkpoint, also prove that the log has only grown since that was published. A
bundle is checked by itself, with no store or repository.

It exits 3 if anything does not verify.`,
		Example: "  pandu audit verify\n  pandu audit verify --checkpoint /mnt/witness/000000000120.checkpoint\n  pandu audit verify q1.jsonl --key pandu.pub",
		Args:    argCount(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 1) != (keyFile != "") || len(args) == 1 && len(checkpoints) > 0 {
				return diag.New("usage", "A bundle is checked against --key, and a store against --checkpoint.",
					"Get the key from `pandu audit key`, by another way than the bundle came.")
			}
			if len(args) == 1 {
				return a.showVerification(a.verifyBundle(args[0], keyFile))
			}
			return a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, _ []string) error {
				return a.showVerification(a.verifyStore(cmd.Context(), auditor, checkpoints))
			})(cmd, args)
		},
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "the `FILE` with the store's public key")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "an earlier checkpoint's `FILE`; repeatable")
	return cmd
}

func (a *app) showVerification(v pipeline.Verification, err error) error {
	if v.Verified = err == nil; err != nil && a.format != formatJSON {
		return err
	}
	return errors.Join(err, show(a, v, func(w io.Writer, s report.Style) error { return report.WriteVerification(w, s, v) }))
}

func (a *app) verifyStore(ctx context.Context, auditor *pipeline.Auditor, files []string) (pipeline.Verification, error) {
	earlier := make([][]byte, len(files))
	for i, name := range files {
		var err error
		if earlier[i], err = a.readSmall(name); err != nil {
			return pipeline.Verification{}, err
		}
	}
	return auditor.Verify(ctx, earlier...)
}

func (a *app) verifyBundle(name, keyFile string) (v pipeline.Verification, err error) {
	text, err := a.readSmall(keyFile)
	if err != nil {
		return v, err
	}
	key, err := evidence.ParseKey(text)
	if err != nil {
		return v, diag.At(keyFile, 0, "bad-key", "This is not the public key of an evidence log.", "Use what `pandu audit key` prints.")
	}
	file, err := a.open(name)
	if err != nil {
		return v, err
	}
	defer file.Close()
	summary, err := bundle.Verify(name, file, key)
	return pipeline.Verification{Checkpoint: summary.Checkpoint, Bundle: &pipeline.Excerpt{Entries: summary.Entries, Selection: summary.Header.Selection}}, err
}

func (a *app) open(name string) (*os.File, error) {
	file, err := os.Open(a.path(name))
	if err != nil {
		return nil, diag.At(name, 0, "unreadable", fmt.Sprintf("It cannot be opened: %v.", errors.Unwrap(err)), "Check the path, and that you may read it.")
	}
	return file, nil
}

// readSmall reads a key or a checkpoint, however it was saved.
func (a *app) readSmall(name string) ([]byte, error) {
	file, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 64<<10))
	return textfile.Decode(text), err
}

func newAuditCheckpointCmd(a *app) *cobra.Command {
	var dir, ref, remote string
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the log's checkpoint, or publish it out of the store's reach",
		Long: `Whoever runs the store holds its key, and could rewrite the log and sign it again.
A checkpoint that is kept elsewhere shows that. Publishing first checks the log
against what was published there before.`,
		Example: "  pandu audit checkpoint --dir /mnt/witness\n  pandu audit checkpoint --ref refs/heads/pandu-checkpoints",
		Args:    argCount(0, 0),
		RunE: a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, _ []string) (err error) {
			var result struct {
				evidence.Checkpoint
				Published string `json:"published,omitempty"`
			}
			var signed []byte
			switch {
			case dir != "":
				result.Checkpoint, result.Published, err = auditor.PublishToDirectory(cmd.Context(), a.path(dir))
			case ref != "":
				result.Published = ref + " at " + git.WithoutCredentials(remote)
				result.Checkpoint, err = auditor.PublishToRef(cmd.Context(), a.dir, remote, ref)
			default:
				result.Checkpoint, signed, err = auditor.Checkpoint(cmd.Context())
			}
			if err != nil {
				return err
			}
			if signed != nil && a.format != formatJSON {
				_, err = a.stdout.Write(signed)
				return err
			}
			return say(a, result, fmt.Sprintf("Published the checkpoint of size %d to %s.", result.Size, result.Published))
		}),
	}
	cmd.Flags().StringVar(&dir, "dir", "", "add it to this `DIR`")
	cmd.Flags().StringVar(&ref, "ref", "", "commit it to this `REF` of the remote")
	cmd.Flags().StringVar(&remote, "remote", "origin", "the remote's `NAME` or URL")
	cmd.MarkFlagsMutuallyExclusive("dir", "ref")
	return cmd
}

func newAuditRetentionCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "retention",
		Short:   "Prove that all evidence of the stated period can still be read",
		Example: "  pandu audit retention",
		Args:    argCount(0, 0),
		RunE: a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, _ []string) error {
			retained, err := auditor.Retention(cmd.Context())
			if err != nil {
				return err
			}
			return show(a, retained, func(w io.Writer, s report.Style) error { return report.WriteRetention(w, s, retained) })
		}),
	}
}
