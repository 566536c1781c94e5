//go:build guest && linux

package tray

import (
	"bytes"
	"image"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/jezek/xgb/xproto"
)

// open waits until so many windows are open, and returns the topmost.
func (p *person) open(n int) (top image.Rectangle) {
	p.t.Helper()
	var windows []image.Rectangle
	if !within(20*time.Second, func() bool { windows = p.windows(false); return len(windows) == n }) {
		p.t.Fatalf("want %d windows, got %v", n, windows)
	}
	if n > 0 {
		top = windows[n-1]
	}
	return top
}

// look waits until the topmost of n windows is drawn and holds still.
func (p *person) look(n int, name string) image.Rectangle {
	p.t.Helper()
	var last []byte
	var since time.Time
	within(10*time.Second, func() bool {
		now := p.capture(p.open(n)).Pix
		if blank := bytes.Count(now, now[:4]) == len(now)/4; blank || !bytes.Equal(now, last) {
			last, since = now, time.Now()
		}
		return time.Since(since) > 350*time.Millisecond
	})
	p.save(name)
	return p.open(n)
}

// lookFor also waits until the window's main button, at x and y, can be pressed.
func (p *person) lookFor(name string, x, y int) image.Rectangle {
	p.t.Helper()
	window := p.look(1, name)
	around := image.Rect(-8, -8, 8, 8).Add(place(window, x, y))
	accented := func() bool {
		for pixel := range slices.Chunk(p.capture(around).Pix, 4) {
			if red := int(pixel[0]); int(pixel[1]) > red+0x40 && int(pixel[2]) > red+0x40 {
				return true
			}
		}
		return false
	}
	if !within(20*time.Second, accented) {
		p.t.Fatalf("%s: the button stays disabled", name)
	}
	return window
}

// place counts a negative x or y from the window's right or bottom edge.
func place(window image.Rectangle, x, y int) image.Point {
	return window.Min.Add(image.Pt((x+window.Dx())%window.Dx(), (y+window.Dy())%window.Dy()))
}

func (p *person) click(window image.Rectangle, x, y int) {
	p.t.Helper()
	at := place(window, x, y)
	p.xdotool("mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y), "sleep", "0.1", "click", "1")
}

// typeAt leaves the box again, so that its caret stops blinking.
func (p *person) typeAt(window image.Rectangle, x, y int, text string) {
	p.t.Helper()
	p.click(window, x, y)
	p.xdotool("type", text)
	p.click(window, 20, -25)
}

// focusElsewhere gives the keyboard to a window of another program, and returns
// a check that it is still there.
func (d *desktop) focusElsewhere() (kept func() bool) {
	other, err := xproto.NewWindowId(d.x)
	must(d.t, err)
	must(d.t, xproto.CreateWindowChecked(d.x, 0, other, d.root(), 0, 40, 20, 20, 0, xproto.WindowClassInputOutput, 0, 0, nil).Check())
	must(d.t, xproto.MapWindowChecked(d.x, other).Check())
	must(d.t, xproto.SetInputFocusChecked(d.x, xproto.InputFocusPointerRoot, other, xproto.TimeCurrentTime).Check())
	return func() bool {
		focus, err := xproto.GetInputFocus(d.x).Reply()
		must(d.t, err)
		return focus.Focus == other
	}
}

// notifications stands where the desktop's notification service would.
type notifications struct {
	mu     sync.Mutex
	titles []string
}

func (d *desktop) takeNotifications() *notifications {
	const name = "org.freedesktop.Notifications"
	n := &notifications{}
	must(d.t, d.bus.Export(n, "/org/freedesktop/Notifications", name))
	_, err := d.bus.RequestName(name, 0)
	must(d.t, err)
	return n
}

func (n *notifications) Notify(_ string, _ uint32, _, title, _ string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.titles = append(n.titles, title)
	return uint32(len(n.titles)), nil
}

func (n *notifications) shown() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return append([]string{}, n.titles...)
}
