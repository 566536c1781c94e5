package daemon

import (
	"context"

	"belljar/app/client"
	"belljar/app/demo"
	"belljar/app/sandbox"
	"belljar/app/tasks"
	"belljar/app/tokens"
)

func (d *daemon) openDemo(sandboxes *sandbox.Manager, store *tokens.Store, runner *tasks.Runner) *demo.Player {
	return &demo.Player{Options: demo.Options{
		Owner: func(ctx context.Context) (*client.Client, error) {
			return client.Connect(ctx, client.Options{Home: d.home.Dir()})
		},
		Find:  func(id string) (*sandbox.Sandbox, error) { return sandboxes.Find(store.Owner(), id) },
		Tasks: runner,
	}}
}
