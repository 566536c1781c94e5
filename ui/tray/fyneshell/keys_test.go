package fyneshell

import (
	"fmt"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"github.com/stretchr/testify/require"

	"belljar/ui/tray"
)

func pickedLabel(window fyne.Window) string {
	buttons := all[*radioButton](window)
	return buttons[buttons[0].group.picked].label.Text
}

func TestEscapeIsHeardWhereverTabLeads(t *testing.T) {
	s := newShell(t)
	profiles := []tray.ProfileOption{{Name: "a", Label: "a"}, {Name: "b", Label: "b"}}
	for name, open := range map[string]func() fyne.Window{
		"message": func() fyne.Window {
			return showDialog(s.app, tray.Dialog{Title: "It failed", Text: "Why."}, func(bool) {})
		},
		"choice": func() fyne.Window {
			return showDialog(s.app, tray.Dialog{Confirm: "Go", Selection: &tray.Selection{Options: []string{"a", "b"}}}, func(bool) {})
		},
		"setup": func() fyne.Window {
			return drawn(t, "keys", s.SetupWindow(nil), tray.SetupView{Confirm: "Start", Systems: []string{"Linux"}, Profiles: profiles})
		},
		"connect": func() fyne.Window {
			return drawn(t, "keys", s.ConnectWindow(nil), tray.ConnectView{Clients: []string{"App"}, Profiles: profiles})
		},
		"review": func() fyne.Window {
			return drawn(t, "keys", s.ReviewWindow(nil), tray.ReviewView{Rows: []tray.Row{{Path: "a", CanPick: true}}})
		},
	} {
		window, heard := open(), 0
		onEscape(window, func() { heard++ })
		for tabs := 1; tabs <= 12; tabs++ {
			window.Canvas().FocusNext()
			pressKey(window, fyne.KeyEscape)
			require.Equal(t, tabs, heard, "%s: %T", name, window.Canvas().Focused())
		}
	}
}

func TestArrowsPickAnOptionAndBringItIntoSight(t *testing.T) {
	choice := &tray.Selection{}
	for i := range 12 {
		choice.Options = append(choice.Options, fmt.Sprint(i%2))
	}
	window := showDialog(newShell(t).app, tray.Dialog{Confirm: "Go", Selection: choice}, func(bool) {})
	window.Canvas().FocusNext()
	for range 20 {
		pressKey(window, fyne.KeyDown)
	}
	pressKey(window, fyne.KeyUp)
	require.Equal(t, 10, choice.Picked, "options with one label stay apart")
	require.Positive(t, all[*container.Scroll](window)[0].Offset.Y)
}

func TestADialogScrollsAndIsCopiedByKeyboard(t *testing.T) {
	app := newShell(t).app
	window := showDialog(app, tray.Dialog{Title: "Shared", Text: "Left out:", Details: strings.Repeat(".env\n", 40)}, func(bool) {})
	window.Canvas().OnTypedKey()(&fyne.KeyEvent{Name: fyne.KeyPageDown})
	require.Positive(t, all[*container.Scroll](window)[0].Offset.Y)
	window.Canvas().(fyne.Shortcutable).TypedShortcut(&fyne.ShortcutCopy{})
	require.Contains(t, app.Clipboard().Content(), "Shared\nLeft out:\n.env")
}
