package fyneshell

import (
	"bytes"
	"image/png"
	"testing"

	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/theme"

	"belljar/assets/icons"
	"belljar/ui/tray"
)

// Fyne writes a themed SVG anew, and keeps only the elements that it knows.
func TestAMacGetsTemplatesWithTheirShapesWhole(t *testing.T) {
	test.NewTempApp(t)
	drawn := trayIcons("darwin")
	for mood, svg := range map[tray.Mood][]byte{tray.Idle: icons.IdleTemplate, tray.Busy: icons.BusyTemplate, tray.Trouble: icons.TroubleTemplate} {
		themed, ok := drawn[mood].(*theme.ThemedResource)
		if !ok {
			t.Fatalf("%s is a %T", mood, drawn[mood])
		}
		got, want := icons.Draw(themed.Content(), iconSize), icons.Draw(svg, iconSize)
		if n := count(func(x, y int) bool { return got.NRGBAAt(x, y).A>>7 != want.NRGBAAt(x, y).A>>7 }); n > 1 {
			t.Errorf("%s changed in %d pixels", mood, n)
		}
	}
}

func TestTheAppIconIsLargeEnoughForADenseDisplay(t *testing.T) {
	if config, err := png.DecodeConfig(bytes.NewReader(appIcon().Content())); err != nil || config.Width < 256 {
		t.Errorf("got %+v, %v", config, err)
	}
}
