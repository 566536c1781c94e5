package cli

import (
	"context"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) cuaCommand() *cobra.Command {
	var (
		request client.CuaLinkRequest
		revoke  string
	)
	cmd := &cobra.Command{Use: "cua [NAME]", Short: "Print a base URL for a Cua client"}
	cmd.Flags().Var(valueFlag("DURATION", &request.TTLS, parseTTL), "ttl", "how long the link works, from 1m to 24h (default 1h)")
	cmd.Flags().StringVar(&revoke, "revoke", "", "revoke the link with this `ID` and close its connections")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		if cmd.Flags().Changed("revoke") {
			if err := t.RevokeCuaLink(ctx, t.ref, revoke); err != nil {
				return err
			}
			return a.result(map[string]string{"revoked": revoke}, "Revoked %s.", revoke)
		}
		link, err := t.CreateCuaLink(ctx, t.ref, request)
		if err != nil {
			return err
		}
		a.note("The link %s works until %s. Whoever has it can use the sandbox.", link.ID, localTime(link.ExpiresAt))
		return a.result(link, "%s", link.URL)
	})
}
