package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/remotes"
	"belljar/app/settings"
)

func (a *app) remoteCommand() *cobra.Command {
	return parent("remote", "Use the sandboxes of other machines, or let other machines use these",
		a.addRemoteCommand(), a.updateRemoteCommand(),
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the attached machines", Args: cobra.NoArgs, RunE: withDaemon(a.listRemotes)},
		&cobra.Command{
			Use: "rm MACHINE", Aliases: []string{"remove"}, Short: "Detach a machine and forget its token; its sandboxes run on",
			Args: cobra.ExactArgs(1), ValidArgsFunction: firstOnly(fromDaemon(remoteNames)),
			RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
				if err := c.RemoveRemote(ctx, args[0]); err != nil {
					return err
				}
				return a.result(map[string]string{"detached": args[0]}, "Detached %s. Its sandboxes run on.", args[0])
			}),
		},
		&cobra.Command{
			Use: "listen [ADDRESS|off]", Short: "Let other machines reach this one over TLS, or show whether they can",
			Example: "  belljar remote listen 0.0.0.0:7734\n  belljar remote listen off", Args: cobra.MaximumNArgs(1), RunE: withDaemon(a.listenForRemotes),
		})
}

// remoteFlags are those of add and update.
type remoteFlags struct {
	client.RemoteSettings
	tokenFile string
}

func (o *remoteFlags) addTo(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.Fingerprint, "fingerprint", "", "the `SHA256` of its certificate, which https needs")
	f.StringVar(&o.tokenFile, "token-file", "", "read its token from this `FILE`")
	f.StringVar(&o.Token, "token", "", "its `TOKEN`, where other programs and the shell's history can read it")
	cmd.MarkFlagsMutuallyExclusive("token", "token-file")
	switchFlag(f, &o.Agents, "agents", "offer it to this computer's agents")
}

// readToken asks for the token if it is needed, and no flag gives it.
func (a *app) readToken(ctx context.Context, c *client.Client, o *remoteFlags, machine string, needed bool) (err error) {
	switch {
	case o.tokenFile != "":
		if o.Token, err = home.ReadText(o.tokenFile); err != nil {
			return fault.New(fault.Invalid, "The token cannot be read: %v.", err)
		}
	case o.Token == "" && needed:
		o.Token, err = a.readSecret(ctx, c, "the token for "+machine)
	default:
		return nil
	}
	if err == nil && strings.TrimSpace(o.Token) == "" {
		return usagef("The token is empty. Type it at the prompt, pipe it in, or give --token-file.")
	}
	return err
}

func (a *app) addRemoteCommand() *cobra.Command {
	var o remoteFlags
	cmd := &cobra.Command{
		Use:   "add MACHINE URL",
		Short: "Attach another machine's daemon, with a token that is typed at a prompt or piped in",
		Example: "  ssh -fN -L 7740:127.0.0.1:7733 box\n" +
			"  ssh box cat .local/share/belljar/owner.token | belljar remote add box http://127.0.0.1:7740\n" +
			"  belljar remote add box https://box.example:7734 --fingerprint sha256:…",
		Args: cobra.ExactArgs(2),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			if err := a.readToken(ctx, c, &o, args[0], true); err != nil {
				return err
			}
			o.URL = args[1]
			remote, err := c.AddRemote(ctx, client.RemoteRequest{Name: args[0], RemoteSettings: o.RemoteSettings})
			if err != nil {
				return err
			}
			return a.result(remote, "Attached %s with its %s token. `belljar up --on %s` makes a sandbox there.", remote.Name, remote.Role, remote.Location)
		}),
	}
	o.addTo(cmd)
	return cmd
}

func (a *app) updateRemoteCommand() *cobra.Command {
	var o remoteFlags
	var newToken bool
	cmd := &cobra.Command{
		Use: "update MACHINE", Short: "Change how a machine is reached, or offer it to agents",
		Example: "  belljar remote update box --agents\n  belljar remote update box --url http://127.0.0.1:7741",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstOnly(fromDaemon(remoteNames)),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			if err := a.readToken(ctx, c, &o, args[0], newToken); err != nil {
				return err
			}
			remote, err := c.UpdateRemote(ctx, args[0], o.RemoteSettings)
			if err != nil {
				return err
			}
			return a.table(remote, [][]string{remoteHeadings, remoteRow(*remote)})
		}),
	}
	o.addTo(cmd)
	cmd.Flags().StringVar(&o.URL, "url", "", "its new `URL`")
	cmd.Flags().BoolVar(&newToken, "new-token", false, "replace its token with one that is typed at a prompt or piped in")
	return cmd
}

var remoteHeadings = []string{"NAME", "URL", "TOKEN", "AGENTS", "ONLINE", "PROBLEM"}

func remoteRow(r client.Remote) []string {
	return []string{r.Name, r.URL, r.Role, yesNo(r.Agents), yesNo(r.Online), r.Problem}
}

func (a *app) listRemotes(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.Remotes(ctx)
	if err != nil {
		return err
	}
	if len(list.Remotes) == 0 {
		a.note("No machine is attached. `belljar remote add` attaches one.")
		return a.table(list, nil)
	}
	rows := [][]string{remoteHeadings}
	for _, remote := range list.Remotes {
		rows = append(rows, remoteRow(remote))
	}
	return a.table(list, rows)
}

func (a *app) listenForRemotes(ctx context.Context, c *client.Client, args []string) (err error) {
	var listener *client.Listener
	if len(args) == 0 {
		listener, err = c.Listener(ctx)
	} else {
		listener, err = c.SetListener(ctx, args[0])
	}
	if err != nil {
		return err
	}
	if listener.Problem != "" {
		a.note("Warning: %s", listener.Problem)
	}
	if listener.Address == settings.ListenOff {
		return a.result(listener, "Other machines reach this one only through an SSH tunnel.")
	}
	return a.table(listener, [][]string{{"URL", "https://" + listener.Address}, {"Fingerprint", listener.Fingerprint}})
}

func remoteNames(ctx context.Context, c *client.Client) (names []string, err error) {
	list, err := c.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	for _, remote := range list.Remotes {
		names = append(names, remote.Name)
	}
	return names, nil
}

// locations are the values of --on.
func locations(ctx context.Context, c *client.Client) ([]string, error) {
	names, err := remoteNames(ctx, c)
	for i := range names {
		names[i] = client.DirectPrefix + names[i]
	}
	return append(names, client.Local), err
}

// at is the name of something that is on the same machine as a location or a ref.
func at(where, name string) string {
	location, _ := remotes.Split(where)
	if location == "" || client.IsRemote(name) {
		return name
	}
	return location + ":" + strings.TrimSpace(name)
}
