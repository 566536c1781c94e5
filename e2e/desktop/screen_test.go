//go:build guest

package desktop

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
)

var (
	wallpaper = color.RGBA{0x1f, 0x55, 0x60, 0xff}
	panel     = color.RGBA{0x16, 0x22, 0x2a, 0xff}
)

// drawn checks for the wallpaper, the panel and its first launcher.
func drawn(img image.Image) error {
	icon := color.RGBAModel.Convert(img.At(29, 778))
	if top, bottom := img.At(1270, 5), img.At(1270, 795); top != wallpaper || bottom != panel || icon == panel {
		return fmt.Errorf("the desktop is not drawn: %v at the top, %v at the bottom, %v for an icon", top, bottom, icon)
	}
	return nil
}

func TestReadyMeansReady(t *testing.T) {
	box(t)
	check(t, drawn(decode(t, atReady.shot)))
	if atReady.exec.Stdout != "ready\n" {
		t.Errorf("the first command: %+v", atReady.exec)
	}
}

func TestAScreenshotHoldsAllThatWasDrawn(t *testing.T) {
	// It paints a corner over whatever is there, and ends once the server has done so.
	const paint = `import ctypes, sys
x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = x.XDefaultGC.restype = ctypes.c_void_p
d = ctypes.c_void_p(x.XOpenDisplay(None)); gc = ctypes.c_void_p(x.XDefaultGC(d, 0))
x.XSetSubwindowMode(d, gc, 1); x.XSetForeground(d, gc, int(sys.argv[1]))
x.XFillRectangle(d, x.XDefaultRootWindow(d), gc, 1200, 770, 9, 9); x.XSync(d, 0)`
	for _, c := range []color.RGBA{{1, 2, 3, 0xff}, {250, 0, 99, 0xff}, panel} {
		rgb := fmt.Sprint(int(c.R)<<16 | int(c.G)<<8 | int(c.B))
		_, err := daemon.Agent.Exec(t.Context(), box(t), client.ExecRequest{Argv: []string{"python3", "-c", paint, rgb}})
		check(t, err)
		if got := decode(t, screenshot(t, client.ScreenshotOptions{})).At(1204, 774); got != c {
			t.Errorf("got %v, want %v", got, c)
		}
	}
}

func TestSettling(t *testing.T) {
	p := usePage(t)
	act(t, click(p.middle("text")))
	// The quiet period is longer than the caret's blink.
	if shot := screenshot(t, client.ScreenshotOptions{SettleMS: new(2000), TimeoutMS: new(30000)}); !shot.Settled {
		t.Error("a blinking caret kept the screen from settling")
	}
	act(t, click(p.middle("play")))
	p.await("the video plays", func(s state) bool { return s.Frames >= 20 })
	if shot := screenshot(t, client.ScreenshotOptions{SettleMS: new(2000), TimeoutMS: new(4000)}); shot.Settled {
		t.Error("the screen settled while a video played")
	}
	usePage(t)
}

func TestThePointerIsDrawnOnlyOnRequest(t *testing.T) {
	act(t, client.Action{Type: client.ActionMove}.At(1100, 765))
	plain := screenshot(t, client.ScreenshotOptions{Region: "1090,758,40,40"})
	with := screenshot(t, client.ScreenshotOptions{Region: "1090,758,40,40", Cursor: true})
	if got := decode(t, plain).At(13, 16); got != panel || bytes.Equal(plain.Data, with.Data) {
		t.Errorf("under the pointer is %v, or it was not drawn when asked", got)
	}
}

func TestWindows(t *testing.T) {
	const title = "<b>日本語</b> \"one\""
	shell(t, "lxterminal --title='"+title+"' >/dev/null 2>&1 &")
	w := useWindow(t, title)
	expect := func(what string, holds func(client.Window) bool) {
		t.Helper()
		rig.Eventually(t, patience, func() error {
			if now := awaitWindow(t, title); !holds(now) {
				return fmt.Errorf("not %s: %+v", what, now)
			}
			return nil
		})
	}
	expect("focused", func(w client.Window) bool { return w.Focused && w.Title == title })
	change(t, w, client.WindowRequest{Action: client.WindowMove, X: new(111), Y: new(122)})
	expect("moved", func(w client.Window) bool { return w.X == 111 && w.Y == 122 })
	change(t, w, client.WindowRequest{Action: client.WindowResize, Width: 500, Height: 300})
	// A terminal rounds its size to whole characters.
	expect("resized", func(w client.Window) bool {
		return w.X == 111 && w.Y == 122 && w.Width > 485 && w.Width <= 500 && w.Height > 275 && w.Height <= 300
	})
	change(t, w, client.WindowRequest{Action: client.WindowMaximize})
	expect("maximized", func(w client.Window) bool { return w.Width > 1260 })
	change(t, w, client.WindowRequest{Action: client.WindowMinimize})
	expect("minimized", func(w client.Window) bool { return !w.Focused })
	change(t, w, client.WindowRequest{Action: client.WindowClose})
	rig.Eventually(t, patience, func() error {
		err := daemon.Agent.ChangeWindow(t.Context(), box(t), w.ID, client.WindowRequest{Action: client.WindowFocus})
		if !client.IsCode(err, client.CodeNotFound) {
			return errors.Join(errors.New("it is still there"), err)
		}
		return nil
	})
}

func TestClipboard(t *testing.T) {
	get := func() (string, error) { return daemon.Agent.Clipboard(t.Context(), box(t)) }
	set := func(s string) { check(t, daemon.Agent.SetClipboard(t.Context(), box(t), s)) }
	if box(t); atReady.clipboard != "" {
		t.Errorf("a new sandbox's clipboard holds %q", atReady.clipboard)
	}

	p := usePage(t)
	set("日本語")
	act(t, click(p.middle("text")), text("é京"), key("ctrl+v"))
	p.awaitText("é京日本語")
	awaitText(t, "日本語", get)
	act(t, key("ctrl+a"), key("ctrl+c"))
	awaitText(t, "é京日本語", get)

	large := strings.Repeat(strings.Repeat("0123456789", 99)+"日本語\n", 1000)
	set(large)
	awaitText(t, large, get)
	openEditor(t, "pasted.txt")
	act(t, key("ctrl+v"))
	awaitWindow(t, "*")
	awaitSaved(t, "pasted.txt", large)
	set("")
	awaitText(t, "", get)
	act(t, key("ctrl+a"), key("ctrl+c"))
	awaitText(t, large, get)
}
