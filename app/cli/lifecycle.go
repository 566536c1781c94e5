package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) rmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm NAME...",
		Aliases:           []string{"delete"},
		Short:             "Delete sandboxes with their files",
		ValidArgsFunction: completeSandboxes,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("Name the sandbox to delete; rm never guesses.")
			}
			return nil
		},
		RunE: withDaemon(a.remove),
	}
}

// remove goes on after a failure, as rm does.
func (a *app) remove(ctx context.Context, c *client.Client, refs []string) error {
	var outcome error
	for _, ref := range refs {
		err := checkName(ref)
		if err == nil {
			err = c.Delete(ctx, ref)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			a.printError(describe(err))
			outcome = exitStatus(statusFailed)
		default:
			outcome = cmp.Or(outcome, a.result(map[string]string{"deleted": ref}, "Deleted %s.", ref))
			a.noteUnreviewed(ctx, c, ref)
		}
	}
	return outcome
}

// changeCommand completes a command that makes one call and prints the new state.
func (a *app) changeCommand(cmd *cobra.Command, change changeFunc) *cobra.Command {
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		sandbox, err := a.withProgress(ctx, t, change)
		if err != nil {
			return err
		}
		return a.printState(sandbox)
	})
}

func (a *app) suspendCommand() *cobra.Command {
	return a.changeCommand(&cobra.Command{Use: "suspend [NAME]", Short: "Save a sandbox to disk and free its memory"}, (*client.Client).Suspend)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.changeCommand(&cobra.Command{Use: "resume [NAME]", Short: "Continue a suspended sandbox, or start a stopped one"}, (*client.Client).Resume)
}

func (a *app) restartCommand() *cobra.Command {
	return a.changeCommand(&cobra.Command{Use: "restart [NAME]", Short: "Boot a sandbox again, keeping its files"}, (*client.Client).Restart)
}

func (a *app) resizeCommand() *cobra.Command {
	var request client.ResizeRequest
	cmd := &cobra.Command{Use: "resize [NAME]", Short: "Change a sandbox's processors, memory, disk or screen"}
	addSizeFlags(cmd.Flags(), &request.CPUs, &request.MemoryMB, &request.DiskGB)
	cmd.Flags().Var(optionalFlag("WIDTHxHEIGHT", &request.Screen, parseScreen), "screen", "the screen's size in pixels; alone and up to 2560x1600, it needs no restart")
	cmd.MarkFlagsOneRequired("cpus", "memory-mb", "disk-gb", "screen")
	return a.changeCommand(cmd, func(c *client.Client, ctx context.Context, ref string) (*client.Sandbox, error) {
		return c.Resize(ctx, ref, request)
	})
}

func (a *app) lifetimeCommand() *cobra.Command {
	var request client.LifetimeRequest
	cmd := &cobra.Command{
		Use:     "lifetime [NAME] DURATION",
		Short:   "Set when a sandbox expires, counted from now",
		Example: "  belljar lifetime 2h --on-expire suspend\n  belljar lifetime work never",
	}
	addExpiryFlag(cmd, &request.OnExpire)
	return onSandbox(cmd, 1, func(ctx context.Context, t target, args []string) (err error) {
		if request.LifetimeS, err = parseSeconds(args[0]); err != nil {
			return usagef("%q is not a lifetime: %v, or never.", args[0], err)
		}
		s, err := t.SetLifetime(ctx, t.ref, request)
		if err != nil {
			return err
		}
		if s.ExpiresAt == nil && s.IdleS == 0 {
			return a.result(s, "%s does not expire.", s.Title())
		}
		return a.result(s, "%s expires %s.", s.Title(), expiry(s))
	})
}

func (a *app) updateCommand() *cobra.Command {
	var request client.UpdateRequest
	cmd := &cobra.Command{
		Use:     "update [NAME]",
		Short:   "Change who may use a sandbox",
		Example: "  belljar update work --agents\n  belljar update work --agents=false",
	}
	switchFlag(cmd.Flags(), &request.Agents, "agents", "let agent tokens use it")
	cmd.MarkFlagsOneRequired("agents")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		s, err := t.Update(ctx, t.ref, request)
		if err != nil {
			return err
		}
		return a.result(s, "%s is open to agents: %s.", s.Title(), yesNo(s.Agents))
	})
}
