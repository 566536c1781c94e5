package macos

import (
	"context"
	"math"
	"sync"
	"time"

	"belljar/guest/pause"
	"belljar/guest/wire"
)

const (
	// macOS leaves it to whoever posts a click to count it as the second or third.
	clickInterval = 500 * time.Millisecond
	clickDistance = 4
	linesPerNotch = 3
	// eventGap keeps events in order, and from piling up before a slow app.
	eventGap = 2 * time.Millisecond
	// syncPause stands for a wait that macOS cannot do: it does not say when input has been read.
	syncPause = 50 * time.Millisecond

	mouseMoved = 5
)

// button has a CGMouseButton and its three CGEventTypes.
type button struct{ number, down, up, drag uint32 }

var buttons = map[wire.Button]button{
	wire.Left: {0, 1, 2, 6}, wire.Right: {1, 3, 4, 7}, wire.Middle: {2, 25, 26, 27},
	wire.Back: {3, 25, 26, 27}, wire.Forward: {4, 25, 26, 27},
}

// inputState is what is held down. Its mutex lets one call play at a time.
type inputState struct {
	sync.Mutex
	quartz  Quartz
	buttons map[wire.Button]bool
	// keys maps each keysym that is down to the key that it was pressed on.
	keys     map[uint32]key
	capsLock Flags

	// at is kept here, as the window server's own idea lags behind what was posted.
	at        Point
	lastPress MouseEvent
	pressed   time.Time
}

// Input plays the steps.
func (d *Desktop) Input(ctx context.Context, steps []wire.Input) error {
	if !d.Quartz.Permissions().Input {
		return errNoInput
	}
	screen, err := d.geometry()
	if err != nil {
		return err
	}
	in := &d.input
	in.Lock()
	defer in.Unlock()
	if in.quartz == nil {
		in.quartz, in.buttons, in.keys, in.at = d.Quartz, map[wire.Button]bool{}, map[uint32]key{}, d.Quartz.Pointer()
	}
	for _, step := range steps {
		d.Stir()
		if err := in.play(ctx, screen, step); err != nil {
			return err
		}
		if err := pause.For(ctx, eventGap); err != nil {
			return err
		}
	}
	return nil
}

func (in *inputState) play(ctx context.Context, screen Geometry, step wire.Input) error {
	switch step.Kind {
	case wire.InputMove:
		in.move(screen.point(step.X, step.Y))
	case wire.InputButton:
		return in.button(step.Button, step.Down)
	case wire.InputScroll:
		in.quartz.PostScroll(int32(-step.X*linesPerNotch), int32(-step.Y*linesPerNotch), in.flags())
	case wire.InputKey:
		return in.key(step.Keysym, step.Down, step.Exact)
	case wire.InputText:
		return in.typeText(ctx, step.Text)
	case wire.InputPause:
		return pause.For(ctx, time.Duration(step.MS)*time.Millisecond)
	case wire.InputSync:
		return pause.For(ctx, syncPause)
	case wire.InputRelease:
		for name := range in.buttons {
			_ = in.button(name, false) // It was known when it went down.
		}
		for sym := range in.keys {
			in.releaseKey(sym)
		}
	default:
		return wire.Errorf(wire.Unsupported, "This sandbox has no input of the kind %q.", step.Kind)
	}
	return nil
}

func (in *inputState) move(to Point) {
	in.at = to
	e := MouseEvent{Type: mouseMoved, At: to, Flags: in.flags()}
	for name := range in.buttons {
		if b := buttons[name]; e.Type == mouseMoved || b.number < e.Button {
			e.Type, e.Button, e.Clicks = b.drag, b.number, in.lastPress.Clicks
		}
	}
	in.quartz.PostMouse(e)
}

func (in *inputState) button(name wire.Button, down bool) error {
	b, known := buttons[name]
	if !known {
		return wire.Errorf(wire.Invalid, "There is no mouse button called %q.", name)
	}
	last := in.lastPress
	e := MouseEvent{Type: b.up, Button: b.number, At: in.at, Clicks: last.Clicks, Flags: in.flags()}
	delete(in.buttons, name)
	if down {
		if last.Button != b.number || time.Since(in.pressed) > clickInterval || math.Hypot(e.At.X-last.At.X, e.At.Y-last.At.Y) > clickDistance {
			e.Clicks = 0
		}
		e.Type, e.Clicks = b.down, e.Clicks+1
		in.buttons[name], in.lastPress, in.pressed = true, e, time.Now()
	}
	in.quartz.PostMouse(e)
	return nil
}
