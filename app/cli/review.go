package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

func (a *app) reviewCommand() *cobra.Command {
	var list, diffs, ignored bool
	cmd := &cobra.Command{
		Use:   "review [NAME]",
		Short: "Go through a sandbox's changes and downloads, and pick what to keep",
		Long: "Go through what a sandbox changed in its shared folders, and its downloads, and pick what to keep. " +
			"Outside a terminal it only lists them. NAME may be a deleted sandbox.",
		Example: "  belljar review\n  belljar review work --diff | less\n  belljar review apply work Taxes/2024.csv",
	}
	cmd.Flags().BoolVar(&list, "list", false, "only list them")
	cmd.Flags().BoolVar(&diffs, "diff", false, "only list them, with their diffs")
	cmd.Flags().BoolVar(&ignored, "ignored", false, "unfold the changes that git ignores")
	cmd.AddCommand(a.reviewDiffCommand(), a.reviewApplyCommand(), a.reviewUndoCommand(), a.reviewSaveCommand(), a.reviewDiscardCommand())
	return onChanges(cmd, cobra.NoArgs, func(ctx context.Context, t target, _ []string) error {
		changes, err := t.Changes(ctx, t.ref)
		if err != nil {
			return err
		}
		r := &review{app: a, target: t, changes: changes, ignored: ignored}
		switch err := r.list(); {
		case err != nil || a.json:
			return err
		case diffs:
			return r.showAll(ctx)
		case list || !isTerminal(a.stdin) || !isTerminal(a.stdout):
			r.advise()
			return nil
		}
		return r.converse(ctx)
	})
}

// onRevision completes a command that acts on the revision that --revision
// names, or else on the latest. run gets the paths with each folder's spelled out.
func (a *app) onRevision(cmd *cobra.Command, paths cobra.PositionalArgs, run func(context.Context, *review, []string) error) *cobra.Command {
	var revision string
	cmd.Flags().StringVar(&revision, "revision", "", "act on the `REVISION` that was listed, whatever the sandbox has done since")
	return onChanges(cmd, paths, func(ctx context.Context, t target, args []string) error {
		if cmd.Flags().Changed("revision") && strings.TrimSpace(revision) == "" {
			return usagef("The revision is empty.")
		}
		changes, err := t.ChangesAt(ctx, t.ref, strings.TrimSpace(revision))
		if err != nil {
			return err
		}
		r := &review{app: a, target: t, changes: changes}
		return run(ctx, r, r.expand(args))
	})
}

func (a *app) reviewDiffCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "diff [NAME] PATH", Short: "Show one change"}
	return a.onRevision(cmd, cobra.ExactArgs(1), func(ctx context.Context, r *review, paths []string) error {
		for _, path := range paths {
			if err := r.show(ctx, path); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *app) reviewApplyCommand() *cobra.Command {
	var overwrite bool
	cmd := &cobra.Command{
		Use:   "apply [NAME] [PATH...]",
		Short: "Write changes to this computer's folders",
		Long: "Write the named changes to this computer's folders, or all that have no mark. " +
			"A folder's path stands for the changes in it that are not protected or in conflict.",
	}
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace a named file that has changed on this computer too")
	return a.onRevision(cmd, cobra.ArbitraryArgs, func(ctx context.Context, r *review, paths []string) error {
		for _, c := range r.changes.Changes {
			if c.Conflict && !overwrite && slices.Contains(paths, c.Path) {
				return fault.New(fault.Conflict, "Nothing was applied, as %s has changed on this computer too.", c.Path).
					WithHint("--overwrite replaces it, and `belljar review save` keeps both.")
			}
		}
		return r.apply(ctx, paths)
	})
}

func (r *review) apply(ctx context.Context, paths []string) error {
	result, err := r.Apply(ctx, r.ref, client.ApplyRequest{Revision: r.changes.Revision, Paths: paths})
	if err != nil {
		return err
	}
	rows := append(listRows("Applied", result.Applied), r.skippedRows(result.Skipped, result.Reasons, paths == nil)...)
	if err := r.table(result, rows); err != nil {
		return err
	}
	if result.ID == "" {
		r.note("Nothing was written.")
	} else {
		r.note("`belljar review undo %s --id %s` takes this back.", r.ref, result.ID)
	}
	return failIfSkipped(paths, result.Skipped)
}

// failIfSkipped tells a script that not all that it named was done.
func failIfSkipped(named, skipped []string) error {
	if named != nil && len(skipped) > 0 {
		return exitStatus(statusFailed)
	}
	return nil
}

func (a *app) reviewUndoCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{Use: "undo [NAME]", Short: "Take back the last apply, but for files that were edited since"}
	cmd.Flags().StringVar(&id, "id", "", "take back the apply with this `ID` instead")
	return onChanges(cmd, cobra.NoArgs, func(ctx context.Context, t target, _ []string) error {
		if !cmd.Flags().Changed("id") {
			changes, err := t.Changes(ctx, t.ref)
			if err != nil {
				return err
			}
			if len(changes.Applies) == 0 {
				return fault.New(fault.NotFound, "There is no apply to undo.")
			}
			id = changes.Applies[0].ID
		}
		result, err := t.Undo(ctx, t.ref, id)
		if err != nil {
			return err
		}
		return a.table(result, append(listRows("Undone", result.Applied), reasonRows(result.Skipped, result.Reasons)...))
	})
}

func (a *app) reviewSaveCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "save [NAME] [PATH...] --to FOLDER",
		Short: "Save downloads, or the sandbox's version of files, in a folder",
		Long:  "Save the named downloads or changed files in a folder, or all downloads that have no mark. Nothing is overwritten.",
	}
	cmd.Flags().Var(valueFlag("FOLDER", &to, folderPath), "to", "where to save them")
	cobra.CheckErr(cmd.MarkFlagDirname("to"))
	needsFolder := func(*cobra.Command, []string) error {
		if to == "" {
			return usagef("Say where to save them, with --to.")
		}
		return nil
	}
	return a.onRevision(cmd, needsFolder, func(ctx context.Context, r *review, paths []string) error { return r.save(ctx, paths, to) })
}

func (r *review) save(ctx context.Context, paths []string, to string) error {
	result, err := r.Save(ctx, r.ref, client.SaveRequest{Revision: r.changes.Revision, Paths: paths, To: to})
	if err != nil {
		return err
	}
	if len(result.Saved) == 0 {
		r.note("Nothing was saved.")
	}
	if err := r.table(result, append(listRows("Saved", slices.Sorted(maps.Values(result.Saved))), reasonRows(result.Skipped, result.Reasons)...)); err != nil {
		return err
	}
	return failIfSkipped(paths, result.Skipped)
}

func (a *app) reviewDiscardCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{Use: "discard [NAME] PATH...", Short: "Take changes and downloads off the list"}
	cmd.Flags().BoolVar(&all, "all", false, "take no PATH, and discard them all")
	pathsOrAll := func(_ *cobra.Command, paths []string) error {
		if all == (len(paths) > 0) {
			return usagef("Give either the paths to discard, or --all.")
		}
		return nil
	}
	return a.onRevision(cmd, pathsOrAll, func(ctx context.Context, r *review, paths []string) error {
		if err := r.Discard(ctx, r.ref, client.ApplyRequest{Revision: r.changes.Revision, Paths: paths}); err != nil {
			return err
		}
		return a.done()
	})
}
