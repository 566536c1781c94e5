package cli

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	clients "belljar/app/connect"
	"belljar/app/home"
)

func (a *app) connectCommand() *cobra.Command {
	var profile string
	var remove bool
	cmd := &cobra.Command{
		Use:   "connect [CLIENT]",
		Short: "Register Belljar with an MCP client: " + strings.Join(clients.Names(), ", "),
		Long: "Add Belljar to the client's settings, with a token of its own. With no CLIENT, list them.\n" +
			"CLIENT is one of " + strings.Join(clients.Names(), ", ") + ".",
		Example:   "  belljar connect claude-desktop\n  belljar connect codex --profile web\n  belljar connect codex --remove",
		ValidArgs: clients.Names(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 && (remove || profile != "") {
				return usagef("Name the client: %s.", strings.Join(clients.Names(), ", "))
			}
			return nil
		},
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			r, err := newRegistrar(c)
			switch name := strings.Join(args, " "); {
			case err != nil:
				return err
			case len(args) == 0:
				return a.listClients(ctx, r)
			case remove:
				return a.disconnectClient(ctx, r, name)
			default:
				return a.connectClient(ctx, r, name, profile)
			}
		}),
	}
	cmd.Flags().StringVar(&profile, "profile", "", "the `PROFILE` of its sandboxes; by default they ask you before each new site")
	cmd.Flags().BoolVar(&remove, "remove", false, "take Belljar out of its settings, and revoke its token")
	cmd.MarkFlagsMutuallyExclusive("profile", "remove")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("profile", fromDaemon(profileNames)))
	return cmd
}

func newRegistrar(owner *client.Client) (clients.Registrar, error) {
	h, homeErr := home.Default()
	user, userErr := os.UserHomeDir()
	program, programErr := os.Executable()
	r := clients.Registrar{Machine: clients.Machine{OS: runtime.GOOS, UserHome: user, Getenv: os.Getenv}, Home: h, Program: program, Owner: owner}
	if os.Getenv("BELLJAR_IMAGES") != "" {
		r.Images = h.Images()
	}
	return r, cmp.Or(homeErr, userErr, programErr)
}

func (a *app) listClients(ctx context.Context, r clients.Registrar) error {
	list, err := r.List(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"CLIENT", "CONNECTED", "PROFILE", "SETTINGS"}}
	for _, c := range list.Clients {
		rows = append(rows, []string{c.Name, yesNo(c.Connected), c.Profile, strings.Join(c.Files, ", ")})
	}
	return a.table(list, rows)
}

func (a *app) connectClient(ctx context.Context, r clients.Registrar, name, profile string) error {
	c, err := r.Add(ctx, name, profile)
	if err != nil {
		return err
	}
	with := "the default profile"
	if c.Profile != "" {
		with = "the profile " + c.Profile
	}
	if err := a.result(c, "%s is connected, with %s.", c.Title, with); err != nil {
		return err
	}
	a.noteChanges(c)
	a.note("Answer what its sandbox asks for in the tray, or with `belljar allow`.")
	a.warn([]string{c.Warning})
	if p, err := r.Owner.Profile(ctx, c.Profile); err == nil {
		a.warn(p.Warnings)
	}
	return nil
}

func (a *app) disconnectClient(ctx context.Context, r clients.Registrar, name string) error {
	c, err := r.Remove(ctx, name)
	switch {
	case err != nil:
		return err
	case !c.Changed && !c.Revoked:
		return a.result(c, "%s was not connected.", c.Title)
	}
	defer a.noteChanges(c)
	return a.result(c, "%s is disconnected, and has no token any more.", c.Title)
}

func (a *app) noteChanges(c *client.Connection) {
	if c.Changed {
		a.note("Changed %s. Restart %s for it to notice.", strings.Join(c.Files, " and "), c.Title)
	}
	for _, backup := range c.Backups {
		a.note("What was there is kept in %s.", backup)
	}
}
