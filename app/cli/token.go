package cli

import (
	"context"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) tokenCommand() *cobra.Command {
	return parent("token", "Make, list or revoke agent tokens",
		a.createTokenCommand(),
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the agent tokens", Args: cobra.NoArgs, RunE: withDaemon(a.listTokens)},
		&cobra.Command{
			Use:               "rm TOKEN_NAME",
			Short:             "Revoke an agent token",
			Args:              cobra.ExactArgs(1),
			ValidArgsFunction: firstOnly(fromDaemon(tokenNames)),
			RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
				if err := c.DeleteToken(ctx, args[0]); err != nil {
					return err
				}
				return a.result(map[string]string{"revoked": args[0]}, "Revoked %s.", args[0])
			}),
		})
}

func (a *app) createTokenCommand() *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:   "create TOKEN_NAME",
		Short: "Make an agent token and print it, this once",
		Args:  cobra.ExactArgs(1),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			token, err := c.CreateToken(ctx, client.TokenRequest{Name: args[0], Profile: profile})
			if err != nil {
				return err
			}
			return a.result(token, "%s", token.Token)
		}),
	}
	cmd.Flags().StringVar(&profile, "profile", "", "the `PROFILE` of its sandboxes, unless they name another")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("profile", fromDaemon(profileNames)))
	return cmd
}

func (a *app) listTokens(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.Tokens(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "CREATED", "PROFILE"}}
	for _, token := range list.Tokens {
		rows = append(rows, []string{token.Name, localTime(token.CreatedAt), token.Profile})
	}
	return a.table(list, rows)
}

func tokenNames(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, token := range list.Tokens {
		names = append(names, token.Name)
	}
	return names, nil
}
