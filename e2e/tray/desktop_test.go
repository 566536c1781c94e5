//go:build guest && linux

package tray

import (
	"bufio"
	"cmp"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

const screenWidth, screenHeight = 1100, 680

// panelConfig is a panel that holds only a tray, in the top left corner.
const panelConfig = `<channel name="xfce4-panel" version="1.0">
  <property name="configver" type="int" value="2"/>
  <property name="panels" type="array">
    <value type="int" value="1"/>
    <property name="panel-1" type="empty">
      <property name="position" type="string" value="p=6;x=0;y=0"/>
      <property name="position-locked" type="bool" value="true"/>
      <property name="length" type="uint" value="100"/>
      <property name="size" type="uint" value="32"/>
      <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
    </property>
  </property>
  <property name="plugins" type="empty">
    <property name="plugin-1" type="string" value="systray">
      <property name="icon-size" type="int" value="24"/>
    </property>
  </property>
</channel>`

// desktop is an X server and a session bus of the test's own.
type desktop struct {
	t   *testing.T
	dir string
	env []string
	bus *dbus.Conn
	x   *xgb.Conn
}

func newDesktop(t *testing.T) *desktop {
	d := &desktop{t: t, dir: t.TempDir()}
	d.env = []string{"HOME=" + d.dir, "PATH=" + d.dir + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "NO_AT_BRIDGE=1", "GIO_USE_VFS=local"}
	d.env = append(d.env, "FYNE_THEME="+cmp.Or(os.Getenv("FYNE_THEME"), "light"))
	d.write(".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml", panelConfig)
	// The browser is the one stand-in: e2e/viewer tests the page in a real one.
	d.write("xdg-open", "#!/bin/sh\n[ ! -e \"$HOME/no-browser\" ] && echo \"$1\" >>\"$HOME/opened\"\n")

	display := ":" + d.firstLine("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1100x680x24")
	d.env = append(d.env, "DISPLAY="+display)
	address := d.firstLine("dbus-daemon", "--session", "--nofork", "--print-address")
	d.env = append(d.env, "DBUS_SESSION_BUS_ADDRESS="+address)

	var err error
	d.bus, err = dbus.Connect(address)
	must(t, err)
	t.Cleanup(func() { d.bus.Close() })
	d.x, err = xgb.NewConnDisplay(display)
	must(t, err)
	t.Cleanup(d.x.Close)
	return d
}

func (d *desktop) startPanel() {
	d.start(d.command("xfce4-panel", "--disable-wm-check", "--sm-client-disable"))
	eventually(d.t, "the panel's tray", func() bool {
		return d.bus.BusObject().Call("org.freedesktop.DBus.GetNameOwner", 0, watcherName).Err == nil
	})
}

func (d *desktop) write(name, text string) {
	path := filepath.Join(d.dir, name)
	must(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(d.t, os.WriteFile(path, []byte(text), 0o700))
}

func (d *desktop) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = d.env
	return cmd
}

// start runs cmd until the test ends. The channel is closed when it has exited.
func (d *desktop) start(cmd *exec.Cmd) <-chan struct{} {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	must(d.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	d.t.Cleanup(func() {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			select {
			case <-exited:
				return
			default:
			}
			_ = syscall.Kill(-cmd.Process.Pid, signal)
			select {
			case <-exited:
			case <-time.After(5 * time.Second):
			}
		}
	})
	return exited
}

func (d *desktop) firstLine(name string, args ...string) string {
	cmd := d.command(name, args...)
	out, err := cmd.StdoutPipe()
	must(d.t, err)
	d.start(cmd)
	line, err := bufio.NewReader(out).ReadString('\n')
	must(d.t, err)
	return strings.TrimSpace(line)
}

func (d *desktop) xdotool(args ...string) {
	d.t.Helper()
	if out, err := d.command("xdotool", args...).CombinedOutput(); err != nil {
		d.t.Fatalf("xdotool %q: %v: %s", args, err, out)
	}
}

// opened lists the links that the browser was given.
func (d *desktop) opened() []string {
	text, _ := os.ReadFile(filepath.Join(d.dir, "opened")) // It is missing until the first.
	return strings.Fields(string(text))
}

func (d *desktop) root() xproto.Window { return xproto.Setup(d.x).DefaultScreen(d.x).Root }

// windows lists the open menus, or else the open dialogs, topmost last.
func (d *desktop) windows(menus bool) (found []image.Rectangle) {
	tree, err := xproto.QueryTree(d.x, d.root()).Reply()
	must(d.t, err)
	for _, window := range tree.Children {
		attributes, err := xproto.GetWindowAttributes(d.x, window).Reply()
		if err != nil || attributes.MapState != xproto.MapStateViewable || attributes.OverrideRedirect != menus {
			continue
		}
		// What is lower than this is the panel, or a helper of the toolkit's.
		if g, err := xproto.GetGeometry(d.x, xproto.Drawable(window)).Reply(); err == nil && g.Height > 50 {
			found = append(found, image.Rect(0, 0, int(g.Width), int(g.Height)).Add(image.Pt(int(g.X), int(g.Y))))
		}
	}
	return found
}

func (d *desktop) capture(r image.Rectangle) *image.RGBA {
	reply, err := xproto.GetImage(d.x, xproto.ImageFormatZPixmap, xproto.Drawable(d.root()),
		int16(r.Min.X), int16(r.Min.Y), uint16(r.Dx()), uint16(r.Dy()), 0xffffffff).Reply()
	must(d.t, err)
	img := &image.RGBA{Pix: reply.Data, Stride: 4 * r.Dx(), Rect: r}
	for i := 0; i < len(img.Pix); i += 4 {
		img.Pix[i], img.Pix[i+2], img.Pix[i+3] = img.Pix[i+2], img.Pix[i], 0xff
	}
	return img
}

// save keeps a screenshot, if BELLJAR_TEST_SHOTS names a folder for them.
func (d *desktop) save(name string) {
	dir := os.Getenv("BELLJAR_TEST_SHOTS")
	if dir == "" {
		return
	}
	time.Sleep(300 * time.Millisecond) // Only for the picture: let drawing finish.
	file, err := os.Create(filepath.Join(dir, "tray-"+name+".png"))
	must(d.t, err)
	defer file.Close()
	must(d.t, png.Encode(file, d.capture(image.Rect(0, 0, screenWidth, screenHeight))))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !within(90*time.Second, done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
