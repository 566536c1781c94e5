package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
)

// review is one revision of a sandbox's changes, in a terminal.
type review struct {
	*app
	target
	changes *client.Changes
	// ignored unfolds what git ignores.
	ignored bool
}

// unfolded returns the changes that are shown one by one.
func (r *review) unfolded() []client.Change {
	return slices.DeleteFunc(slices.Clone(r.changes.Changes), func(c client.Change) bool { return c.Ignored && !r.ignored })
}

func marks(c client.Change) string {
	var words []string
	for _, mark := range []struct {
		word string
		set  bool
	}{{"refused", c.Refused}, {"protected", c.Protected}, {"conflict", c.Conflict}, {"ignored", c.Ignored}, {"rolled back", c.RolledBack}} {
		if mark.set {
			words = append(words, mark.word)
		}
	}
	return strings.Join(words, ", ")
}

// changeRow has the path last but for the reason, so that no name can push its
// marks out of sight.
func changeRow(kind string, c client.Change) []string {
	if c.Branch != "" {
		kind, c.Reason = "commits", strings.TrimSpace("They become the branch "+c.Branch+". "+c.Reason)
	}
	if c.Reason != "" {
		c.Path += "  (" + c.Reason + ")"
	}
	return []string{kind, marks(c), c.Path}
}

func (r *review) list() error {
	rows := [][]string{{"CHANGE", "MARKS", "PATH"}}
	shown := r.unfolded()
	for _, c := range shown {
		rows = append(rows, changeRow(c.Kind, c))
	}
	if folded := len(r.changes.Changes) - len(shown); folded > 0 {
		rows = append(rows, []string{"", "ignored", counted(folded, "more change") + " that git ignores; --ignored lists them"})
	}
	for _, c := range r.changes.Downloads {
		rows = append(rows, changeRow("download", c))
	}
	r.warn(r.changes.Warnings)
	// A sandbox that left nothing has no comparison on record, and is dated now.
	if !r.changes.Live && (len(rows) > 1 || time.Since(r.changes.AsOf) > time.Second) {
		r.note("This is as of %s, when the sandbox was last compared.", r.changes.AsOf.Local().Format(time.DateTime))
	}
	if len(rows) == 1 {
		r.note("Nothing waits for review.")
		rows = nil
	}
	return r.table(r.changes, rows)
}

func selected(changes []client.Change) (paths []string) {
	for _, c := range changes {
		if c.Selected() {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// advise names the commands that act on just what was listed.
func (r *review) advise() {
	if len(r.changes.Changes) > 0 {
		r.note("`belljar review apply %s --revision %s` applies the %d without a mark, or the paths that you add.",
			r.ref, r.changes.Revision, len(selected(r.changes.Changes)))
	}
	if len(r.changes.Downloads) > 0 {
		r.note("`belljar review save %s --revision %s --to FOLDER` saves the downloads.", r.ref, r.changes.Revision)
	}
}

func (r *review) showAll(ctx context.Context) error {
	for _, c := range r.unfolded() {
		if err := r.show(ctx, c.Path); err != nil {
			return err
		}
	}
	r.advise()
	return nil
}

func (r *review) show(ctx context.Context, path string) error {
	diff, err := r.Diff(ctx, r.ref, r.changes.Revision, path)
	if err != nil {
		return err
	}
	if r.json {
		return r.printJSON(diff)
	}
	title := slices.DeleteFunc(changeRow(diff.Kind, diff.Change), func(cell string) bool { return cell == "" })
	_, err = fmt.Fprintf(r.stdout, "\n%s\n%s\n", plain(strings.Join(title, "  ")), strings.TrimSuffix(plainLines(diff.Diff), "\n"))
	return err
}

// expand takes each path as it was listed, escapes and all. That of a folder
// stands for what is in it, but for what only its own name may pick.
func (r *review) expand(typed []string) (paths []string) {
	all := slices.Concat(r.changes.Changes, r.changes.Downloads)
	for _, p := range typed {
		p = homeAsTilde(p)
		if i := slices.IndexFunc(all, func(c client.Change) bool { return c.Path == p }); i >= 0 {
			paths = append(paths, p)
			continue
		}
		before := len(paths)
		for _, c := range all {
			inside := strings.HasPrefix(c.Path, strings.TrimSuffix(p, "/")+"/")
			if inside && !c.Protected && !c.Conflict && !c.Refused || plain(c.Path) == p && c.Refused {
				paths = append(paths, c.Path)
			}
		}
		if len(paths) == before {
			paths = append(paths, p) // The daemon says that there is no such change.
		}
	}
	return paths
}

// homeAsTilde undoes what a shell makes of ~/Downloads/NAME.
func homeAsTilde(p string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(p, home+"/") {
		return "~" + p[len(home):]
	}
	return p
}

// skippedRows leaves out, if fold is set, what was skipped only as git ignores it.
func (r *review) skippedRows(skipped []string, reasons map[string]string, fold bool) [][]string {
	ignored := map[string]bool{}
	for _, c := range r.changes.Changes {
		ignored[c.Path] = c.Ignored && fold
	}
	shown := slices.DeleteFunc(slices.Clone(skipped), func(p string) bool { return ignored[p] })
	rows := reasonRows(shown, reasons)
	if folded := len(skipped) - len(shown); folded > 0 {
		rows = append(rows, []string{"Skipped", counted(folded, "change") + " that git ignores"})
	}
	return rows
}

func reasonRows(skipped []string, reasons map[string]string) (rows [][]string) {
	for _, p := range skipped {
		rows = append(rows, []string{"Skipped", p + "  (" + reasons[p] + ")"})
	}
	return rows
}
