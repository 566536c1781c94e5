package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) windowsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "windows [NAME]", Short: "List the windows"}
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		list, err := t.Windows(ctx, t.ref)
		if err != nil {
			return err
		}
		rows := [][]string{{"ID", "X", "Y", "SIZE", "FOCUSED", "TITLE"}}
		for _, w := range list.Windows {
			rows = append(rows, []string{w.ID, strconv.Itoa(w.X), strconv.Itoa(w.Y), fmt.Sprintf("%dx%d", w.Width, w.Height), yesNo(w.Focused), w.Title})
		}
		return a.table(list, rows)
	})
}

func (a *app) windowCommand() *cobra.Command {
	return parent("window", "Focus, move, resize or close a window",
		a.windowAction(client.WindowFocus, "", "Bring a window to the front"),
		a.windowAction(client.WindowMove, " X Y", "Move a window"),
		a.windowAction(client.WindowResize, " WIDTH HEIGHT", "Resize a window"),
		a.windowAction(client.WindowMaximize, "", "Make a window fill the screen"),
		a.windowAction(client.WindowMinimize, "", "Hide a window"),
		a.windowAction(client.WindowClose, "", "Ask a window to close"))
}

func (a *app) windowAction(action, pair, short string) *cobra.Command {
	arguments := 1
	if pair != "" {
		arguments += 2
	}
	cmd := &cobra.Command{Use: action + " [NAME] ID" + pair, Short: short}
	return onSandbox(cmd, arguments, func(ctx context.Context, t target, args []string) error {
		numbers, err := parseNumbers(args[1:])
		if err != nil {
			return err
		}
		request := client.WindowRequest{Action: action}
		switch action {
		case client.WindowMove:
			request.X, request.Y = &numbers[0], &numbers[1]
		case client.WindowResize:
			request.Width, request.Height = numbers[0], numbers[1]
		}
		if err := t.ChangeWindow(ctx, t.ref, args[0], request); err != nil {
			return err
		}
		return a.done()
	})
}
