package history

import (
	"bytes"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/keys"
	"belljar/guest/wire"
)

const (
	// typingPause ends a run of typing, and runBytes is the most that one holds.
	typingPause = time.Second
	runBytes    = 4096
)

// Typing gathers a stream's input into entries. Nothing of a takeover reaches
// it, not even a length. Close it when the stream ends.
type Typing struct {
	w Witness
	// screen is nil for a terminal.
	screen Screen

	mu      sync.Mutex
	timer   *time.Timer
	text    []byte
	presses int
	notches int
	pointer client.Point
}

// Terminal returns what follows a terminal's input.
func (w Witness) Terminal() *Typing { return &Typing{w: w} }

// Viewer returns what follows a viewer's input.
func (w Witness) Viewer(screen Screen) *Typing { return &Typing{w: w, screen: screen} }

// hear runs take unless the sandbox is taken over as the input arrives.
func (t *Typing) hear(take func()) {
	if t.w.stage.Untaken().Err() != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.presses + t.notches
	switch take(); {
	case len(t.text) >= runBytes || t.presses >= runBytes:
		t.note()
	case t.presses+t.notches == before:
	case t.timer == nil:
		t.timer = time.AfterFunc(typingPause, t.Close)
	default:
		t.timer.Reset(typingPause)
	}
}

// Bytes takes a terminal's input. A line is an entry.
func (t *Typing) Bytes(data []byte) {
	t.hear(func() {
		t.text, t.presses = append(t.text, data...), t.presses+utf8.RuneCount(data)
		if bytes.ContainsAny(data, "\r\n") {
			t.note()
		}
	})
}

// Inputs takes a viewer's input. A click is an entry, and so is a run of keys or of scrolling.
func (t *Typing) Inputs(inputs []wire.Input) {
	t.hear(func() {
		for _, in := range inputs {
			switch {
			case in.Kind == wire.InputMove:
				t.pointer = client.Point{X: in.X, Y: in.Y}
			case in.Kind == wire.InputScroll:
				t.notches++
			case in.Kind == wire.InputButton && in.Down:
				t.note()
				t.noteViewer(client.TimelineEvent{
					Summary: fmt.Sprintf("Pressed the %s button at %d, %d", in.Button, t.pointer.X, t.pointer.Y), At: new(t.pointer),
				})
			case in.Kind == wire.InputKey && in.Down:
				if r, ok := keys.Keysym(in.Keysym).Typed(); ok {
					t.text = utf8.AppendRune(t.text, r)
				}
				t.presses++
			}
		}
	})
}

// Close notes what has gathered.
func (t *Typing) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.note()
}

// note needs mu.
func (t *Typing) note() {
	e := client.TimelineEvent{Text: string(t.text), Length: utf8.RuneCount(t.text)}
	switch {
	case t.presses == 0:
	case t.screen == nil:
		e.Kind, e.Summary = client.KindExec, "Typed "+count(e.Length, "character")+" in a terminal"
		t.w.add(e, nil, nil)
	default:
		e.Summary = "Pressed " + count(t.presses, "key")
		t.noteViewer(e)
	}
	if t.notches > 0 {
		t.noteViewer(client.TimelineEvent{Summary: fmt.Sprintf("Scrolled at %d, %d", t.pointer.X, t.pointer.Y), At: new(t.pointer)})
	}
	t.text, t.presses, t.notches = nil, 0, 0
}

func (t *Typing) noteViewer(e client.TimelineEvent) {
	e.Kind, e.Action = client.KindAction, client.ActionViewerInput
	t.w.add(e, nil, t.w.record.Shoot(t.w.stage.Untaken(), t.screen))
}
