package desktop

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// The paths are whole, since a sandbox may have any PATH.
const (
	browser    = "/usr/local/bin/chromium"
	fileOpener = "/usr/bin/gio"
)

// apps are the panel's, by the names that it shows.
var apps = map[string]string{"browser": browser, "files": "/usr/bin/pcmanfm", "editor": "/usr/bin/mousepad", "terminal": "/usr/bin/lxterminal"}

const (
	appPatience = 45 * time.Second
	// briefPatience is for a program that may have no window, and for an app that was
	// handed a target which it may be showing already.
	briefPatience = 8 * time.Second
	// loadPatience is how long after an open input may be held back.
	loadPatience = 10 * time.Second
)

// loadingTitle is the browser's until the first of a page has come.
const loadingTitle = "Untitled - Chromium"

// open starts the app for a URL, a file or an app's name, and waits until it is in
// front, so that the next action does not go to another window.
func open(ctx context.Context, d *display, runner *process.Runner, target string) error {
	argv, handsOver, err := resolveTarget(strings.TrimSpace(target), func(path string) bool {
		return !errors.Is(files.AsUser(func() error { _, err := os.Stat(path); return err }), fs.ErrNotExist)
	})
	if err != nil {
		return err
	}
	cmd, err := runner.Command(wire.Exec{Argv: argv})
	if err != nil {
		return NoSuchTarget(target)
	}
	before := inFront(d)
	ended := make(chan error, 1)
	if argv[0] == browser && handOver(argv) {
		ended <- nil
	} else if err := process.Desktop.Start(cmd); err != nil {
		return err
	} else {
		go func() { ended <- cmd.Wait() }()
	}
	known := filepath.IsAbs(argv[0])
	patience := time.After(briefPatience)
	if known {
		patience = time.After(appPatience)
	}
	for {
		select {
		case err := <-ended:
			if err != nil && handsOver {
				return wire.Errorf(wire.Invalid, "No app in the sandbox opens %s.", target)
			}
			if err != nil || !known {
				return nil
			}
			patience = time.After(briefPatience)
		case <-time.After(100 * time.Millisecond):
			if now := inFront(d); now.ID != 0 && now != before {
				deadline := time.Now().Add(loadPatience)
				d.BeforeNextPress(func(ctx context.Context) error { return awaitCalm(ctx, d, deadline) })
				return nil
			}
		case <-patience:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitCalm waits until a page has come and the apps have little left to do.
// Chromium drops all input until it has drawn a page, and gives no sign of that.
func awaitCalm(ctx context.Context, d *display, deadline time.Time) error {
	for time.Now().Before(deadline) {
		loading := inFront(d).Title == loadingTitle
		began, used := time.Now(), process.Desktop.CPUTime()
		select {
		case <-time.After(150 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
		if !loading && process.Desktop.CPUTime()-used < time.Since(began)/4 {
			break
		}
	}
	return nil
}

// inFront is the window that has the focus, if any has.
func inFront(d *display) wire.Window {
	windows, _ := d.Windows()
	for _, w := range windows {
		if w.Focused {
			return wire.Window{ID: w.ID, Title: w.Title}
		}
	}
	return wire.Window{}
}

// resolveTarget returns the command for a target, and whether it only hands a
// file over to another. The target never starts an argument with a dash.
func resolveTarget(target string, exists func(path string) bool) (argv []string, handsOver bool, err error) {
	kind, value, err := Classify(target, apps, exists)
	switch {
	case err != nil:
		return nil, false, err
	case kind == URLTarget:
		return []string{browser, value}, false, nil
	case kind == FileTarget:
		return []string{fileOpener, "open", value}, true, nil
	}
	return []string{value}, false, nil
}
