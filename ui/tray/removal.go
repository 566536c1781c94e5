package tray

import (
	"cmp"
	"context"
	"runtime"

	"belljar/app/client"
	"belljar/ui/tray/login"
)

// OfferRemoval is for a system that has no uninstaller to ask about the data.
// release is Claim's, as nothing is removed while the home has a tray.
func (t *Tray) OfferRemoval(release func()) { t.release = release }

// remove takes away all but the programs. Once it has begun, the tray ends whatever comes of it.
func (t *Tray) remove(ctx context.Context) {
	const keep, erase = 0, 1
	data := &Selection{Options: []string{keep: "Keep my data, for another time", erase: "Delete my data"}}
	var lost string
	if f, _ := t.fates(ctx); len(f.deleted) > 0 { // Without a daemon there are none.
		lost = "Either way you will lose " + list(f.deleted) + ", with all files and open work."
	}
	question := Dialog{
		Title: "Remove Belljar?", Confirm: "Go on", Selection: data,
		Text: paragraphs("It stops, disconnects your AI apps and no longer starts at login.",
			"Your data is your saved sandboxes, checkpoints, timelines, settings, secrets and keys, and the files that wait for your review.", lost),
	}
	last := Dialog{Title: "Delete your data?", Text: "This cannot be undone. The folders that you shared stay as they are.", Confirm: "Delete it"}
	if !t.confirm(Command{Verb: Remove}, question) || data.Picked == erase && !t.confirm(Command{Verb: Remove}, last) {
		return
	}
	defer t.shell.Exit()
	defer t.begin(Command{Verb: Remove})()
	t.release()
	removed, err := client.Uninstall(ctx, data.Picked == erase)
	if err := cmp.Or(err, login.Set(false)); err != nil {
		report := failure("Belljar could not be removed", err)
		report.Text = paragraphs(report.Text, "It closes now. Open it to try again.")
		t.shell.Ask(report)
		return
	}
	outcome, next := "Your data is kept in "+quote(removed.Home)+".", "remove Belljar with your software app. If you unpacked it yourself, delete the folder that you unpacked."
	if removed.Deleted {
		outcome = "Your data is deleted."
	} else if data.Picked == erase {
		outcome = "Your secrets and keys are deleted. You chose the folder " + quote(removed.Home) + ", so it may hold other files: delete it yourself."
	}
	if runtime.GOOS == "darwin" {
		next = "drag Belljar from Applications to the Trash."
	}
	t.shell.Ask(Dialog{Title: "Belljar has stopped", Text: paragraphs(outcome, "To finish, close this and "+next)})
}
