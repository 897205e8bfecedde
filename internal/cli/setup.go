package cli

import (
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/pandu-ops/pandu/internal/keys"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/report"
)

func newInitCmd(a *app) *cobra.Command {
	var keyFile string
	var force bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find the repository's units and write pandu.yaml",
		Long: `Find the root modules, Kustomizations, charts, Argo CD Applications and Flux
Kustomizations in the working tree, and write a first pandu.yaml with you as its
owner. It runs no engine and commits nothing.`,
		Example: "  pandu init\n  pandu init --key ~/.ssh/work.pub",
		Args:    argCount(0, 0),
		RunE: a.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) (err error) {
			key := defaultPublicKey()
			if keyFile != "" {
				if key, err = keys.PublicKey(a.path(keyFile)); err != nil {
					return err
				}
			}
			start, err := p.Init(cmd.Context(), key, force)
			if err != nil {
				return err
			}
			return show(a, start, func(w io.Writer, s report.Style) error { return report.WriteStart(w, s, start) })
		}),
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "your SSH key `FILE` (default: the usual one in ~/.ssh)")
	cmd.Flags().BoolVar(&force, "force", false, "overwrite an existing pandu.yaml")
	return cmd
}

// defaultKeyFiles are the private keys that ssh itself would try.
func defaultKeyFiles() []string {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	return []string{filepath.Join(home, ".ssh", "id_ed25519"), filepath.Join(home, ".ssh", "id_ecdsa"), filepath.Join(home, ".ssh", "id_rsa")}
}

func defaultPublicKey() ssh.PublicKey {
	for _, file := range defaultKeyFiles() {
		if key, err := keys.PublicKey(file + ".pub"); err == nil {
			return key
		}
	}
	return nil
}

func newAdoptCmd(a *app) *cobra.Command {
	var req pipeline.AdoptRequest
	var rewritten bool
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Put the protected branch's rules in force",
		Long: `Put the rules of the protected branch into an empty store. From then on they
change only through the unit "rules", with its owner's approval.

If nobody can give that approval any more, --recover replaces them, and the
evidence records who did so and why.`,
		Example: `  pandu adopt
  pandu adopt --baseline    # all that is on the branch is already applied
  pandu adopt --recover --reason "the only owner lost their key"`,
		Args: argCount(0, 0),
		RunE: a.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) (err error) {
			var adoption pipeline.Adoption
			if rewritten {
				adoption, err = p.AcceptRewrite(cmd.Context(), req.Reason)
			} else {
				adoption, err = p.Adopt(cmd.Context(), req)
			}
			if err != nil {
				return err
			}
			return show(a, adoption, func(w io.Writer, s report.Style) error { return report.WriteAdoption(w, s, adoption) })
		}),
	}
	cmd.Flags().BoolVar(&req.Baseline, "baseline", false, "record existing units as applied, and write to no target")
	cmd.Flags().BoolVar(&req.Recover, "recover", false, "replace the rules in force after a lockout")
	cmd.Flags().BoolVar(&rewritten, "rewritten", false, "let applies go on after the protected branch was rewritten")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "`TEXT` for the evidence")
	cmd.MarkFlagsMutuallyExclusive("rewritten", "baseline")
	cmd.MarkFlagsMutuallyExclusive("rewritten", "recover")
	return cmd
}
