package fyneshell

import (
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/require"

	"belljar/ui/tray"
)

func TestThePickerKeepsTheKeyboardInItsListAndAWrongAddressAsTyped(t *testing.T) {
	home := tray.Place{Label: "/home/me", Path: "/home/me"}
	view := tray.PickerView{
		Title: "Choose the folder to share", Places: []tray.Place{{Label: "Home"}, {Label: "Documents"}, {Label: "Drive C:"}},
		Folder: home, Inside: []tray.Place{{Label: "Photos"}, {Label: markup}},
	}
	w := newShell(t).PickerWindow(nil)
	window := drawn(t, "picker", w, view)
	require.Contains(t, textOf(window), markup)
	view.Folder, view.Inside = tray.Place{Label: "/home/me/Photos", Path: "/home/me/Photos"}, view.Inside[1:]
	w.Draw(view)
	require.Same(t, all[*rowList](window)[0], window.Canvas().Focused())

	address := all[*textBox](window)[0]
	test.Type(address, "x")
	typed := address.Text
	require.Equal(t, "/home/me/Photosx", typed)
	view.Notice = tray.Notice{Text: "“x” cannot be opened: no such file or directory. Try another.", Failed: true}
	drawn(t, "picker-refused", w, view)
	require.Equal(t, typed, address.Text)
	require.Contains(t, textOf(window), "cannot be opened")
}

func TestASlowDoubleClickOpensOneFolderAndNoKeyIsDropped(t *testing.T) {
	newShell(t)
	var opened []string
	now := time.Now()
	open := opener(func(path string) { opened = append(opened, path) }, func() time.Time { return now })
	list := func(path string) *rowList { return folderList([]tray.Place{{Path: path}}, open) }

	list("first click").Select(0)
	now = now.Add(450 * time.Millisecond)
	list("second click").Select(0)
	list("key").TypedKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
	now = now.Add(100 * time.Millisecond)
	list("later click").Select(0)
	require.Equal(t, []string{"first click", "key", "later click"}, opened)
}
