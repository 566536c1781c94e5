package sandbox

import (
	"context"
	"time"

	"belljar/app/actions"
)

// Whatever must be set up in a guest, or saved from it, goes in one of the two
// functions here. Both run with the sandbox's turn held.

// afterBoot runs after every boot, when the desktop is drawn but nobody can use
// it yet. An error kills the machine and becomes the stop reason.
func (s *Sandbox) afterBoot(r *run) error {
	r.input = actions.NewDriver(r.machine.Guest(), r.machine.Screen())
	return s.ended()
}

// beforeStop runs before every stop that was asked for: a restart, a resize, a
// delete, an expiry or a quit. When it returns no caller is using the guest,
// and one that was suspended runs again. It cannot prevent the stop.
func (s *Sandbox) beforeStop(r *run, why error) {
	s.m.mu.Lock()
	r.endUses(why)
	suspended := r.suspended
	s.m.mu.Unlock()
	r.drain()
	if !suspended {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := r.machine.Resume(ctx); err != nil {
		s.log.Warn("cannot wake the guest before it stops", "error", err)
	}
}
