package fyneshell

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/systray"
	"github.com/godbus/dbus/v5"

	"belljar/ui/tray"
)

// literal keeps an underscore from marking the next letter as a shortcut.
func literal(label string) string { return strings.ReplaceAll(label, "_", "__") }

// CheckDesktop says why no window can be shown here, where Fyne would crash.
func CheckDesktop() error {
	if os.Getenv("DISPLAY") == "" {
		return errors.New("The tray needs X11 or Xwayland, and DISPLAY is not set. Use the belljar command instead.")
	}
	return nil
}

// startIcon goes round Fyne, which would open a hidden window for it and so load
// OpenGL, at a cost of 100 MB where that is done in software.
func (s *shell) startIcon(fyne.Window) bool {
	if _, err := dbus.SessionBus(); err != nil {
		return false
	}
	systray.SetTitle("Belljar")
	s.desktop.SetSystemTrayIcon(s.icons[tray.Idle])
	start, _ := systray.RunWithExternalLoop(nil, nil)
	start()
	return true
}

const (
	panelName = "org.kde.StatusNotifierWatcher"
	// panelGrace is how long a panel may take to come, as at login or when it restarts.
	panelGrace = 3 * time.Second
)

// watchPanel says whenever the desktop turns out to have no tray, as plain GNOME
// has not, and when it gets one again.
func watchPanel(ctx context.Context, missing func(bool)) {
	bus, err := dbus.SessionBus()
	if err == nil {
		err = bus.AddMatchSignalContext(ctx, dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, panelName))
	}
	if err != nil {
		missing(true)
		return
	}
	changes := make(chan *dbus.Signal, 16)
	bus.Signal(changes)
	present := func() (is bool) {
		_ = bus.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, panelName).Store(&is) // No bus, no panel.
		return is
	}
	for said, open := false, true; ; {
		gone := !present()
		if gone && !said {
			time.Sleep(panelGrace)
			gone = !present()
		}
		if gone != said && ctx.Err() == nil {
			said = gone
			missing(gone)
		}
		if !open {
			return
		}
		select {
		case _, open = <-changes:
		case <-ctx.Done():
			return
		}
	}
}
