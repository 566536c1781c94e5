package fyneshell

import (
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/ui/tray"
)

func TestTheTaskWindowSaysWhereTheKeyGoes(t *testing.T) {
	view := tray.TaskView{
		Places: []string{"A new sandbox with the profile ask"}, Vendors: []string{"Anthropic", "OpenAI"},
		Key: client.ModelKey{Model: "a-model", BaseURL: "https://models.test"},
	}
	w := newShell(t).TaskWindow(nil)
	window := drawn(t, "task", w, view)
	require.Contains(t, textOf(window), "go to https://models.test")
	buttons := all[*pushButton](window)
	require.True(t, buttons[len(buttons)-1].Disabled())

	view.Key.Stored, view.CanStart, view.Warning, view.Failure = true, true, "It can reach any public site.", markup
	drawn(t, "task-failed", w, view)
	require.Len(t, all[*pushButton](window), len(buttons)+1, "a stored key can be removed")
	require.Contains(t, textOf(window), markup)
}
