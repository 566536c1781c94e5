//go:build guest

package viewer

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// report is what testdata/form.html has seen in the guest's Chromium.
type report struct {
	Places      places
	Notes       string
	Hits        int
	KeysDown    []string
	ButtonsDown int
	Mouse       []string
}

type places struct{ Target, Notes, Bell client.Point }

func readForm(t *testing.T) (seen report) {
	t.Helper()
	if file, err := daemon.Agent.ReadFile(t.Context(), shared(t), "/tmp/form/report.json"); err == nil {
		defer file.Close()
		require.NoError(t, json.NewDecoder(file).Decode(&seen))
	}
	return seen
}

// openForm shows the form in the shared sandbox, with its notes empty and focused.
func openForm(t *testing.T) report {
	t.Helper()
	if readForm(t).Places.Notes == (client.Point{}) {
		startForm(t)
	}
	seen := readForm(t)
	act(t, client.Action{Type: client.ActionClick}.At(seen.Places.Notes.X, seen.Places.Notes.Y),
		client.Action{Type: client.ActionKey, Keys: "ctrl+a"}, client.Action{Type: client.ActionType, Text: "-"})
	awaitNotes(t, "-")
	act(t, client.Action{Type: client.ActionKey, Keys: "backspace"})
	awaitNotes(t, "")
	return readForm(t)
}

func startForm(t *testing.T) {
	t.Helper()
	for _, name := range []string{"form.html", "server.py"} {
		content, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		require.NoError(t, daemon.Agent.WriteFile(t.Context(), shared(t), "/tmp/form/"+name, strings.NewReader(string(content))))
	}
	_, err := daemon.Agent.ExecBackground(t.Context(), shared(t), client.ExecRequest{Command: "python3 server.py", Cwd: "/tmp/form"})
	require.NoError(t, err)
	const url = "http://localhost:8000/form.html"
	awaitOutput(t, "200", "curl -so /dev/null -w %{http_code} "+url)
	act(t, client.Action{Type: client.ActionOpen, Target: url})
	// The page finds its place on the screen from the mouse. Two readings that agree show that it has come to rest.
	var before report
	wiggle := 0
	rig.Eventually(t, rig.BootTimeout, func() error {
		wiggle++
		act(t, client.Action{Type: client.ActionMove}.At(500+wiggle%2, 400))
		seen := readForm(t)
		if seen.Places.Notes == (client.Point{}) || seen.Places != before.Places {
			before = seen
			return errors.New("the form is not showing")
		}
		return nil
	})
}

// awaitPlaces moves the mouse over the form until its target is at a point.
func awaitPlaces(t *testing.T, target client.Point) places {
	t.Helper()
	wiggle := 0
	await(t, target, func() client.Point {
		wiggle++
		act(t, client.Action{Type: client.ActionMove}.At(500+wiggle%2, 400))
		return readForm(t).Places.Target
	})
	return readForm(t).Places
}

func awaitNotes(t *testing.T, want string) {
	t.Helper()
	await(t, want, func() string { return readForm(t).Notes })
}
