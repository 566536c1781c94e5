package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

func (a *app) forkCommand() *cobra.Command {
	var copies client.CreateRequest
	request := client.ForkRequest{Sandbox: &copies}
	cmd := &cobra.Command{
		Use:     "fork [CHECKPOINT|NAME]",
		Short:   "Make new sandboxes from a checkpoint, or from a sandbox as it is now",
		Long:    "Make new sandboxes from a checkpoint, or from a sandbox as it is now. Each is printed when it is ready, and gets its source's grants as they are now.",
		Example: "  belljar fork signed-in --count 5 --name try\n  belljar fork work",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: firstOnly(fromDaemon(func(ctx context.Context, c *client.Client) ([]string, error) {
			checkpoints, checkpointsErr := checkpointNames(ctx, c)
			sandboxes, sandboxesErr := sandboxNames(ctx, c)
			return slices.Concat(checkpoints, sandboxes), cmp.Or(checkpointsErr, sandboxesErr)
		})),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if copies.From, err = sourceOf(ctx, c, args); err != nil {
				return err
			}
			if copies, err = wholeRequest(ctx, c, copies); err != nil {
				return err
			}
			return a.fork(ctx, c, request)
		}),
	}
	addCreateFlags(cmd, &copies)
	addKeepingFlags(cmd, &copies)
	f := cmd.Flags()
	f.VarP(valueFlag("N", &request.Count, parseCount), "count", "n", "how many; with --name they are NAME-1, NAME-2 and so on")
	f.Lookup("cold").Usage = "boot afresh from the disk, which also allows another size"
	for _, decided := range []string{"from", "pool", "image", "runtime", "screen", "on"} {
		cobra.CheckErr(f.MarkHidden(decided))
	}
	return cmd
}

func sourceOf(ctx context.Context, c *client.Client, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], checkName(args[0])
	}
	only, err := choose(ctx, c, "")
	return only.ref, err
}

// findSource returns the checkpoint that from names, or else the sandbox.
func findSource(ctx context.Context, c *client.Client, from string) (*client.Checkpoint, *client.Sandbox, error) {
	checkpoint, noCheckpoint := c.Checkpoint(ctx, from)
	sandbox, noSandbox := c.Get(ctx, from)
	switch {
	case noCheckpoint == nil && noSandbox == nil:
		return nil, nil, fault.New(fault.Ambiguous, "Both a sandbox and a checkpoint are named %s.", sandbox.Name).
			WithHint("Write local:%[1]s or checkpoint:%[1]s.", sandbox.Name)
	case noCheckpoint == nil || noSandbox == nil:
		return checkpoint, sandbox, nil
	case client.IsCode(noSandbox, client.CodeNotFound):
		return nil, nil, fault.New(fault.NotFound, "There is no checkpoint or sandbox %.100q.", from).WithHint("`belljar checkpoint ls` and `belljar ls` list them.")
	}
	return nil, nil, noSandbox
}

func (a *app) fork(ctx context.Context, c *client.Client, request client.ForkRequest) error {
	checkpoint, sandbox, err := findSource(ctx, c, request.Sandbox.From)
	if err != nil {
		return err
	}
	request.Sandbox.From = ""
	var outcome error
	each := func(fork client.Fork) {
		if fork.Error != nil {
			outcome = exitStatus(statusFailed)
		}
		switch {
		case a.json:
		case fork.Error != nil:
			a.printError(describe(fork.Err()))
		default:
			outcome = cmp.Or(outcome, a.printState(fork.Sandbox))
		}
	}
	var list *client.ForkList
	if checkpoint != nil {
		list, err = c.ForkCheckpoint(ctx, checkpoint.ID, request, each)
	} else {
		list, err = c.ForkSandbox(ctx, sandbox.ID, request, each)
	}
	if err == nil && a.json {
		err = a.printJSON(list)
	}
	return cmp.Or(err, outcome)
}

// addToSource is addToProfile for a copy, whose flags add to its source's grants.
func addToSource(ctx context.Context, c *client.Client, r client.CreateRequest) (client.CreateRequest, error) {
	checkpoint, source, err := findSource(ctx, c, r.From)
	if err == nil && checkpoint != nil {
		if source, err = c.Get(ctx, checkpoint.Sandbox); client.IsCode(err, client.CodeNotFound) {
			return r, usagef("The sandbox that %s was taken of is not here, so there are no grants to add to. Give --profile too.", checkpoint.Name)
		}
	}
	if err != nil {
		return r, err
	}
	return addGrants(client.Profile{Network: source.Network, Secrets: source.Secrets, Folders: source.Folders}, r)
}

func (a *app) rollbackCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rollback [NAME] CHECKPOINT",
		Short: "Put a sandbox's memory and disk back as they were at a checkpoint",
		Long: "Put a sandbox's memory and disk back as they were at a checkpoint. Without NAME, it is the sandbox that the checkpoint was taken of.\n" +
			"Its grants and timeline stay as they are, and changes that wait for review are kept.",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: fromDaemon(checkpointNames),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			name := args[len(args)-1]
			if len(args) == 2 {
				sandbox, err := c.Get(ctx, args[0])
				if err != nil {
					return err
				}
				name = at(sandbox.Location, name)
			}
			checkpoint, err := c.Checkpoint(ctx, name)
			if err != nil {
				return err
			}
			ref := checkpoint.Sandbox
			if len(args) == 2 {
				ref = args[0]
			} else if _, err := c.Get(ctx, ref); client.IsCode(err, client.CodeNotFound) {
				return fault.New(fault.NotFound, "The sandbox that %s was taken of is not here.", checkpoint.Name).
					WithHint("`belljar fork %s` makes a new one from it.", checkpoint.Name)
			}
			sandbox, err := a.withProgress(ctx, target{c, ref}, func(c *client.Client, ctx context.Context, ref string) (*client.Sandbox, error) {
				return c.Rollback(ctx, ref, checkpoint.ID)
			})
			if err != nil {
				return err
			}
			a.notice(sandbox.Notice)
			return a.result(sandbox, "%s is back at %s.", sandbox.Title(), checkpoint.Name)
		}),
	}
}
