package fyneshell

import (
	"context"
	"encoding/json"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/ui/tray"
)

// relay holds a model's newest view until the test's own goroutine draws it.
type relay[V any] struct {
	view atomic.Pointer[V]
	pane tray.Window[V]
}

func (r *relay[V]) Draw(view V) { r.view.Store(&view) }
func (*relay[V]) Raise()        {}
func (*relay[V]) Close()        {}

// gallery shows a real tray's views in the real widgets. Its daemon gives fixed answers, so that any state can be had.
type gallery struct {
	tray.Shell
	t       *testing.T
	shell   *shell
	answers sync.Map
	calls   atomic.Int64
	model   atomic.Pointer[tray.Main]
	main    relay[tray.MainView]
	form    relay[tray.Form]
	filling chan *tray.Filling
	window  fyne.Window
}

func (*gallery) Show(tray.Menu)        {}
func (*gallery) Notify(string, string) {}
func (*gallery) Ask(tray.Dialog) bool  { return true }

func (g *gallery) MainWindow(m *tray.Main) tray.Window[tray.MainView] {
	g.model.Store(m)
	return &g.main
}

func (g *gallery) FormWindow(f *tray.Filling) tray.Window[tray.Form] {
	g.form.view.Store(nil)
	g.filling <- f
	return &g.form
}

func newGallery(t *testing.T, answers map[string]any) *gallery {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	g := &gallery{t: t, shell: newShell(t), filling: make(chan *tray.Filling, 1)}
	for path, answer := range answers {
		g.answers.Store(path, answer)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.calls.Add(1)
		switch answer, _ := g.answers.LoadOrStore(r.URL.Path, struct{}{}); {
		case r.URL.Path == "/v1/events", r.URL.Path == "/v1/images/build":
			w.Header().Set("Content-Type", "text/event-stream")
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"force":true`) {
				_, _ = io.WriteString(w, "event: progress\ndata: {\"step\":\"Downloading programs\",\"percent\":30}\n\n")
			}
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case r.Method != http.MethodGet:
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusUnprocessableEntity)
			_ = json.NewEncoder(w).Encode(map[string]string{"code": "invalid", "detail": `The rule "two words" is not valid: a site's name has no spaces.`})
		case strings.HasSuffix(r.URL.Path, "/preview"):
			_ = jpeg.Encode(w, desktopPicture(), nil)
		default:
			_ = json.NewEncoder(w).Encode(answer)
		}
	}))
	t.Cleanup(server.Close)
	model := tray.New(g, func(context.Context, bool) (*client.Client, error) { return client.New(server.URL, ""), nil })
	go model.Run(t.Context())
	model.ShowMain(t.Context())
	require.Eventually(t, func() bool { return g.model.Load() != nil }, 10*time.Second, time.Millisecond)
	g.main.pane = g.shell.MainWindow(g.model.Load())
	return g
}

func desktopPicture() image.Image {
	img := image.NewRGBA(image.Rect(0, 0, 480, 300))
	for i, area := range []image.Rectangle{img.Rect, image.Rect(40, 24, 440, 260), image.Rect(40, 24, 440, 56), image.Rect(0, 284, 480, 300)} {
		fill := []color.RGBA{{0x2c, 0x66, 0x7a, 0xff}, {0xff, 0xff, 0xff, 0xff}, {0xd3, 0xe3, 0xfd, 0xff}, {0x18, 0x20, 0x28, 0xff}}[i]
		draw.Draw(img, area, image.NewUniform(fill), image.Point{}, draw.Src)
	}
	return img
}

// sees waits until the main window says all the words, and checks that no text is cut off.
func (g *gallery) sees(picture string, words ...string) {
	g.t.Helper()
	var said []byte
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		view := g.main.view.Load()
		said, _ = json.Marshal(view)
		if view != nil && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(string(said), w) }) {
			g.window = drawn(g.t, picture, g.main.pane, *view)
			break
		}
		require.False(g.t, time.Now().After(deadline), "want %q in %.3000s", words, said)
	}
	require.Equal(g.t, fyne.NewSize(960, 620), g.window.Canvas().Size())
	wantNothingCutOff(g.t, g.window)
}

