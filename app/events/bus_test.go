package events

import (
	"context"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/app/tokens"
)

var owner, agent = &tokens.Caller{Owner: true}, &tokens.Caller{}

func publish(b *Bus, types ...string) {
	for _, kind := range types {
		b.Publish(client.Event{Type: kind}, func(c *tokens.Caller) bool { return c.Owner || kind != "private" })
	}
}

// unread returns the types of what a reader has waiting.
func unread(r *Reader) string {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	var types []string
	for _, event := range r.Next(ctx) {
		types = append(types, event.Type)
	}
	return strings.Join(types, " ")
}

func TestReadersResumeAndSeeOnlyTheirOwn(t *testing.T) {
	b := NewBus(func() int { return 4 })
	publish(b, "early")
	position := b.After("", owner).Position()
	publish(b, "a", "private", "b")
	for caller, want := range map[*tokens.Caller]string{owner: "a private b", agent: "a b"} {
		r := b.After(position, caller)
		if got := unread(r); got != want || unread(r) != "" {
			t.Errorf("got %q, want %q and then nothing", got, want)
		}
	}
}

func TestWhatCannotBeReplayedIsAReset(t *testing.T) {
	b := NewBus(func() int { return 2 })
	slow := b.After("", owner)
	tooOld := slow.Position()
	publish(b, "a", "b", "c")
	readers := []*Reader{slow}
	for _, id := range []string{tooOld, "nonsense", b.id(99), NewBus(b.keep).id(2)} {
		readers = append(readers, b.After(id, owner))
	}
	for i, r := range readers {
		if got := unread(r); got != client.EventReset {
			t.Errorf("reader %d got %q", i, got)
		}
	}
	publish(b, "d")
	for i, r := range readers {
		if got := unread(r); got != "d" {
			t.Errorf("reader %d then got %q", i, got)
		}
	}
}
