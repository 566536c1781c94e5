package x11

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb/xproto"

	"belljar/guest/pause"
)

// X has no way to ask whether input has been read. But each client reads its
// events in order, so an answer to a later one shows that it has.
const (
	briefPatience = 3 * time.Second
	longPatience  = 60 * time.Second
	// shortcutPatience is what a guest that is never idle costs text after a shortcut.
	shortcutPatience = 2 * time.Second
	// mutePause stands in for the answer of an app that cannot be asked.
	mutePause = 100 * time.Millisecond
)

var pingCount atomic.Uint32

func ignoreSilence(err error) error {
	if errors.Is(err, errNoAnswer) {
		return nil
	}
	return err
}

// awaitManager waits until the window manager has handled all earlier events.
func (d *Display) awaitManager(ctx context.Context, patience time.Duration) error {
	request, extents := d.atom("_NET_REQUEST_FRAME_EXTENTS"), d.atom("_NET_FRAME_EXTENTS")
	_, err := exchange(ctx, d, patience, func() { d.tellManager(d.own, request) },
		func(e xproto.PropertyNotifyEvent) bool { return e.Window == d.own && e.Atom == extents })
	return err
}

// awaitFocus keeps keys that follow a click from going to the window that had
// the focus before it.
func (d *Display) awaitFocus(ctx context.Context) error {
	if !d.input.clicked {
		return nil
	}
	d.input.clicked = false
	return ignoreSilence(d.awaitManager(ctx, briefPatience))
}

// awaitApp waits until the focused app has read all earlier events.
func (d *Display) awaitApp(ctx context.Context, patience time.Duration) error {
	if err := d.awaitFocus(ctx); err != nil {
		return err
	}
	// It asks again now and then, since the input may have closed the window.
	err := errNoAnswer
	for deadline := time.Now().Add(patience); errors.Is(err, errNoAnswer) && time.Now().Before(deadline); {
		err = d.pingFocused(ctx)
	}
	return err
}

// awaitShortcut keeps text from overtaking a shortcut that moves the focus. A
// browser asks the page's process about ctrl+l first, and answers pings meanwhile,
// so the only sign that it is done is that no program has work left.
func (d *Display) awaitShortcut(ctx context.Context) error {
	if !d.input.shortcut {
		return nil
	}
	d.input.shortcut = false
	for deadline, calm := time.Now().Add(shortcutPatience), 0; calm < 2 && time.Now().Before(deadline); {
		stat, err := os.ReadFile("/proc/stat")
		if err := cmp.Or(err, pause.For(ctx, 5*time.Millisecond)); err != nil {
			return err
		}
		if calm++; !bytes.Contains(stat, []byte("procs_running 1\nprocs_blocked 0\n")) {
			calm = 0
		}
	}
	return nil
}

func (d *Display) pingFocused(ctx context.Context) error {
	protocols, ping := d.atom("WM_PROTOCOLS"), d.atom("_NET_WM_PING")
	window := d.focused()
	if window == 0 || !slices.Contains(d.numbers(window, "WM_PROTOCOLS"), uint32(ping)) {
		return pause.For(ctx, mutePause)
	}
	stamp := pingCount.Add(1)
	_, err := exchange(ctx, d, time.Second,
		func() {
			xproto.SendEvent(d.conn, false, window, 0, message(window, protocols, uint32(ping), stamp, uint32(window)))
		},
		func(e xproto.ClientMessageEvent) bool {
			return e.Type == protocols && e.Format == 32 && e.Data.Data32[0] == uint32(ping) && e.Data.Data32[1] == stamp
		})
	return err
}
