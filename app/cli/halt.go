package cli

import (
	"context"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) stopAgentsCommand() *cobra.Command {
	var end bool
	cmd := &cobra.Command{
		Use:   "stop-agents",
		Short: "Stop all agents, in every sandbox",
		Long:  "Until --end, agents can neither act, see nor make sandboxes, and their commands are frozen. Running tasks end. Nothing is deleted.",
		Args:  cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			change, words := c.StopAgents, "All agents are stopped. `belljar stop-agents --end` lets them work again."
			if end {
				change, words = c.ReleaseAgents, "Agents can work again."
			}
			if err := change(ctx); err != nil {
				return err
			}
			return a.result(client.AgentsState{Stopped: !end}, "%s", words)
		}),
	}
	cmd.Flags().BoolVar(&end, "end", false, "let agents work again")
	return cmd
}
