package cli

import (
	"context"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"belljar/app/client"
	clients "belljar/app/connect"
	"belljar/app/home"
	"belljar/app/mcpserver"
	"belljar/app/settings"
)

func (a *app) mcpCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the Model Context Protocol on stdin and stdout, for a client to run",
		Long:  "Serve one MCP client, as an agent. Its first tool call makes a sandbox, which goes when the client does.\n`belljar connect` sets a client up to run this.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.serveMCP(cmd.Context(), name) },
	}
	cmd.Flags().StringVar(&name, "client", "", "use the token that connect made for this `CLIENT`, instead of agent.token")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(clients.Names(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (a *app) serveMCP(ctx context.Context, name string) error {
	h, err := home.Default()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A client may hand on no variable at all, and the daemon has to find QEMU.
	if os.Getenv("PATH") == "" && runtime.GOOS != "windows" {
		if err := os.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"); err != nil {
			return err
		}
	}
	return mcpserver.Serve(ctx, mcpserver.Options{
		Connect: func(ctx context.Context) (_ *client.Client, err error) {
			options := client.Options{Agent: true, Start: true, Executable: self}
			if name != "" {
				if options.Token, err = clients.Token(h, name); err != nil {
					return nil, err
				}
			}
			return client.Connect(ctx, options)
		},
		Config: func() *settings.Config {
			if config, err := settings.Load(h.Config()); err == nil {
				return config
			}
			return &settings.Config{} // The daemon says what is wrong with the file.
		},
	}, a.stdin, a.stdout)
}
