package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) askAgainCommand() *cobra.Command {
	var host string
	cmd := &cobra.Command{
		Use:     "ask-again [NAME]",
		Short:   "Take back a no, so that the sandbox may ask again",
		Example: "  belljar ask-again work --host example.com",
	}
	cmd.Flags().StringVar(&host, "host", "", "only the no to this host")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		s, err := t.AskAgain(ctx, t.ref, host)
		if err != nil {
			return err
		}
		return a.result(s, "%s may ask again.", s.Name)
	})
}
