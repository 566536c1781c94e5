package win32

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/pause"
	"belljar/guest/wire"
)

var sendInput = user32.NewProc("SendInput")

// event is an INPUT for the mouse. One for a key has the same size.
type event struct {
	kind uint32
	_    uint32
	// For a key, x holds the virtual key and the scan code, and y the flags.
	x, y              uint32
	data, flags, time uint32
	extra             uintptr
}

// Values of event's fields.
const (
	keyEvent = 1

	mouseMove     = 0x1
	mouseWheel    = 0x800
	mouseSideways = 0x1000
	mouseAbsolute = 0x8000
	notch         = 120
)

// buttons gives the event that presses each. The next flag up releases it.
var buttons = map[wire.Button]event{
	wire.Left: {flags: 0x2}, wire.Right: {flags: 0x8}, wire.Middle: {flags: 0x20},
	wire.Back: {flags: 0x80, data: 1}, wire.Forward: {flags: 0x80, data: 2},
}

// inputState is what is held down. Its mutex lets one call play at a time.
type inputState struct {
	sync.Mutex
	buttons map[wire.Button]bool
	// keys maps each keysym that is down to the key that it was pressed on.
	keys map[uint32]key
}

// send puts events in the queue, with no others between them.
func send(events ...event) error {
	if len(events) > 0 && int(uint32(call(sendInput, uintptr(len(events)), uintptr(unsafe.Pointer(&events[0])), unsafe.Sizeof(events[0])))) != len(events) {
		return errNoDesktop
	}
	return nil
}

// Input plays the steps, and returns once Windows has taken them.
func (d *Display) Input(ctx context.Context, steps []wire.Input) error {
	d.input.Lock()
	defer d.input.Unlock()
	for _, step := range steps {
		d.Stir()
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.input.play(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (in *inputState) play(ctx context.Context, step wire.Input) error {
	switch step.Kind {
	case wire.InputMove:
		width, height := screenSize()
		return send(event{flags: mouseMove | mouseAbsolute, x: normalise(step.X, width), y: normalise(step.Y, height)})
	case wire.InputButton:
		return in.button(step.Button, step.Down)
	case wire.InputScroll:
		return send(append(notches(mouseSideways, step.X), notches(mouseWheel, -step.Y)...)...)
	case wire.InputKey:
		return in.key(step.Keysym, step.Down, step.Exact)
	case wire.InputText:
		return typeText(ctx, step.Text)
	case wire.InputPause:
		return pause.For(ctx, time.Duration(step.MS)*time.Millisecond)
	case wire.InputSync:
		awaitApp()
		return nil
	case wire.InputRelease:
		return in.release()
	}
	return wire.Errorf(wire.Unsupported, "This sandbox has no input of the kind %q.", step.Kind)
}

// normalise aims at the middle of a pixel, on a scale of 65536 across the screen.
func normalise(pixel, side int) uint32 {
	return uint32((max(min(pixel, side-1), 0)<<16 + 1<<15) / max(side, 1))
}

func (in *inputState) button(button wire.Button, down bool) error {
	e, known := buttons[button]
	if !known {
		return wire.Errorf(wire.Invalid, "There is no mouse button called %q.", button)
	}
	if !down {
		e.flags <<= 1
	}
	err := send(e)
	if err == nil {
		in.buttons[button] = down
	}
	return err
}

func notches(wheel uint32, count int) (events []event) {
	turn := int32(notch)
	if count < 0 {
		turn, count = -turn, -count
	}
	for range count {
		events = append(events, event{flags: wheel, data: uint32(turn)})
	}
	return events
}

func (in *inputState) release() error {
	for button, down := range in.buttons {
		if !down {
			continue
		}
		if err := in.button(button, false); err != nil {
			return err
		}
	}
	for keysym := range in.keys {
		if err := in.key(keysym, false, false); err != nil {
			return err
		}
	}
	return nil
}

// awaitApp gives the focused app a turn. Windows cannot say when input has been read.
func awaitApp() {
	if window := windows.GetForegroundWindow(); window != 0 {
		answers(window)
	}
}
