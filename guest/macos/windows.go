package macos

import (
	"cmp"
	"context"
	"slices"

	"howett.net/plist"

	"belljar/guest/wire"
)

type windowInfo struct {
	ID       uint32 `plist:"kCGWindowNumber"`
	PID      int32  `plist:"kCGWindowOwnerPID"`
	Owner    string `plist:"kCGWindowOwnerName"`
	Title    string `plist:"kCGWindowName"`
	Layer    int64  `plist:"kCGWindowLayer"`
	OnScreen bool   `plist:"kCGWindowIsOnscreen"`
	// Bounds has X, Y, Width and Height, each a whole number or not.
	Bounds map[string]any `plist:"kCGWindowBounds"`
}

func (w windowInfo) bound(name string) float64 {
	switch n := w.Bounds[name].(type) {
	case float64:
		return n
	case float32:
		return float64(n)
	case int64:
		return float64(n)
	case uint64:
		return float64(int64(n))
	}
	return 0
}

func (d *Desktop) windowList() (all []windowInfo, err error) {
	_, err = plist.Unmarshal(d.Quartz.WindowList(), &all)
	return all, err
}

// appWindows returns the windows that a person would count, front to back. Of
// those that are off the screen, an app lists only the ones that it can bring back.
func (d *Desktop) appWindows() ([]windowInfo, error) {
	all, err := d.windowList()
	return slices.DeleteFunc(all, func(w windowInfo) bool {
		return w.Layer != 0 || !w.OnScreen && (w.Title == "" || !d.Quartz.WithWindow(w.PID, w.ID, func(Window) {}))
	}), err
}

// Windows lists the apps' windows from the bottom up. A box includes the title bar,
// which on macOS is part of the content.
func (d *Desktop) Windows() (list []wire.Window, err error) {
	if !d.Quartz.Permissions().Screen { // Titles would be missing.
		return nil, errNoScreen
	}
	g, err := d.geometry()
	if err != nil {
		return nil, err
	}
	all, err := d.appWindows()
	front := slices.IndexFunc(all, func(w windowInfo) bool { return w.OnScreen })
	for i, w := range slices.Backward(all[:min(len(all), wire.MaxWindows)]) {
		at, size := g.pixel(Point{w.bound("X"), w.bound("Y")}), g.pixel(Point{w.bound("Width"), w.bound("Height")})
		list = append(list, wire.Window{
			ID: uint64(w.ID), Title: cmp.Or(w.Title, w.Owner), X: at.X, Y: at.Y, Width: size.X, Height: size.Y, Focused: i == front,
		})
	}
	return list, err
}

// ChangeWindow returns once the app has taken the change.
func (d *Desktop) ChangeWindow(_ context.Context, c wire.WindowChange) error {
	if !d.Quartz.Permissions().Input {
		return errNoInput
	}
	g, err := d.geometry()
	if err != nil {
		return err
	}
	change := map[wire.WindowAction]func(Window) bool{
		wire.WindowFocus:  Window.Raise,
		wire.WindowMove:   func(w Window) bool { return w.Move(g.inPoints(float64(c.X), float64(c.Y))) },
		wire.WindowResize: func(w Window) bool { return w.Resize(g.inPoints(float64(c.Width), float64(c.Height))) },
		// macOS keeps it clear of the menu bar. Its own full screen would hide every other window.
		wire.WindowMaximize: func(w Window) bool { return w.Move(Point{}) && w.Resize(g.Points) },
		wire.WindowMinimize: func(w Window) bool { return w.SetMinimized(true) },
		wire.WindowClose:    Window.Close,
	}[c.Action]
	if change == nil {
		return wire.Errorf(wire.Invalid, "%q is nothing that can be done to a window.", c.Action)
	}
	all, err := d.appWindows()
	i := slices.IndexFunc(all, func(w windowInfo) bool { return uint64(w.ID) == c.ID })
	if i < 0 {
		return cmp.Or[error](err, wire.Errorf(wire.NotFound, "There is no window with the id %d.", c.ID))
	}
	defer d.Stir()
	var done bool
	d.Quartz.WithWindow(all[i].PID, all[i].ID, func(w Window) {
		if !all[i].OnScreen && c.Action != wire.WindowMinimize && c.Action != wire.WindowClose {
			w.SetMinimized(false)
		}
		done = change(w)
	})
	if !done {
		return wire.Errorf(wire.Failed, "%s did not %s window %d. Use the mouse instead.", all[i].Owner, c.Action, c.ID)
	}
	return nil
}
