// Package halt is the switch behind "Stop all agents". It holds until the owner
// turns it back, whatever becomes of the daemon.
package halt

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync"

	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/sandbox"
	"belljar/app/tasks"
	"belljar/app/tokens"
)

const version = 1

// record is on disk for as long as agents are stopped.
type record struct {
	Version int `json:"version"`
	// Taken are the IDs of the sandboxes that the stop took over, and so hands back.
	Taken []string `json:"taken"`
}

var errStopped = fault.New(fault.Forbidden, "The owner has stopped all agents.").
	WithHint("Nothing can be done until the owner chooses “Let agents work again” in Belljar.")

// Options are what a Switch works with.
type Options struct {
	Path      string
	Sandboxes *sandbox.Manager
	Tasks     *tasks.Runner
	Events    *events.Bus
	Owner     *tokens.Caller
	Log       *slog.Logger
}

// Switch says whether agents may work.
type Switch struct {
	Options

	// turning orders Stop and Release, and guards taken.
	turning sync.Mutex
	taken   []string

	mu      sync.Mutex
	working context.Context
	stop    context.CancelCauseFunc
}

// Open finds the switch as it was left. A file that cannot be read means stopped.
func Open(options Options) *Switch {
	s := &Switch{Options: options}
	s.working, s.stop = context.WithCancelCause(context.Background())
	var stored record
	err := home.ReadJSON(s.Path, version, &stored)
	if errors.Is(err, fs.ErrNotExist) {
		return s
	}
	if err != nil {
		s.Log.Warn("agents stay stopped, as the record of that cannot be read", "error", err)
	}
	s.taken = stored.Taken
	s.stop(errStopped)
	return s
}

// Working returns a context that ends when agents are stopped, and has ended while they are.
func (s *Switch) Working() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.working
}

// Stopped reports whether agents are stopped.
func (s *Switch) Stopped() bool { return s.Working().Err() != nil }

func (s *Switch) set(stopped bool) {
	s.mu.Lock()
	if stopped {
		s.stop(errStopped)
	} else if s.working.Err() != nil {
		s.working, s.stop = context.WithCancelCause(context.Background())
	}
	s.mu.Unlock()
	s.Events.Publish(client.Event{Type: client.EventAgents}, tokens.IsOwner)
}

// Stop shuts agents out, ends the built-in agent's tasks, and takes every sandbox
// over, which freezes agents' commands. Agents stay out even if it fails.
func (s *Switch) Stop(ctx context.Context) error {
	s.set(true) // This waits for no guest.
	s.turning.Lock()
	defer s.turning.Unlock()
	s.set(true)
	var ids []string
	for _, view := range s.Sandboxes.List(s.Owner, nil).Sandboxes {
		if ids = append(ids, view.ID); !view.TakenOver && !slices.Contains(s.taken, view.ID) {
			s.taken = append(s.taken, view.ID)
		}
	}
	unsaved := home.WriteJSON(s.Path, record{version, s.taken})
	err := s.each(ids, func(box *sandbox.Sandbox) error {
		box.Note(client.TimelineEvent{Kind: client.KindTakeover, Actor: s.Owner.Name, Summary: "Stopped all agents"})
		for _, task := range s.Tasks.List(box) {
			if task.State == client.TaskRunning {
				_, _ = s.Tasks.Stop(box, task.ID) // It fails only for a task that is gone.
			}
		}
		return box.TakeOver(ctx, s.Owner.Name)
	})
	if unsaved != nil {
		return fault.New(fault.Unavailable, "Agents are stopped, but only until Belljar restarts. %s", home.WriteFailure(unsaved).Detail).WithCause(unsaved)
	}
	return err
}

// Release lets agents work again. A sandbox that was taken over before the stop stays so.
func (s *Switch) Release(ctx context.Context) error {
	s.turning.Lock()
	defer s.turning.Unlock()
	if err := home.Remove(s.Path); err != nil {
		return home.WriteFailure(err)
	}
	s.set(false)
	taken := s.taken
	s.taken = nil
	return s.each(taken, func(box *sandbox.Sandbox) error { return box.HandBack(context.WithoutCancel(ctx), s.Owner.Name) })
}

// each works on all at once, so that one stuck guest holds up no other.
func (s *Switch) each(ids []string, do func(*sandbox.Sandbox) error) error {
	failures := make([]error, len(ids))
	var work sync.WaitGroup
	for i, id := range ids {
		work.Go(func() {
			box, err := s.Sandboxes.Find(s.Owner, id)
			if err != nil {
				return // It has been deleted.
			}
			if err := do(box); err != nil && box.Context().Err() == nil {
				f := fault.From(err)
				failures[i] = fault.New(f.Code, "Sandbox %s: %s", box.View().Name, f.Detail).WithHint("%s", f.Hint).WithCause(err)
			}
		})
	}
	work.Wait()
	return errors.Join(failures...)
}
