package tray

import (
	"context"
	"slices"
	"sync"
	"time"

	"belljar/app/client"
)

const (
	// A daemon that dies more than mostRevivals times within revivalMemory is left dead.
	mostRevivals  = 3
	revivalMemory = 5 * time.Minute
	// noteLife is how long the menu tells of a death.
	noteLife = 2 * time.Minute
)

// upkeep is what the tray remembers of the daemon's deaths and versions.
type upkeep struct {
	// These three belong to Run's goroutine. had are the sandboxes of the daemon that was last followed.
	followed bool
	had      []client.Sandbox
	deaths   []time.Time

	// updating is held while the versions are compared, and guards putOff.
	updating sync.Mutex
	// putOff is the running version that the person chose to keep for now.
	putOff string
}

func (u *upkeep) noteLeft() time.Duration {
	if len(u.deaths) == 0 {
		return 0
	}
	return time.Until(u.deaths[len(u.deaths)-1].Add(noteLife))
}

func (u *upkeep) note() []string {
	if u.noteLeft() <= 0 {
		return nil
	}
	return []string{"Belljar stopped unexpectedly at " + clock(u.deaths[len(u.deaths)-1], time.Now()) + ", and was started again."}
}

// noteEnds is nil while there is no note.
func (u *upkeep) noteEnds() <-chan time.Time {
	if left := u.noteLeft(); left > 0 {
		return time.After(left)
	}
	return nil
}

// died reports whether one more start is worth it.
func (u *upkeep) died(now time.Time) bool {
	u.deaths = append(slices.DeleteFunc(u.deaths, func(at time.Time) bool { return now.Sub(at) > revivalMemory }), now)
	return len(u.deaths) <= mostRevivals
}

// revive starts the daemon again if the one that was followed has died, and says so.
func (t *Tray) revive(ctx context.Context) {
	if !t.upkeep.followed || ctx.Err() != nil || !client.Crashed("") {
		return
	}
	t.upkeep.followed = false
	f := fatesOf(t.upkeep.had)
	if !t.upkeep.died(time.Now()) {
		again := Button{Label: "Start it again", Do: func() {
			t.trouble.close()
			t.Do(ctx, Command{Verb: Start})
		}}
		t.offerReport(ctx, "Belljar keeps stopping", paragraphs("It has stopped unexpectedly several times, so it was not started again.", f.afterDeath()), again)
		return
	}
	const title = "Belljar stopped unexpectedly"
	t.Do(ctx, Command{Verb: Start})
	if f.runs() {
		t.offerReport(ctx, title, paragraphs("It is starting again by itself.", f.afterDeath()))
	} else {
		t.shell.Notify(title, "It is starting again. Nothing was lost.")
	}
}

func (f fates) afterDeath() string {
	var text []string
	if len(f.deleted) > 0 {
		text = append(text, "You have lost "+list(f.deleted)+", with all files and open work.")
	}
	if stopped := slices.Concat(f.saved, f.shutDown); len(stopped) > 0 {
		text = append(text, "You have lost unsaved work in "+list(stopped)+". Choose Resume to get back to your saved files.")
	}
	return paragraphs(append(text, "Your settings, checkpoints and timelines are kept, and so are the files that wait for your review.")...)
}

// offerUpdate replaces a daemon that is not the installed version, as after an
// upgrade. It asks first if a sandbox runs, and again only if told to insist.
func (t *Tray) offerUpdate(ctx context.Context, insist bool) {
	if !t.upkeep.updating.TryLock() {
		return
	}
	defer t.upkeep.updating.Unlock()
	running, stale := t.staleVersion(ctx)
	if !stale || running == t.upkeep.putOff && !insist {
		return
	}
	// Nor is it tried again and again, should the next daemon be the same.
	t.upkeep.putOff = running
	fates, err := t.fates(ctx)
	if err != nil || fates.runs() && !t.shell.Ask(updateQuestion(fates)) {
		return
	}
	if err = t.endDaemon(ctx, Command{Verb: Start}); err == nil {
		err = t.start(ctx)
	}
	if err != nil && ctx.Err() == nil {
		t.shell.Ask(failure("The update could not be finished", err))
	}
}

// staleVersion reports false if either version cannot be learnt.
func (t *Tray) staleVersion(ctx context.Context) (running string, stale bool) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	installed, err := client.InstalledVersion(ctx)
	if err == nil {
		err = t.call(ctx, func(c *client.Client) error {
			health, err := c.Health(ctx)
			if err == nil {
				running = health.Version
			}
			return err
		})
	}
	return running, err == nil && running != installed
}

func updateQuestion(f fates) Dialog {
	return Dialog{
		Title:   "Restart Belljar to finish its update?",
		Text:    paragraphs("Another version is still running. If you cancel, it carries on until you quit Belljar, and what is new may not work.", f.lostAndKept()),
		Confirm: "Restart now",
	}
}
