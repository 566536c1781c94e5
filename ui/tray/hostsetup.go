package tray

import (
	"context"
	"slices"
	"strings"

	"belljar/app/client"
)

// SetupRunner is client.RunSetup.
type SetupRunner func(ctx context.Context, runtime string, apply bool) (*client.Setup, error)

// firstRuntime is the one that the menu's item sets up.
const firstRuntime = "hcs"

// OfferSetup adds the item that sets Windows up. It comes before Run.
func (t *Tray) OfferSetup(run SetupRunner) {
	t.runSetup = run
	t.update(func(s *state) { s.offersSetup = true })
}

// ResumeSetup goes on with the set-up of a runtime, after a restart.
func (t *Tray) ResumeSetup(ctx context.Context, runtime string) {
	if err := t.setUpHost(ctx, runtime); err != nil && ctx.Err() == nil {
		t.shell.Ask(failure(setupFailed, err))
	}
}

const setupFailed = "Windows could not be set up"

func (t *Tray) setUpHost(ctx context.Context, runtime string) error {
	defer t.begin(Command{Verb: SetUpHost})()
	// lead says why a runtime is offered in the place of the first.
	for lead := ""; ; {
		status, err := t.runSetup(ctx, runtime, false)
		if err == nil && status.State == client.SetupNeeded {
			if t.shell.Ask(setupQuestion(lead, status)) {
				status, err = t.runSetup(ctx, runtime, true)
				lead = ""
			} else {
				status.State = client.SetupDeclined
			}
		}
		switch {
		case err != nil:
			return err
		case status.State == client.SetupDeclined && status.Alternative == "":
			return nil
		case status.State == client.SetupDeclined:
			runtime, lead = status.Alternative, "QEMU can run sandboxes instead, and needs no group."
		case status.State == client.SetupBlocked && status.Alternative != "":
			runtime, lead = status.Alternative, status.Detail+" QEMU can run sandboxes instead."
		default:
			t.shell.Ask(Dialog{Title: setupTitles[status.State], Text: paragraphs(lead, status.Detail, status.Hint)})
			return nil
		}
	}
}

var setupTitles = map[string]string{
	client.SetupReady:   "Windows is set up",
	client.SetupWaiting: "One step is left",
	client.SetupNeeded:  setupFailed,
	client.SetupBlocked: setupFailed,
}

func setupQuestion(lead string, status *client.Setup) Dialog {
	text := []string{lead, status.Detail}
	for _, change := range status.Changes {
		text = append(text, "• "+change)
	}
	return Dialog{Title: "Set Windows up for Belljar?", Text: paragraphs(append(text, status.Hint, "The command “belljar setup --undo” takes them back.")...), Confirm: "Set up"}
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
