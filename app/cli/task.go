package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belljar/app/client"
	"belljar/app/fault"
)

type taskOptions struct {
	request      client.TaskRequest
	create       client.CreateRequest
	sandbox      string
	view, detach bool
}

func (a *app) taskCommand() *cobra.Command {
	var o taskOptions
	cmd := &cobra.Command{
		Use:   "task PROMPT",
		Short: "Have the built-in agent do something, with your own model key",
		Long: "Have the built-in agent do something, with the key from `belljar model-key set`.\n\n" +
			"It works in a new sandbox unless --in names one, and that stays afterwards. Steps go to standard error,\n" +
			"the answer to standard output. Ctrl-C stops the task. A PROMPT of - is read from standard input.",
		Example: "  belljar task --view \"Find the opening hours of the city library\"\n  belljar task --in work --vendor openai \"Sort ~/Shared/Bills by year\"",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return usagef("Give the task as one argument, in quotes.")
			}
			if cmd.Flags().Changed("in") {
				return checkName(o.sandbox)
			}
			return nil
		},
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if o.request.Prompt, err = a.textArgument(ctx, c, args[0]); err != nil {
				return err
			}
			return a.task(ctx, c, o)
		}),
	}
	f := cmd.Flags()
	var grants []string
	addGrantFlags(cmd, &o.create)
	f.VisitAll(func(flag *pflag.Flag) { grants = append(grants, flag.Name) })
	f.StringVar(&o.sandbox, "in", "", "work in the sandbox of this `NAME`")
	f.StringVar((*string)(&o.request.Vendor), "vendor", "", "the model's `VENDOR`: anthropic, openai or gemini")
	f.StringVar(&o.request.Model, "model", "", "the `MODEL`")
	f.StringVar(&o.request.BaseURL, "base-url", "", "send the key and the screenshots to this `URL`")
	f.Var(valueFlag("N", &o.request.MaxSteps, parseCount), "max-steps", "end after this many replies")
	f.Var(valueFlag("N", &o.request.MaxTokens, parseCount), "max-tokens", "end after this many tokens")
	f.BoolVar(&o.view, "view", false, "open the viewer, if there is a display")
	f.BoolVar(&o.detach, "detach", false, "return at once, while it works")
	for _, name := range grants {
		cmd.MarkFlagsMutuallyExclusive("in", name)
	}
	offer(cmd, "vendor", vendorNames()...)
	cmd.AddCommand(
		onSandbox(&cobra.Command{Use: "ls [NAME]", Aliases: []string{"list"}, Short: "List a sandbox's tasks"}, 0, a.listTasks),
		onSandbox(&cobra.Command{Use: "show [NAME]", Short: "Show the steps of a sandbox's newest task, and follow it to its end"}, 0, onNewestTask(a.followTask)),
		onSandbox(&cobra.Command{Use: "stop [NAME]", Short: "Stop a sandbox's task"}, 0, onNewestTask(a.stopTask)))
	return cmd
}

func (a *app) task(ctx context.Context, c *client.Client, o taskOptions) error {
	task, sandbox, err := a.startTask(ctx, c, o)
	if err != nil {
		return err
	}
	t := target{c, sandbox.ID}
	defer func() {
		a.stopIfInterrupted(ctx, t, task.ID)
		if o.sandbox == "" && !o.detach {
			a.note("Sandbox %s stays, for you to look at or review. `belljar rm %[1]s` deletes it.", sandbox.Title())
		}
	}()
	link, err := c.ViewerLink(ctx, t.ref, fullAccess)
	if err != nil {
		return err
	}
	a.warn(sandbox.Warnings)
	a.note("%s works in %s. Watch at %s", task.Model, sandbox.Title(), link.URL)
	if o.view {
		a.openViewer(link.URL)
	}
	if o.detach {
		return a.result(task, "`belljar task show %s` follows it.", sandbox.Title())
	}
	return a.followTask(ctx, t, task.ID)
}

