//go:build guest && linux

package tasks

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/tasks/scripted"
)

func (d desk) firstTaskMakesTheSandbox(t *testing.T) string {
	server := scripted.Start(t, client.VendorAnthropic, turn{Say: "I will \x1b[2Jask\n\nthe shell.", Bash: "echo $((6*7))-$(whoami)"}, turn{Say: "It is 42."})
	stdout, stderr, status := d.belljar(t, "", "task", "--base-url", server.URL+"/", "--profile", "offline", "What is 6 times 7?")
	t.Log(stderr)
	require.Zero(t, status)
	require.Equal(t, "It is 42.\n", stdout)
	require.Contains(t, stderr, `1. I will \x1b[2Jask the shell. [bash: command`)
	require.Contains(t, server.Requests()[1].Body, "42-user")
	list, err := d.Owner.List(t.Context())
	require.NoError(t, err)
	require.Len(t, list.Sandboxes, 1)
	return list.Sandboxes[0].ID
}

func (d desk) works(t *testing.T) {
	for _, req := range []client.TaskRequest{
		{Vendor: client.VendorAnthropic}, {Vendor: client.VendorAnthropic, Model: "claude-sonnet-4-6"}, {Vendor: client.VendorAnthropic, Model: "claude-haiku-4-5"},
		{Vendor: client.VendorOpenAI}, {Vendor: client.VendorOpenAI, Model: "computer-use-preview"}, {Vendor: client.VendorGemini},
	} {
		t.Run(cmp.Or(req.Model, string(req.Vendor)), func(t *testing.T) {
			middle := client.Point{X: 640, Y: 400}
			click := middle
			if req.Vendor == client.VendorGemini {
				click = client.Point{X: 500, Y: 500}
			}
			task, server := d.start(t, req,
				turn{Say: "First.", Type: "Łódź "}, turn{Click: &client.Point{X: 9000, Y: 9000}}, turn{Type: "京都\n"}, turn{Click: &click}, turn{Say: "Typed."})
			task, _ = d.finish(t, task)
			require.Equal(t, []any{client.TaskDone, "Typed.", 5, 5 * scripted.Tokens}, []any{task.State, task.Result, task.StepCount, task.Tokens})
			require.Equal(t, "Łódź 京都\n", d.typed(t))
			at, err := d.Owner.Cursor(t.Context(), d.id)
			require.NoError(t, err)
			require.Equal(t, middle, *at)
			require.Equal(t, "First.", task.Steps[0].Text)
			require.Equal(t, `type: text "Łódź "`, task.Steps[0].Actions[0])
			require.NotEmpty(t, task.Steps[1].Problem, "a click off the screen is told to the model, which goes on")
			requests := server.Requests()
			for _, request := range requests {
				require.True(t, request.Screenshots >= 1 && request.Screenshots <= 3, "%d screenshots", request.Screenshots)
			}
			require.Contains(t, requests[4].Body, "An older screenshot was here")
		})
	}
	page, err := d.Owner.Timeline(t.Context(), d.id, client.TimelineQuery{Kinds: []string{client.KindAction}, Newest: true, Limit: 1})
	require.NoError(t, err)
	require.Equal(t, "built-in agent", page.Events[0].Actor)
}

func (d desk) outlastsTrouble(t *testing.T) {
	for _, vendor := range client.Vendors {
		t.Run(string(vendor), func(t *testing.T) {
			var limited, retried time.Time
			task, server := d.start(t, client.TaskRequest{Vendor: vendor},
				turn{Drop: true, Type: "half\n"},
				turn{Status: 529, Code: "overloaded_error", RetryAfter: "0.3"},
				turn{CutOff: true, Type: "cut\n"},
				turn{Status: http.StatusTooManyRequests, Code: "rate_limit_error", RetryAfter: "1.5", Before: func() { limited = time.Now() }},
				turn{Type: "once\n", Before: func() { retried = time.Now() }},
				turn{Say: "Done."})
			task, waited := d.finish(t, task)
			require.Equal(t, client.TaskDone, task.State, task.Result)
			require.Equal(t, "once\n", d.typed(t))
			require.Contains(t, waited, "rate limit")
			require.Contains(t, server.Requests()[3].Body, "was cut off")
			require.GreaterOrEqual(t, retried.Sub(limited), 1500*time.Millisecond)
		})
	}
}

