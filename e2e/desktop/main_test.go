//go:build guest

// Package desktop tests the mouse, keyboard, screen and clipboard by reading
// their effect back from real apps in a real guest.
package desktop

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

const (
	patience       = 2 * time.Minute // for an app to start
	effectPatience = 30 * time.Second
)

var daemon *rig.Rig

func TestMain(m *testing.M) {
	var err error
	if daemon, err = rig.Launch(rig.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := daemon.Close(); err != nil {
		log.Fatal(err)
	}
}

// atReady is what the sandbox gave the moment that it was ready.
var atReady struct {
	shot      *client.Screenshot
	exec      *client.ExecResult
	clipboard string
}

var shared = sync.OnceValues(func() (string, error) {
	sandbox, err := daemon.Boot(client.CreateRequest{Env: map[string]string{"GREETING": "it's $(here)"}})
	if err != nil {
		return "", err
	}
	if atReady.shot, err = daemon.Agent.Screenshot(context.Background(), sandbox.ID, client.ScreenshotOptions{}); err != nil {
		return "", err
	}
	if atReady.clipboard, err = daemon.Agent.Clipboard(context.Background(), sandbox.ID); err != nil {
		return "", err
	}
	atReady.exec, err = daemon.Agent.Exec(context.Background(), sandbox.ID, client.ExecRequest{Command: "echo ready"})
	return sandbox.ID, err
})

func box(t *testing.T) string {
	t.Helper()
	id, err := shared()
	check(t, err)
	return id
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, command string) string {
	t.Helper()
	return strings.TrimSpace(daemon.Run(t, box(t), command))
}

func act(t *testing.T, actions ...client.Action) {
	t.Helper()
	answer, err := daemon.Agent.Act(t.Context(), box(t), client.ActionsRequest{Actions: actions})
	check(t, err)
	check(t, answer.Err())
}

func key(keys string) client.Action     { return client.Action{Type: client.ActionKey, Keys: keys} }
func keyDown(name string) client.Action { return client.Action{Type: client.ActionKeyDown, Key: name} }
func text(s string) client.Action       { return client.Action{Type: client.ActionType, Text: s} }
func open(target string) client.Action  { return client.Action{Type: client.ActionOpen, Target: target} }

func click(p image.Point) client.Action { return client.Action{Type: client.ActionClick}.At(p.X, p.Y) }

func drag(from, to image.Point) client.Action {
	return client.Action{Type: client.ActionDrag, Path: []client.Point{{X: from.X, Y: from.Y}, {X: to.X, Y: to.Y}}}
}

func read(t *testing.T, path string) (string, error) {
	t.Helper()
	content, err := daemon.Agent.ReadFile(t.Context(), box(t), path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return string(data), err
}

// awaitText waits until get returns want, and names the first difference if it never does.
func awaitText(t *testing.T, want string, get func() (string, error)) {
	t.Helper()
	rig.Eventually(t, effectPatience, func() error {
		got, err := get()
		if err != nil || got == want {
			return err
		}
		g, w, i := []rune(got), []rune(want), 0
		for i < len(g) && i < len(w) && g[i] == w[i] {
			i++
		}
		return fmt.Errorf("%d characters, not %d; from character %d: got %.30q, want %.30q", len(g), len(w), i, string(g[i:]), string(w[i:]))
	})
}

func windows(t *testing.T) []client.Window {
	t.Helper()
	list, err := daemon.Agent.Windows(t.Context(), box(t))
	check(t, err)
	return list.Windows
}

func awaitWindow(t *testing.T, title string) (found client.Window) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		list := windows(t)
		for _, found = range list {
			if strings.Contains(found.Title, title) {
				return nil
			}
		}
		return fmt.Errorf("no window called %q in %+v", title, list)
	})
	return found
}

func change(t *testing.T, w client.Window, req client.WindowRequest) {
	t.Helper()
	check(t, daemon.Agent.ChangeWindow(t.Context(), box(t), w.ID, req))
}

// useWindow waits for a window and focuses it. It is closed when the test ends.
func useWindow(t *testing.T, title string) client.Window {
	t.Helper()
	w, id := awaitWindow(t, title), box(t)
	change(t, w, client.WindowRequest{Action: client.WindowFocus})
	t.Cleanup(func() {
		_ = daemon.Agent.ChangeWindow(context.Background(), id, w.ID, client.WindowRequest{Action: client.WindowClose})
	})
	keepScreenshot(t)
	return w
}

func decode(t *testing.T, shot *client.Screenshot) image.Image {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(shot.Data))
	check(t, err)
	return img
}

func screenshot(t *testing.T, options client.ScreenshotOptions) *client.Screenshot {
	t.Helper()
	shot, err := daemon.Agent.Screenshot(t.Context(), box(t), options)
	check(t, err)
	return shot
}

// keepScreenshot saves the screen at the test's end, if BELLJAR_TEST_SHOTS names a folder.
func keepScreenshot(t *testing.T) {
	dir, id := os.Getenv("BELLJAR_TEST_SHOTS"), box(t)
	if dir == "" {
		return
	}
	t.Cleanup(func() {
		if shot, err := daemon.Agent.Screenshot(context.Background(), id, client.ScreenshotOptions{Cursor: true}); err == nil {
			check(t, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(t.Name(), "/", "-")+".png"), shot.Data, 0o644))
		}
	})
}
