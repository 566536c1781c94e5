package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) shareCommand() *cobra.Command {
	var folder client.Folder
	var refresh, list bool
	cmd := &cobra.Command{
		Use:   "share [NAME] PATH",
		Short: "Copy a folder into a sandbox",
		Long: "Copy a folder into a sandbox, as ~/Shared/ITS_NAME, without its keys and .env files. " +
			"What the sandbox changes comes back only through `belljar review`. Ctrl-C cancels the copy.",
		Example: "  belljar share ~/Taxes --hide '*.pdf'\n  belljar share work --refresh",
	}
	f := cmd.Flags()
	f.BoolVar(&folder.ReadOnly, "read-only", false, "let no changes come back")
	f.StringArrayVar(&folder.Hide, "hide", nil, "leave out what a .gitignore `PATTERN` matches; may be repeated")
	f.BoolVar(&refresh, "refresh", false, "take no PATH, and copy this computer's later edits in")
	f.BoolVar(&list, "list", false, "take no PATH, and list the shared folders")
	cmd.MarkFlagsMutuallyExclusive("refresh", "list", "read-only")
	cmd.MarkFlagsMutuallyExclusive("refresh", "list", "hide")
	paths := func() int {
		if refresh || list {
			return 0
		}
		return 1
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return cobra.RangeArgs(paths(), paths()+1)(cmd, args) }
	onSandboxIf(cmd, func(args []string) bool { return len(args) > paths() }, func(ctx context.Context, t target, args []string) error {
		if paths() == 0 {
			return a.listFolders(ctx, t, refresh)
		}
		return a.share(ctx, t, folder, args[0])
	})
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return cmd
}

func (a *app) share(ctx context.Context, t target, folder client.Folder, typed string) (err error) {
	if folder.Path, err = folderPath(typed); err != nil {
		return usagef("That is no folder: %v.", err)
	}
	m := meter{app: a}
	shared, err := t.Share(ctx, t.ref, folder, m.report)
	if m.clear(); err != nil {
		return err
	}
	if s, err := t.Get(ctx, t.ref); err == nil {
		a.warn(s.Warnings)
	}
	return a.table(shared, folderRows(*shared))
}

func (a *app) listFolders(ctx context.Context, t target, refresh bool) (err error) {
	var list *client.FolderList
	if refresh {
		m := meter{app: a}
		list, err = t.RefreshFolders(ctx, t.ref, m.report)
		m.clear()
	} else {
		list, err = t.Folders(ctx, t.ref)
	}
	if err != nil {
		return err
	}
	var rows [][]string
	for _, f := range list.Folders {
		rows = append(rows, folderRows(f)...)
	}
	if rows == nil {
		a.note("No folder is shared. `belljar share PATH` shares one.")
	}
	return a.table(list, rows)
}

func folderRows(f client.SharedFolder) [][]string {
	where := f.Path + " as " + f.GuestPath
	if f.ReadOnly {
		where += " (read-only)"
	}
	rows := [][]string{{"Folder", where}, {"Copied", counted(f.Files, "file") + ", " + counted(int(f.Bytes), "byte")}}
	return append(rows, leftOutRows(f)...)
}

func leftOutRows(f client.SharedFolder) [][]string {
	var skipped []string
	for _, s := range f.Skipped {
		skipped = append(skipped, s.Path+": "+s.Reason)
	}
	rows := append(listRows("Hidden", f.Hidden), listRows("Not copied", skipped)...)
	if f.Truncated {
		rows = append(rows, []string{"", "and more"})
	}
	return rows
}

// noteLeftOut tells what the folders of a new sandbox lack by no choice of anybody's.
func (a *app) noteLeftOut(ctx context.Context, c *client.Client, s *client.Sandbox) {
	if len(s.Folders) == 0 {
		return
	}
	list, err := c.Folders(ctx, s.ID)
	if err != nil {
		return
	}
	for _, f := range list.Folders {
		for _, skipped := range f.Skipped {
			a.note("Not copied: %s/%s: %s", f.Name, skipped.Path, skipped.Reason)
		}
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
