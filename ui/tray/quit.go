package tray

import (
	"context"
	"errors"
	"slices"

	"belljar/app/client"
)

// fates sorts sandboxes by what the daemon's end does to them.
type fates struct{ deleted, shutDown, saved, stopped []string }

func fatesOf(sandboxes []client.Sandbox) (f fates) {
	for _, s := range sandboxes {
		switch name := quote(s.Name); {
		case s.Location != "" && s.Location != "local": // Another machine keeps it running.
		case !s.Persistent:
			f.deleted = append(f.deleted, name)
		case s.Phase == client.Stopped, s.Saved:
			f.stopped = append(f.stopped, name)
		case slices.Contains(s.Capabilities, "save"):
			f.saved = append(f.saved, name)
		default:
			f.shutDown = append(f.shutDown, name)
		}
	}
	return f
}

// runs reports whether the daemon's end would interrupt anything.
func (f fates) runs() bool { return len(f.deleted)+len(f.shutDown)+len(f.saved) > 0 }

const alwaysKept = "• your settings, checkpoints and timelines, and all files that wait for your review."

func (f fates) lostAndKept() string {
	line := func(before string, names []string, after string) string {
		if len(names) == 0 {
			return ""
		}
		return "\n• " + before + list(names) + after
	}
	lost := line("", f.deleted, ", with all files and open work;") + line("unsaved work in ", f.shutDown, ";") + "\n• any agent's work that is under way."
	kept := line("", f.saved, ", with all open windows;") + line("the saved files of ", slices.Concat(f.shutDown, f.stopped), ";")
	return "You will lose:" + lost + "\n\nYou will keep:" + kept + "\n" + alwaysKept
}

// Quit says what will be lost and what is kept, and ends the daemon and then the
// tray. It returns once that is done or declined. A daemon that does not answer must
// not hold the tray hostage.
func (t *Tray) Quit(ctx context.Context) {
	fates, err := t.fates(ctx)
	if err == nil {
		if fates.runs() && !t.confirm(Command{Verb: Quit}, Dialog{Title: "Quit Belljar?", Text: fates.lostAndKept(), Confirm: "Quit"}) {
			return
		}
		err = t.endDaemon(ctx, Command{Verb: Quit})
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("It did not answer in time, and its sandboxes may still be running.")
	}
	if err != nil && !errors.Is(err, client.ErrNotRunning) {
		question := failure("Belljar's background service could not be stopped", err)
		question.Confirm = "Quit anyway"
		if !t.confirm(Command{Verb: Quit}, question) {
			return
		}
	}
	t.shell.Exit()
}

func (t *Tray) fates(ctx context.Context) (f fates, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err = t.call(ctx, func(c *client.Client) error {
		list, err := c.List(ctx)
		if err == nil {
			f = fatesOf(list.Sandboxes)
		}
		return err
	})
	return f, err
}

// endDaemon shows the command as under way meanwhile.
func (t *Tray) endDaemon(ctx context.Context, command Command) error {
	defer t.begin(command)()
	ctx, cancel := context.WithTimeout(ctx, quitTimeout)
	defer cancel()
	return t.call(ctx, func(c *client.Client) error { return c.Quit(ctx) })
}
