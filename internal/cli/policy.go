package cli

import (
	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/report"
)

func newPolicyCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Read the built-in rules, and try out your own",
		Args:  cobra.ArbitraryArgs,
		RunE:  helpOrUnknown,
	}
	cmd.AddCommand(newPolicyListCmd(a), newPolicyExplainCmd(a), newPolicyTestCmd(a), newPolicySimulateCmd(a))
	return cmd
}

func newPolicyListCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the built-in rules, and what each one costs",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			rules := report.Rules{Rules: policy.Rules()}
			return show(a, rules, rules.WriteTable)
		},
	}
}

func newPolicyExplainCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "explain RULE",
		Short: "Explain a rule, a class, or the rules for a resource type",
		Example: `  pandu policy explain admin-port-open
  pandu policy explain safeguard
  pandu policy explain aws_db_instance`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			found, err := policy.Explain(args[0])
			if err != nil {
				return err
			}
			rules := report.Rules{Rules: found}
			return show(a, rules, rules.WriteText)
		},
	}
}