func wantNothingCutOff(t *testing.T, window fyne.Window) {
	t.Helper()
	for _, text := range all[*canvas.Text](window) {
		at := fyne.CurrentApp().Driver().AbsolutePositionForObject(text)
		require.LessOrEqual(t, at.X+text.MinSize().Width, window.Canvas().Size().Width, text.Text)
	}
}

// opens presses a button, and returns the window of its form.
func (g *gallery) opens(label, picture string) fyne.Window {
	g.t.Helper()
	tap(g.t, g.window, label)
	g.form.pane = g.shell.FormWindow(<-g.filling)
	require.Eventually(g.t, func() bool { return g.form.view.Load() != nil }, 10*time.Second, time.Millisecond)
	window := drawn(g.t, picture, g.form.pane, *g.form.view.Load())
	wantNothingCutOff(g.t, window)
	return window
}

func pressKey(window fyne.Window, name fyne.KeyName) {
	window.Canvas().Focused().TypedKey(&fyne.KeyEvent{Name: name})
}

func TestTheMainWindowShowsEachSandboxAndCostsNothingOnceClosed(t *testing.T) {
	ask := client.Network{Default: client.NetworkAsk, Allow: []string{"irs.example", "*.bank.example"}}
	box := func(name string, s client.Sandbox) client.Sandbox {
		s.ID, s.Name, s.OS, s.Network = name, name, "linux", ask
		return s
	}
	step := client.TimelinePage{Events: []client.TimelineEvent{{Actor: "claude-desktop", Time: time.Now()}}}
	g := newGallery(t, map[string]any{
		"/v1/sandboxes": client.SandboxList{Sandboxes: []client.Sandbox{
			box("taxes", client.Sandbox{Phase: client.Ready, Refused: []string{"ads.example:443"}, Folders: []client.Folder{{Path: "/home/ann/Taxes"}}}),
			box("holiday", client.Sandbox{Phase: client.Ready, Suspended: true}),
			box("shopping", client.Sandbox{Phase: client.Ready, TakenOver: true}),
			box("last", client.Sandbox{Phase: client.Ready}),
		}},
		"/v1/sandboxes/taxes/timeline": step,
	})
	g.sees("main", "The agent “claude-desktop” is driving", `"Picture":{`, "Suspended", "You are driving", "Nobody is driving")

	g.window.Canvas().FocusPrevious()
	last := g.window.Canvas().Focused().(*pushButton)
	require.Equal(t, "More…", last.Text)
	require.Positive(t, all[*container.Scroll](g.window)[0].Offset.Y, "Tab brings a button into sight")
	g.window.Canvas().Unfocus()

	tap(t, g.window, "More…")
	g.sees("main-sandbox", "You refused: ads.example:443")
	form := g.opens("Change sites…", "sites")
	test.Type(form.Canvas().Focused(), "two words\n")
	tap(t, form, "Save")
	require.Eventually(t, func() bool { return g.form.view.Load().Failure != "" }, 10*time.Second, time.Millisecond)
	require.Contains(t, textOf(drawn(t, "sites-refused", g.form.pane, *g.form.view.Load())), "two words")
	form.Canvas().FocusNext()
	pressKey(form, fyne.KeyEscape)
	require.True(t, g.form.pane.(*pane[tray.Form]).gone, "Escape closes a window from inside a text box")

	g.window.Close()
	time.Sleep(100 * time.Millisecond)
	calls := g.calls.Load()
	time.Sleep(1200 * time.Millisecond)
	require.Equal(t, calls, g.calls.Load())
}

