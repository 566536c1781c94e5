package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"belljar/app/fault"
	"belljar/app/layers"
)

func (a *app) overlayCommand() *cobra.Command {
	return onSandbox(&cobra.Command{
		Use:     "overlay [NAME] FILE PATH",
		Short:   "Replace any file in the guest in one step, and print both hashes",
		Long:    "Replace any file in the guest in one step, and print both hashes. The file keeps its owner and mode.",
		Example: "  belljar overlay work ./build/tool /usr/local/bin/tool",
	}, 2, a.overlay)
}

func (a *app) overlay(ctx context.Context, t target, args []string) error {
	f, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fault.New(fault.Invalid, "%s is a folder.", args[0]).WithHint("Name one file. `belljar cp` copies folders.")
	}
	done, err := t.Overlay(ctx, t.ref, args[1], f, layers.Executable(info))
	if err != nil {
		return err
	}
	return a.table(done, [][]string{
		{"path", done.Path}, {"before", cmp.Or(done.PreviousSHA256, "(no such file)")}, {"after", done.SHA256}, {"bytes", fmt.Sprint(done.Size)},
	})
}
