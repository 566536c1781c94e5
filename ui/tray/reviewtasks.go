package tray

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"belljar/app/client"
)

// task is what a button of the review window does with the picks as they were
// when it was pressed. It returns what to tell the person.
type task func(ctx context.Context, c *client.Client, p *picks) (outcome string, err error)

// run does one task at a time, and then lists the changes anew.
func (r *Review) run(doing string, work task) {
	r.change(func() {
		if r.busy {
			return
		}
		r.busy, r.outcome = true, Notice{Text: doing}
		p := r.picks
		p.chosen = maps.Clone(p.chosen)
		go r.finish(work, &p)
	})
}

func (r *Review) finish(work task, p *picks) {
	var outcome Notice
	// Closing the window must not cut a write short.
	ctx := context.WithoutCancel(r.ctx)
	err := r.tray.call(ctx, func(c *client.Client) (err error) {
		if outcome.Text, err = work(ctx, c, p); err != nil {
			return err
		}
		return r.load(c)
	})
	if err != nil && !errors.Is(err, context.Canceled) {
		outcome = failureNotice(err)
	}
	r.change(func() { r.busy, r.outcome = false, outcome })
	signal(r.tray.staleHistory)
}

// Reload compares the sandbox again.
func (r *Review) Reload() {
	r.run("Comparing…", func(context.Context, *client.Client, *picks) (string, error) { return "", nil })
}

// Apply writes the ticked changes to the person's folders.
func (r *Review) Apply() {
	r.run("Applying…", func(ctx context.Context, c *client.Client, p *picks) (string, error) {
		changes := p.Changes.Changes
		if question, risky := riskQuestion(p.among(changes), "Apply"); risky && !r.tray.shell.Ask(question) {
			return "", context.Canceled
		}
		result, err := c.Apply(ctx, r.command.Sandbox, client.ApplyRequest{Revision: p.Revision, Paths: p.paths(changes)})
		if err != nil {
			return "", err
		}
		r.reportSkipped("applied", pickedReasons(p.among(changes), result.Reasons))
		return "Applied " + count(len(result.Applied), "change", "changes") + ".", nil
	})
}

// Save asks where to put the ticked downloads, and puts them there.
func (r *Review) Save() {
	r.run("Saving…", func(ctx context.Context, c *client.Client, p *picks) (string, error) {
		if question, risky := riskQuestion(p.among(p.Downloads), "Save"); risky && !r.tray.shell.Ask(question) {
			return "", context.Canceled
		}
		to, picked := r.tray.pickFolder(r.ctx, "Choose where to save the downloads")
		if !picked {
			return "", context.Canceled
		}
		result, err := c.Save(ctx, r.command.Sandbox, client.SaveRequest{Revision: p.Revision, Paths: p.paths(p.Downloads), To: to})
		if err != nil {
			return "", err
		}
		r.reportSkipped("saved", pickedReasons(p.among(p.Downloads), result.Reasons))
		return "Saved " + count(len(result.Saved), "file", "files") + " in " + oneLine(to) + ".", nil
	})
}

// Undo takes back the last apply.
func (r *Review) Undo() {
	r.run("Undoing…", func(ctx context.Context, c *client.Client, p *picks) (string, error) {
		if len(p.Applies) == 0 {
			return "", nil
		}
		result, err := c.Undo(ctx, r.command.Sandbox, p.Applies[0].ID)
		if err != nil {
			return "", err
		}
		r.reportSkipped("undone", result.Reasons)
		return "Took back " + count(len(result.Applied), "change", "changes") + ".", nil
	})
}

// Discard asks, and then takes all that is listed off the list.
func (r *Review) Discard() {
	r.run("Discarding…", func(ctx context.Context, c *client.Client, p *picks) (string, error) {
		what := count(len(p.Changes.Changes)+len(p.Downloads), "change", "changes")
		if !r.tray.shell.Ask(Dialog{
			Title: "Discard " + what + "?", Confirm: "Discard",
			Text: "All that is listed, ticked or not, leaves the list and never reaches your computer. This cannot be undone.",
		}) {
			return "", context.Canceled
		}
		if err := c.Discard(ctx, r.command.Sandbox, client.ApplyRequest{Revision: p.Revision}); err != nil {
			return "", err
		}
		return "Discarded " + what + ".", nil
	})
}

// Update copies the person's own later edits into the sandbox.
func (r *Review) Update() {
	r.run("Copying…", func(ctx context.Context, c *client.Client, _ *picks) (string, error) {
		var list *client.FolderList
		err := r.tray.withProgress(ctx, "Sending your edits to "+r.name, func(ctx context.Context, progress func(client.Progress)) (err error) {
			list, err = c.RefreshFolders(ctx, r.command.Sandbox, progress)
			return err
		})
		if err != nil {
			return "", err
		}
		files, reasons := 0, map[string]string{}
		for _, folder := range list.Folders {
			files += folder.Files
			for _, skipped := range folder.Skipped {
				reasons[skipped.Path] = skipped.Reason
			}
		}
		r.reportSkipped("sent", reasons)
		return "Brought " + count(files, "file", "files") + " up to date in the sandbox.", nil
	})
}

// pickedReasons leaves out what was skipped because nobody asked for it.
func pickedReasons(picked []client.Change, all map[string]string) map[string]string {
	reasons := map[string]string{}
	for _, c := range picked {
		if reason, skipped := all[c.Path]; skipped {
			reasons[c.Path] = reason
		}
	}
	return reasons
}

func (r *Review) reportSkipped(done string, reasons map[string]string) {
	if len(reasons) == 0 {
		return
	}
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		lines = append(lines, "• "+visible(path)+": "+visible(reasons[path]))
	}
	go r.tray.shell.Ask(Dialog{
		Title: count(len(lines), "file was", "files were") + " not " + done,
		Text:  "Nothing of what is listed here was changed.", Details: strings.Join(lines, "\n"),
	})
}
