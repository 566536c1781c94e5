package cli

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/profiles"
)

func (a *app) networkCommand() *cobra.Command {
	var change client.NetworkChange
	var reset bool
	cmd := &cobra.Command{
		Use:     "network [NAME]",
		Short:   "Show or change what a sandbox may reach",
		Long:    "Show or change what a sandbox may reach. A change holds at once, for open connections too.",
		Example: "  belljar network --allow '*.example.org' --deny ads.example.org\n  belljar network work --host-port 5173\n  belljar network --remove example.com",
	}
	addNetworkFlags(cmd, &change.Network, "default")
	addRemoveFlag(cmd, &change.Remove, "take out this rule, mapped name or host port")
	cmd.Flags().BoolVar(&reset, "reset", false, "start from no rules at all")
	cmd.MarkFlagsMutuallyExclusive("reset", "remove")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) (err error) {
		var s *client.Sandbox
		switch {
		case reset:
			s, err = t.SetNetwork(ctx, t.ref, change.Network)
		case reflect.ValueOf(change).IsZero():
			s, err = t.Get(ctx, t.ref)
		default:
			s, err = t.ChangeNetwork(ctx, t.ref, change)
		}
		if err != nil {
			return err
		}
		a.warn(s.Warnings)
		return a.table(s.Network, append(networkRows(s.Network), listRows("Said no to", s.Refused)...))
	})
}

func addNetworkFlags(cmd *cobra.Command, n *client.Network, defaultFlag string) {
	f := cmd.Flags()
	f.StringVar(&n.Default, defaultFlag, "", "the `VERDICT` on a host that no rule covers: deny, ask or allow")
	f.StringArrayVar(&n.Allow, "allow", nil, "allow a host, or what another `RULE` covers; may be repeated")
	f.StringArrayVar(&n.Deny, "deny", nil, "deny what a `RULE` covers; may be repeated")
	f.Var(parsed{"NAME=ADDRESS", pairsFlag(&n.Hosts).Set}, "map", "say where a name leads, as in shop.test:80=127.0.0.1:3000; may be repeated")
	f.Var(parsed{"PORT", func(s string) error {
		port, err := strconv.ParseUint(strings.TrimSpace(s), 10, 16)
		if err != nil || port == 0 {
			return errors.New("write a port from 1 to 65535")
		}
		n.HostPorts = append(n.HostPorts, int(port))
		return nil
	}}, "host-port", "join the guest's localhost to this computer's on a port; may be repeated")
	offer(cmd, defaultFlag, client.NetworkDeny, client.NetworkAsk, client.NetworkAllow)
}

func addRemoveFlag(cmd *cobra.Command, into *[]string, usage string) {
	cmd.Flags().StringArrayVar(into, "remove", nil, usage+"; may be repeated")
}

func networkRows(n client.Network) [][]string {
	var hosts, ports []string
	for _, name := range slices.Sorted(maps.Keys(n.Hosts)) {
		hosts = append(hosts, name+" = "+n.Hosts[name])
	}
	for _, port := range n.HostPorts {
		ports = append(ports, strconv.Itoa(port))
	}
	return slices.Concat([][]string{{"Other hosts", n.Default}},
		listRows("Allow", n.Allow), listRows("Deny", n.Deny), listRows("Map", hosts), listRows("Host ports", ports))
}

// listRows puts the title beside the first item.
func listRows(title string, items []string) [][]string {
	var rows [][]string
	for _, item := range items {
		rows, title = append(rows, []string{title, item}), ""
	}
	return rows
}

func grantRows(n client.Network, secrets []string, folders []client.Folder) [][]string {
	var paths []string
	for _, f := range folders {
		if f.ReadOnly {
			f.Path += " (read-only)"
		}
		paths = append(paths, f.Path)
	}
	return slices.Concat(networkRows(n), listRows("Secrets", secrets), listRows("Folders", paths))
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.note("Warning: %s", warning)
	}
}

// changeProfile reads a profile, changes its network and stores it.
func changeProfile(ctx context.Context, c *client.Client, name string, change client.NetworkChange) (*client.Profile, error) {
	p, err := c.Profile(ctx, name)
	if err != nil {
		return nil, err
	}
	if p.Network, err = profiles.ChangeNetwork(p.Network, change); err != nil {
		return nil, err
	}
	return c.SetProfile(ctx, name, *p)
}
