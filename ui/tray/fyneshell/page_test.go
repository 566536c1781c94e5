//go:build unix

package fyneshell

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/ui/tray"
)

// newcomer reads a real tray's pages in the real widgets, and presses their buttons.
type newcomer struct {
	tray.Shell
	t      *testing.T
	tray   *tray.Tray
	page   atomic.Pointer[tray.Page]
	opened chan string
	pane   tray.Window[tray.Page]
	window fyne.Window
	// runtime is what the daemon's doctor finds, and routes has what else a test needs of it.
	runtime atomic.Pointer[client.Runtime]
	routes  *http.ServeMux
}

func (n *newcomer) Show(tray.Menu)                                   {}
func (n *newcomer) Open(url string) error                            { n.opened <- url; return nil }
func (n *newcomer) Reveal(folder string) error                       { return n.Open(folder) }
func (n *newcomer) PageWindow(string, func()) tray.Window[tray.Page] { return n }
func (n *newcomer) Draw(page tray.Page)                              { n.page.Store(&page) }
func (n *newcomer) Raise()                                           {}
func (n *newcomer) Close()                                           {}

// newNewcomer has a daemon with a sandbox, so that none is tried out.
func newNewcomer(t *testing.T, runtime client.Runtime) *newcomer {
	t.Setenv("BELLJAR_HOME", t.TempDir())
	n := &newcomer{t: t, pane: newShell(t).PageWindow("Belljar", func() {}), opened: make(chan string, 4), routes: http.NewServeMux()}
	n.runtime.Store(&runtime)
	n.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"runtimes": []*client.Runtime{n.runtime.Load()}, "sandboxes": []client.Sandbox{{}}, "url": "http://viewer"})
	})
	n.routes.HandleFunc("/v1/images/", builtImage)
	server := httptest.NewServer(n.routes)
	t.Cleanup(server.Close)
	n.tray = tray.New(n, func(context.Context, bool) (*client.Client, error) { return client.New(server.URL, ""), nil })
	return n
}

func builtImage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprint(w, "event: done\ndata: {}\n\n")
}

// sees waits for the page, checks that all of it is in the window, and returns its text.
func (n *newcomer) sees(title, picture string, when ...func(tray.Page) bool) string {
	n.t.Helper()
	var page *tray.Page
	require.Eventually(n.t, func() bool {
		page = n.page.Load()
		return page != nil && page.Title == title && (when == nil || when[0](*page))
	}, 10*time.Second, time.Millisecond, title)
	n.window = drawn(n.t, picture, n.pane, *page)
	size := n.window.Canvas().Size()
	require.LessOrEqual(n.t, size.Height, float32(600), "it must fit a small laptop's screen")
	for _, text := range all[*canvas.Text](n.window) {
		at := fyne.CurrentApp().Driver().AbsolutePositionForObject(text).Add(text.MinSize())
		require.True(n.t, at.X <= size.Width && at.Y <= size.Height, "%q is cut off", text.Text)
	}
	return textOf(n.window)
}

func (n *newcomer) presses(label string) {
	n.t.Helper()
	n.page.Store(nil)
	tap(n.t, n.window, label)
}

var (
	isolating = client.Runtime{Name: "qemu", Available: true, HardwareIsolated: true}
	emulating = client.Runtime{Name: "qemu", Available: true}
)

const fixTitle, readyTitle = "This computer needs one change", "Belljar is ready"

func TestTheFirstRunCanBeCancelledFailAndGoOn(t *testing.T) {
	n, cut := newNewcomer(t, isolating), make(chan struct{})
	var calls atomic.Int32
	n.routes.HandleFunc("/v1/images/build", func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 1:
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			close(cut)
		case 2:
			http.Error(w, `{"code":"no_capacity","detail":"The disk is full.","hint":"Free 2 GB, and try again."}`, http.StatusInsufficientStorage)
		default:
			builtImage(w, r)
		}
	})
	marker := filepath.Join(os.Getenv("BELLJAR_HOME"), "welcomed")
	n.tray.WelcomeIfNew(t.Context())
	require.Contains(t, n.sees("Getting Belljar ready", "first-run-preparing", func(p tray.Page) bool { return p.Steps[0].Done }), "minutes left")
	n.presses("Cancel")
	<-cut
	n.sees("Set-up is paused", "first-run-paused")
	n.presses("Go on")
	require.Contains(t, n.sees("Belljar could not be set up", "first-run-failed"), "The disk is full.")
	require.NoFileExists(t, marker)
	n.window.Canvas().OnTypedKey()(&fyne.KeyEvent{Name: fyne.KeyReturn})
	require.NotContains(t, n.sees(readyTitle, "first-run-ready"), "slower")
	require.FileExists(t, marker)
}

