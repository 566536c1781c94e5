package sandbox

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/machine"
	"belljar/app/screen"
)

// run is one boot of a sandbox.
type run struct {
	machine *machine.Machine
	guest   *guestlink.Link
	screen  *screen.Mirror
	input   *actions.Driver
	uses    atomic.Int64
	// started is how the machine started.
	started string
	// pasted is set while the clipboard may hold text from a takeover.
	pasted atomic.Bool
	// takeoverOwed is set while the guest may not know who drives. The turn guards it.
	takeoverOwed bool
	// repaintOwed is set while the screen may lag behind the end of a takeover. The turn guards it.
	repaintOwed bool

	// The rest is guarded by the manager's mu.

	// usable ends, with the reason, when the machine is suspended or stops.
	usable    context.Context
	endUses   context.CancelCauseFunc
	suspended bool
	commands  background
}

func newRun(m *machine.Machine) *run {
	r := &run{machine: m, guest: m.Guest(), screen: m.Screen()}
	r.beginUses()
	return r
}

func (r *run) beginUses() { r.usable, r.endUses = context.WithCancelCause(context.Background()) }

// drain gives calls that were just ended a moment to let go of keys and kill
// their commands, while the guest can still hear them.
func (r *run) drain() {
	for end := time.Now().Add(2 * time.Second); r.uses.Load() > 0 && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
}

// Use is a hold on a ready machine. While one is open, the sandbox is not idle.
type Use struct {
	Machine *machine.Machine
	Input   *actions.Driver

	sandbox *Sandbox
	run     *run
	ctx     context.Context
	close   func()
}

// Use returns the sandbox's machine. The error is not_ready while it boots, is
// suspended or was stopped, and guest_failed after it failed. Close the Use.
func (s *Sandbox) Use(ctx context.Context) (*Use, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.idle = 0
	if err := s.notUsable(); err != nil {
		return nil, err
	}
	r := s.run
	r.uses.Add(1)
	ctx, cancel := Within(ctx, r.usable)
	return &Use{Machine: r.machine, Input: r.input, sandbox: s, run: r, ctx: ctx, close: sync.OnceFunc(func() {
		cancel()
		s.touch()
		r.uses.Add(-1)
	})}, nil
}

// Context ends when the one given to Use does, and when the sandbox is
// suspended, stops or is deleted. Its cause says which.
func (u *Use) Context() context.Context { return u.ctx }

// Explain returns why the Use was cut short if it was, and otherwise err. A call
// to the guest that fails then knows only that its stream broke.
func (u *Use) Explain(err error) error {
	if err != nil && u.ctx.Err() != nil {
		return context.Cause(u.ctx)
	}
	return err
}

// Close is safe to repeat.
func (u *Use) Close() { u.close() }

// notUsable needs m.mu.
func (s *Sandbox) notUsable() error {
	switch {
	case s.life.Err() != nil:
		return s.ended()
	case s.run != nil:
		return context.Cause(s.run.usable)
	case s.phase == client.Ready, s.savedByQuit():
		return suspendedError(s.rec.Name)
	case s.phase == client.Stopped:
		return stoppedError(s.rec.Name, s.rec.StopReason, s.failure != nil)
	}
	return bootingError(s.rec.Name)
}

func stoppedError(name, reason string, failed bool) error {
	code := fault.NotReady
	if failed {
		code = fault.GuestFailed
	}
	return fault.New(code, "Sandbox %s is stopped. %s", name, reason).WithHint("`belljar resume %s` starts it again.", name)
}

func bootingError(name string) error {
	return fault.New(fault.NotReady, "Sandbox %s is still starting.", name).WithHint("Wait until its phase is ready.")
}
