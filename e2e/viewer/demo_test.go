//go:build guest

package viewer

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestTheDemo(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{Warm: true}), t.Context()
	_, err := r.Agent.StartDemo(ctx, client.DemoRequest{})
	require.True(t, client.IsCode(err, client.CodeForbidden), "%v", err)

	// Pictures need the pauses.
	forPictures := os.Getenv("BELLJAR_TEST_SHOTS") != ""
	task, err := r.Owner.StartDemo(ctx, client.DemoRequest{Quick: !forPictures})
	require.NoError(t, err)
	same, err := r.Owner.StartDemo(ctx, client.DemoRequest{})
	require.NoError(t, err)
	require.Equal(t, task.ID, same.ID)
	id := task.Sandbox
	page := openTab(t, newLink(t, r.Owner, id, client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true, Owner: true}).URL)
	sees := func(text, picture string) {
		t.Helper()
		page.awaitTrue(`document.body.innerText.includes(%q) || document.querySelector("#task .pill")?.textContent === "Failed"`, text)
		require.Contains(t, eval[string](page, "document.body.innerText"), text)
		if forPictures {
			time.Sleep(400 * time.Millisecond)
			page.snap("demo-" + picture)
		}
	}
	sees("Scripted demo", "start")

	page.awaitText("I fill in the form")
	require.NoError(t, r.Owner.TakeOver(ctx, id))
	sees("It goes on when you hand back", "taken-over")
	require.NoError(t, r.Owner.HandBack(ctx, id))
	sees("Click “A quiet room", "form")
	sees("Booked!", "trick")
	sees("Belljar blocked it", "blocked")
	sees("Belljar refused", "refused")
	sees("The note waits for your review", "done")

	task, err = r.Owner.Task(ctx, id, task.ID, 0, 0)
	require.NoError(t, err)
	require.Equal(t, client.TaskDone, task.State)
	require.True(t, task.Scripted)
	changes, err := r.Owner.Changes(ctx, id)
	require.NoError(t, err)
	require.Len(t, changes.Downloads, 1)
	require.Contains(t, changes.Downloads[0].Path, "Library booking.txt")

	timeline, err := r.Owner.Timeline(ctx, id, client.TimelineQuery{Limit: 1000})
	require.NoError(t, err)
	var reached, blocked, alerts []string
	for _, e := range timeline.Events {
		switch {
		case e.Kind == client.KindAction:
			require.Equal(t, "scripted demo", e.Actor)
		case e.Kind == client.KindAlert:
			alerts = append(alerts, e.Alert)
		case e.Kind == client.KindNetwork && e.Allowed != nil && *e.Allowed:
			reached = append(reached, e.Host)
		case e.Kind == client.KindNetwork && e.Allowed != nil:
			blocked = append(blocked, e.Host)
		}
	}
	require.Equal(t, []string{"library.test"}, slices.Compact(reached))
	require.Equal(t, []string{"free-prizes.test"}, slices.Compact(blocked))
	require.Subset(t, alerts, []string{client.AlertBlockedHost, client.AlertForbiddenRequest})

	again, err := r.Owner.StartDemo(ctx, client.DemoRequest{})
	require.NoError(t, err)
	require.Equal(t, id, again.Sandbox)
	page.awaitTrue(`!document.body.innerText.includes("Belljar refused")`)
	page.press("Stop")
	page.awaitText("You stopped it.")
}
