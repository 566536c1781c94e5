//go:build guest && linux

package tray

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
	"belljar/e2e/tasks/scripted"
)

func TestATaskAndForgetFromTheTray(t *testing.T) {
	t.Parallel()
	rig.NeedTask(t)
	s := newSession(t)
	vendor := scripted.Start(t, client.VendorAnthropic, scripted.Turn{Bash: "touch ~/done"}, scripted.Turn{Say: "Done."})
	daemon := rig.Start(t, rig.Options{Home: s.home})
	daemon.Set(t, "tasks.anthropic_url", vendor.URL)
	_, err := daemon.Owner.SetProfile(t.Context(), client.ProfileAsk, client.Profile{Remember: true})
	must(t, err)
	notes := s.takeNotifications()
	s.startPanel()
	p := s.tray()
	p.sees("No sandboxes", idle)

	p.choose("Run a task")
	window := p.look(1, "task-empty")
	p.typeAt(window, 200, 90, "Leave a mark")
	p.typeAt(window, 200, -208, scripted.Key)
	p.click(p.lookFor("task-filled", lastX, buttonsY), lastX, buttonsY)
	p.open(0)
	s.wantLinks(1)
	eventually(t, "the task's end", func() bool {
		return slices.ContainsFunc(notes.shown(), func(title string) bool { return strings.Contains(title, "The task is done") })
	})
	require.Contains(t, vendor.Requests()[0].Body, "Leave a mark")
	sandbox := s.sandboxes()[0]
	require.True(t, sandbox.Remember)

	p.choose("Forget the sign-ins of ask")
	p.answer("forget", lastButton)
	eventually(t, "the item to go", func() bool { return !strings.Contains(p.menu().String(), "Forget") })
	require.False(t, s.sandboxes()[0].Remember)
}
