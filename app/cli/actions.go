package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

func (a *app) act(ctx context.Context, t target, action client.Action) error {
	response, err := t.Act(ctx, t.ref, client.ActionsRequest{Actions: []client.Action{action}})
	if err == nil {
		err = response.Err()
	}
	if err == nil && a.json {
		err = a.printJSON(response)
	}
	return err
}

// onPoints completes a command that takes pairs of coordinates, so that an odd
// number of arguments starts with a NAME.
func onPoints(cmd *cobra.Command, run func(context.Context, target, []client.Point) error) *cobra.Command {
	named := func(args []string) bool { return len(args)%2 == 1 }
	return onSandboxIf(cmd, named, func(ctx context.Context, t target, args []string) error {
		numbers, err := parseNumbers(args)
		if err != nil {
			return err
		}
		var points []client.Point
		for i := 0; i < len(numbers); i += 2 {
			points = append(points, client.Point{X: numbers[i], Y: numbers[i+1]})
		}
		return run(ctx, t, points)
	})
}

// pointerCommand completes a command that acts at X Y, or else where the pointer is.
func (a *app) pointerCommand(cmd *cobra.Command, action *client.Action) *cobra.Command {
	return onPoints(cmd, func(ctx context.Context, t target, points []client.Point) error {
		if len(points) > 0 {
			*action = action.At(points[0].X, points[0].Y)
		}
		return a.act(ctx, t, *action)
	})
}

func addButtonFlag(cmd *cobra.Command, action *client.Action) {
	cmd.Flags().StringVar(&action.Button, "button", "", "the `BUTTON`: left, middle, right, back or forward")
	offer(cmd, "button", "left", "middle", "right", "back", "forward")
}

func addHoldFlag(cmd *cobra.Command, action *client.Action) {
	cmd.Flags().StringSliceVar(&action.Hold, "hold", nil, "`KEYS` to hold meanwhile, such as shift or ctrl,alt")
}

func (a *app) clickCommand() *cobra.Command {
	action := client.Action{Type: client.ActionClick}
	cmd := &cobra.Command{Use: "click [NAME] [X Y]", Short: "Click at a pixel, or where the pointer is", Args: cobra.MaximumNArgs(3)}
	addButtonFlag(cmd, &action)
	addHoldFlag(cmd, &action)
	cmd.Flags().Var(valueFlag("N", &action.Count, parseCount), "count", "2 is a double click")
	cmd.Flags().StringVar(&action.Element, "element", "", "click the element with this `ID`, which the elements command shows")
	return a.pointerCommand(cmd, &action)
}

func (a *app) moveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "move [NAME] X Y", Short: "Move the pointer", Args: cobra.RangeArgs(2, 3)}
	return a.pointerCommand(cmd, &client.Action{Type: client.ActionMove})
}

func (a *app) scrollCommand() *cobra.Command {
	action := client.Action{Type: client.ActionScroll}
	cmd := &cobra.Command{
		Use:     "scroll [NAME] [X Y]",
		Short:   "Turn the wheel at a pixel, or where the pointer is",
		Example: "  belljar scroll 640 400 --dy 5\n  belljar scroll --dy -5",
		Args:    cobra.MaximumNArgs(3),
	}
	cmd.Flags().IntVar(&action.DX, "dx", 0, "`NOTCHES` to the right; negative is left")
	cmd.Flags().IntVar(&action.DY, "dy", 0, "`NOTCHES` down; negative is up")
	cmd.MarkFlagsOneRequired("dx", "dy")
	addHoldFlag(cmd, &action)
	return a.pointerCommand(cmd, &action)
}

func (a *app) dragCommand() *cobra.Command {
	action := client.Action{Type: client.ActionDrag}
	cmd := &cobra.Command{Use: "drag [NAME] X Y X Y...", Short: "Press at the first pixel and let go at the last", Args: cobra.MinimumNArgs(4)}
	addButtonFlag(cmd, &action)
	addHoldFlag(cmd, &action)
	return onPoints(cmd, func(ctx context.Context, t target, points []client.Point) error {
		action.Path = points
		return a.act(ctx, t, action)
	})
}