func TestTheFixIsAskedForAndThereIsAnotherWay(t *testing.T) {
	n, applied := newNewcomer(t, client.Runtime{}), make(chan string)
	n.tray.OfferSetup(func(_ context.Context, runtime string, apply bool) (*client.Setup, error) {
		status := &client.Setup{Runtime: runtime, State: client.SetupNeeded, Changes: []string{"Install QEMU."}}
		if runtime == "hcs" {
			status.Alternative, status.Changes = "qemu", []string{"Turn on the Windows feature Virtual Machine Platform.", "Add you to the group Hyper-V Administrators."}
		}
		if apply {
			applied <- runtime
			if status.State = client.SetupDeclined; runtime == "qemu" {
				status.State = client.SetupReady
				n.runtime.Store(&isolating)
			}
		}
		return status, nil
	})
	n.tray.Welcome(t.Context())
	require.Contains(t, n.sees(fixTitle, "first-run-fix"), "Hyper-V Administrators")
	n.presses("Make the change")
	n.sees("Making the change", "first-run-fixing")
	require.Equal(t, "hcs", <-applied)
	n.sees("Permission was not given", "first-run-declined")
	n.presses("Show another way")
	require.Contains(t, n.sees(fixTitle, "first-run-other-way"), "Install QEMU.")
	n.presses("Make the change")
	require.Equal(t, "qemu", <-applied)
	n.sees(readyTitle, "first-run-ready")
}

func TestAFixThatIsNotNeededCanBePassedOver(t *testing.T) {
	n := newNewcomer(t, emulating)
	n.tray.OfferFixes(func(context.Context, string, bool) (*client.Setup, error) {
		return &client.Setup{State: client.SetupWaiting, Detail: "The changes are made, and Windows must restart.", Hint: "Restart. Set-up goes on by itself when you sign in."}, nil
	})
	n.tray.Welcome(t.Context())
	require.Contains(t, n.sees("One step is left", "first-run-restart"), "must restart")
	n.presses("Go on without it")
	require.Contains(t, n.sees(readyTitle, "first-run-emulated"), "slower")
}

func TestAComputerThatCannotBeMendedIsToldWhy(t *testing.T) {
	n := newNewcomer(t, client.Runtime{Detail: "This version of macOS is too old.", Hint: "Update it in System Settings."})
	n.tray.Welcome(t.Context())
	require.Contains(t, n.sees("This computer is not ready for sandboxes", "first-run-blocked"), "too old")
}

func TestTheDemoOpensTheViewerAndEndsOnItsFile(t *testing.T) {
	n, states := newNewcomer(t, isolating), make(chan client.Task)
	n.routes.HandleFunc("/v1/demo", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":"t","sandbox":"s"}`) })
	n.routes.HandleFunc("GET /v1/sandboxes/s/tasks/t", func(w http.ResponseWriter, r *http.Request) {
		select {
		case task := <-states:
			_ = json.NewEncoder(w).Encode(task)
		case <-r.Context().Done():
		}
	})
	n.tray.Demo(t.Context())
	require.Equal(t, "http://viewer", <-n.opened)
	states <- client.Task{State: client.TaskRunning, Revision: 1, StepCount: 3, MaxSteps: 5}
	require.Contains(t, n.sees("The demo is playing in your browser", "demo-playing", func(p tray.Page) bool { return p.Percent > 0 }), "Step 3 of 5")
	states <- client.Task{State: client.TaskFailed, Result: "The sandbox stopped."}
	require.Contains(t, n.sees("The demo could not be played", "demo-failed"), "The sandbox stopped.")
	n.presses("Try again")
	states <- client.Task{State: client.TaskDone}
	require.Contains(t, n.sees("The demo has left a file for you", "demo-done"), "Review the file")
}

func TestSkippingTheSelfTestStillSavesAReport(t *testing.T) {
	n, bin := newNewcomer(t, isolating), t.TempDir()
	t.Setenv("PATH", bin)
	// With the self-test, it lasts until its input is closed.
	script := "#!/bin/sh\n[ \"$6\" = --no-selftest ] || read -r never\necho '{\"path\":\"/home/ada/Downloads/belljar-report-2026-03-14-092653.zip\"}'\n"
	require.NoError(t, os.WriteFile(filepath.Join(bin, "belljar"), []byte(script), 0o700))
	n.tray.ReportProblem(t.Context())
	n.sees("Report a problem", "report")
	n.presses("Save the report")
	n.sees("Saving the report", "report-saving")
	n.presses("Skip the self-test")
	require.Contains(t, n.sees("The report is saved", "report-saved"), ".zip")
	n.presses("Show the folder")
	require.Equal(t, "/home/ada/Downloads", <-n.opened)
}
