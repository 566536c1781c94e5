//go:build guest && linux

package tray

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

const watcherName = "org.kde.StatusNotifierWatcher"

// The colour of the glass in each icon.
var (
	idle    = color.RGBA{0xdf, 0xf1, 0xf3, 0xff}
	busy    = color.RGBA{0x5e, 0xd3, 0xd0, 0xff}
	trouble = color.RGBA{0xff, 0xb0, 0x20, 0xff}
)

// person uses a running belljar-tray by mouse and keyboard. Labels are read from
// the bus, as the panel reads them.
type person struct {
	*desktop
	tray   *exec.Cmd
	exited <-chan struct{}
}

func (d *desktop) startTray(program string) *person {
	cmd := d.command(program)
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr = &printed, &printed
	d.t.Cleanup(func() {
		if printed.Len() > 0 {
			d.t.Logf("the tray printed:\n%s", &printed)
		}
	})
	p := &person{desktop: d, tray: cmd, exited: d.start(cmd)}
	d.t.Cleanup(func() {
		if d.t.Failed() {
			d.save("failed-" + d.t.Name())
		}
	})
	return p
}

type menuItem struct {
	ID         int32
	Properties map[string]dbus.Variant
	Children   []dbus.Variant
}

func (m menuItem) label() string {
	label, _ := m.Properties["label"].Value().(string)
	return strings.TrimSpace(label)
}

func (m menuItem) enabled() bool { return m.Properties["enabled"].Value() == true }

func (m menuItem) items() (items []menuItem) {
	for _, child := range m.Children {
		var item menuItem
		if dbus.Store([]any{child.Value()}, &item) == nil {
			items = append(items, item)
		}
	}
	return items
}

func (m menuItem) String() string {
	text := m.label()
	for _, item := range m.items() {
		text += "\n" + item.String()
	}
	return text
}

// menu is empty while the tray is not on the bus.
func (p *person) menu() (root menuItem) {
	var revision uint32
	_ = p.bus.Object(fmt.Sprintf("org.kde.StatusNotifierItem-%d-1", p.tray.Process.Pid), "/StatusNotifierMenu").
		Call("com.canonical.dbusmenu.GetLayout", 0, int32(0), int32(-1), []string{}).Store(&revision, &root)
	return root
}

// sees waits until the menu holds the text and the panel draws the icon.
func (p *person) sees(text string, icon color.RGBA) {
	p.t.Helper()
	if !within(30*time.Second, func() bool { return strings.Contains(p.menu().String(), text) && p.icon() == icon }) {
		p.t.Fatalf("want %q and the icon %v, got %v and:%s", text, icon, p.icon(), p.menu())
	}
}

func (p *person) icon() color.RGBA {
	img := p.capture(image.Rect(0, 0, 32, 32))
	// The other two have the colour of the first in their base.
	for _, glass := range []color.RGBA{busy, trouble, idle} {
		if bytes.Count(img.Pix, []byte{glass.R, glass.G, glass.B, glass.A}) > 10 {
			return glass
		}
	}
	return color.RGBA{}
}

// choose clicks the icon and picks an item: the first whose label starts with the
// last of labels, below lines that start with the others.
func (p *person) choose(labels ...string) {
	p.t.Helper()
	p.settle()
	p.xdotool("mousemove", "14", "14", "click", "1")
	eventually(p.t, "the menu to open", func() bool { return len(p.windows(true)) == 1 })
	items := slices.DeleteFunc(p.menu().items(), func(m menuItem) bool { return !m.enabled() })
	downs := 0
	for _, label := range labels {
		index := slices.IndexFunc(items[downs:], func(m menuItem) bool { return strings.HasPrefix(m.label(), label) })
		if index < 0 {
			p.t.Fatalf("no %q in:%s", label, p.menu())
		}
		downs += index
	}
	p.xdotool(append([]string{"key", "Home"}, slices.Repeat([]string{"Down"}, downs)...)...)
	p.save("menu-" + strings.Join(labels, "-"))
	p.xdotool("key", "Return")
	eventually(p.t, "the menu to close", func() bool { return len(p.windows(true)) == 0 })
}

// settle waits until the menu holds still, since the panel tells nobody when it
// has caught up with a change.
func (p *person) settle() {
	eventually(p.t, "the menu to settle", func() bool {
		before := p.menu()
		time.Sleep(600 * time.Millisecond)
		return len(before.Children) > 0 && reflect.DeepEqual(before, p.menu())
	})
}

// lastButton is the distance of a dialog's last button from its right edge.
const lastButton = 30

// answer waits for a dialog, and clicks one of its buttons.
func (p *person) answer(name string, button int) {
	p.t.Helper()
	eventually(p.t, "the dialog "+name, func() bool { return len(p.windows(false)) == 1 })
	p.save("dialog-" + name)
	// A click is lost on a window that has not drawn itself yet.
	eventually(p.t, "the dialog to close", func() bool {
		for _, dialog := range p.windows(false) {
			p.xdotool("mousemove", strconv.Itoa(dialog.Max.X-button), strconv.Itoa(dialog.Max.Y-26), "sleep", "0.2", "click", "1")
		}
		return within(2*time.Second, func() bool { return len(p.windows(false)) == 0 })
	})
}

func (p *person) seesTrayExit() {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(90 * time.Second):
		p.t.Fatal("the tray is still running")
	}
	if !p.tray.ProcessState.Success() {
		p.t.Errorf("the tray ended with %v", p.tray.ProcessState)
	}
}
