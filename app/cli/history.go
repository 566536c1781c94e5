package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "history", Short: "List the deleted sandboxes whose timeline, recording or changes are kept", Args: cobra.NoArgs,
		RunE: withDaemon(a.listHistory),
	}
	cmd.AddCommand(&cobra.Command{
		Use: "rm NAME...", Short: "Remove deleted sandboxes' timelines and recordings; their changes stay", Args: cobra.MinimumNArgs(1),
		RunE: withDaemon(a.removeHistory),
	})
	return cmd
}

func (a *app) listHistory(ctx context.Context, c *client.Client, _ []string) error {
	history, err := c.History(ctx)
	if err != nil {
		return err
	}
	if len(history.Sandboxes) == 0 && !a.json {
		a.note("Nothing is kept of any deleted sandbox.")
		return nil
	}
	rows := [][]string{{"ID", "NAME", "DELETED", "TIMELINE", "RECORDING", "CHANGES TO REVIEW"}}
	for _, s := range history.Sandboxes {
		rows = append(rows, []string{s.ID, s.Name, localTime(s.DeletedAt), yesNo(s.Timeline), yesNo(s.Recording), yesNo(s.Unreviewed)})
	}
	return a.table(history, rows)
}

func (a *app) removeHistory(ctx context.Context, c *client.Client, names []string) error {
	for _, name := range names {
		id, err := timelineID(ctx, c, name)
		if err == nil {
			err = c.RemoveHistory(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	return a.done()
}

// onTimeline completes a command that takes an optional NAME, which may be that
// of a deleted sandbox. With no sandbox left, the default is the last to go.
func onTimeline(cmd *cobra.Command, run targetFunc) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), completeFirstSandbox
	cmd.RunE = withDaemon(func(ctx context.Context, c *client.Client, args []string) (err error) {
		t := target{Client: c}
		if len(args) > 0 {
			t.ref, err = timelineID(ctx, c, args[0])
		} else if t, err = choose(ctx, c, ""); err != nil && describe(err).Code == client.CodeNotFound {
			t.Client = c
			t.ref, err = lastDeleted(ctx, c, "", err)
		}
		if err != nil {
			return err
		}
		return run(ctx, t, nil)
	})
	return cmd
}

// timelineID returns an ID, which unlike a name outlasts the sandbox.
func timelineID(ctx context.Context, c *client.Client, name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	name = strings.TrimSpace(name)
	s, err := c.Get(ctx, name)
	if client.IsCode(err, client.CodeNotFound) {
		return lastDeleted(ctx, c, strings.TrimPrefix(strings.ToLower(name), "local:"), err)
	} else if err != nil {
		return "", err
	}
	return s.ID, nil
}

// lastDeleted finds the last to go of those with a timeline and, if given, this name or ID.
func lastDeleted(ctx context.Context, c *client.Client, name string, notFound error) (string, error) {
	history, err := c.History(ctx)
	if err != nil {
		return "", err
	}
	for _, s := range history.Sandboxes {
		if s.Timeline && (name == "" || s.ID == name || strings.EqualFold(s.Name, name)) {
			return s.ID, nil
		}
	}
	return "", notFound
}
