//go:build guest

package viewer

import (
	"context"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
	"belljar/e2e/tasks/scripted"
)

func TestATasksStepsAndStop(t *testing.T) {
	rig.NeedTask(t)
	_, err := daemon.Owner.SetModelKey(t.Context(), client.VendorAnthropic, scripted.Key)
	require.NoError(t, err)
	start := func(prompt string, script ...scripted.Turn) *client.Task {
		task, err := daemon.Owner.StartTask(t.Context(), shared(t), client.TaskRequest{Prompt: prompt, BaseURL: scripted.Start(t, client.VendorAnthropic, script...).URL})
		require.NoError(t, err)
		return task
	}
	page := openTab(t, newLink(t, daemon.Owner, shared(t), client.ViewerLinkRequest{Owner: true}).URL)
	page.awaitDesktop()
	asked, reached := context.WithTimeout(t.Context(), patience)
	defer reached()
	task := start("Book a table for two on Friday, at the place that we liked.",
		scripted.Turn{Say: "I will start with the <b>desktop</b>.", Click: &client.Point{X: 900, Y: 20}},
		scripted.Turn{Say: "The form is further down.", Click: &client.Point{X: 640, Y: 2000}},
		scripted.Turn{Bash: "date"},
		scripted.Turn{Before: func() { reached(); <-t.Context().Done() }})
	<-asked.Done()
	for _, text := range []string{"I will start with the <b>desktop</b>.", "left click: coordinate [900,20]", "step 3 of 100"} {
		page.awaitText(text)
	}
	page.snap("task-working")
	page.resize(600, 800, 1)
	page.snap("task-narrow")
	page.resize(1340, 920, 1)

	err = daemon.Owner.SetScreen(t.Context(), shared(t), client.Screen{Width: 1024, Height: 768})
	require.True(t, client.IsCode(err, client.CodeConflict), "the model was told one size: %v", err)

	// The keyboard reaches Stop before the desktop, which would keep it.
	eval[bool](page, `!document.querySelector("#takeover button").focus()`)
	page.do(chromedp.KeyEvent("\t\r"))
	page.awaitText("You stopped it.")
	task, err = daemon.Owner.Task(t.Context(), shared(t), task.ID, 0, 0)
	require.NoError(t, err)
	require.Equal(t, client.TaskStopped, task.State)

	start("What day is it?", scripted.Turn{Say: "The shell knows.", Bash: "date"}, scripted.Turn{Say: "It is Friday."})
	page.awaitText("It is Friday.")
	page.awaitTrue(`document.querySelector("#task .pill").textContent === "Done" && !document.body.innerText.includes("Book a table")`)
	page.snap("task-done")
	page.press("Close the task's steps")
	page.awaitTrue(`document.querySelector("#task").hidden`)

	other := view(t, everyGrant)
	require.NotContains(t, eval[string](other, "document.body.textContent"), "Friday", "only the owner's link has the steps")
}
