//go:build !linux

package fyneshell

import (
	"context"
	"runtime"
	"strings"

	"belljar/ui/tray"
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

func warnIfInvisible(context.Context, tray.Shell) {}