func (a *app) typeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "type [NAME] TEXT",
		Short:   "Type text; - reads it from standard input",
		Example: "  belljar type 'Grüße'\n  belljar type work -- '--not a flag'",
	}
	return onSandbox(cmd, 1, func(ctx context.Context, t target, args []string) error {
		text, err := a.textArgument(ctx, t.Client, args[0])
		if err != nil {
			return err
		}
		return a.act(ctx, t, client.Action{Type: client.ActionType, Text: text})
	})
}

func (a *app) keyCommand() *cobra.Command {
	action := client.Action{Type: client.ActionKey}
	cmd := &cobra.Command{Use: "key [NAME] KEYS", Short: "Press a key or a chord, such as ctrl+shift+t"}
	cmd.Flags().Var(valueFlag("N", &action.Repeat, parseCount), "repeat", "press it this many times")
	return onSandbox(cmd, 1, func(ctx context.Context, t target, args []string) error {
		action.Keys = args[0]
		return a.act(ctx, t, action)
	})
}

func (a *app) openCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "open [NAME] TARGET", Short: "Open a URL, a guest's file or an app (browser, files, editor, terminal)"}
	return onSandbox(cmd, 1, func(ctx context.Context, t target, args []string) error {
		return a.act(ctx, t, client.Action{Type: client.ActionOpen, Target: args[0]})
	})
}

func (a *app) actCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "act [NAME] FILE",
		Short:   "Run a batch of actions from a JSON file; - is standard input",
		Long:    "Run a batch of actions. The file holds a list of them, or the whole body of the API's actions route.",
		Example: `  echo '[{"type":"click","x":9,"y":9},{"type":"type","text":"hi"}]' | belljar act -`,
	}
	onSandbox(cmd, 1, func(ctx context.Context, t target, args []string) error {
		batch, err := a.readBatch(ctx, t.Client, args[0])
		if err != nil {
			return err
		}
		response, err := t.Act(ctx, t.ref, batch)
		switch {
		case err != nil:
			return err
		case a.json && response.Err() != nil:
			return cmp.Or(a.printJSON(response), error(exitStatus(statusFailed)))
		case a.json:
			return a.printJSON(response)
		case response.Screenshot != nil:
			a.note("The screenshot is printed only with --json.")
		}
		if err := response.Err(); err != nil {
			return fault.New(fault.Code(describe(err).Code), "Action %d failed: %v", len(response.Results), err)
		}
		return nil
	})
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	return cmd
}

func (a *app) readBatch(ctx context.Context, c *client.Client, name string) (client.ActionsRequest, error) {
	source := a.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return client.ActionsRequest{}, err
		}
		defer file.Close()
		source = file
	}
	text, err := readText(ctx, c, source)
	if err != nil {
		return client.ActionsRequest{}, err
	}
	return parseBatch(text)
}

func parseBatch(text string) (batch client.ActionsRequest, err error) {
	var into any = &batch
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		into = &batch.Actions
	}
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if err := dec.Decode(into); err != nil {
		return batch, fault.New(fault.Invalid, "The actions cannot be read: %v.", err).
			WithHint(`Write a JSON list such as [{"type":"key","keys":"enter"}].`)
	}
	if _, err := dec.Token(); err != io.EOF {
		return batch, fault.New(fault.Invalid, "There is more text after the actions.").WithHint("Put them all in one list.")
	}
	return batch, nil
}

func (a *app) cursorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cursor [NAME]", Short: "Print where the pointer is"}
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		point, err := t.Cursor(ctx, t.ref)
		if err != nil {
			return err
		}
		return a.result(point, "%d %d", point.X, point.Y)
	})
}
