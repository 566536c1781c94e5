package sandbox

import (
	"cmp"
	"context"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
)

const (
	// controlTimeout bounds a pause or a resume.
	controlTimeout = 30 * time.Second
	// shutdownTimeout is how long a guest has to write its files out.
	shutdownTimeout = 30 * time.Second
	// flushTimeout is how long one that is copied or rolled back has for it.
	flushTimeout = 10 * time.Second
	// settleTimeout keeps a guest that never rests from putting off a suspend.
	settleTimeout = 30 * time.Second
)

// transition waits for the turn and runs step. Once begun, step runs to its end
// even if ctx ends, so a client that goes never leaves a sandbox half changed.
func (s *Sandbox) transition(ctx context.Context, step func() error) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	done := make(chan error, 1)
	s.m.work.Go(func() {
		defer s.endTurn()
		done <- step()
	})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Sandbox) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
	case <-s.life.Done():
		return s.ended()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := cmp.Or(s.ended(), context.Cause(ctx)); err != nil {
		s.endTurn()
		return err
	}
	s.touch()
	s.asker = actorOf(ctx)
	return nil
}

func (s *Sandbox) endTurn() {
	s.asker = ""
	<-s.turn
}

// unlessBooting is transition, but does not wait out a boot, which may take minutes.
func (s *Sandbox) unlessBooting(ctx context.Context, step func() error) error {
	if s.booting() {
		return bootingError(s.record().Name)
	}
	return s.transition(ctx, step)
}

func (s *Sandbox) booting() bool {
	phase := s.View().Phase
	return s.life.Err() == nil && (phase == client.Provisioning || phase == client.Starting)
}

// pause halts the guest's processors at once. Its memory stays in use.
func (s *Sandbox) pause() error {
	r, v := s.running(), s.View()
	switch {
	case r == nil:
		return stoppedError(v.Name, v.StopReason, false)
	case v.Suspended:
		return nil
	}
	s.m.mu.Lock()
	r.endUses(suspendedError(v.Name))
	s.m.mu.Unlock()
	r.drain()
	return s.control(r, r.machine.Pause, true)
}

// control pauses or resumes the machine, and lets callers in if it then runs.
func (s *Sandbox) control(r *run, do func(context.Context) error, suspended bool) error {
	ctx, cancel := context.WithTimeout(s.life, controlTimeout)
	defer cancel()
	err := do(ctx)
	s.change(func() {
		if err == nil {
			r.suspended, s.idle = suspended, 0
		}
		if !r.suspended && !r.over() {
			r.beginUses()
		}
	})
	switch {
	case err == nil:
		s.log.Info("changed", "suspended", suspended)
		s.noteLife(s.asker, map[bool]string{true: "Suspended", false: "Resumed"}[suspended], "")
		s.notice("")
	case s.life.Err() != nil:
		return s.ended()
	case ctx.Err() != nil:
		return fault.New(fault.GuestFailed, "The sandbox's machine does not answer.").WithHint("Restart the sandbox.").WithCause(err)
	}
	return err
}

func (r *run) over() bool {
	select {
	case <-r.machine.Done():
		return true
	default:
		return false
	}
}

// Resume wakes a suspended sandbox or boots a stopped one, and returns when it
// is ready.
func (s *Sandbox) Resume(ctx context.Context) error {
	return s.transition(ctx, func() error {
		switch r := s.running(); {
		case s.record().Saved != nil:
			return s.resumeSaved()
		case r == nil || r.over():
			return s.reboot(s.record())
		case s.record().Held:
			return s.notHeld()
		case s.View().Suspended:
			return s.control(r, func(ctx context.Context) error { return s.wake(ctx, r) }, false)
		}
		return nil
	})
}

// Restart shuts the guest down, or drops its saved memory, and boots it from the same disk.
func (s *Sandbox) Restart(ctx context.Context) error {
	return s.unlessBooting(ctx, func() error { return s.reboot(s.record()) })
}

