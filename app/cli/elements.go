package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
)

func (a *app) elementsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "elements [NAME]", Short: "List the text and controls on the screen, with ids for click --element"}
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		list, err := t.Elements(ctx, t.ref)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(list)
		case list.Truncated:
			a.note("The list is not whole: it is over limits.elements, or an app did not answer in time.")
		case len(list.Elements) == 0:
			a.note("No window on the screen describes itself.")
		}
		_, err = io.WriteString(a.stdout, plainLines(list.Outline()))
		return err
	})
}
