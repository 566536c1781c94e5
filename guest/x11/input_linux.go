package x11

import (
	"context"
	"sync"
	"time"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"belljar/guest/pause"
	"belljar/guest/wire"
)

var buttons = map[wire.Button]byte{wire.Left: 1, wire.Middle: 2, wire.Right: 3, wire.Back: 8, wire.Forward: 9}

// The buttons that a wheel's notches are sent as.
const (
	wheelUp byte = iota + 4
	wheelDown
	wheelLeft
	wheelRight
)

// inputState is what is held down. Its mutex lets one call play at a time.
type inputState struct {
	sync.Mutex
	keymap  keymap
	buttons map[byte]bool
	// keys maps each keysym that is down to the key that it was pressed on.
	keys map[xproto.Keysym]xproto.Keycode
	// clicked means that the window manager may not have moved the focus yet.
	clicked bool
	// shortcut means that an app may still be acting on a shortcut.
	shortcut bool
	// pressed means that this call has pressed a button already.
	pressed bool
	// presses counts those that the window manager may not have passed on yet.
	presses int
	// beforePress, if set, runs once, before the next input that an app must not miss.
	beforePress func(context.Context) error
}

// BeforeNextPress has the next key, button, text or scroll wait for await.
func (d *Display) BeforeNextPress(await func(context.Context) error) {
	d.input.Lock()
	defer d.input.Unlock()
	d.input.beforePress = await
}

// Input plays the steps, and returns once the server has taken them.
func (d *Display) Input(ctx context.Context, steps []wire.Input) error {
	d.input.Lock()
	defer d.input.Unlock()
	if d.input.keys == nil {
		d.input.keys, d.input.buttons = map[xproto.Keysym]xproto.Keycode{}, map[byte]bool{}
	}
	d.input.pressed = false
	moved := false
	for i, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if await := d.input.beforePress; await != nil && (step.Down || step.Kind == wire.InputText || step.Kind == wire.InputScroll) {
			d.input.beforePress = nil
			if err := await(ctx); err != nil {
				return err
			}
		}
		if beginsHold(steps[i:]) {
			d.awaitClicks(ctx)
		}
		if err := d.play(ctx, step); err != nil {
			return err
		}
		moved = moved || step.Kind == wire.InputMove
	}
	err := d.Ping()
	if moved {
		d.publish(pointerMoved{})
	}
	return err
}

func (d *Display) play(ctx context.Context, step wire.Input) error {
	switch step.Kind {
	case wire.InputMove:
		xtest.FakeInput(d.conn, xproto.MotionNotify, 0, 0, d.root, int16(step.X), int16(step.Y), 0)
	case wire.InputButton:
		button, known := buttons[step.Button]
		if !known {
			return wire.Errorf(wire.Invalid, "There is no mouse button called %q.", step.Button)
		}
		d.button(button, step.Down)
	case wire.InputScroll:
		d.scroll(step.X, wheelLeft, wheelRight)
		d.scroll(step.Y, wheelUp, wheelDown)
	case wire.InputKey:
		return d.key(ctx, xproto.Keysym(step.Keysym), step.Down, step.Exact)
	case wire.InputText:
		return d.typeText(ctx, step.Text)
	case wire.InputPause:
		d.publish(pointerMoved{})
		return pause.For(ctx, time.Duration(step.MS)*time.Millisecond)
	case wire.InputSync:
		d.publish(pointerMoved{})
		return ignoreSilence(d.awaitApp(ctx, briefPatience))
	case wire.InputRelease:
		d.release()
	default:
		return wire.Errorf(wire.Unsupported, "This sandbox has no input of the kind %q.", step.Kind)
	}
	return nil
}

// beginsHold reports whether the steps start with a press that stays down, or with the move to one.
func beginsHold(steps []wire.Input) bool {
	if steps[0].Kind == wire.InputMove && len(steps) > 1 {
		steps = steps[1:]
	}
	return steps[0].Kind == wire.InputButton && steps[0].Down && (len(steps) == 1 || steps[1].Kind != wire.InputButton)
}

// awaitClicks comes before a press that stays down. The window manager holds the pointer
// at each press, and the server drops a release that is still held back when its button
// is down again, which would join a click to the drag after it.
func (d *Display) awaitClicks(ctx context.Context) {
	const most = 8
	for range min(d.input.presses, most) {
		if d.awaitManager(ctx, briefPatience) != nil {
			break
		}
	}
	d.input.presses = 0
}

func (d *Display) fake(kind, detail byte) { xtest.FakeInput(d.conn, kind, detail, 0, 0, 0, 0, 0) }

func (d *Display) button(button byte, down bool) {
	if down {
		// Chromium takes two presses with one time stamp for a single click, so the
		// server is asked to wait before a later one.
		var delayMS uint32
		if d.input.pressed {
			delayMS = 15
		}
		xtest.FakeInput(d.conn, xproto.ButtonPress, button, delayMS, 0, 0, 0, 0)
		d.input.presses++
		d.input.buttons[button], d.input.clicked, d.input.pressed = true, true, true
		return
	}
	d.fake(xproto.ButtonRelease, button)
	delete(d.input.buttons, button)
}

func (d *Display) scroll(notches int, negative, positive byte) {
	button := positive
	if notches < 0 {
		button, notches = negative, -notches
	}
	for range notches {
		d.fake(xproto.ButtonPress, button)
		d.fake(xproto.ButtonRelease, button)
	}
}

func (d *Display) release() {
	for button := range d.input.buttons {
		d.button(button, false)
	}
	for _, code := range d.input.keys {
		d.fake(xproto.KeyRelease, byte(code))
	}
	clear(d.input.keys)
}
