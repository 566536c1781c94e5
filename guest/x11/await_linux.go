package x11

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jezek/xgb/xproto"
)

// X has no way to ask whether input has been read. But each client reads its
// events in order, so an answer to a later one shows that it has.
const (
	briefPatience = 3 * time.Second
	longPatience  = 60 * time.Second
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

func (d *Display) pingFocused(ctx context.Context) error {
	protocols, ping := d.atom("WM_PROTOCOLS"), d.atom("_NET_WM_PING")
	window := d.focused()
	if window == 0 || !slices.Contains(d.numbers(window, "WM_PROTOCOLS"), uint32(ping)) {
		return sleep(ctx, mutePause)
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
