package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (a *app) exportCheckpointCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export CHECKPOINT [FILE|FOLDER]",
		Short: "Write a checkpoint to a file, or into a folder that others share",
		Long: "Write a checkpoint to a file, or as CHECKPOINT" + client.CheckpointExtension + " into a folder; the current one if none is given.\n" +
			"It holds all that the sandbox had on its disk and in its memory, sign-ins included, but no grant and no secret's value.",
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return fromDaemon(checkpointNames)(cmd, args, typed)
		},
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			found, err := c.Checkpoint(ctx, args[0])
			if err != nil {
				return err
			}
			typed := "."
			if len(args) == 2 {
				typed = args[1]
			}
			path, err := folderPath(typed)
			if err != nil {
				return usagef("%v.", err)
			}
			if isFolder(path) || strings.HasSuffix(filepath.ToSlash(typed), "/") {
				path = filepath.Join(path, strings.ReplaceAll(found.Name, ":", "-")+client.CheckpointExtension)
			}
			archive, err := c.ExportCheckpoint(ctx, found.ID)
			if err != nil {
				return err
			}
			defer archive.Close()
			bytes, err := saveAs(path, archive)
			if err != nil {
				return err
			}
			return a.result(map[string]any{"name": found.Name, "path": path, "bytes": bytes}, "Wrote %s (%s).", path, mebibytes(bytes))
		}),
	}
}

func (a *app) importCheckpointCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "import FILE|FOLDER",
		Short: "Add an exported checkpoint, or those in a folder that are not here yet",
		Args:  cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			path, err := folderPath(args[0])
			if err != nil {
				return usagef("%v.", err)
			}
			if isFolder(path) {
				return a.importFolder(ctx, c, path, name)
			}
			return a.importCheckpoint(ctx, c, path, name)
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "the `CHECKPOINT`'s name here, in place of the one that it had")
	return cmd
}

func (a *app) importFolder(ctx context.Context, c *client.Client, dir, name string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		// Others write there: a pipe would never end, and a Mac leaves a "._" twin of each file.
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(filepath.Ext(entry.Name()), client.CheckpointExtension) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	switch {
	case len(paths) == 0:
		return fault.New(fault.NotFound, "%s holds no file whose name ends in %s.", dir, client.CheckpointExtension).WithHint("`belljar checkpoint export` writes one.")
	case len(paths) > 1 && name != "":
		return usagef("%s holds %d checkpoints, and --name is for one. Give its file.", dir, len(paths))
	}
	return a.forEach(ctx, paths, func(path string) error {
		err := a.importCheckpoint(ctx, c, path, name)
		if name == "" && client.IsCode(err, client.CodeExists) {
			return a.result(map[string]string{"skipped": path}, "Skipped %s: a checkpoint here has its name.", filepath.Base(path))
		}
		return err
	})
}

func (a *app) importCheckpoint(ctx context.Context, c *client.Client, path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	imported, err := c.ImportCheckpoint(ctx, name, file)
	if err != nil {
		return err
	}
	a.notice(imported.Note)
	return a.result(imported, "Imported %s (%s).", imported.Name, mebibytes(imported.Bytes))
}
