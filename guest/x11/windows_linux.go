package x11

import (
	"context"
	"slices"
	"strings"

	"github.com/jezek/xgb/xproto"

	"belljar/guest/wire"
)

const maxTitleBytes = 1024

// Values of the window manager's protocols.
const (
	fromPager    = 2
	stateRemove  = 0
	stateAdd     = 1
	iconicState  = 3
	northWest    = 1 // the gravity with which positions are those of the frame
	setsPosition = 0b0011 << 8
	setsSize     = 0b1100 << 8
)

func (d *Display) focused() xproto.Window {
	if active := d.numbers(d.root, "_NET_ACTIVE_WINDOW"); len(active) > 0 {
		return xproto.Window(active[0])
	}
	return 0
}

// managed returns the apps' windows and the panels, each from the bottom up.
func (d *Display) managed() (apps, panels []xproto.Window) {
	for _, id := range d.numbers(d.root, "_NET_CLIENT_LIST_STACKING") {
		w := xproto.Window(id)
		if slices.Contains(d.numbers(w, "_NET_WM_WINDOW_TYPE"), uint32(d.atom("_NET_WM_WINDOW_TYPE_DOCK"))) {
			panels = append(panels, w)
		} else {
			apps = append(apps, w)
		}
	}
	return apps, panels
}

// Windows lists the apps' windows from the bottom up.
func (d *Display) Windows() ([]wire.Window, error) {
	apps, _ := d.managed()
	focused := d.focused()
	var list []wire.Window
	for _, w := range apps {
		size, _ := xproto.GetGeometry(d.conn, xproto.Drawable(w)).Reply()
		at, _ := xproto.TranslateCoordinates(d.conn, w, d.root, 0, 0).Reply()
		if size == nil || at == nil {
			continue // It has just closed.
		}
		title := d.property(w, "_NET_WM_NAME", maxTitleBytes)
		if len(title) == 0 {
			title = d.property(w, "WM_NAME", maxTitleBytes)
		}
		list = append(list, wire.Window{
			ID: uint64(w), Title: strings.ToValidUTF8(string(title), "\uFFFD"), Focused: w == focused,
			X: int(at.DstX), Y: int(at.DstY), Width: int(size.Width), Height: int(size.Height),
		})
	}
	return list, d.Ping()
}

// ChangeWindow returns once the window manager has acted.
func (d *Display) ChangeWindow(ctx context.Context, c wire.WindowChange) error {
	w := xproto.Window(c.ID)
	if apps, _ := d.managed(); uint64(w) != c.ID || !slices.Contains(apps, w) {
		return wire.Errorf(wire.NotFound, "There is no window with the id %d.", c.ID)
	}
	switch c.Action {
	case wire.WindowFocus:
		d.tellManager(w, d.atom("_NET_ACTIVE_WINDOW"), fromPager)
	case wire.WindowMove:
		d.place(ctx, w, setsPosition, c)
	case wire.WindowResize:
		d.place(ctx, w, setsSize, c)
	case wire.WindowMaximize:
		d.maximize(w, stateAdd)
	case wire.WindowMinimize:
		d.tellManager(w, d.atom("WM_CHANGE_STATE"), iconicState)
	case wire.WindowClose:
		d.tellManager(w, d.atom("_NET_CLOSE_WINDOW"), 0, fromPager)
	default:
		return wire.Errorf(wire.Invalid, "%q is nothing that can be done to a window.", c.Action)
	}
	// The second wait covers the events that the manager's own requests caused.
	for range 2 {
		if err := ignoreSilence(d.awaitManager(ctx, briefPatience)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Display) maximize(w xproto.Window, change uint32) {
	d.tellManager(w, d.atom("_NET_WM_STATE"), change,
		uint32(d.atom("_NET_WM_STATE_MAXIMIZED_HORZ")), uint32(d.atom("_NET_WM_STATE_MAXIMIZED_VERT")), fromPager)
}

// place gives the frame's position rather than the content's. Openbox takes either, but
// would take the content's for the frame's when the app next changes its size hints.
func (d *Display) place(ctx context.Context, w xproto.Window, fields uint32, c wire.WindowChange) {
	d.maximize(w, stateRemove)
	_ = d.awaitManager(ctx, briefPatience) // The caller's own wait reports a failure.
	if extents := d.numbers(w, "_NET_FRAME_EXTENTS"); len(extents) == 4 {
		c.X, c.Y = c.X-int(extents[0]), c.Y-int(extents[2])
	}
	d.tellManager(w, d.atom("_NET_MOVERESIZE_WINDOW"), northWest|fields|fromPager<<12,
		uint32(c.X), uint32(c.Y), uint32(c.Width), uint32(c.Height))
}

// AnnounceDesktop says that there is one desktop, as the window manager will. A
// panel that does not find that sleeps for a second before it looks again.
func (d *Display) AnnounceDesktop() error {
	one := []byte{1, 0, 0, 0}
	return xproto.ChangePropertyChecked(d.conn, xproto.PropModeReplace, d.root, d.atom("_NET_NUMBER_OF_DESKTOPS"), xproto.AtomCardinal, 32, 1, one).Check()
}

// PanelDrawn reports whether a panel shows more than its background.
func (d *Display) PanelDrawn() bool {
	const manyColours = 16
	_, panels := d.managed()
	if len(panels) == 0 {
		// Openbox sees a window that was mapped while it started only with its next event.
		d.tellManager(d.own, d.atom("_NET_REQUEST_FRAME_EXTENTS"))
	}
	return slices.ContainsFunc(panels, func(w xproto.Window) bool {
		size, _ := xproto.GetGeometry(d.conn, xproto.Drawable(w)).Reply()
		if size == nil {
			return false
		}
		row, _ := xproto.GetImage(d.conn, xproto.ImageFormatZPixmap, xproto.Drawable(w), 0, int16(size.Height/2), size.Width, 1, ^uint32(0)).Reply()
		if row == nil {
			return false
		}
		colours := map[string]bool{}
		for pixel := range slices.Chunk(row.Data, 4) {
			colours[string(pixel)] = true
		}
		return len(colours) > manyColours
	})
}