func (a *app) stopIfInterrupted(ctx context.Context, t target, id string) {
	if ctx.Err() == nil {
		return
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if _, err := t.StopTask(ctx, t.ref, id); err != nil {
		a.note("Warning: the task may still be running. %v", err)
	}
}

// startTask leaves no new sandbox behind if it fails.
func (a *app) startTask(ctx context.Context, c *client.Client, o taskOptions) (task *client.Task, sandbox *client.Sandbox, err error) {
	if o.sandbox != "" {
		sandbox, err = a.wake(ctx, target{c, o.sandbox}, true)
	} else if err = needKey(ctx, c, o.request.Vendor); err == nil {
		o.create.OnExpire = "suspend" // What the agent made must outlast a person's absence.
		sandbox, err = a.create(ctx, c, o.create)
	}
	if err != nil {
		return nil, nil, err
	}
	starting, cancel := cleanupContext(ctx) // No task must start without our learning its ID.
	defer cancel()
	if task, err = c.StartTask(starting, sandbox.ID, o.request); err != nil && o.sandbox == "" {
		a.discard(ctx, c, sandbox)
	}
	return task, sandbox, err
}

// needKey spares a new user the making of a sandbox.
func needKey(ctx context.Context, c *client.Client, vendor client.Vendor) error {
	list, err := c.ModelKeys(ctx)
	if err == nil && vendor == "" && !slices.ContainsFunc(list.Keys, func(k client.ModelKey) bool { return k.Stored }) {
		return fault.New(fault.Invalid, "The built-in agent needs your own key for a model.").
			WithHint("Store one with `belljar model-key set VENDOR`, where VENDOR is anthropic, openai or gemini.")
	}
	return err
}

func onNewestTask(run func(ctx context.Context, t target, id string) error) targetFunc {
	return func(ctx context.Context, t target, _ []string) error {
		list, err := t.Tasks(ctx, t.ref)
		if err != nil {
			return err
		}
		if len(list.Tasks) == 0 {
			return fault.New(fault.NotFound, "The sandbox has had no task.").WithHint("`belljar task --in NAME PROMPT` starts one.")
		}
		return run(ctx, t, list.Tasks[len(list.Tasks)-1].ID)
	}
}

func (a *app) followTask(ctx context.Context, t target, id string) error {
	var (
		steps   []client.TaskStep
		waiting string
	)
	task, err := t.FollowTask(ctx, t.ref, id, func(task *client.Task) {
		for _, step := range task.Steps {
			if step.Number > len(steps) && task.Scripted {
				a.note("%d. %s", step.Number, step.Text)
			} else if step.Number > len(steps) && len(step.Actions) > 0 {
				words := append(strings.Fields(step.Text), "["+strings.Join(step.Actions, "; ")+"]")
				a.note("%d. %s", step.Number, strings.Join(words, " "))
			}
			if steps = append(steps[:step.Number-1], step); step.Problem != "" {
				a.note("   %s", step.Problem)
			}
		}
		if task.Waiting != waiting && task.Waiting != "" {
			a.note("Waiting: %s", task.Waiting)
		}
		waiting = task.Waiting
	})
	if err != nil {
		return err
	}
	switch task.Steps = append([]client.TaskStep{}, steps...); {
	case a.json:
		err = a.printJSON(task)
	case task.State == client.TaskDone:
		a.note("Done, after %d steps and %d tokens.", task.StepCount, task.Tokens)
		_, err = fmt.Fprintln(a.stdout, plainLines(task.Result))
	default:
		a.note("The task did not finish (%s). %s", task.State, task.Result)
	}
	if err == nil && task.State != client.TaskDone {
		return exitStatus(statusFailed)
	}
	return err
}

func (a *app) stopTask(ctx context.Context, t target, id string) error {
	task, err := t.StopTask(ctx, t.ref, id)
	if err != nil {
		return err
	}
	return a.result(task, "The task has ended (%s), after %d steps.", task.State, task.StepCount)
}

func (a *app) listTasks(ctx context.Context, t target, _ []string) error {
	list, err := t.Tasks(ctx, t.ref)
	if err != nil {
		return err
	}
	rows := [][]string{{"STARTED", "STATE", "MODEL", "STEPS", "TOKENS", "PROMPT"}}
	for _, task := range list.Tasks {
		rows = append(rows, []string{
			localTime(task.StartedAt), task.State, task.Model, fmt.Sprint(task.StepCount), fmt.Sprint(task.Tokens), fmt.Sprintf("%.60s", task.Prompt),
		})
	}
	return a.table(list, rows)
}
