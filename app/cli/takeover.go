package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) takeoverCommand() *cobra.Command {
	var end bool
	cmd := &cobra.Command{
		Use:     "takeover [NAME]",
		Short:   "Shut agents out of a sandbox while you drive it",
		Long:    "Until you hand back, agents can neither act nor see, their commands are frozen, and nothing typed or shown is recorded.",
		Example: "  belljar takeover work && belljar view work\n  belljar takeover work --end",
	}
	cmd.Flags().BoolVar(&end, "end", false, "hand the sandbox back")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		change, words := t.TakeOver, "Agents are shut out of %[1]s. `belljar view %[1]s` opens it, and `belljar takeover %[1]s --end` hands it back."
		if end {
			change, words = t.HandBack, "Agents can use %s again."
		}
		if err := change(ctx, t.ref); err != nil {
			return err
		}
		s, err := t.Get(ctx, t.ref)
		if err != nil {
			return err
		}
		return a.result(s, words, s.Title())
	})
}
