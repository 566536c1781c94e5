package tray

import (
	"context"
	"slices"
	"sync"
	"time"

	"belljar/app/client"
)

// ReviewView is what a review window shows. An empty label means that there is
// nothing for its button to do.
type ReviewView struct {
	Title, AsOf string
	Warnings    []string
	Rows        []Row
	// Empty stands in for the rows when there are none.
	Empty  string
	Detail *Detail
	// Busy is set while something is under way, which Outcome then names.
	Busy    bool
	Outcome Notice

	Apply, Save, Undo     string
	CanDiscard, CanUpdate bool
}

// Detail is the change that is looked at. It is never changed once it is drawn.
type Detail struct {
	// Path is that of its Row.
	Path           string
	Title, Warning string
	Lines          []DiffLine
}

// Review is the model of the window that shows one sandbox's changes.
type Review struct {
	tray    *Tray
	ctx     context.Context
	stop    context.CancelFunc
	command Command
	name    string
	window  Window[ReviewView]

	mu      sync.Mutex
	picks   picks
	loaded  bool
	detail  *Detail
	busy    bool
	outcome Notice
}

func (t *Tray) review(ctx context.Context, command Command) {
	r := &Review{tray: t, command: command}
	t.update(func(s *state) { r.name = oneLine(s.nameOf(command.Sandbox)) })
	r.ctx, r.stop = context.WithCancel(ctx)
	if r.window = t.shell.ReviewWindow(r); t.claimWindow(command, r.window) {
		r.Reload()
	} else {
		r.stop()
	}
}

func (r *Review) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.window.Draw(r.view(time.Now()))
}

func (r *Review) view(now time.Time) ReviewView {
	p := &r.picks
	view := ReviewView{
		Title: "Changes made in " + r.name, Rows: p.rows(), Detail: r.detail, Busy: r.busy, Outcome: r.outcome,
		CanDiscard: len(p.Changes.Changes)+len(p.Downloads) > 0, CanUpdate: p.Live,
	}
	if !r.loaded {
		return view
	}
	view.Empty = "Nothing is waiting for review. Changes to shared folders, and the sandbox's downloads, appear here."
	switch {
	case p.Live:
		view.AsOf = "As of " + clock(p.AsOf, now) + ". Nothing reaches your computer until you apply or save it."
	case !p.AsOf.IsZero():
		view.AsOf = "As of " + clock(p.AsOf, now) + ", when the sandbox was last checked. Anything it did later is not listed."
	}
	for _, warning := range p.Warnings {
		view.Warnings = append(view.Warnings, clip(visible(warning)))
	}
	if n := len(p.among(p.Changes.Changes)); n > 0 {
		view.Apply = "Apply " + count(n, "change", "changes")
	}
	if n := len(p.among(p.Downloads)); n > 0 {
		view.Save = "Save " + count(n, "download", "downloads") + "…"
	}
	if len(p.Applies) > 0 {
		view.Undo = "Undo " + count(p.Applies[0].Files, "change", "changes")
	}
	return view
}

// Pick ticks or unticks a row.
func (r *Review) Pick(row Row, picked bool) { r.change(func() { r.picks.pick(row, picked) }) }

// Look shows a row's change, or folds or unfolds the ignored ones.
func (r *Review) Look(row Row) {
	r.change(func() {
		if row.Path != "" {
			r.look(row.Path)
		} else if row.Section == SectionIgnored {
			r.picks.showIgnored = !r.picks.showIgnored
		}
	})
}

// look needs mu.
func (r *Review) look(path string) {
	change, listed := r.picks.find(path)
	if !listed {
		r.detail = nil
		return
	}
	loading := &Detail{Path: path, Title: clip(visible(path)), Warning: explain(change), Lines: []DiffLine{{LineNote, "Comparing…"}}}
	r.detail = loading
	go func(revision string) {
		loaded := *loading
		err := r.tray.call(r.ctx, func(c *client.Client) error {
			diff, err := c.Diff(r.ctx, r.command.Sandbox, revision, path)
			if err == nil {
				loaded.Lines = diffLines(*diff)
			}
			return err
		})
		if err != nil {
			loaded.Lines = []DiffLine{{LineNote, failureNotice(err).Text}}
		}
		r.change(func() {
			if r.detail == loading {
				r.detail = &loaded
			}
		})
	}(r.picks.Revision)
}

// load lists the changes anew, and goes on looking at the same one if it can.
func (r *Review) load(c *client.Client) error {
	changes, err := c.Changes(r.ctx, r.command.Sandbox)
	if client.IsCode(err, client.CodeNotFound) { // Nothing is kept of a deleted sandbox once all is settled.
		changes = &client.Changes{}
	} else if err != nil {
		return err
	}
	r.change(func() {
		r.loaded = true
		r.picks.take(*changes)
		if r.detail != nil {
			r.look(r.detail.Path)
		}
		rows := r.picks.rows()
		if i := slices.IndexFunc(rows, func(row Row) bool { return row.Path != "" }); i >= 0 && r.detail == nil {
			r.look(rows[i].Path)
		}
	})
	return nil
}

// Closed says that the person closed the window. The changes go on waiting.
func (r *Review) Closed() {
	r.stop()
	r.tray.windows.CompareAndDelete(r.command, r.window)
}
