package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/setup"
)

// setupRun is one run of the command setup.
type setupRun struct {
	*app
	setup             setup.Setup
	yes, dryRun, undo bool
	// answers is nil if there is nobody to ask.
	answers *bufio.Reader
}

func (a *app) setupCommand() *cobra.Command {
	r := setupRun{app: a}
	var runtime, resumeWith string
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "On Windows, make the changes that a runtime needs, after saying what they are",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			system, _, err := setup.This(resumeWith)
			if err != nil {
				return err
			}
			h, err := home.Default()
			if err == nil {
				err = h.Create()
			}
			if err != nil {
				return err
			}
			r.setup = setup.Setup{System: system, Backends: a.Backends, Record: h.Setup()}
			if isTerminal(a.stdin) && !a.json {
				r.answers = bufio.NewReader(interruptible(cmd.Context(), a.stdin))
			}
			return r.run(cmd.Context(), strings.ToLower(strings.TrimSpace(runtime)))
		},
	}
	f := cmd.Flags()
	f.StringVar(&runtime, "runtime", setup.HCS, "the `RUNTIME` to set up: hcs, qemu or wsb")
	f.BoolVar(&r.undo, "undo", false, "take back all that set-up has changed")
	f.BoolVarP(&r.yes, "yes", "y", false, "do not ask; Windows still does")
	f.BoolVar(&r.dryRun, "dry-run", false, "only say what would change")
	f.StringVar(&resumeWith, "resume-with", "", "the `PROGRAM` that goes on after a restart")
	_ = f.MarkHidden("resume-with")
	cmd.MarkFlagsMutuallyExclusive("undo", "runtime")
	offer(cmd, "runtime", setup.HCS, setup.QEMU, setup.WSB)
	return cmd
}

func elevatedCommand() *cobra.Command {
	return &cobra.Command{Use: setup.ElevatedCommand, Hidden: true, RunE: func(_ *cobra.Command, args []string) error {
		_, admin, err := setup.This("")
		if err != nil {
			return err
		}
		return exitStatus(setup.Elevated(admin, args))
	}}
}

func (r setupRun) run(ctx context.Context, runtime string) error {
	check := func() (client.Setup, error) { return r.setup.Check(ctx, runtime) }
	apply := func() (client.Setup, error) { return r.setup.Apply(ctx, runtime) }
	if r.undo {
		check, apply = r.setup.CheckUndo, func() (client.Setup, error) { return r.setup.Undo(ctx) }
	}
	status, err := check()
	if err == nil && status.State == client.SetupNeeded && !r.dryRun {
		status, err = r.change(ctx, status, apply)
	}
	if err == nil {
		err = r.show(status)
	}
	failed := status.State == client.SetupDeclined || status.State == client.SetupBlocked
	switch {
	case err != nil || !failed:
		return err
	case status.Alternative != "" && r.answers != nil && !r.yes && !r.dryRun:
		return r.run(ctx, status.Alternative)
	}
	return exitStatus(statusFailed)
}

func (r setupRun) change(ctx context.Context, status client.Setup, apply func() (client.Setup, error)) (client.Setup, error) {
	if !r.json {
		if err := r.show(status); err != nil {
			return status, err
		}
	}
	if !r.yes {
		if r.answers == nil {
			return status, usagef("Set-up needs a terminal to ask in, or --yes.")
		}
		_, _ = fmt.Fprint(r.stderr, "Go ahead? [y/N] ")
		answer, _ := r.answers.ReadString('\n')
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return setup.Declined(status), ctx.Err()
		}
	}
	r.note("This can take some minutes.")
	return apply()
}

func (r setupRun) show(status client.Setup) error {
	rows := [][]string{{status.Detail}}
	for _, change := range status.Changes {
		rows = append(rows, []string{"  - " + change})
	}
	if status.Hint != "" {
		rows = append(rows, []string{"Hint: " + status.Hint})
	}
	return r.table(status, rows)
}
