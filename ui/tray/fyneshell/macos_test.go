package fyneshell

import (
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/ui/tray"
)

func TestSettingUpMacOSShowsOnePageAtATime(t *testing.T) {
	w := newShell(t).MacSetupWindow(new(tray.MacSetup))
	fits := func(window fyne.Window) string {
		require.LessOrEqual(t, window.Content().MinSize().Height, window.Canvas().Size().Height)
		return textOf(window)
	}
	view := tray.MacSetupView{
		Title: "Where should macOS come from?", Text: "It is set up once. Each sandbox is then a fresh copy.", Confirm: "Continue", Cancel: "Cancel",
		Options: []tray.MacOption{
			{Source: tray.FromApple, Label: "Download it from Apple (recommended)"},
			{Source: tray.FromFile, Label: "A restore image on this Mac"},
			{Source: tray.FromRegistry, Label: "A Tart or Lume image in a registry"},
		},
		Form: tray.MacForm{Source: tray.FromRegistry}, Asks: "registry/name:tag", Failure: "The registry has no image " + markup,
	}
	window := drawn(t, "macos-source", w, view)
	require.Contains(t, fits(window), markup)
	require.Equal(t, view.Options[2].Label, pickedLabel(window))

	view = tray.MacSetupView{Stage: tray.MacConsenting, Title: "Before you go ahead", Confirm: "Accept and set up", Cancel: "Back", CanConfirm: true}
	view.Text = strings.Repeat(strings.Repeat("A notice is long, and all of it must be in sight. ", 5)+"\n\n", 3) + "The end."
	require.Contains(t, fits(drawn(t, "macos-notice", w, view)), "The end.")
	require.Nil(t, window.Canvas().Focused(), "a stray key must not accept")

	view = tray.MacSetupView{Stage: tray.MacWorking, Title: "Setting up macOS", Text: "You can close this window.", Cancel: "Cancel"}
	view.Progress = client.Progress{Step: "Downloading macOS", Percent: 30}
	require.Contains(t, fits(drawn(t, "macos-progress", w, view)), "30%")

	view.Progress = client.Progress{Step: "Waiting for your clicks in macOS", Percent: 91, Guide: &client.Guide{
		Steps: []string{
			"In the window “Set up macOS” that shows the new macOS, not on your own Mac, open System Settings > Privacy & Security.",
			"Open Screen & System Audio Recording, and switch Belljar Agent on.", "Leave the window open. It closes by itself when all is set.",
		},
		Username: "belljar", Password: "abcd2345efgh6767",
	}}
	text := fits(drawn(t, "macos-clicks", w, view))
	require.Contains(t, text, "3.")
	require.Contains(t, text, "Password: abcd2345efgh6767")
}
