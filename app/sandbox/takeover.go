package sandbox

import (
	"context"
	"errors"
	"image"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/screen"
	"belljar/guest/wire"
)

const (
	// freezeTimeout is how long a guest has to freeze or thaw agents' commands.
	freezeTimeout = 10 * time.Second
	// freezeHeadStart is how long agents' calls go on so that their commands are
	// frozen first, and do not die with them.
	freezeHeadStart = 3 * time.Second
	// leaveTimeout bounds the wait for agents' calls, all ended, to return.
	leaveTimeout = 3 * time.Second
	// Before a hand-back the screen must be still for repaintQuiet. One that keeps
	// moving gets repaintTimeout, and the app as long to read its input.
	repaintQuiet   = 500 * time.Millisecond
	repaintTimeout = 4 * time.Second
)

// Untaken returns a context that ends when the next takeover begins, and has
// ended during one. What is seen before it ends may be recorded.
func (s *Sandbox) Untaken() context.Context {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.untaken
}

// shutOut returns a child of ctx that a takeover ends, and waits for. It needs m.mu.
func (s *Sandbox) shutOut(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := Within(ctx, s.untaken)
	if ctx.Err() != nil {
		return ctx, cancel
	}
	s.agentCalls.Add(1)
	return ctx, sync.OnceFunc(func() { cancel(); s.agentCalls.Add(-1) })
}

// followTakeover brings untaken in line with the record. It needs m.mu.
func (s *Sandbox) followTakeover() {
	if s.untaken == nil || !s.rec.TakenOver && s.untaken.Err() != nil {
		s.untaken, s.take = context.WithCancelCause(context.Background())
	}
	if s.rec.TakenOver {
		s.take(takenOverError(s.rec.Name))
	}
}

func takenOverError(name string) error {
	return fault.New(fault.TakenOver, "The owner has taken over sandbox %s.", name).
		WithHint("Wait until its taken_over is false, then look at the screen again.")
}

// TakeOver shuts agents out until HandBack, across restarts of the guest and of
// the daemon. If their commands cannot be frozen it fails, but they stay out.
func (s *Sandbox) TakeOver(ctx context.Context, actor string) error {
	// Agents must not be able to put it off by keeping the machine busy.
	late := time.AfterFunc(freezeHeadStart, func() { s.markTakenOver(actor, true) })
	defer late.Stop()
	return s.setDriver(context.WithoutCancel(ctx), actor, true, func(r *run) error {
		err := s.applyTakeover(r, true)
		s.markTakenOver(actor, true)
		for end := time.Now().Add(leaveTimeout); s.agentCalls.Load() > 0 && time.Now().Before(end); {
			time.Sleep(2 * time.Millisecond)
		}
		if use, err := s.Use(s.life); err == nil {
			defer use.Close()
			use.Input.ReleaseIfIdle(use.Context())
		}
		return err
	})
}

// HandBack ends a takeover, once the screen shows the last that the owner did.
func (s *Sandbox) HandBack(ctx context.Context, actor string) error {
	return s.setDriver(ctx, actor, false, func(r *run) error {
		if r != nil && s.record().TakenOver {
			r.repaintOwed = true
		}
		err := s.applyTakeover(r, false)
		if err == nil {
			s.markTakenOver(actor, false)
		}
		return err
	})
}

// setDriver does not wait out a boot while nothing of an agent's runs. It does wait
// out a restore, which brings agents' commands back, and the start of the sandbox's own.
func (s *Sandbox) setDriver(ctx context.Context, actor string, taken bool, step func(*run) error) error {
	if s.booting() {
		if s.markTakenOver(actor, taken); s.booting() && !s.Start().Memory && !s.Start().Launched {
			return nil
		}
	}
	return s.transition(ctx, func() error { return step(s.running()) })
}

func (s *Sandbox) markTakenOver(actor string, taken bool) {
	s.marking.Lock()
	defer s.marking.Unlock()
	if s.record().TakenOver == taken {
		return
	}
	s.note(func(r *record) { r.TakenOver = taken }, func() { s.followTakeover(); s.idle = 0 })
	summary := map[bool]string{true: "Took over", false: "Handed back"}[taken]
	s.Note(client.TimelineEvent{Kind: client.KindTakeover, Actor: actor, Summary: summary})
}

// applyTakeover tells a guest that runs, and leaves one that is suspended to
// wake. It needs the turn.
func (s *Sandbox) applyTakeover(r *run, taken bool) error {
	if r == nil || r.over() {
		return nil
	}
	if r.takeoverOwed = true; s.View().Suspended {
		return nil
	}
	return s.payTakeover(r, taken)
}

// payTakeover needs the turn, and a guest that runs.
func (s *Sandbox) payTakeover(r *run, taken bool) error {
	if !r.takeoverOwed {
		return nil
	}
	if !taken && r.repaintOwed {
		s.awaitRepaint(r)
	}
	ctx, cancel := context.WithTimeout(s.life, freezeTimeout)
	defer cancel()
	var err error
	if !taken && r.pasted.Load() {
		err = r.guest.SetClipboard(ctx, "")
		r.pasted.Store(err != nil)
	}
	if err == nil {
		err = r.guest.Freeze(ctx, taken)
	}
	if r.takeoverOwed = err != nil; err == nil {
		r.repaintOwed = false
		return nil
	}
	detail := map[bool]string{
		true:  "Agents are shut out, but the sandbox did not freeze their commands, which may see what you type.",
		false: "The sandbox did not answer, so it is still taken over.",
	}[taken]
	return fault.New(fault.GuestFailed, "%s", detail).WithHint("Try again, or restart the sandbox.").WithCause(err)
}

// awaitRepaint lets text that the owner has just erased leave the screen. It comes
// before the thaw, as agents' commands can see the screen too. A desktop that is
// stuck must not make the takeover endless, so a failure is only logged.
func (s *Sandbox) awaitRepaint(r *run) {
	if r.machine.Headless() {
		return
	}
	reading, cancel := context.WithTimeout(s.life, repaintTimeout)
	defer cancel()
	unread := r.input.Send(reading, []wire.Input{{Kind: wire.InputSync}})

	drawing, cancel := context.WithTimeout(s.life, repaintTimeout+repaintQuiet)
	defer cancel()
	_, undrawn := r.screen.Screenshot(drawing, screen.Options{Region: image.Rect(0, 0, 1, 1), Settle: repaintQuiet, Timeout: repaintTimeout})
	if err := errors.Join(unread, undrawn); err != nil {
		s.log.Warn("the screen did not catch up before a hand-back", "error", err)
	}
}

// Pasting comes before text is put on the clipboard. During a takeover that may
// be a password, so the clipboard is then emptied when the owner hands back.
func (u *Use) Pasting() {
	if u.sandbox.Untaken().Err() != nil {
		u.run.pasted.Store(true)
	}
}
