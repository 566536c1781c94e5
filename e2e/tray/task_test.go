//go:build guest && linux

package tray

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/e2e/rig"
	"belljar/e2e/tasks/scripted"
)

func TestATaskAndForgetFromTheTray(t *testing.T) {
	rig.NeedTask(t)
	s := newSession(t)
	vendor := scripted.Start(t, client.VendorAnthropic, scripted.Turn{Bash: "touch ~/done"}, scripted.Turn{Say: "Done."})
	config := home.Home(s.home).Config()
	must(t, settings.Set(config, "secrets.store", client.StoreFile))
	must(t, settings.Set(config, "tasks.anthropic_url", vendor.URL))
	must(t, settings.EditProfile(config, client.ProfileAsk, func(p *client.Profile, _ bool) error { p.Remember = true; return nil }))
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
