// Package demo shows what Belljar is for. A scripted agent with an agent's token
// uses a sandbox through the API, and meets the same guards as any other.
package demo

import (
	"context"
	"fmt"
	"sync"

	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/app/tasks"
	"belljar/app/tasks/pipe"
)

// Options are what a Player needs.
type Options struct {
	// Owner returns a client with the owner's token, which sets the scene as a person would.
	Owner func(context.Context) (*client.Client, error)
	Find  func(id string) (*sandbox.Sandbox, error)
	Tasks *tasks.Runner
}

// Player plays the demo, in the same sandbox for as long as that lasts.
type Player struct {
	Options
	mu      sync.Mutex
	sandbox string
	// network is nil until the first demo.
	network *client.Network
}

// Start returns at once, with the demo that is playing already if there is one.
func (p *Player) Start(ctx context.Context, req client.DemoRequest) (client.Task, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	owner, err := p.Owner(ctx)
	if err != nil {
		return client.Task{}, err
	}
	defer owner.Close()
	s, made, err := p.stage(ctx, owner)
	if err != nil {
		return client.Task{}, err
	}
	for _, task := range p.Tasks.List(s) {
		if task.Scripted && task.State == client.TaskRunning {
			return task, nil
		}
	}
	task, err := p.Tasks.Play(s, tasks.Script{Prompt: prompt, Steps: len(scenes), Play: func(ctx context.Context, agent *client.Client, report func(pipe.Report)) (string, error) {
		return result, (&actor{Client: agent, sandbox: s.ID(), report: report, quick: req.Quick}).play(ctx)
	}})
	if err != nil && made {
		_ = owner.Delete(context.WithoutCancel(ctx), s.ID()) // The first error is the one to tell.
	}
	return task, err
}

// stage returns the demo's sandbox, awake or on its way.
func (p *Player) stage(ctx context.Context, owner *client.Client) (s *sandbox.Sandbox, made bool, err error) {
	if p.network == nil {
		if p.network, err = serveSite(); err != nil {
			return nil, false, err
		}
	}
	if s, err = p.Find(p.sandbox); err == nil {
		view, err := owner.SetNetwork(ctx, p.sandbox, *p.network)
		if err == nil && (view.Suspended || view.Phase == client.Stopped) {
			_, err = owner.Resume(ctx, p.sandbox)
		}
		return s, false, err
	}
	req := client.CreateRequest{
		Name: "demo", Image: "linux", On: "local", Persistent: new(false),
		Profile: client.ProfileOffline, Network: p.network, Secrets: []string{}, Folders: []client.Folder{},
	}
	for n := 2; ; n++ {
		view, err := owner.CreateAsync(ctx, req)
		if client.IsCode(err, client.CodeExists) {
			req.Name = fmt.Sprint("demo-", n)
			continue
		}
		if err != nil {
			return nil, false, err
		}
		p.sandbox = view.ID
		s, err = p.Find(view.ID)
		return s, true, err
	}
}
