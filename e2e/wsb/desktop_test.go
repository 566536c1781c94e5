//go:build guest && linux && amd64

package wsb

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func (g guest) act(actions ...client.Action) {
	g.Helper()
	response, err := daemon.Agent.Act(g.Context(), g.id, client.ActionsRequest{Actions: actions})
	g.check(err)
	for i, result := range response.Results {
		if !result.OK {
			g.Fatalf("%+v: %s", actions[i], result.Error)
		}
	}
}

func press(keys string) client.Action { return client.Action{Type: client.ActionKey, Keys: keys} }
func write(text string) client.Action { return client.Action{Type: client.ActionType, Text: text} }

func (g guest) copied() (string, error) { return daemon.Agent.Clipboard(g.Context(), g.id) }

// window waits for there to be one window, of which ok holds.
func (g guest) window(ok func(client.Window) bool) (w client.Window) {
	g.Helper()
	rig.Eventually(g, patience, func() error {
		list, err := daemon.Agent.Windows(g.Context(), g.id)
		if err != nil || len(list.Windows) != 1 || !ok(list.Windows[0]) {
			return fmt.Errorf("got %+v: %w", list, err)
		}
		w = list.Windows[0]
		return nil
	})
	return w
}

func (g guest) screenshot(name string) image.Image {
	g.Helper()
	shot, err := daemon.Agent.Screenshot(g.Context(), g.id, client.ScreenshotOptions{Cursor: true, SettleMS: new(200)})
	g.check(err)
	if folder := os.Getenv("BELLJAR_TEST_SHOTS"); folder != "" {
		g.check(os.WriteFile(filepath.Join(folder, "wine-"+name+".png"), shot.Data, 0o644))
	}
	picture, err := png.Decode(bytes.NewReader(shot.Data))
	g.check(err)
	return picture
}

// ink counts the pixels of a part that are not white.
func ink(picture image.Image, part image.Rectangle) (count int) {
	for y := part.Min.Y; y < part.Max.Y; y++ {
		for x := part.Min.X; x < part.Max.X; x++ {
			if r, g, b, _ := picture.At(x, y).RGBA(); r&g&b != 0xffff {
				count++
			}
		}
	}
	return count
}

func notepad(g guest) {
	g.put("notes.txt", "")
	g.prints(`reg add HKCR\.txt /ve /d text /f && reg add HKCR\text\shell\open\command /ve /d "notepad.exe %1" /f && echo ready`, "ready")
	g.act(client.Action{Type: client.ActionOpen, Target: "notes.txt"})
	id := g.window(func(w client.Window) bool { return w.Focused && strings.Contains(w.Title, "notes.txt") }).ID
	change := func(req client.WindowRequest) { g.check(daemon.Agent.ChangeWindow(g.Context(), g.id, id, req)) }
	change(client.WindowRequest{Action: client.WindowMaximize})
	g.window(func(w client.Window) bool { return w.Width >= 1000 })
	change(client.WindowRequest{Action: client.WindowMinimize})
	change(client.WindowRequest{Action: client.WindowMove, X: new(100), Y: new(120)})
	change(client.WindowRequest{Action: client.WindowResize, Width: 700, Height: 400})
	change(client.WindowRequest{Action: client.WindowFocus})
	g.window(func(w client.Window) bool {
		return w.Focused && w.X == 100 && w.Y == 120 && w.Width == 700 && w.Height == 400
	})

	page := image.Rect(120, 125, 700, 300)
	if before := ink(g.screenshot("empty"), page); before > 0 {
		g.Errorf("an empty page has %d pixels of ink", before)
	}
	var ascii strings.Builder
	for c := byte(' '); c <= '~'; c++ {
		ascii.WriteByte(c)
	}
	text := "wonderful words\n京都駅から大阪へ Спасибо Łódź ok 🙂👍🏽\n\t" + ascii.String()
	g.act(press("capslock"), write(text), press("capslock"), press("enter"), press("shift+a"), press("b"), press("plus"), press("é"),
		press("x"), press("left"), press("delete"), press("ctrl+a"), press("ctrl+c"))
	g.becomes(strings.ReplaceAll(text+"\nAb+é", "\n", "\r\n"), g.copied)

	// After a move, X tells Wine of the pointer's old place, which can undo it. A second move holds.
	g.act(client.Action{Type: client.ActionMove}.At(125, 130), client.Action{Type: client.ActionWait, MS: 500},
		client.Action{Type: client.ActionClick, Count: 2}.At(125, 130), press("ctrl+c"))
	g.becomes("wonderful", func() (string, error) {
		word, err := g.copied()
		return strings.TrimSpace(word), err
	})
	g.act(client.Action{Type: client.ActionMove}.At(400, 400))
	picture := g.screenshot("typed")
	if ink(picture, page) < 1000 || ink(picture, image.Rect(385, 385, 415, 415)) == 0 {
		g.Errorf("the screenshot lacks the pointer, or has only %d pixels of text", ink(picture, page))
	}
	g.act(press("ctrl+end"), client.Action{Type: client.ActionKey, Keys: "enter", Repeat: 80})
	blank := ink(g.screenshot("below"), page)
	g.act(client.Action{Type: client.ActionScroll, DY: -40})
	if scrolled := ink(g.screenshot("scrolled"), page); blank > 0 || scrolled < 1000 {
		g.Errorf("scrolling up changed the ink from %d to %d", blank, scrolled)
	}

	g.act(press("ctrl+a"), write("saved"), press("ctrl+s"))
	g.becomes("saved", func() (string, error) { return g.get("notes.txt") })
	change(client.WindowRequest{Action: client.WindowClose})
	g.becomes("[]", func() (string, error) {
		list, err := daemon.Agent.Windows(g.Context(), g.id)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(list.Windows), nil
	})
	fails(g, daemon.Agent.ChangeWindow(g.Context(), g.id, id, client.WindowRequest{Action: client.WindowFocus}), "not_found", "no window")

	for target, want := range map[string]string{"nosuchapp": "no such file or app", `~\missing.txt`: "no file at", "a.test": "has no msedge.exe"} {
		response, err := daemon.Agent.Act(g.Context(), g.id, client.ActionsRequest{Actions: []client.Action{{Type: client.ActionOpen, Target: target}}})
		if g.check(err); !strings.Contains(response.Results[0].Error, want) {
			g.Errorf("opening %s: %+v", target, response.Results[0])
		}
	}
}

func clipboard(g guest) {
	for _, text := range []string{"日本語 🙂\nand\r\nmore", strings.Repeat("0123456789", 100_000), ""} {
		g.check(daemon.Agent.SetClipboard(g.Context(), g.id, text))
		g.becomes(text, g.copied)
	}
	fails(g, daemon.Agent.SetClipboard(g.Context(), g.id, "a\x00b"), "invalid", "NUL")
}
