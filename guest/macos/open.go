package macos

import (
	"context"
	"strings"

	"belljar/guest/desktop"
	"belljar/guest/wire"
)

const browser = "Safari"

// apps have the names that they have in a Linux guest.
var apps = map[string]string{"browser": browser, "files": "Finder", "editor": "TextEdit", "terminal": "Terminal"}

// open starts the app for a URL, a file or an app's name. launchd starts it, so it is in no job.
func (d *Desktop) open(ctx context.Context, target string) error {
	const open = "/usr/bin/open"
	kind, value, err := desktop.Classify(strings.TrimSpace(target), apps, desktop.Exists)
	if err != nil {
		return err
	}
	defer d.Stir()
	switch kind {
	case desktop.URLTarget:
		_, err = d.Run(ctx, "", open, "-a", browser, "-u", value)
	case desktop.FileTarget:
		if _, err = d.Run(ctx, "", open, value); err != nil {
			return wire.Errorf(wire.Invalid, "No app in the sandbox opens %s.", target)
		}
	case desktop.AppTarget:
		if _, err = d.Run(ctx, "", open, "-a", value); err != nil {
			return desktop.NoSuchTarget(target)
		}
	}
	return err
}
