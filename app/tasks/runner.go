// Package tasks runs the built-in agent: one belljar-task process for each task,
// which holds a vendor's key and an agent's token for one sandbox.
package tasks

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
	"belljar/app/secrets"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// Options are what a Runner needs.
type Options struct {
	Keys     *secrets.Keys
	Tokens   *tokens.Store
	Settings *settings.Source
	// Program returns the path of belljar-task.
	Program func() (string, error)
	// URL is the daemon's own.
	URL string
}

// Runner has the tasks of every sandbox, for as long as that and the daemon last.
type Runner struct {
	Options
	work sync.WaitGroup

	mu sync.Mutex
	// tasks are by sandbox, oldest first. Only the last can be running.
	tasks map[string][]*task
	// changed is closed, and replaced, when any task changes.
	changed chan struct{}
}

// New returns a runner without tasks.
func New(options Options) *Runner {
	return &Runner{Options: options, tasks: map[string][]*task{}, changed: make(chan struct{})}
}

// Hooks drop the tasks of a deleted sandbox.
func (r *Runner) Hooks() sandbox.Hooks {
	return sandbox.Hooks{Gone: func(s *sandbox.Sandbox) {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.tasks, s.ID())
	}}
}

// Wait returns when every process has ended, as each does with its sandbox.
func (r *Runner) Wait() { r.work.Wait() }

// Start returns at once. The task waits for a sandbox that is still starting.
func (r *Runner) Start(ctx context.Context, s *sandbox.Sandbox, req client.TaskRequest) (client.Task, error) {
	config, err := r.Settings.Current()
	if err != nil {
		return client.Task{}, err
	}
	order, err := r.order(ctx, req, config)
	if err != nil {
		return client.Task{}, err
	}
	program, err := r.Program()
	if err != nil {
		return client.Task{}, err
	}
	t := &task{actor: "built-in agent", key: order.Key, textBytes: settings.TaskTextBytes.In(config), view: client.Task{
		Prompt: order.Prompt, Vendor: order.Vendor, Model: order.Model, MaxSteps: order.MaxSteps, MaxTokens: order.MaxTokens,
	}}
	// The prompt and the model's words stay out of the timeline, as typed text does.
	return r.begin(s, t, fmt.Sprintf("Began a task with %s's %s", order.Vendor, order.Model), func(life context.Context, token string) error {
		order.Sandbox, order.Token = s.ID(), token
		return t.supervise(life, program, order)
	})
}

// work does a task with a token for its sandbox, and returns how that ended.
type work func(life context.Context, token string) error

// begin makes t the sandbox's running task.
func (r *Runner) begin(s *sandbox.Sandbox, t *task, summary string, do work) (client.Task, error) {
	if view := s.View(); view.Phase == client.Stopped || view.Suspended {
		return client.Task{}, fault.New(fault.NotReady, "Sandbox %s is not running.", view.Name).WithHint("`belljar resume %s` starts it.", view.Name)
	}
	t.runner, t.sandbox, t.done = r, s, make(chan struct{})
	t.view.ID, t.view.Sandbox = "task_"+strings.ToLower(rand.Text()[:16]), s.ID()
	t.view.State, t.view.StartedAt = client.TaskRunning, time.Now().UTC()

	r.mu.Lock()
	defer r.mu.Unlock()
	if s.Context().Err() != nil {
		return client.Task{}, context.Cause(s.Context())
	}
	kept := r.tasks[s.ID()]
	if len(kept) > 0 && kept[len(kept)-1].view.State == client.TaskRunning {
		return client.Task{}, fault.New(fault.Conflict, "A task is already running in this sandbox.").WithHint("Wait for it, or end it with `belljar task stop`.")
	}
	r.tasks[s.ID()] = append(slices.Clone(kept[max(0, len(kept)+1-settings.TasksKept.In(r.Settings.Latest())):]), t)
	life, end := context.WithCancelCause(s.Context())
	t.end = end
	t.touch()
	r.work.Go(func() { t.run(life, summary, do) })
	return t.since(0), nil
}

// List returns a sandbox's tasks without their steps.
func (r *Runner) List(s *sandbox.Sandbox) []client.Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := []client.Task{}
	for _, t := range r.tasks[s.ID()] {
		list = append(list, t.since(t.view.Revision))
	}
	return list
}

func (r *Runner) find(s *sandbox.Sandbox, id string) (*task, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.tasks[s.ID()] {
		if t.view.ID == id {
			return t, nil
		}
	}
	return nil, fault.New(fault.NotFound, "The sandbox has no task %.80q.", id).WithHint("`belljar task ls` lists them. None outlasts the daemon.")
}

// Await returns a task once it has changed after a revision or has ended, or as it is when ctx ends.
func (r *Runner) Await(ctx context.Context, s *sandbox.Sandbox, id string, after int) (client.Task, error) {
	t, err := r.find(s, id)
	if err != nil {
		return client.Task{}, err
	}
	for {
		r.mu.Lock()
		view, changed := t.since(after), r.changed
		r.mu.Unlock()
		if view.Revision > after || view.State != client.TaskRunning || ctx.Err() != nil {
			return view, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Follow passes every change of a sandbox's newest task to send, until ctx ends.
func (r *Runner) Follow(ctx context.Context, s *sandbox.Sandbox, send func(client.Task)) {
	for sent := (client.Task{}); ctx.Err() == nil; {
		var view client.Task
		r.mu.Lock()
		if kept := r.tasks[s.ID()]; len(kept) > 0 {
			newest := kept[len(kept)-1]
			if newest.view.ID != sent.ID {
				sent = client.Task{}
			}
			view = newest.since(sent.Revision)
		}
		changed := r.changed
		r.mu.Unlock()
		if view.Revision > sent.Revision {
			send(view)
			sent = view
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Stop returns once the task's process and token are gone.
func (r *Runner) Stop(s *sandbox.Sandbox, id string) (client.Task, error) {
	t, err := r.find(s, id)
	if err != nil {
		return client.Task{}, err
	}
	t.stop("You stopped it.")
	r.mu.Lock()
	defer r.mu.Unlock()
	return t.since(0), nil
}
