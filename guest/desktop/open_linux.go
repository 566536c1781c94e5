package desktop

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// apps are the panel's, by the names that it shows.
var apps = map[string]string{"browser": "chromium", "files": "pcmanfm", "editor": "mousepad", "terminal": "lxterminal"}

// open starts the app for a URL, a file or an app's name. It does not wait for a window.
func open(ctx context.Context, _ *display, runner *process.Runner, target string) error {
	argv, handsOver, err := resolveTarget(strings.TrimSpace(target), func(path string) bool {
		return !errors.Is(files.AsUser(func() error { _, err := os.Stat(path); return err }), fs.ErrNotExist)
	})
	if err != nil {
		return err
	}
	cmd, err := runner.Command(wire.Exec{Argv: argv})
	if err != nil {
		return errNoSuchTarget(target)
	}
	if err := process.Desktop.Start(cmd); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	if !handsOver {
		return nil
	}
	select {
	case err := <-ended:
		if err != nil {
			return wire.Errorf(wire.Invalid, "No app in the sandbox opens %s.", target)
		}
	case <-time.After(handOverPatience):
	case <-ctx.Done():
	}
	return nil
}

// resolveTarget returns the command for a target, and whether it only hands a
// file over to another. The target never starts an argument with a dash.
func resolveTarget(target string, exists func(path string) bool) (argv []string, handsOver bool, err error) {
	kind, value, err := classify(target, exists)
	switch {
	case err != nil:
		return nil, false, err
	case kind == urlTarget:
		return []string{"chromium", value}, false, nil
	case kind == fileTarget:
		return []string{"gio", "open", value}, true, nil
	}
	return []string{value}, false, nil
}
