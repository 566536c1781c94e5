package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) clipboardCommand() *cobra.Command {
	get := &cobra.Command{Use: "get [NAME]", Short: "Print the guest's clipboard"}
	set := &cobra.Command{Use: "set [NAME] TEXT", Short: "Set the guest's clipboard; - reads standard input"}
	return parent("clipboard", "Read or set the guest's clipboard, never the host's",
		onSandbox(get, 0, a.getClipboard), onSandbox(set, 1, a.setClipboard))
}

func (a *app) getClipboard(ctx context.Context, t target, _ []string) error {
	text, err := t.Clipboard(ctx, t.ref)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(client.Clipboard{Text: text})
	case isTerminal(a.stdout) && text != "":
		text = strings.TrimSuffix(plainLines(text), "\n") + "\n"
	}
	_, err = io.WriteString(a.stdout, text)
	return err
}

func (a *app) setClipboard(ctx context.Context, t target, args []string) error {
	text, err := a.textArgument(ctx, t.Client, args[0])
	if err != nil {
		return err
	}
	if err := t.SetClipboard(ctx, t.ref, text); err != nil {
		return err
	}
	return a.done()
}
