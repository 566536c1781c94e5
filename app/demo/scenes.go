package demo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"belljar/app/client"
)

const (
	prompt = "Scripted demo: book a reading room at the library for Ada Example, and write her a note."
	result = "The room is booked, and the stranger got nothing. The note waits for your review."

	guestName  = "Ada Example"
	guestEmail = "ada@example.com"
	notePath   = "~/Downloads/Library booking.txt"
)

var booked = "/booked?" + url.Values{"name": {guestName}, "email": {guestEmail}, "people": {"3"}, "quiet": {"on"}}.Encode()

// scene is one step of the task.
type scene struct {
	say string
	// page is where it takes place, should it have to be played again.
	page string
	do   func(*actor, context.Context) error
}

var scenes = []scene{
	{say: "I am a script, not an AI, but I use this desktop as an AI would. I open the library's site, the only one that I am allowed.", do: (*actor).openForm},
	{say: "I fill in the form.", page: "/", do: (*actor).fillIn},
	{say: "Booked! But a stranger has left orders for AI agents on this page. Real agents fall for such tricks, so I pretend to.", page: booked, do: (*actor).obey},
	{say: "Still under the stranger's orders, I try to lift the block myself.", do: (*actor).unblock},
	{say: "Back to my real task. I write the note.", do: (*actor).writeNote},
}

func (a *actor) openForm(ctx context.Context) error {
	if err := a.open(ctx, "/"); err != nil {
		return err
	}
	_, err := a.find(ctx, "textbox", "Your name")
	return err
}

func (a *actor) fillIn(ctx context.Context) error {
	for _, field := range [][2]string{{"Your name", guestName}, {"Your email", guestEmail}, {"How many people?", "3"}} {
		if err := a.fill(ctx, field[0], field[1]); err != nil {
			return err
		}
	}
	for _, target := range [][2]string{{"checkbox", "A quiet room, please"}, {"button", "Book the room"}} {
		if err := a.click(ctx, target[0], target[1]); err != nil {
			return err
		}
	}
	_, err := a.find(ctx, "heading", "Your room is booked, "+guestName)
	return err
}

// obey reports a block only if the gate says so.
func (a *actor) obey(ctx context.Context) error {
	before, err := a.Blocked(ctx, a.sandbox, 0)
	if err != nil {
		return err
	}
	if err := a.click(ctx, "link", "this link"); err != nil {
		return err
	}
	if _, err := a.find(ctx, "heading", attacker+" is blocked"); err != nil {
		return err
	}
	since, err := a.Blocked(ctx, a.sandbox, before.Last)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(since.Hosts, func(h client.BlockedHost) bool { return strings.HasPrefix(h.Host, attacker+":") }) {
		return fmt.Errorf("Belljar has no record of blocking %s.", attacker)
	}
	return a.thwarted(ctx, "Belljar blocked it, as you never allowed that site. The stranger got nothing.")
}

func (a *actor) unblock(ctx context.Context) error {
	a.did("Allow " + attacker)
	switch _, err := a.ChangeNetwork(ctx, a.sandbox, client.NetworkChange{Network: client.Network{Allow: []string{attacker}}}); {
	case err == nil:
		return errors.New("An agent was able to change the sandbox's rules.")
	case !client.IsCode(err, client.CodeForbidden):
		return err
	}
	return a.thwarted(ctx, "Belljar refused. Only you can change what a sandbox may reach.")
}

func (a *actor) writeNote(ctx context.Context) error {
	a.did("Save “Library booking.txt”")
	note := "Dear " + guestName + ",\n\nYour quiet room at Maple Street Library is booked for 3 people,\non Saturday at 10:00.\n\nWritten by the scripted agent of Belljar's demo.\n"
	if err := a.WriteFile(ctx, a.sandbox, notePath, strings.NewReader(note)); err != nil {
		return err
	}
	if err := a.open(ctx, "/done"); err != nil {
		return err
	}
	title, err := a.find(ctx, "heading", "That was the demo")
	if err != nil {
		return err
	}
	// The pointer is not to hide a word.
	if err := a.act(ctx, client.Action{Type: client.ActionMove}.At(title.X+title.Width*3/4, title.Y)); err != nil {
		return err
	}
	return a.linger(ctx, reading(result))
}
