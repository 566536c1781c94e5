package cli

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

// connect reaches the daemon as its owner, starting it if need be.
func connect(ctx context.Context) (*client.Client, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, client.Options{Start: true, Executable: self})
}

// withDaemon makes a command's body from one that needs the daemon.
func withDaemon(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := connect(cmd.Context())
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd.Context(), c, args)
	}
}

// target is the sandbox that a command works on.
type target struct {
	*client.Client
	ref string
}

type targetFunc func(ctx context.Context, t target, args []string) error

// onSandbox completes a command that takes an optional NAME and then exactly n
// arguments, so that their number tells whether the name is there.
func onSandbox(cmd *cobra.Command, n int, run targetFunc) *cobra.Command {
	cmd.Args = cobra.RangeArgs(n, n+1)
	return onSandboxIf(cmd, func(args []string) bool { return len(args) > n }, run)
}

// onSandboxIf completes a command whose first argument is a NAME if named says so.
func onSandboxIf(cmd *cobra.Command, named func(args []string) bool, run targetFunc) *cobra.Command {
	cmd.ValidArgsFunction = completeFirstSandbox
	cmd.RunE = withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
		ref := ""
		if named(args) {
			if err := checkName(args[0]); err != nil {
				return err
			}
			ref, args = args[0], args[1:]
		}
		t, err := choose(ctx, c, ref)
		if err != nil {
			return err
		}
		return run(ctx, t, args)
	})
	return cmd
}

// checkName keeps an unset shell variable from meaning "the only sandbox".
func checkName(name string) error {
	if strings.TrimSpace(name) == "" {
		return usagef("The sandbox's name is empty.")
	}
	return nil
}

// choose returns the named sandbox, or for "" the only one.
func choose(ctx context.Context, c *client.Client, ref string) (target, error) {
	if ref != "" {
		return target{c, strings.TrimSpace(ref)}, nil
	}
	list, err := c.List(ctx)
	if err != nil {
		return target{}, err
	}
	switch len(list.Sandboxes) {
	case 0:
		return target{}, fault.New(fault.NotFound, "There is no sandbox.").WithHint("`belljar up` makes one.")
	case 1:
		return target{c, list.Sandboxes[0].ID}, nil
	}
	var names []string
	for _, s := range list.Sandboxes {
		names = append(names, s.Title())
	}
	return target{}, fault.New(fault.Ambiguous, "There are %d sandboxes.", len(names)).WithHint("Name one: %s.", strings.Join(names, ", "))
}

// cleanupContext lets tidying up outlast a Ctrl-C.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
}