func (d desk) ends(t *testing.T) {
	d.Set(t, "tasks.retries", 1)
	click, cut := turn{Click: &client.Point{X: 500, Y: 400}}, turn{CutOff: true}
	busy := turn{Status: http.StatusServiceUnavailable, RetryAfter: "0.01"}
	for _, vendor := range client.Vendors {
		for _, c := range []struct {
			req           client.TaskRequest
			script        []turn
			state, result string
		}{
			{client.TaskRequest{MaxSteps: 2}, []turn{click, click}, client.TaskLimited, "2 steps"},
			{client.TaskRequest{MaxTokens: scripted.Tokens}, []turn{click}, client.TaskLimited, "1100 tokens"},
			{script: []turn{{Refuse: true, Say: "SAFETY first.", Type: "refused\n"}}, state: client.TaskRefused, result: "refused: SAFETY"},
			{script: []turn{cut, cut, cut}, state: client.TaskFailed, result: "tasks.reply_tokens"},
			{script: []turn{busy, busy}, state: client.TaskFailed, result: "overloaded"},
			{script: []turn{{Status: http.StatusUnauthorized, Say: "Bad key " + scripted.Key}}, state: client.TaskFailed, result: "Bad key [the key]"},
			{script: []turn{{Status: http.StatusTooManyRequests, RetryAfter: "86400"}}, state: client.TaskFailed, result: "rate limit"},
		} {
			t.Run(string(vendor)+" "+c.result, func(t *testing.T) {
				c.req.Vendor = vendor
				task, _ := d.start(t, c.req, c.script...)
				task, _ = d.finish(t, task)
				require.Equal(t, c.state, task.State, task.Result)
				require.Contains(t, task.Result, c.result)
			})
		}
	}
	task, _ := d.start(t, client.TaskRequest{Vendor: client.VendorOpenAI}, turn{Status: http.StatusTooManyRequests, Code: "insufficient_quota", Say: "No credit."})
	task, _ = d.finish(t, task)
	require.Contains(t, task.Result, "No credit.")
	require.Empty(t, d.typed(t))
}

func (d desk) asksAboutSafety(t *testing.T) {
	pending := func() []client.Approval {
		list, err := d.Owner.Approvals(t.Context())
		require.NoError(t, err)
		return list.Approvals
	}
	risky := turn{Type: "checked\n", Safety: "It looks like a purchase."}
	for _, vendor := range []client.Vendor{client.VendorOpenAI, client.VendorGemini} {
		task, _ := d.start(t, client.TaskRequest{Vendor: vendor}, risky, risky)
		for _, allow := range []bool{true, false} {
			eventually(t, "the question", func() bool { return len(pending()) == 1 })
			require.Contains(t, d.read(t, task).Waiting, "safety check")
			require.Equal(t, map[bool]string{false: "checked\n"}[allow], d.typed(t))
			question := pending()[0]
			require.Contains(t, question.Subject+question.Reason, risky.Safety)
			_, err := d.Owner.Answer(t.Context(), question.ID, client.Answer{Allow: allow})
			require.NoError(t, err)
		}
		task, _ = d.finish(t, task)
		require.Equal(t, client.TaskRefused, task.State, task.Result)
		require.Empty(t, d.typed(t))
	}
	d.start(t, client.TaskRequest{Vendor: client.VendorOpenAI}, risky)
	eventually(t, "the question", func() bool { return len(pending()) == 1 })
	stdout, _, _ := d.belljar(t, "", "task", "stop")
	require.Contains(t, stdout, "stopped")
	eventually(t, "the question to go", func() bool { return len(pending()) == 0 })
}

func (d desk) waitsThroughATakeover(t *testing.T) {
	for i, vendor := range client.Vendors {
		task, server, release := d.startHeld(t, vendor, turn{Type: "stale\n"}, turn{Type: "fresh\n"}, turn{Say: "Done."})
		require.NoError(t, d.Owner.TakeOver(t.Context(), d.id))
		// In the first round, all of the takeover falls within one reply.
		if i > 0 {
			release()
			eventually(t, "the wait", func() bool { return strings.Contains(d.read(t, task).Waiting, "You are driving") })
			require.Len(t, server.Requests(), 1)
		}
		require.NoError(t, d.Owner.HandBack(t.Context(), d.id))
		release()
		task, _ = d.finish(t, task)
		require.Equal(t, client.TaskDone, task.State, task.Result)
		require.Equal(t, "fresh\n", d.typed(t))
		require.Equal(t, 2, server.Requests()[1].Screenshots)
	}
}
