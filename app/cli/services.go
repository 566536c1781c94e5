package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

// onSandboxOrOne completes a command that takes an optional NAME and then one
// argument, or none with either of two flags.
func onSandboxOrOne(cmd *cobra.Command, list, remove string, run targetFunc) *cobra.Command {
	wanted := func() int {
		if cmd.Flags().Changed(list) || cmd.Flags().Changed(remove) {
			return 0
		}
		return 1
	}
	cmd.MarkFlagsMutuallyExclusive(list, remove)
	cmd.Args = func(cmd *cobra.Command, args []string) error { return cobra.RangeArgs(wanted(), wanted()+1)(cmd, args) }
	return onSandboxIf(cmd, func(args []string) bool { return len(args) > wanted() }, run)
}

func (a *app) forwardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forward [NAME] [HOSTPORT:][SIDECAR:]PORT",
		Short: "Open a port on this computer's loopback that leads into a sandbox",
		Long: "Open a port on this computer's loopback that leads into a sandbox, and print its address. A service's name may stand for PORT.\n" +
			"It stays open until it is closed, the sandbox is deleted or Belljar quits.",
		Example: "  belljar forward 8000\n  belljar forward work 8080:web\n  belljar forward work db:6379",
	}
	cmd.Flags().Bool("list", false, "list the sandbox's forwards")
	closing := cmd.Flags().String("close", "", "close the forward with this `ID`, and its connections")
	return onSandboxOrOne(cmd, "list", "close", func(ctx context.Context, t target, args []string) error {
		switch {
		case cmd.Flags().Changed("list"):
			return a.listForwards(ctx, t)
		case cmd.Flags().Changed("close"):
			if err := t.CloseForward(ctx, t.ref, *closing); err != nil {
				return err
			}
			return a.result(map[string]string{"closed": *closing}, "Closed %s.", *closing)
		}
		request, err := parseForward(args[0])
		if err != nil {
			return usageError{err}
		}
		forward, err := t.Forward(ctx, t.ref, request)
		if err != nil {
			return err
		}
		a.note("Any program on that computer can use it. To close it: belljar forward %s --close %s", t.ref, forward.ID)
		return a.result(forward, "%s", forward.Address)
	})
}

func parseForward(text string) (r client.ForwardRequest, err error) {
	parts := strings.Split(strings.Join(strings.Fields(text), ""), ":")
	if port, err := strconv.Atoi(parts[0]); err == nil && len(parts) > 1 {
		r.HostPort, parts = port, parts[1:]
	}
	last := parts[len(parts)-1]
	switch r.Port, err = strconv.Atoi(last); {
	case err != nil && len(parts) == 1 && last != "":
		r.Port, r.Service = 0, last
	case err != nil || len(parts) > 2:
		return r, errors.New("Write the port as 8000, 8080:8000, db:6379 or a service's name.")
	case len(parts) == 2:
		r.Sidecar = parts[0]
	}
	return r, nil
}

func (a *app) listForwards(ctx context.Context, t target) error {
	list, err := t.Forwards(ctx, t.ref)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "ADDRESS", "LEADS TO"}}
	for _, f := range list.Forwards {
		rows = append(rows, []string{f.ID, f.Address, fmt.Sprint(cmp.Or(f.Sidecar, client.Main), ":", f.Port)})
	}
	return a.table(list, rows)
}

func (a *app) linkCommand() *cobra.Command {
	var request client.ServiceLinkRequest
	cmd := &cobra.Command{
		Use:   "link [NAME] SERVICE",
		Short: "Print a link to a web server in a sandbox",
		Long: "Print a link that carries HTTP, WebSockets and event streams to a service, which is a name or a port.\n" +
			"A sandbox's page in your own browser is outside its gate.",
		Example: "  belljar link web --open\n  belljar link work 8000 --ttl 10m\n  belljar link tools --mcp /mcp",
	}
	f := cmd.Flags()
	f.Var(valueFlag("DURATION", &request.TTLS, parseTTL), "ttl", "how long the link works (default 1h)")
	open := f.Bool("open", false, "open it in your browser, if there is a display")
	mcpPath := f.String("mcp", "", "print an MCP client's config for the server at this `PATH`")
	f.Bool("list", false, "list the sandbox's links")
	revoke := f.String("revoke", "", "revoke the link with this `ID` and close its connections")
	return onSandboxOrOne(cmd, "list", "revoke", func(ctx context.Context, t target, args []string) error {
		switch {
		case f.Changed("list"):
			return a.listLinks(ctx, t)
		case f.Changed("revoke"):
			return a.revokeLink(ctx, t, strings.TrimSpace(*revoke))
		}
		link, err := t.ServiceLink(ctx, t.ref, args[0], request)
		if err != nil {
			return err
		}
		a.note("It works until %s. To revoke it: belljar link %s --revoke %s", localTime(link.ExpiresAt), t.ref, link.ID)
		if *open {
			a.openViewer(link.URL)
		}
		if f.Changed("mcp") {
			server := map[string]any{"type": "http", "url": link.URL + "/" + strings.TrimLeft(*mcpPath, "/ "), "headers": link.Headers}
			return a.printJSON(map[string]any{"mcpServers": map[string]any{link.Service: server}})
		}
		return a.result(link, "%s", link.URL)
	})
}

func (a *app) listLinks(ctx context.Context, t target) error {
	list, err := t.ServiceLinks(ctx, t.ref)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "SERVICE", "MADE BY", "EXPIRES"}}
	for _, link := range list.Links {
		rows = append(rows, []string{link.ID, link.Service, link.Maker, localTime(link.ExpiresAt)})
	}
	return a.table(list, rows)
}

func (a *app) revokeLink(ctx context.Context, t target, id string) error {
	list, err := t.ServiceLinks(ctx, t.ref)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Links, func(link client.ServiceLink) bool { return strings.EqualFold(link.ID, id) })
	if i < 0 {
		return fault.New(fault.NotFound, "This sandbox has no link %q.", id).WithHint("It may have expired. `belljar link --list` shows those that work.")
	}
	if err := t.RevokeServiceLink(ctx, t.ref, list.Links[i].Service, id); err != nil {
		return err
	}
	return a.result(map[string]string{"revoked": id}, "Revoked %s.", id)
}