// Resize changes the fields of req that are not zero. A sandbox that is not
// stopped restarts for it, unless only its screen changes and that can be done as it runs.
func (s *Sandbox) Resize(ctx context.Context, req client.ResizeRequest) error {
	return s.unlessBooting(ctx, func() error {
		old := s.record()
		next := old
		next.CPUs, next.MemoryMB, next.DiskGB = cmp.Or(req.CPUs, old.CPUs), cmp.Or(req.MemoryMB, old.MemoryMB), cmp.Or(req.DiskGB, old.DiskGB)
		if err := cmp.Or(s.notKeptFrom(ctx), checkSize(next.CPUs, next.MemoryMB, next.DiskGB, s.m.settings.Latest())); err != nil {
			return err
		}
		if req.Screen != nil {
			if err := checkScreen(*req.Screen, s.m.settings.Latest()); err != nil {
				return err
			}
			next.ScreenWidth, next.ScreenHeight = req.Screen.Width, req.Screen.Height
		}
		switch sameMachine := next.CPUs == old.CPUs && next.size() == old.size(); {
		case next.DiskGB < old.DiskGB:
			return fault.New(fault.Invalid, "A disk can only grow, and this one has %d GiB.", old.DiskGB).
				WithHint("For a smaller disk, make a new sandbox.")
		case sameMachine && next.screen() == old.screen():
			return nil
		case sameMachine && s.View().Phase != client.Stopped:
			if err := s.setScreen(next.screen()); !fault.Is(err, fault.Conflict) {
				return err
			}
			return s.reboot(next)
		case s.View().Phase != client.Stopped:
			return s.reboot(next)
		}
		// A disk cannot shrink again, so a size that could never boot is not saved.
		host, err := s.m.measureHost()
		if err != nil {
			return err
		}
		if err := host.possible(next.size()); err != nil {
			return err
		}
		s.lastWords()
		defer s.dropStaleMemory()
		return s.update(func(r *record) {
			next.giveSize(r)
			r.Saved, r.StopReason = nil, cmp.Or(r.StopReason, reasonQuit)
		})
	})
}

func (r record) giveSize(to *record) {
	to.CPUs, to.MemoryMB, to.DiskGB = r.CPUs, r.MemoryMB, r.DiskGB
	to.ScreenWidth, to.ScreenHeight = r.ScreenWidth, r.ScreenHeight
}

// reboot boots the sandbox with the size of next. What can be refused is
// refused first, while a running guest is still untouched. It needs the turn.
func (s *Sandbox) reboot(next record) error {
	if err := cmp.Or(next.keepsItsDisk(), s.notHeld()); err != nil {
		return err
	}
	config, err := s.m.settings.Current()
	if err != nil {
		return err
	}
	r, had := s.running(), s.record().size()
	if r != nil || next.Saved != nil {
		if _, err := s.m.launcher.Plan(s.life, planRequest(next, config), func(client.Progress) {}); err != nil {
			return err
		}
	}
	claim, err := s.m.capacity.claim(s.id, next.size(), 0)
	if err != nil {
		return err
	}
	s.lastWords()
	err = s.updateAnd(func(rec *record) {
		next.giveSize(rec)
		rec.StopReason, rec.Failed, rec.Saved, rec.Notice = "", false, nil, ""
	}, func() {
		s.run, s.failure = nil, nil
		s.phase, s.progress = client.Provisioning, firstStep(claim)
		if r != nil {
			s.progress.Step = "Shutting down"
		}
	})
	switch {
	case err != nil && r == nil:
		s.m.capacity.release(s.id)
		return err
	case err != nil:
		s.m.capacity.restore(s.id, had)
		return err
	case r != nil:
		s.noteLife(s.asker, "Restarting", "")
		s.shutDown(r, fault.New(fault.NotReady, "Sandbox %s is restarting.", next.Name).WithHint("Wait until its phase is ready."))
	}
	return s.boot(claim)
}

// shutDown stops a machine whose disk is to be kept.
func (s *Sandbox) shutDown(r *run, why error) {
	s.beforeStop(r, why)
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if err := r.machine.Shutdown(ctx); err != nil {
		s.log.Warn("the guest did not shut down cleanly", "error", err)
	}
	r.machine.Kill()
}
