package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"
)

func (a *app) filesCommand() *cobra.Command {
	list := &cobra.Command{Use: "ls [NAME] PATH", Short: "List a folder in the guest"}
	return parent("files", "List or delete a guest's files", onSandbox(list, 1, a.listFiles), a.removeFileCommand())
}

func (a *app) listFiles(ctx context.Context, t target, args []string) error {
	dir, err := t.ReadDir(ctx, t.ref, args[0])
	if err != nil {
		return err
	}
	rows := [][]string{{"TYPE", "MODE", "SIZE", "MODIFIED", "NAME"}}
	for _, e := range dir.Entries {
		rows = append(rows, []string{e.Type, e.Mode, strconv.FormatInt(e.Size, 10), localTime(e.ModifiedAt), e.Name})
	}
	if dir.Truncated {
		defer a.note("There are more entries than the limit dir_entries.")
	}
	return a.table(dir, rows)
}

func (a *app) removeFileCommand() *cobra.Command {
	var recursive bool
	cmd := &cobra.Command{Use: "rm [NAME] PATH", Short: "Delete a file or folder in the guest"}
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "delete a folder with all that is in it")
	return onSandbox(cmd, 1, func(ctx context.Context, t target, args []string) error {
		remove := t.Remove
		if recursive {
			remove = t.RemoveAll
		}
		if err := remove(ctx, t.ref, args[0]); err != nil {
			return err
		}
		return a.done()
	})
}
