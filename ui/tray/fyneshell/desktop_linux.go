package fyneshell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"belljar/ui/tray"
)

// literal keeps an underscore from marking the next letter as a shortcut.
func literal(label string) string { return strings.ReplaceAll(label, "_", "__") }

// CheckDesktop says why no tray can be shown here, where Fyne would crash.
func CheckDesktop() error {
	if os.Getenv("DISPLAY") == "" {
		return errors.New("The tray needs X11 or Xwayland, and DISPLAY is not set. Use the belljar command instead.")
	}
	if _, err := dbus.SessionBus(); err != nil {
		return fmt.Errorf("The tray needs the desktop's D-Bus session: %w. Start it from a desktop, or use the belljar command.", err)
	}
	return nil
}

// warnIfInvisible speaks up on a desktop that has no tray, as plain GNOME has
// not. It waits first, because at login the panel may come up after us.
func warnIfInvisible(ctx context.Context, shell tray.Shell) {
	bus, err := dbus.SessionBus()
	if err != nil {
		return
	}
	for range 5 {
		var present bool
		err := bus.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, "org.kde.StatusNotifierWatcher").Store(&present)
		if err != nil || present {
			return
		}
		time.Sleep(time.Second)
	}
	shell.Ask(tray.Dialog{
		Title: "This desktop shows no tray icons",
		Text: "Belljar's icon will appear once it does. On GNOME, install gnome-shell-extension-appindicator and turn it on. " +
			"Until then, the belljar command does all that the tray does.",
	})
}
