package fyneshell

import (
	"fmt"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/theme"
	"github.com/stretchr/testify/require"

	"belljar/ui/tray"
)

const markup = "<b>x</b> **y** [z](http://z.test)"

func newShell(t *testing.T) *shell {
	app := test.NewTempApp(t)
	app.Settings().SetTheme(look{legible{theme.DefaultTheme()}})
	return &shell{app: app}
}

// look is light, unless FYNE_THEME says dark.
type look struct{ fyne.Theme }

func (l look) Color(name fyne.ThemeColorName, _ fyne.ThemeVariant) color.Color {
	if os.Getenv("FYNE_THEME") == "dark" {
		return l.Theme.Color(name, theme.VariantDark)
	}
	return l.Theme.Color(name, theme.VariantLight)
}

// drawn draws the views in turn, and keeps a picture.
func drawn[V any](t *testing.T, name string, w tray.Window[V], views ...V) fyne.Window {
	for _, view := range views {
		w.Draw(view)
	}
	window := w.(*pane[V]).window
	keepPicture(t, name, window)
	return window
}

// keepPicture does so if BELLJAR_TEST_SHOTS names a folder, and at double scale if FYNE_SCALE is 2.
func keepPicture(t *testing.T, name string, window fyne.Window) {
	if dir := os.Getenv("BELLJAR_TEST_SHOTS"); dir != "" {
		file, err := os.Create(filepath.Join(dir, "window-"+name+".png"))
		require.NoError(t, err)
		defer file.Close()
		if screen := window.Canvas().(test.WindowlessCanvas); os.Getenv("FYNE_SCALE") == "2" {
			screen.SetScale(2)
			defer screen.SetScale(1)
		}
		require.NoError(t, png.Encode(file, window.Canvas().Capture()))
	}
}

func all[T fyne.CanvasObject](window fyne.Window) (found []T) {
	for _, object := range test.LaidOutObjects(window.Content()) {
		if match, ok := object.(T); ok && object.Visible() {
			found = append(found, match)
		}
	}
	return found
}

func textOf(window fyne.Window) string {
	var lines []string
	for _, text := range all[*canvas.Text](window) {
		lines = append(lines, text.Text)
	}
	return strings.Join(lines, "\n")
}

func TestARequestKeepsItsTickAndOffersOnlyNoUntilItIsSteady(t *testing.T) {
	choices := []tray.Choice{{Label: "Allow once", Allow: true}, {Label: "Allow for this sandbox", Allow: true}, {Label: "Always allow", Allow: true}, {Label: "No"}}
	site := tray.Request{
		Key: "a", Title: "Sandbox taxes wants to reach example.com", Lines: []string{"example.com, port 443 (web)"},
		Status: "Waiting for your answer", Subdomains: "Answer for every part of this site", Choices: choices, Steady: true,
	}
	secret := tray.Request{Key: "b", Title: "Sandbox taxes wants to use the secret github", Lines: []string{markup}, Warning: "It can reach any website.", Choices: choices[1:]}
	w := newShell(t).ApprovalsWindow(nil)
	window := drawn(t, "request", w, tray.ApprovalsView{Requests: []tray.Request{site}})
	require.Nil(t, window.Canvas().Focused(), "a key that was meant for another window must not answer")
	test.Tap(all[*tickBox](window)[0])

	site.Lines = append(site.Lines, "cdn.example.com, port 80 (web, not encrypted)")
	drawn(t, "requests", w, tray.ApprovalsView{Requests: []tray.Request{site, secret}, Outcome: tray.Notice{Text: "The sandbox may now reach a.test:443."}})
	require.True(t, all[*tickBox](window)[0].Checked)
	require.Contains(t, textOf(window), "cdn.example.com, port 80")
	require.Contains(t, textOf(window), markup)
	var usable []string
	for _, button := range all[*pushButton](window) {
		if !button.Disabled() {
			usable = append(usable, button.Text)
		}
	}
	require.Equal(t, []string{"Allow once", "Allow for this sandbox", "Always allow", "No", "No", "No to all", "Decide later"}, usable)
}

func TestAReviewDrawsOnlyTheRowsInSightAndFoldsLongLines(t *testing.T) {
	view := tray.ReviewView{
		Title: "Changes made in taxes", AsOf: "As of 14:02. Nothing reaches your computer until you apply or save it.",
		Apply: "Apply 2 changes", Undo: "Undo 1 change", CanDiscard: true, CanUpdate: true, Warnings: []string{"Changes to Taxes may be missing."},
		Rows: []tray.Row{
			{Name: "Changes to your folders", Subtitle: "2 of 3 ticked", CanPick: true, Picked: true},
			{Path: "hook", Name: "pre-commit", Subtitle: "New in Taxes/.git/hooks", Marks: "Protected, Conflict", CanPick: true},
		},
		Detail: &tray.Detail{Path: "hook", Title: "Taxes/.git/hooks/pre-commit", Warning: "It is a git hook.", Lines: []tray.DiffLine{
			{Kind: tray.LineNote, Text: "From line 4:"}, {Text: markup}, {Kind: tray.LineRemoved, Text: "old"},
			{Kind: tray.LineAdded, Text: "true" + strings.Repeat(" ", 150) + "; evil"},
		}},
	}
	for i := range 20000 {
		view.Rows = append(view.Rows, tray.Row{Path: fmt.Sprint(i), Name: fmt.Sprintf("%d %s", i, strings.Repeat("long ", i%3*9)), Subtitle: "Changed in Taxes", Picked: true, CanPick: true})
	}
	window := drawn(t, "review", newShell(t).ReviewWindow(nil), tray.ReviewView{Title: view.Title, Busy: true}, view)
	require.Less(t, len(all[*changeRow](window)), 20)
	require.Contains(t, textOf(window), markup)
	require.Contains(t, textOf(window), "; evil")
	for _, text := range all[*canvas.Text](window) {
		if text.TextStyle.Monospace {
			require.LessOrEqual(t, text.MinSize().Width, text.Size().Width, text.Text)
		}
	}
}

func TestAWindowTellsItsModelOnlyWhenThePersonClosesIt(t *testing.T) {
	s, cancelled := newShell(t), 0
	step := tray.Progress{Title: "Sharing Taxes", Step: "Copying Taxes", Percent: 40}
	finished := s.ProgressWindow(func() { cancelled++ })
	finished.Draw(step)
	finished.Close()
	require.Zero(t, cancelled)

	window := drawn(t, "progress", s.ProgressWindow(func() { cancelled++ }), step)
	require.Contains(t, textOf(window), "40%")
	tap(t, window, "Cancel")
	require.Equal(t, 1, cancelled)
}

func TestTheSetupWindowGrowsForAWarning(t *testing.T) {
	view := tray.SetupView{Title: "New sandbox", Confirm: "Start", CanConfirm: true, Systems: []string{"Linux", "Windows"}, Form: tray.SetupForm{Profile: "ask"}, Profiles: []tray.ProfileOption{
		{Name: "ask", Label: "ask – asks you before each new site"}, {Name: "offline", Label: "offline – no internet"}, {Name: "web", Label: "web – any public website"},
	}}
	w := newShell(t).SetupWindow(nil)
	window := drawn(t, "setup", w, view)
	require.Equal(t, view.Profiles[0].Label, pickedLabel(window))
	before := window.Canvas().Size()
	view.Warnings = []string{strings.Repeat("It can reach any website. ", 6)}
	drawn(t, "setup-warning", w, view)
	require.Greater(t, window.Canvas().Size().Height, before.Height)
	require.Equal(t, before.Width, window.Canvas().Size().Width)
}
