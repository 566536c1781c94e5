package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/profiles"
)

func (a *app) profileCommand() *cobra.Command {
	complete := firstOnly(fromDaemon(profileNames))
	return parent("profile", "List, show or change what new sandboxes may reach",
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the profiles", Args: cobra.NoArgs, RunE: withDaemon(a.listProfiles)},
		&cobra.Command{
			Use: "show PROFILE", Short: "Show all about one profile", Args: cobra.ExactArgs(1), ValidArgsFunction: complete,
			RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
				return a.printProfile(c.Profile(ctx, args[0]))
			}),
		},
		a.setProfileCommand(),
		&cobra.Command{
			Use: "forget PROFILE", Short: "Erase the sign-ins that a profile remembers", Args: cobra.ExactArgs(1), ValidArgsFunction: complete,
			RunE: withDaemon(a.forgetBrowser),
		},
		&cobra.Command{
			Use: "rm PROFILE", Short: "Delete a profile, or put a built-in one back as it was", Args: cobra.ExactArgs(1), ValidArgsFunction: complete,
			RunE: withDaemon(a.deleteProfile),
		})
}

type profileEdit struct {
	from     string
	agents   *bool
	remember *bool
	network  client.NetworkChange
	secrets  []string
	folders  []client.Folder
	remove   []string
}

func (a *app) setProfileCommand() *cobra.Command {
	var edit profileEdit
	cmd := &cobra.Command{
		Use:               "set PROFILE",
		Short:             "Make a profile, or add to one",
		Long:              "Make a profile, or add to one. A new one reaches nothing. Sandboxes that exist keep their grants.",
		Example:           "  belljar profile set work --default ask --allow github.com --secret github\n  belljar profile set web --agents",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstOnly(fromDaemon(profileNames)),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			p, err := c.Profile(ctx, cmp.Or(edit.from, args[0]))
			if edit.from == "" && client.IsCode(err, client.CodeNotFound) {
				p, err = &client.Profile{}, nil
			}
			if err != nil {
				return err
			}
			if err := edit.apply(p); err != nil {
				return err
			}
			return a.printProfile(c.SetProfile(ctx, args[0], *p))
		}),
	}
	cmd.Flags().StringVar(&edit.from, "from", "", "start from a copy of this `PROFILE`, closed to agents")
	switchFlag(cmd.Flags(), &edit.agents, "agents", "let agent tokens name it")
	switchFlag(cmd.Flags(), &edit.remember, "remember", "keep the browser signed in from one sandbox to the next")
	addNetworkFlags(cmd, &edit.network.Network, "default")
	addSecretAndFolderFlags(cmd, &edit.secrets, &edit.folders)
	addRemoveFlag(cmd, &edit.remove, "take out this rule, mapped name, host port, secret or folder")
	return cmd
}

func (e profileEdit) apply(p *client.Profile) (err error) {
	for _, item := range e.remove {
		if i := slices.IndexFunc(p.Secrets, func(name string) bool { return strings.EqualFold(name, item) }); i >= 0 {
			p.Secrets = slices.Delete(p.Secrets, i, i+1)
		} else if i := indexOfFolder(p.Folders, item); i >= 0 {
			p.Folders = slices.Delete(p.Folders, i, i+1)
		} else {
			e.network.Remove = append(e.network.Remove, item)
		}
	}
	p.Agents = *cmp.Or(e.agents, new(p.Agents && e.from == ""))
	p.Remember = *cmp.Or(e.remember, &p.Remember)
	p.Secrets, p.Folders = append(p.Secrets, e.secrets...), withFolders(p.Folders, e.folders)
	p.Network, err = profiles.ChangeNetwork(p.Network, e.network)
	return err
}

func (a *app) printProfile(p *client.Profile, err error) error {
	if err != nil {
		return err
	}
	a.warn(p.Warnings)
	rows := [][]string{{"Name", p.Name}, {"Open to agents", yesNo(p.Agents)}, {"Stays signed in", yesNo(p.Remember)}}
	if kept := p.Remembered; kept != nil && kept.SavedAt != nil {
		rows = append(rows, []string{"Sign-ins saved", localTime(*kept.SavedAt)})
	}
	if kept := p.Remembered; kept != nil && kept.Sandbox != "" {
		rows = append(rows, []string{"Sign-ins held by", kept.SandboxName})
	}
	return a.table(p, append(rows, grantRows(p.Network, p.Secrets, p.Folders)...))
}

func (a *app) forgetBrowser(ctx context.Context, c *client.Client, args []string) error {
	p, err := c.Profile(ctx, args[0])
	if err != nil {
		return err
	}
	if err := c.ForgetBrowser(ctx, p.Name); err != nil {
		return err
	}
	if p.Remembered != nil && p.Remembered.Sandbox != "" {
		a.note("Sandbox %s stays signed in until it is deleted, but saves no more.", p.Remembered.SandboxName)
	}
	return a.result(map[string]string{"forgot": p.Name}, "The profile %s now remembers no sign-in.", p.Name)
}

func (a *app) listProfiles(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.Profiles(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "AGENTS", "OTHER HOSTS", "RULES", "SECRETS", "FOLDERS"}}
	for _, p := range list.Profiles {
		for _, warning := range p.Warnings {
			a.note("Warning for %s: %s", p.Name, warning)
		}
		rows = append(rows, []string{
			p.Name, yesNo(p.Agents), p.Network.Default,
			strconv.Itoa(len(p.Network.Allow) + len(p.Network.Deny)), strconv.Itoa(len(p.Secrets)), strconv.Itoa(len(p.Folders)),
		})
	}
	return a.table(list, rows)
}

func (a *app) deleteProfile(ctx context.Context, c *client.Client, args []string) error {
	p, err := c.Profile(ctx, args[0])
	if err != nil {
		return err
	}
	if err := c.DeleteProfile(ctx, p.Name); err != nil {
		return err
	}
	if p.BuiltIn {
		return a.result(map[string]string{"reset": p.Name}, "The built-in profile %s is as it was at first.", p.Name)
	}
	return a.result(map[string]string{"deleted": p.Name}, "Deleted the profile %s.", p.Name)
}

func profileNames(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.Profiles(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, p := range list.Profiles {
		names = append(names, p.Name)
	}
	return names, nil
}
