package tasks

import (
	"context"

	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tasks/pipe"
)

// Script is a task whose steps are fixed, and that needs no model.
type Script struct {
	Prompt string
	Steps  int
	// Play acts through agent, whose token is an agent's for that one sandbox, and returns the task's result.
	Play func(ctx context.Context, agent *client.Client, report func(pipe.Report)) (string, error)
}

// Play is Start for a script.
func (r *Runner) Play(s *sandbox.Sandbox, script Script) (client.Task, error) {
	t := &task{actor: "scripted demo", textBytes: settings.TaskTextBytes.In(r.Settings.Latest()), view: client.Task{
		Prompt: script.Prompt, Model: "A script, not an AI", Scripted: true, MaxSteps: script.Steps,
	}}
	return r.begin(s, t, "Began a scripted task", func(life context.Context, token string) error {
		agent := client.New(r.URL, token)
		defer agent.Close()
		result, err := script.Play(life, agent, t.take)
		if err != nil {
			return ending{client.TaskFailed, err.Error()}
		}
		return ending{client.TaskDone, result}
	})
}
