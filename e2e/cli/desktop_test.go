//go:build guest && unix

package cli_test

import (
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"strings"
	"testing"

	"belljar/app/client"
)

func TestScreenshot(t *testing.T) {
	useBox(t)
	t.Chdir(t.TempDir())
	describe := func(data string) string {
		config, format, err := image.DecodeConfig(strings.NewReader(data))
		must(t, err)
		return fmt.Sprintf("%s %dx%d", format, config.Width, config.Height)
	}
	equal(t, describe(read(t, strings.TrimSpace(ok(t, "screenshot")))), "png 1280x800")
	equal(t, okJSON[client.Screenshot](t, "screenshot", "box", "-o", "small.JPG", "--scale", "0.5", "--settle", "50ms").Width, 640)
	equal(t, describe(read(t, "small.JPG")), "jpeg 640x400")
	equal(t, describe(ok(t, "screenshot", "-o", "-", "--region", "10,10,30,20", "--cursor")), "png 30x20")
}

func TestPointer(t *testing.T) {
	useBox(t)
	for command, want := range map[string]string{
		"move 600 300":              "600 300\n",
		"click box 610 310":         "610 310\n",
		"scroll 620 320 --dy -2":    "620 320\n",
		"drag box 600 300 630 330 ": "630 330\n",
	} {
		ok(t, strings.Fields(command)...)
		equal(t, ok(t, "cursor"), want)
	}
	belljar(t, "click", "5000", "5").exits(1)
	belljar(t, "act", "-").withInput("\ufeff[{\"type\":\"move\",\"x\":7,\"y\":300}]\r\n").exits(0)
	equal(t, ok(t, "cursor"), "7 300\n")
	contains(t, belljar(t, "act", "-").withInput(`[{"type":"move","z":1}]`).exits(1).stderr.String(), `"z"`)
}

func TestTypeIntoAWindow(t *testing.T) {
	useBox(t)
	ok(t, "open", "terminal")
	var window client.Window
	eventually(t, "a focused window", func() (string, bool) {
		windows := okJSON[client.WindowList](t, "windows").Windows
		if len(windows) == 1 {
			window = windows[0]
		}
		return fmt.Sprint(windows), window.Focused
	})
	ok(t, "type", "echo 京都")
	belljar(t, "type", "box", "-").withInput(" --x > typed").exits(0)
	ok(t, "key", "Enter")
	eventually(t, "the typed command to run", func() (string, bool) {
		seen := ok(t, "exec", "--", "cat typed; true")
		return seen, seen == "京都 --x\n"
	})
	contains(t, belljar(t, "key", "ctrl+nokey").exits(1).stderr.String(), "nokey")

	ok(t, "window", "move", window.ID, "111", "122")
	eventually(t, "the window to move", func() (string, bool) {
		seen := strings.Join(strings.Fields(ok(t, "windows")), " ")
		return seen, strings.Contains(seen, window.ID+" 111 122")
	})
	ok(t, "window", "close", "box", window.ID)
	eventually(t, "the window to close", func() (string, bool) {
		seen := ok(t, "windows")
		return seen, !strings.Contains(seen, window.ID)
	})
}

func TestClipboard(t *testing.T) {
	useBox(t)
	const text = "日本語\x1b[2J\n"
	belljar(t, "clipboard", "set", "-").withInput(text).exits(0)
	equal(t, ok(t, "clipboard", "get"), text)
	shown := belljar(t, "clipboard", "get", "box")
	shown.onTerminal(80, 24)
	shown.exits(0).stdout.await(t, `日本語\x1b[2J`)
}
