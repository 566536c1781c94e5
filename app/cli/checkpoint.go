package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) checkpointCommand() *cobra.Command {
	cmd := a.takeCheckpointCommand("checkpoint")
	cmd.Short = "Save a sandbox as it is; list, pin, delete, export or import checkpoints"
	cmd.Example = "  belljar checkpoint work --name signed-in\n  belljar checkpoint ls\n  belljar checkpoint export signed-in /mnt/team"
	cmd.AddCommand(a.takeCheckpointCommand("create"), a.listCheckpointsCommand(), a.pinCommand(true), a.pinCommand(false),
		a.removeCheckpointsCommand(), a.pruneCommand(), a.exportCheckpointCommand(), a.importCheckpointCommand())
	return cmd
}

func (a *app) takeCheckpointCommand(verb string) *cobra.Command {
	var request client.CheckpointRequest
	cmd := &cobra.Command{Use: verb + " [NAME]", Short: "Save a sandbox's memory and disk, and leave it as it is"}
	cmd.Flags().StringVar(&request.Name, "name", "", "the `CHECKPOINT`'s name; made up if left out")
	cmd.Flags().BoolVar(&request.Pinned, "pin", false, "keep it from being pruned or deleted")
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		made, err := t.CreateCheckpoint(ctx, t.ref, request)
		if err != nil {
			return err
		}
		a.notice(made.Note)
		return a.result(made, "Took the checkpoint %s of %s (%s).", made.Name, made.SandboxName, mebibytes(made.Bytes))
	})
}

// notice passes on what the daemon could not do, if anything.
func (a *app) notice(words string) {
	if words != "" {
		a.note("Note: %s", words)
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%d MiB", (bytes+1<<20-1)>>20) }

func (a *app) listCheckpointsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ls [NAME]", Aliases: []string{"list"}, Short: "List all checkpoints, or those of one sandbox",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeFirstSandbox,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			list, err := c.Checkpoints(ctx, cmp.Or(args...))
			if err != nil {
				return err
			}
			if a.warn(list.Warnings); len(list.Checkpoints) == 0 {
				a.note("There is no checkpoint. `belljar checkpoint` takes one.")
			}
			return a.table(list, checkpointRows(list.Checkpoints))
		}),
	}
}

func checkpointRows(checkpoints []client.Checkpoint) [][]string {
	if len(checkpoints) == 0 {
		return nil
	}
	rows := [][]string{{"NAME", "SANDBOX", "TAKEN", "HOLDS", "SIZE", "PINNED"}}
	for _, c := range checkpoints {
		of, holds := c.SandboxName, "disk"
		if c.Imported {
			of += " (imported)"
		}
		if c.Memory {
			holds = "memory and disk"
		}
		rows = append(rows, []string{c.Name, of, localTime(c.CreatedAt), holds, mebibytes(c.Bytes), yesNo(c.Pinned)})
	}
	return rows
}

func checkpointNames(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.Checkpoints(ctx, "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, checkpoint := range list.Checkpoints {
		names = append(names, checkpoint.Name)
	}
	return names, nil
}

// forEach goes on after a failure, as rm does.
func (a *app) forEach(ctx context.Context, names []string, do func(name string) error) (outcome error) {
	for _, name := range names {
		if err := do(name); ctx.Err() != nil || len(names) == 1 {
			return err
		} else if err != nil {
			a.printError(describe(err))
			outcome = exitStatus(statusFailed)
		}
	}
	return outcome
}

// onCheckpoints completes a command that does one thing to each checkpoint named.
func (a *app) onCheckpoints(cmd *cobra.Command, do func(ctx context.Context, c *client.Client, name string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.MinimumNArgs(1), fromDaemon(checkpointNames)
	cmd.RunE = withDaemon(func(ctx context.Context, c *client.Client, names []string) error {
		return a.forEach(ctx, names, func(name string) error { return do(ctx, c, name) })
	})
	return cmd
}

func (a *app) pinCommand(pin bool) *cobra.Command {
	cmd, done := &cobra.Command{Use: "pin CHECKPOINT...", Short: "Keep checkpoints from being pruned or deleted"}, "Pinned"
	if !pin {
		cmd, done = &cobra.Command{Use: "unpin CHECKPOINT...", Short: "Let checkpoints be pruned or deleted again"}, "Unpinned"
	}
	return a.onCheckpoints(cmd, func(ctx context.Context, c *client.Client, name string) error {
		changed, err := c.PinCheckpoint(ctx, name, pin)
		if err != nil {
			return err
		}
		return a.result(changed, "%s %s.", done, changed.Name)
	})
}

func (a *app) removeCheckpointsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm CHECKPOINT...", Aliases: []string{"delete"}, Short: "Delete checkpoints; their forks go on"}
	return a.onCheckpoints(cmd, func(ctx context.Context, c *client.Client, name string) error {
		if err := c.DeleteCheckpoint(ctx, name); err != nil {
			return err
		}
		return a.result(map[string]string{"deleted": name}, "Deleted %s.", name)
	})
}

func (a *app) pruneCommand() *cobra.Command {
	var request client.PruneRequest
	cmd := &cobra.Command{
		Use: "prune [NAME]", Short: "Delete the checkpoints that are not pinned: all, or those of one sandbox",
		Example: "  belljar checkpoint prune --keep 3\n  belljar checkpoint prune work --older-than 48h --dry-run",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeFirstSandbox,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			if request.Sandbox = cmp.Or(args...); len(args) > 0 {
				if err := checkName(request.Sandbox); err != nil {
					return err
				}
			}
			pruned, err := c.PruneCheckpoints(ctx, request)
			if err != nil {
				return err
			}
			verb := map[bool]string{false: "Deleted", true: "Would delete"}[request.DryRun]
			a.note("%s %d, with %s in all.", verb, len(pruned.Deleted), mebibytes(pruned.Bytes))
			return a.table(pruned, checkpointRows(pruned.Deleted))
		}),
	}
	f := cmd.Flags()
	f.Var(valueFlag("DURATION", &request.OlderThanS, parseAge), "older-than", "only those older than this")
	f.IntVar(&request.Keep, "keep", 0, "leave each sandbox's newest `N`")
	f.BoolVar(&request.DryRun, "dry-run", false, "only say which would go")
	return cmd
}

// parseAge refuses "never", which the API would take for any age.
func parseAge(s string) (int, error) {
	n, err := parseSeconds(s)
	if err == nil && n == 0 {
		return 0, usagef("write a duration above 0, such as 48h")
	}
	return n, err
}
