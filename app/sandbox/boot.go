package sandbox

import (
	"context"
	"path/filepath"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/launch"
	"belljar/app/machine"
	"belljar/app/settings"
)

// Stop reasons that are not a machine's or a boot's own failure.
const (
	reasonQuit       = "Belljar quit. Resume the sandbox to start it again; its files are kept."
	reasonSaved      = "Belljar quit. Resume the sandbox to go on with its windows open."
	reasonDaemonDied = "Belljar ended unexpectedly while the sandbox was running. Resume it to start it again; its files are kept."
	reasonDeleted    = "It was deleted."
	reasonIdle       = "It expired after going unused for its idle_s."
	reasonLifetime   = "It reached the end of its lifetime."
	reasonWentAlong  = "Belljar quit, and the sandbox was not persistent."
)

func firstStep(c *claim) *client.Progress {
	if c.waiting() {
		return &client.Progress{Step: "Waiting for free memory or disk space"}
	}
	return &client.Progress{Step: "Preparing"}
}

// boot takes a sandbox that is provisioning to ready, or else to stopped with
// the reason. It needs the turn.
func (s *Sandbox) boot(c *claim) error {
	began, resuming := time.Now(), s.record().Saved != nil
	defer s.forgetMemory()
	r, err := s.startMachine(c)
	s.opening.abandon()
	s.opening, s.fresh, s.credentials = nil, false, nil
	if err != nil {
		if s.life.Err() != nil {
			return s.ended() // Whoever ended it says why, once they have the turn.
		}
		if s.record().Saved != nil {
			s.m.capacity.release(s.id) // It is still suspended, and whole.
			s.change(func() {
				if s.phase != client.Ready {
					s.phase, s.progress = client.Stopped, nil
				}
			})
		} else {
			s.failed(fault.From(err))
		}
		return err
	}
	s.noteLife(s.asker, map[bool]string{true: "Resumed", false: "Started"}[resuming && s.Start().Memory], "")
	s.change(func() { s.run, s.phase, s.progress, s.idle = r, client.Ready, nil, 0 })
	s.log.Info("ready", "started", r.started, "after", time.Since(began).Round(time.Millisecond))
	s.m.work.Go(func() { s.watch(r) })
	return nil
}

func (s *Sandbox) startMachine(c *claim) (*run, error) {
	s.setStart(Start{Memory: s.memory != nil, Copy: s.hasOrigin()})
	if err := s.m.capacity.wait(s.life, c); err != nil {
		return nil, err
	}
	s.m.capacity.makeRoom()
	config, err := s.m.settings.Current()
	if err != nil {
		return nil, err
	}
	plan, err := s.plan(config)
	if err != nil {
		return nil, err
	}
	sidecars, err := s.pinSidecars(config)
	if err != nil {
		return nil, err
	}
	wanted := s.m.machineConfig(s.record(), plan, config)
	wanted.Env, wanted.Extra = s.Environment(), launch.Disks(sidecars)
	m, err := s.restore(wanted)
	started := client.StartedSaved
	if m == nil && err == nil {
		m, started, err = s.power(wanted)
	}
	if err != nil {
		return nil, err
	}
	r := newRun(m)
	r.started = started
	s.noteScreen(r)
	if err = s.afterBoot(r); err == nil {
		err = s.launch(r, wanted, sidecars, config)
	}
	if err != nil {
		m.Kill()
		return nil, err
	}
	return r, nil
}

func (m *Manager) machineConfig(rec record, plan machine.Plan, config *settings.Config) machine.Config {
	return machine.Config{
		Plan: plan, ID: rec.ID, Dir: filepath.Join(m.dir, rec.ID), Log: m.log.With("sandbox", rec.ID),
		CPUs: rec.CPUs, MemoryMB: rec.MemoryMB, DiskGB: rec.DiskGB, Disposable: !rec.Persistent,
		Screen:      client.Screen{Width: rec.ScreenWidth, Height: rec.ScreenHeight},
		MaxCalls:    settings.GuestCalls.In(config),
		BootTimeout: seconds(settings.BootTimeoutS.In(config)),
		HangTimeout: seconds(settings.HangTimeoutS.In(config)),
	}
}

// plan pins the image before a disk is made on top of it, and moves on to starting.
func (s *Sandbox) plan(config *settings.Config) (machine.Plan, error) {
	req := s.m.withLayers(planRequest(s.record(), config), s.record())
	req.Credentials = s.credentials
	plan, err := s.m.launcher.Plan(s.life, req, s.Report)
	if err != nil {
		return plan, err
	}
	return plan, s.updateAnd(func(r *record) {
		r.Runtime, r.Accelerator, r.HardwareIsolated = plan.Runtime, plan.Accelerator, plan.HardwareIsolated
		r.OS, r.ImageDigest = plan.OS, plan.Image.Digest
	}, func() {
		if s.phase != client.Ready { // One that was suspended reads so until it is back.
			s.phase = client.Starting
		}
	})
}

func planRequest(rec record, config *settings.Config) machine.PlanRequest {
	return machine.PlanRequest{Runtime: rec.Runtime, Image: rec.Image, Digest: rec.ImageDigest, Policy: policy(config)}
}

// Report shows a step of a boot. It never lets the percentage go back.
func (s *Sandbox) Report(p client.Progress) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	if s.progress == nil {
		return
	}
	if p.Percent = max(p.Percent, s.progress.Percent); p != *s.progress {
		s.progress = &p
		s.announce(client.EventProgress)
	}
}

// watch turns a machine's own end into the sandbox's stop reason.
func (s *Sandbox) watch(r *run) {
	s.count(r)
	<-r.machine.Done()
	failure := r.machine.Err()
	if failure == nil {
		return
	}
	s.m.mu.Lock()
	r.endUses(stoppedError(s.rec.Name, inWords(failure), true))
	s.m.mu.Unlock()

	s.turn <- struct{}{}
	defer s.endTurn()
	if s.running() == r {
		s.failed(failure)
	}
}

func (s *Sandbox) failed(failure *fault.Error) {
	s.log.Warn("stopped", "code", failure.Code, "reason", headline(failure.Detail), "cause", failure.Cause)
	s.stopped(inWords(failure), failure)
}

// stopped records that no machine runs. It needs the turn.
func (s *Sandbox) stopped(reason string, failure *fault.Error) {
	s.m.capacity.release(s.id)
	s.noteLife("", "Stopped", reason)
	s.note(func(r *record) { r.StopReason, r.Failed = reason, failure != nil }, func() {
		s.run, s.phase, s.progress, s.failure, s.idle = nil, client.Stopped, nil, failure, 0
	})
}

func (s *Sandbox) running() *run {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.run
}

// ended is why the sandbox's life is over.
func (s *Sandbox) ended() error { return context.Cause(s.life) }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
