package x11

import (
	"image"
	"slices"

	"github.com/jezek/xgb/xproto"
)

// Layer is a window or a panel, as far as it hides others.
type Layer struct {
	// Frame includes the decorations.
	Frame image.Rectangle
	Title string
	// PID is the process that the window says it belongs to.
	PID       uint32
	Minimized bool
}

// Stack returns the screen's bounds, and the windows and panels from the top down.
func (d *Display) Stack() (screen image.Rectangle, layers []Layer) {
	if size, _ := xproto.GetGeometry(d.conn, xproto.Drawable(d.root)).Reply(); size != nil {
		screen = image.Rect(0, 0, int(size.Width), int(size.Height))
	}
	for _, id := range slices.Backward(d.numbers(d.root, "_NET_CLIENT_LIST_STACKING")) {
		w := xproto.Window(id)
		size, _ := xproto.GetGeometry(d.conn, xproto.Drawable(w)).Reply()
		at, _ := xproto.TranslateCoordinates(d.conn, w, d.root, 0, 0).Reply()
		state, _ := xproto.GetWindowAttributes(d.conn, w).Reply()
		if size == nil || at == nil || state == nil {
			continue // It has just closed.
		}
		l := Layer{
			Frame: image.Rect(0, 0, int(size.Width), int(size.Height)).Add(image.Pt(int(at.DstX), int(at.DstY))),
			Title: string(d.property(w, "_NET_WM_NAME", maxTitleBytes)), Minimized: state.MapState != xproto.MapStateViewable,
		}
		if edges := d.numbers(w, "_NET_FRAME_EXTENTS"); len(edges) == 4 {
			l.Frame.Min = l.Frame.Min.Sub(image.Pt(int(edges[0]), int(edges[2])))
			l.Frame.Max = l.Frame.Max.Add(image.Pt(int(edges[1]), int(edges[3])))
		}
		if pid := d.numbers(w, "_NET_WM_PID"); len(pid) > 0 {
			l.PID = pid[0]
		}
		layers = append(layers, l)
	}
	return screen, layers
}
