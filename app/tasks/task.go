package tasks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
	"belljar/app/tasks/pipe"
)

// maxActions bounds the lines of one step.
const maxActions = 50

// ending is how a task ended.
type ending struct{ state, result string }

func (e ending) Error() string { return e.result }

type task struct {
	runner    *Runner
	sandbox   *sandbox.Sandbox
	textBytes int
	// actor is the name under which its actions stand in the timeline.
	actor string
	// end stops it for a reason; done is closed when it has stopped.
	end  context.CancelCauseFunc
	done chan struct{}

	// The rest is guarded by runner.mu.
	key  string
	view client.Task
	// revisions has, for each step, the revision at which it last changed.
	revisions []int
}

// touch needs runner.mu.
func (t *task) touch() {
	t.view.Revision++
	close(t.runner.changed)
	t.runner.changed = make(chan struct{})
}

// since needs runner.mu.
func (t *task) since(revision int) client.Task {
	view := t.view
	view.Steps = []client.TaskStep{}
	for i, step := range t.view.Steps {
		if t.revisions[i] > revision {
			view.Steps = append(view.Steps, step)
		}
	}
	return view
}

func (t *task) stop(why string) {
	t.end(ending{client.TaskStopped, why})
	<-t.done
}

func (t *task) run(life context.Context, summary string, do work) {
	defer close(t.done)
	t.note(summary)
	token, revoke := t.runner.Tokens.Lend(t.actor, t.sandbox.ID())
	t.end(do(life, token))
	revoke()

	end, ok := errors.AsType[ending](context.Cause(life))
	if !ok {
		end = ending{client.TaskFailed, fault.From(context.Cause(life)).Detail}
	}
	if t.sandbox.Context().Err() == nil {
		t.note("Its task ended: " + end.state)
	}
	t.runner.mu.Lock()
	defer t.runner.mu.Unlock()
	t.view.State, t.view.Result, t.view.Waiting, t.view.EndedAt = end.state, t.clean(end.result), "", new(time.Now().UTC())
	t.key = ""
	t.touch()
}

func (t *task) note(summary string) {
	t.sandbox.Note(client.TimelineEvent{Kind: client.KindLifecycle, Actor: t.actor, Summary: summary})
}

func (t *task) take(report pipe.Report) {
	t.runner.mu.Lock()
	defer t.runner.mu.Unlock()
	t.view.Tokens, t.view.Waiting = report.Tokens, t.clean(report.Waiting)
	t.touch()
	step := report.Step
	if step == nil {
		return
	}
	step.Text, step.Problem = t.clean(step.Text), t.clean(step.Problem)
	if more := len(step.Actions) - maxActions; more > 0 {
		step.Actions = append(step.Actions[:maxActions], fmt.Sprintf("and %d more", more))
	}
	for i, action := range step.Actions {
		step.Actions[i] = cut(t.clean(action), 300)
	}
	if step.Number > t.view.StepCount {
		t.view.Steps, t.revisions = append(t.view.Steps, *step), append(t.revisions, 0)
		t.view.StepCount++
	}
	last := t.view.StepCount - 1
	t.view.Steps[last], t.revisions[last] = *step, t.view.Revision
}

// clean takes out the key, which a vendor's error may quote. It needs runner.mu.
func (t *task) clean(text string) string {
	if t.key != "" {
		text = strings.ReplaceAll(text, t.key, "[the key]")
	}
	return cut(text, t.textBytes)
}

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
