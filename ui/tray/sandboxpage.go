package tray

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
)

func loadSandboxes(ctx context.Context, c *client.Client) (func(*sheet), error) {
	var desktop *client.Image
	if list, err := c.Images(ctx); err == nil { // The page Images and disk says why not.
		desktop = newestDesktop(list.Images)
	}
	return func(s *sheet) {
		if i := slices.IndexFunc(s.state.sandboxes, func(each client.Sandbox) bool { return each.ID == s.main.sandbox }); i >= 0 {
			s.sandboxPage(s.state.sandboxes[i])
			return
		}
		s.main.sandbox = "" // It has been deleted.
		s.Buttons = []Control{s.command("", "Run a task…", RunTask), s.command("", "New sandbox…", CreateWith).toned(ToneMain)}
		for _, sandbox := range s.state.sandboxes {
			card := s.sandboxCard(sandbox)
			card.Buttons = append(card.Buttons, s.link("More…", SandboxesTopic, sandbox.ID))
			s.add(card)
		}
		if s.state.connected {
			s.ifEmpty("No sandboxes yet",
				"A sandbox is a separate, throw-away computer inside yours. An AI agent can work in it while you watch, and reaches only the sites and files that you allow.",
				s.command("", "Open a desktop", Create), s.command("", "Connect an AI app…", ConnectAgent))
		}
		for _, past := range s.state.past {
			s.add(s.pastCard(past))
		}
		if desktop != nil && (isOld(*desktop, time.Now()) || s.state.rebuild != nil) {
			s.add(s.desktopCard(desktop))
		}
	}, nil
}

func (s *sheet) sandboxCard(sandbox client.Sandbox) Card {
	seen := s.main.glanceAt(sandbox.ID)
	card := Card{Key: sandbox.ID, Title: oneLine(sandbox.Title()), Screen: &Thumbnail{Picture: seen.picture}, Warning: plainly(sandbox.Warnings...)}
	if seen.headless {
		card.Screen.Word = "No desktop"
	}
	condition := sentence(s.state.condition(sandbox))
	switch {
	case s.state.pending[Command{Delete, sandbox.ID}], !active(sandbox):
		card.Status, card.Screen.Word = condition, strings.Split(condition, " ")[0]
	case sandbox.Phase != client.Ready:
		card.Status, card.Screen.Word, card.Progress = condition, condition+"…", cmp.Or(seen.progress, sandbox.Progress)
	case sandbox.TakenOver && !s.state.agentsStopped():
		card.Status = condition + ". Agents can neither act nor see"
	case sandbox.TakenOver:
		card.Status = condition
	default:
		card.Status = seen.driver(time.Now())
	}
	card.Text = plainly(sandbox.StopReason, sandbox.Notice, describeSandbox(sandbox))
	for _, item := range s.state.actions(sandbox) {
		if !slices.Contains([]string{shareLabel, rollBackLabel}, item.Label) {
			card.Buttons = append(card.Buttons, s.item(sandbox.ID, item))
		}
	}
	card.Buttons[0].Tone = ToneMain
	return card
}

func describeSandbox(s client.Sandbox) string {
	text := cmp.Or(systemNames[s.OS], "A sandbox") + ". " + sentence(describeReach(s.Network)) + "."
	if emulated(s) {
		text += " Not hardware-isolated: it is slower, and less well sealed off from your computer."
	}
	return text
}

// sandboxPage has what the list of sandboxes has no room for.
func (s *sheet) sandboxPage(sandbox client.Sandbox) {
	id := sandbox.ID
	s.Title, s.Buttons = oneLine(sandbox.Title()), []Control{s.link("All sandboxes", SandboxesTopic, "")}
	s.add(s.sandboxCard(sandbox))
	s.add(Card{
		Key: "sites", Title: "Sites", Text: describeSites(sandbox.Network),
		Buttons: []Control{s.button(id, "Change sites…", func(ctx context.Context) (string, error) { return s.tray.editSites(ctx, sandbox) })},
	})
	s.add(s.refusalsCard(sandbox))
	var names []string
	for _, folder := range sandbox.Folders {
		names = append(names, filepath.Base(folder.Path))
	}
	folders := Card{Key: "folders", Title: "Shared folders", Text: cmp.Or(some(names), "None.")}
	past := Card{Key: "past", Title: "What happened so far", Text: "The timeline lists every step. A checkpoint is a saved moment that you can roll back to."}
	past.Buttons = []Control{s.command(id, "Show timeline", Timeline)}
	for _, item := range s.state.actions(sandbox) {
		switch item.Label {
		case shareLabel:
			folders.Buttons = []Control{s.item(id, item)}
		case rollBackLabel:
			past.Buttons = append(past.Buttons, s.item(id, item))
		}
	}
	s.add(folders)
	s.add(past)
}

func (s *sheet) refusalsCard(sandbox client.Sandbox) Card {
	text := "A sandbox does not ask twice for a site, a folder or a secret that you refused."
	if len(sandbox.Refused) > 0 {
		text += "\nYou refused: " + some(sandbox.Refused)
	}
	return Card{Key: "refused", Title: "Your “no” answers", Text: text, Buttons: []Control{
		s.button(sandbox.ID, "Take back a “no”…", func(ctx context.Context) (string, error) { return s.tray.takeBack(ctx, sandbox) }),
	}}
}

func (t *Tray) takeBack(ctx context.Context, sandbox client.Sandbox) (outcome string, err error) {
	hosts := append([]string{""}, sandbox.Refused...)
	choice := &Selection{Options: []string{"Every site, folder and secret"}}
	for _, host := range sandbox.Refused {
		choice.Options = append(choice.Options, visible(host))
	}
	if !t.shell.Ask(Dialog{
		Title: "Take back a “no”?", Text: "This allows nothing. The sandbox may only ask you again.", Selection: choice, Confirm: "Take back", Harmless: true,
	}) {
		return "", nil
	}
	return "The sandbox may ask you again.", t.call(ctx, func(c *client.Client) error {
		_, err := c.AskAgain(ctx, sandbox.ID, hosts[choice.Picked])
		return err
	})
}

func (t *Tray) editSites(ctx context.Context, sandbox client.Sandbox) (outcome string, err error) {
	sites := newSiteFields(sandbox.Network)
	form := Form{Title: "Sites of " + oneLine(sandbox.Title()), Text: "A change holds at once, and for this sandbox only.", Fields: sites.all(), Confirm: "Save"}
	return t.fillIn(ctx, form, func(c *client.Client) (string, error) {
		now, err := c.Get(ctx, sandbox.ID)
		if err == nil {
			_, err = c.SetNetwork(ctx, sandbox.ID, sites.applyTo(now.Network))
		}
		return "The sites are saved.", err
	})
}
