//go:build !linux

package fyneshell

import (
	"context"
	"runtime"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/systray"
)

// literal keeps an ampersand from marking the next letter as a shortcut.
func literal(label string) string {
	if runtime.GOOS == "windows" {
		return strings.ReplaceAll(label, "&", "&&")
	}
	return label
}

// CheckDesktop finds no fault, as Windows and macOS always have a tray.
func CheckDesktop() error { return nil }

// startIcon starts the tray without a menu of Fyne's; see syncRows. A click is to
// open our menu, not the window.
func (s *shell) startIcon(unseen fyne.Window) bool {
	s.desktop.SetSystemTrayWindow(unseen)
	systray.SetOnTapped(nil)
	return true
}

func watchPanel(context.Context, func(missing bool)) {}