func TestTheMainWindowInTrouble(t *testing.T) {
	g := newGallery(t, map[string]any{
		"/v1/sandboxes": client.SandboxList{Warnings: []string{client.AgentsStopped, "The disk is nearly full."}, Sandboxes: []client.Sandbox{
			{ID: "a", Name: "new", OS: "windows", Phase: client.Starting, Progress: &client.Progress{Step: "Starting the desktop", Percent: 60}},
			{
				ID: "b", Name: strings.Repeat("long", 15), OS: "linux", Phase: client.Stopped, Failed: true, Accelerator: "tcg",
				StopReason: "It stopped answering. `belljar resume b` starts it again.", Warnings: []string{markup},
			},
		}},
	})
	g.sees("main-trouble", "Let agents work again", "Starting the desktop", "“Resume” starts it again")
	require.Contains(t, textOf(g.window), markup)
}

func TestEachPageOfTheSettings(t *testing.T) {
	now := time.Now()
	ask := client.Profile{Name: "ask", BuiltIn: true, Network: client.Network{Default: client.NetworkAsk}}
	g := newGallery(t, map[string]any{
		"/v1/history": client.History{Sandboxes: []client.PastSandbox{{ID: "a", Name: "taxes", DeletedAt: now, Timeline: true}}},
		"/v1/profiles": client.ProfileList{Profiles: []client.Profile{ask, {Name: "offline", BuiltIn: true}, {
			Name: "shopping", Network: client.Network{Allow: []string{"shop.example"}, Deny: []string{"ads.example"}}, Secrets: []string{"github"},
			Remember: true, Remembered: &client.BrowserData{Bytes: 4e6, SavedAt: &now},
		}}},
		"/v1/secrets":     client.SecretList{Secrets: []client.Secret{{Name: "github", Hosts: []string{"api.github.com"}, Store: client.StoreKeychain}}},
		"/v1/model-keys":  client.ModelKeyList{Keys: []client.ModelKey{{Vendor: client.VendorAnthropic, Stored: true, Store: client.StoreFile, Model: "a-model"}, {Vendor: client.VendorOpenAI}}},
		"/v1/checkpoints": client.CheckpointList{Checkpoints: []client.Checkpoint{{ID: "c", Name: "before", SandboxName: "taxes", CreatedAt: now, Bytes: 6e8}}},
		"/v1/images": client.ImageList{Bytes: 24e8, Images: []client.Image{
			{Name: "linux", Digest: "old", Bytes: 12e8, Created: now.Add(-2400 * time.Hour)}, {Name: "linux", Digest: "new", Bytes: 12e8, Created: now.Add(-1000 * time.Hour)},
		}},
	})
	g.sees("main-empty", "No sandboxes yet", "41 days old")
	tap(t, g.window, "Rebuild…")
	g.sees("main-rebuilding", "Downloading programs")
	tap(t, g.window, "Cancel")
	g.sees("main-empty", "41 days old")
	for _, page := range []struct {
		topic                      tray.Topic
		picture, words, form, then string
	}{
		{tray.HistoryTopic, "deleted", "Show timeline", "", ""},
		{tray.ProfilesTopic, "profiles", "Blocked: ads.example", "New profile…", "profile"},
		{tray.SecretsTopic, "secrets", "keychain", "Add a secret…", "secret"},
		{tray.AppsTopic, "apps-failed", "Try again", "", ""},
		{tray.KeysTopic, "keys", "a-model", "Add a key…", "key"},
		{tray.SignInsTopic, "sign-ins", "4.0 MB", "", ""},
		{tray.StorageTopic, "storage", "2.4 GB", "", ""},
		{tray.GeneralTopic, "general", "when I log in", "", ""},
	} {
		t.Setenv("PATH", "")
		tap(t, g.window, string(page.topic))
		g.sees("settings-"+page.picture, page.words)
		if page.form != "" {
			g.opens(page.form, "settings-"+page.then).Close()
		}
	}
}
