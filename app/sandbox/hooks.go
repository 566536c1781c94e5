package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/machine"
)

// Hooks let another package take part in the life of every sandbox. Each may be
// nil. Stopping and Gone are called last to first, the others first to last.
type Hooks struct {
	// Admit checks, and may tidy, a create's grants before anything exists. Its
	// error may be read by an agent.
	Admit func(context.Context, *Grants) error
	// Opened is called when a sandbox is created, or found at the daemon's start,
	// before it is listed.
	Opened func(*Sandbox)
	// Booted runs after every boot, when the desktop is drawn but nobody can use
	// it yet. Its context is the sandbox's. An error kills the machine and
	// becomes the stop reason. Sandbox.Start says what the guest began from.
	Booted func(context.Context, *Sandbox, *machine.Machine) error
	// Suspending runs before a suspend that no alert caused. The guest runs, and no
	// caller is using it. An alert or a delete ends its context.
	Suspending func(context.Context, *Sandbox, *machine.Machine)
	// Resumed runs when a suspended guest runs again, before anybody can use it.
	Resumed func(context.Context, *Sandbox)
	// Stopping runs before every stop that was asked for: a restart, a resize, a
	// rollback, a delete, an expiry or a quit, unless the guest is saved to disk
	// and had settled. The guest runs, and no caller is using it. The sandbox's
	// context may have ended. It cannot prevent the stop.
	Stopping func(*Sandbox, *machine.Machine)
	// Settling runs before a checkpoint or a suspend, to catch up with a guest that
	// runs. It must return when its context ends, and reports whether it caught up.
	Settling func(context.Context, *Sandbox, *machine.Machine) bool
	// Copying writes into a checkpoint's folder what a copy's Booted must know, which
	// finds it in Sandbox.Origin. Its check runs once the guest has been copied, and
	// fails the checkpoint if what it wrote no longer holds.
	Copying func(s *Sandbox, dir string) (check func() error, err error)
	// Rewinding may refuse a rollback, before anything has changed.
	Rewinding func(*Sandbox) error
	// Gone is called once a sandbox is deleted, after its last lifecycle note.
	Gone func(*Sandbox)
	// Noted gets whatever is passed to Note, from any goroutine.
	Noted func(*Sandbox, client.TimelineEvent)
}

func (m *Manager) admitGrants(ctx context.Context, grants *Grants) error {
	for _, h := range m.hooks {
		if h.Admit == nil {
			continue
		}
		if err := h.Admit(ctx, grants); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) opened() {
	for _, h := range s.m.hooks {
		if h.Opened != nil {
			h.Opened(s)
		}
	}
}

// afterBoot needs the turn.
func (s *Sandbox) afterBoot(r *run) error {
	r.input = actions.NewDriver(r.guest, r.screen)
	if err := s.recall(r); err != nil {
		return err
	}
	for _, h := range s.m.hooks {
		if h.Booted == nil {
			continue
		}
		if err := h.Booted(s.life, s, r.machine); err != nil {
			return err
		}
	}
	if s.Start().Copy {
		if err := home.RemoveAll(s.Origin()); err != nil {
			return home.WriteFailure(err)
		}
	}
	return s.ended()
}

// settle needs the turn, and a guest that runs.
func (s *Sandbox) settle(ctx context.Context, r *run) (settled bool) {
	if s.life.Err() == nil { // A quit waits as a stop does.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, settleTimeout, fault.New(fault.GuestFailed, "It took more than %v.", settleTimeout))
		defer cancel()
	}
	settled = true
	for _, h := range slices.Backward(s.m.hooks) {
		if h.Settling != nil && !h.Settling(ctx, s, r.machine) {
			settled = false
		}
	}
	return settled
}

// flush has the guest write its files out, if it will.
func (s *Sandbox) flush(ctx context.Context, r *run) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	if err := r.machine.Flush(ctx); err != nil {
		s.log.Warn("the guest did not write its files out", "error", err)
	}
}

func (s *Sandbox) mayRewind() error {
	for _, h := range s.m.hooks {
		if h.Rewinding == nil {
			continue
		}
		if err := h.Rewinding(s); err != nil {
			return err
		}
	}
	return nil
}

// beforeSuspend needs the turn.
func (s *Sandbox) beforeSuspend(ctx context.Context, r *run) {
	for _, h := range s.m.hooks {
		if h.Suspending != nil {
			h.Suspending(ctx, s, r.machine)
		}
	}
}

func (s *Sandbox) wake(ctx context.Context, r *run) error {
	if err := r.machine.Resume(ctx); err != nil {
		return err
	}
	if err := s.payTakeover(r, s.record().TakenOver); err != nil {
		return errors.Join(err, r.machine.Pause(ctx))
	}
	for _, h := range s.m.hooks {
		if h.Resumed != nil {
			h.Resumed(ctx, s)
		}
	}
	return nil
}

// beforeStop needs the turn. When it returns no caller is using the guest, and
// one that was suspended runs again.
func (s *Sandbox) beforeStop(r *run, why error) {
	s.m.mu.Lock()
	r.endUses(why)
	suspended := r.suspended
	s.m.mu.Unlock()
	r.drain()
	if suspended {
		s.wakeToStop(r)
	}
	for _, h := range slices.Backward(s.m.hooks) {
		if h.Stopping != nil {
			h.Stopping(s, r.machine)
		}
	}
}

func (s *Sandbox) wakeToStop(r *run) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := r.machine.Resume(ctx); err != nil {
		s.log.Warn("cannot wake the guest before it stops", "error", err)
	}
}

func (s *Sandbox) afterDelete() {
	for _, h := range slices.Backward(s.m.hooks) {
		if h.Gone != nil {
			h.Gone(s)
		}
	}
}
