package cli

import "github.com/spf13/cobra"

func newPolicyCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Read the built-in rules, and try out your own",
		Args:  cobra.ArbitraryArgs,
		RunE:  helpOrUnknown,
	}
	cmd.AddCommand(newPolicyTestCmd(a), newPolicySimulateCmd(a))
	return cmd
}
