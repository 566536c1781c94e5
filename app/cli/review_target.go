package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

// onChanges completes a command that takes an optional NAME, which may be that of
// a deleted sandbox, and then paths of changes. Only those have a slash.
func onChanges(cmd *cobra.Command, paths cobra.PositionalArgs, run targetFunc) *cobra.Command {
	split := func(args []string) (name, rest []string) {
		if len(args) > 0 && !strings.Contains(args[0], "/") {
			return args[:1], args[1:]
		}
		return nil, args
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		_, rest := split(args)
		return paths(cmd, rest)
	}
	cmd.ValidArgsFunction = completeFirstSandbox
	cmd.RunE = withDaemon(func(ctx context.Context, c *client.Client, args []string) (err error) {
		t := target{Client: c}
		name, rest := split(args)
		if name == nil {
			t.ref, err = onlyWithChanges(ctx, c)
		} else if err = checkName(name[0]); err == nil {
			t.ref, err = findWithChanges(ctx, c, strings.TrimSpace(name[0]))
		}
		if err != nil {
			return err
		}
		return run(ctx, t, rest)
	})
	return cmd
}

// pastWithChanges lists the deleted sandboxes with changes that wait, and those
// with only an apply to undo. Given a name, it lists those that left nothing last.
func pastWithChanges(ctx context.Context, c *client.Client, name string) (waiting, others []client.PastSandbox, err error) {
	history, err := c.History(ctx)
	if err != nil {
		return nil, nil, err
	}
	var bare []client.PastSandbox
	for _, past := range history.Sandboxes {
		switch {
		case name != "" && !strings.EqualFold(past.Name, name):
		case past.Unreviewed:
			waiting = append(waiting, past)
		case past.Changes:
			others = append(others, past)
		case name != "":
			bare = append(bare, past)
		}
	}
	return waiting, append(others, bare...), nil
}

// findWithChanges takes a name that no sandbox has now for that of a deleted one.
func findWithChanges(ctx context.Context, c *client.Client, ref string) (string, error) {
	if _, err := c.Get(ctx, ref); err == nil {
		return ref, nil
	}
	waiting, others, err := pastWithChanges(ctx, c, strings.TrimPrefix(ref, "local:"))
	switch {
	case err != nil:
		return "", err
	case len(waiting) > 1:
		return "", severalWithChanges(nil, waiting)
	case len(waiting)+len(others) > 0:
		return slices.Concat(waiting, others)[0].ID, nil
	}
	return ref, nil
}

func onlyWithChanges(ctx context.Context, c *client.Client) (string, error) {
	list, err := c.List(ctx)
	if err != nil {
		return "", err
	}
	waiting, others, err := pastWithChanges(ctx, c, "")
	switch live := list.Sandboxes; {
	case err != nil:
		return "", err
	case len(live)+len(waiting) > 1:
		return "", severalWithChanges(live, waiting)
	case len(live) == 1:
		return live[0].ID, nil
	case len(waiting)+len(others) > 0:
		return slices.Concat(waiting, others)[0].ID, nil
	}
	return "", fault.New(fault.NotFound, "There is no sandbox, and no deleted one has left changes.").WithHint("`belljar up --folder PATH` makes one with a folder.")
}

func severalWithChanges(live []client.Sandbox, past []client.PastSandbox) error {
	var names []string
	for _, s := range live {
		names = append(names, s.Title())
	}
	for _, s := range past {
		names = append(names, s.ID+" (was "+s.Name+")")
	}
	return fault.New(fault.Ambiguous, "There are %d sandboxes that may have changes.", len(names)).WithHint("Name one: %s.", strings.Join(names, ", "))
}

// noteUnreviewed tells that a sandbox which has just been deleted left changes.
func (a *app) noteUnreviewed(ctx context.Context, c *client.Client, ref string) {
	waiting, _, _ := pastWithChanges(ctx, c, "")
	if i := slices.IndexFunc(waiting, func(s client.PastSandbox) bool { return s.ID == ref || strings.EqualFold(s.Name, ref) }); i >= 0 {
		a.note("The changes of %s wait for you: `belljar review %s`.", waiting[i].Name, waiting[i].ID)
	}
}
