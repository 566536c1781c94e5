package cli

import (
	"context"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) demoCommand() *cobra.Command {
	var req client.DemoRequest
	var noView bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent be tricked and stopped; it needs no key and no network",
		Args:  cobra.NoArgs,
		RunE:  withDaemon(func(ctx context.Context, c *client.Client, _ []string) error { return a.demo(ctx, c, req, !noView) }),
	}
	cmd.Flags().BoolVar(&req.Quick, "quick", false, "leave out the pauses for reading")
	cmd.Flags().BoolVar(&noView, "no-view", false, "do not open the viewer")
	return cmd
}

func (a *app) demo(ctx context.Context, c *client.Client, req client.DemoRequest, view bool) error {
	task, err := c.StartDemo(ctx, req)
	if err != nil {
		return err
	}
	t := target{c, task.Sandbox}
	defer a.stopIfInterrupted(ctx, t, task.ID)
	sandbox, err := c.Get(ctx, t.ref)
	if err != nil {
		return err
	}
	link, err := c.ViewerLink(ctx, t.ref, fullAccess)
	if err != nil {
		return err
	}
	a.note("%s", task.Prompt)
	a.note("Watch at %s", link.URL)
	if view {
		a.openViewer(link.URL)
	}
	if _, err := a.waitReady(ctx, t); err != nil {
		return err
	}
	if err := a.followTask(ctx, t, task.ID); err != nil {
		return err
	}
	a.note("`belljar review %s` shows the note, and `belljar timeline %[1]s` what was blocked. `belljar rm %[1]s` deletes the sandbox.", sandbox.Name)
	return nil
}
