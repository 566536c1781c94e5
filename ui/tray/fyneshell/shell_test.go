package fyneshell

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"
	"github.com/stretchr/testify/require"

	"belljar/ui/tray"
)

func TestIconsDifferInShapeAndHaveAHardEdge(t *testing.T) {
	drawn, err := drawIcons()
	if err != nil {
		t.Fatal(err)
	}
	images := map[tray.Mood]image.Image{}
	for _, mood := range []tray.Mood{tray.Idle, tray.Busy, tray.Trouble} {
		img, err := png.Decode(bytes.NewReader(drawn[mood].Content()))
		if err != nil {
			t.Fatal(err)
		}
		if n := count(func(x, y int) bool { _, _, _, a := img.At(x, y).RGBA(); return a != 0 && a != 0xffff }); n > 0 {
			t.Errorf("%s has %d partly transparent pixels", mood, n)
		}
		for other, otherImg := range images {
			if n := count(func(x, y int) bool { return dark(img, x, y) != dark(otherImg, x, y) }); n < iconSize*iconSize/40 {
				t.Errorf("without colour, %s and %s differ in only %d pixels", mood, other, n)
			}
		}
		images[mood] = img
	}
}

func dark(img image.Image, x, y int) bool {
	r, g, b, _ := img.At(x, y).RGBA()
	return r+g+b < 0x10000
}

func count(match func(x, y int) bool) (n int) {
	for i := range iconSize * iconSize {
		if match(i%iconSize, i/iconSize) {
			n++
		}
	}
	return n
}

func TestOnlyTheConfirmButtonSaysYes(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(fyne.Window)
		want bool
	}{
		"confirm": {func(w fyne.Window) { tap(t, w, "Delete") }, true},
		"cancel":  {func(w fyne.Window) { tap(t, w, "Cancel") }, false},
		"close":   {fyne.Window.Close, false},
		"escape":  {func(w fyne.Window) { w.Canvas().OnTypedKey()(&fyne.KeyEvent{Name: fyne.KeyEscape}) }, false},
	} {
		var answers []bool
		c.act(showDialog(test.NewTempApp(t), tray.Dialog{Title: "Delete?", Confirm: "Delete"}, func(yes bool) { answers = append(answers, yes) }))
		if len(answers) == 0 || answers[0] != c.want {
			t.Errorf("%s: answers %v", name, answers)
		}
	}
}

func TestDialogsFit(t *testing.T) {
	for name, dialog := range map[string]tray.Dialog{
		"question": {Title: "Delete taxes?", Text: strings.Repeat("Its files and all that is open in it will be lost. ", 3), Confirm: "Delete"},
		"choice":   {Title: "Take back a “no”?", Text: markup, Confirm: "Take back", Harmless: true, Selection: &tray.Selection{Options: []string{"Every site", "ads.example:443"}}},
		"details":  {Title: "Taxes is shared", Text: "The sandbox has a copy of 3 files.", Details: strings.Repeat("• .env\n", 40)},
	} {
		window := showDialog(newShell(t).app, dialog, func(bool) {})
		keepPicture(t, "dialog-"+name, window)
		wantNothingCutOff(t, window)
		require.Less(t, window.Canvas().Size().Height, float32(400))
	}
}

func tap(t *testing.T, window fyne.Window, label string) {
	t.Helper()
	for _, object := range test.LaidOutObjects(window.Content()) {
		if button, ok := object.(*pushButton); ok {
			object = &button.Button
		}
		if button, ok := object.(*widget.Button); ok && button.Text == label {
			test.Tap(button)
			return
		}
	}
	t.Fatalf("no button %q", label)
}
