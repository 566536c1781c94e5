package desktop

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"belljar/guest/account"
	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// handOverPatience is how long the program that picks a file's app gets to fail.
const handOverPatience = 30 * time.Second

// apps are the panel's, by the names that it shows.
var apps = map[string]string{"browser": "chromium", "files": "pcmanfm", "editor": "mousepad", "terminal": "lxterminal"}

var (
	withScheme = regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://|(about|data|view-source):)`)
	localSite  = regexp.MustCompile(`(?i)^(localhost|[0-9.]+|\[[0-9a-f:]+\])(:[0-9]+)?([/?#]|$)`)
	publicSite = regexp.MustCompile(`^([\pL\pN-]+\.)+\pL[\pL\pN-]+\.?(:[0-9]+)?([/?#]|$)`)
)

// Open starts the app for a URL, a file or an app's name. It does not wait for a window.
func Open(ctx context.Context, runner *process.Runner, target string) error {
	argv, handsOver, err := resolveTarget(strings.TrimSpace(target), func(path string) bool {
		return !errors.Is(files.AsUser(func() error { _, err := os.Stat(path); return err }), fs.ErrNotExist)
	})
	if err != nil {
		return err
	}
	cmd, err := runner.Command(wire.Exec{Argv: argv})
	if err != nil {
		return wire.Errorf(wire.NotFound, "%q is not a URL, and there is no such file or app. The apps are browser, files, editor and terminal.", target)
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
	path := account.Resolve(target)
	switch app := apps[strings.ToLower(target)]; {
	case target == "":
		return nil, false, wire.Errorf(wire.Invalid, "The target is empty. Give a URL, a file or an app.")
	case app != "":
		return []string{app}, false, nil
	case withScheme.MatchString(target):
		return []string{"chromium", target}, false, nil
	case exists(path):
		return []string{"gio", "open", path}, true, nil
	case localSite.MatchString(target):
		return []string{"chromium", "http://" + target}, false, nil
	case publicSite.MatchString(target):
		return []string{"chromium", "https://" + target}, false, nil
	case strings.Contains(target, "/"):
		return nil, false, wire.Errorf(wire.NotFound, "There is no file at %s.", path)
	}
	return []string{strings.ToLower(target)}, false, nil
}
