package x11

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"belljar/guest/wire"
)

const (
	// maxRequestData keeps a request under the core protocol's 256 KiB.
	maxRequestData = 240 << 10
	ownerPatience  = 20 * time.Second
)

// textTargets are the names under which the clipboard's UTF-8 text is offered.
var textTargets = []string{"UTF8_STRING", "text/plain;charset=utf-8", "text/plain", "TEXT"}

type clipboardState struct {
	reading sync.Mutex
	// offered is the text that the agent hands out while it owns the clipboard.
	offered atomic.Pointer[string]
}

// SetClipboard makes the agent the clipboard's owner.
func (d *Display) SetClipboard(text string) error {
	d.clipboard.offered.Store(&text)
	xproto.SetSelectionOwner(d.conn, d.own, d.atom("CLIPBOARD"), xproto.TimeCurrentTime)
	return d.Ping()
}

func (d *Display) serveSelection(event xgb.Event) {
	if request, ok := event.(xproto.SelectionRequestEvent); ok {
		go d.answerSelection(request)
	}
}

func (d *Display) answerSelection(r xproto.SelectionRequestEvent) {
	if r.Property == 0 {
		r.Property = r.Target
	}
	targets := []xproto.Atom{d.atom("TARGETS")}
	for _, name := range textTargets {
		targets = append(targets, d.atom(name))
	}
	text := d.clipboard.offered.Load()
	switch i := slices.Index(targets, r.Target); {
	case i < 0 || text == nil:
		r.Property = 0
	case i == 0:
		list := make([]byte, 4*len(targets))
		for i, target := range targets {
			xgb.Put32(list[4*i:], uint32(target))
		}
		xproto.ChangeProperty(d.conn, xproto.PropModeReplace, r.Requestor, r.Property, xproto.AtomAtom, 32, uint32(len(targets)), list)
	default:
		// A property built up in parts can be any size, which spares the
		// incremental protocol.
		kind := d.atom("UTF8_STRING")
		if strings.HasPrefix(textTargets[i-1], "text/") {
			kind = r.Target
		}
		xproto.ChangeProperty(d.conn, xproto.PropModeReplace, r.Requestor, r.Property, kind, 8, 0, nil)
		for part := range slices.Chunk([]byte(*text), maxRequestData) {
			xproto.ChangeProperty(d.conn, xproto.PropModeAppend, r.Requestor, r.Property, kind, 8, uint32(len(part)), part)
		}
	}
	done := xproto.SelectionNotifyEvent{Time: r.Time, Requestor: r.Requestor, Selection: r.Selection, Target: r.Target, Property: r.Property}
	xproto.SendEvent(d.conn, false, r.Requestor, 0, string(done.Bytes()))
}

// Clipboard returns the clipboard's text, which is empty if it holds none.
func (d *Display) Clipboard(ctx context.Context, limit int64) (string, error) {
	d.clipboard.reading.Lock()
	defer d.clipboard.reading.Unlock()
	data, err := d.readSelection(ctx, limit)
	if errors.Is(err, errNoAnswer) {
		return "", wire.Errorf(wire.NotReady, "The app that holds the clipboard does not answer.")
	}
	text := strings.ToValidUTF8(string(data), "\uFFFD")
	if int64(max(len(text), len(data))) > limit {
		return "", wire.Errorf(wire.TooLarge, "The clipboard holds more than %d bytes.", limit)
	}
	return text, err
}

// readSelection stops early once it has more than limit bytes.
func (d *Display) readSelection(ctx context.Context, limit int64) ([]byte, error) {
	selection, target, slot := d.atom("CLIPBOARD"), d.atom("UTF8_STRING"), d.atom("BELLJAR_CLIPBOARD")
	answer, err := exchange(ctx, d, ownerPatience,
		func() { xproto.ConvertSelection(d.conn, d.own, selection, target, slot, xproto.TimeCurrentTime) },
		func(e xproto.SelectionNotifyEvent) bool { return e.Selection == selection })
	if err != nil || answer.Property == 0 {
		return nil, err
	}
	var data []byte
	for incremental := false; int64(len(data)) <= limit; incremental = true {
		part, _ := xproto.GetProperty(d.conn, false, d.own, slot, xproto.AtomAny, 0, uint32(limit/4+1)).Reply()
		if part == nil {
			return nil, errLost
		}
		if part.Type != d.atom("INCR") {
			if data = append(data, part.Value...); !incremental || len(part.Value) == 0 {
				break
			}
		}
		// Deleting a part asks for the next.
		if _, err := exchange(ctx, d, ownerPatience, func() { xproto.DeleteProperty(d.conn, d.own, slot) },
			func(e xproto.PropertyNotifyEvent) bool { return e.Atom == slot && e.State == xproto.PropertyNewValue }); err != nil {
			return nil, err
		}
	}
	xproto.DeleteProperty(d.conn, d.own, slot)
	return data, nil
}
