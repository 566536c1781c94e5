package tray

import (
	"context"
	"image"

	"belljar/app/client"
)

// Tone is how loud a button or a card is.
type Tone int

// The tones.
const (
	TonePlain Tone = iota
	ToneMain
	ToneDanger
)

// Control is something to press in the main window.
type Control struct {
	// Key says what it does and to what, so that a late click reaches nothing else.
	Key, Label string
	Tone       Tone
	Enabled    bool
}

// Card is one thing on a page: a sandbox, a profile, a secret.
type Card struct {
	Key, Title string
	// Status is a few words, and Text the rest.
	Status, Text, Warning string
	// Screen is set for a sandbox.
	Screen *Thumbnail
	// Progress is set while something is under way.
	Progress *client.Progress
	// Switch is a tick box, which On ticks. It has no Key where there is none.
	Switch  Control
	On      bool
	Buttons []Control
}

// Thumbnail is a sandbox's screen, or a word in its place or across it.
type Thumbnail struct {
	Picture image.Image
	Word    string
}

// Contents are what the main window shows beside its list of topics.
type Contents struct {
	Title, Intro string
	Buttons      []Control
	Cards        []Card
}

// job is what a button does. It runs in the background, and may return what came of it.
type job func(context.Context) (outcome string, err error)

// sheet is Contents while they are being made, with what its buttons do.
type sheet struct {
	Contents
	tray *Tray
	// state is only valid while the page is being made.
	state *state
	main  *Main
	jobs  map[string]job
}

// button is greyed out while its job runs, and if it has none.
func (s *sheet) button(subject, label string, do job) Control {
	b := Control{Key: subject + "\x00" + label, Label: label}
	if b.Enabled = do != nil && !s.main.busy[b.Key]; b.Enabled {
		s.jobs[b.Key] = do
	}
	return b
}

// item is a button that does what a line of the menu does.
func (s *sheet) item(subject string, item Item) Control {
	if item.Command == (Command{}) {
		return s.button(subject, item.Label, nil)
	}
	return s.button(subject, item.Label, func(context.Context) (string, error) {
		s.tray.Do(s.main.life, item.Command)
		return "", nil
	})
}

func (s *sheet) command(subject, label string, verb Verb) Control {
	return s.item(subject, s.state.unlessPending(label, Command{verb, subject}))
}

// link is a button that leads to another page.
func (s *sheet) link(label string, topic Topic, sandbox string) Control {
	return s.button(sandbox, label, func(context.Context) (string, error) {
		s.main.turnTo(topic, sandbox)
		return "", nil
	})
}

// calling is a job of one call, which is made after a yes if there is a question.
func (s *sheet) calling(question *Dialog, outcome string, call func(context.Context, *client.Client) error) job {
	return func(ctx context.Context) (string, error) {
		if question != nil && !s.tray.shell.Ask(*question) {
			return "", nil
		}
		return outcome, s.tray.call(ctx, func(c *client.Client) error { return call(ctx, c) })
	}
}

func (s *sheet) add(card Card) { s.Cards = append(s.Cards, card) }

// ifEmpty says why a page has no cards.
func (s *sheet) ifEmpty(title, text string, buttons ...Control) {
	if len(s.Cards) == 0 {
		s.add(Card{Key: "empty", Title: title, Text: text, Buttons: buttons})
	}
}

func (b Control) toned(tone Tone) Control {
	b.Tone = tone
	return b
}
