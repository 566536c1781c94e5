package sandbox

import (
	"cmp"
	"context"
	"time"

	"belljar/app/client"
	"belljar/app/settings"
)

const tick = 500 * time.Millisecond

// keepTime expires sandboxes and serves the capacity queue. It counts idle time
// in ticks, because none come while the host sleeps, whatever its clocks do.
func (m *Manager) keepTime(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.passTime(tick, time.Now())
			m.capacity.review()
		case <-ctx.Done():
			return
		}
	}
}

func (m *Manager) passTime(awake time.Duration, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sandboxes {
		if s.life.Err() != nil || s.expiring {
			continue
		}
		s.checkCommands(awake)
		if s.idle += awake; s.occupied() {
			s.idle = 0
		}
		if s.due(now) != "" {
			s.expiring = true
			m.work.Go(func() { s.expire(now) })
		}
	}
}

// occupied reports whether idle time stands still. It needs m.mu.
func (s *Sandbox) occupied() bool {
	if r := s.run; r != nil {
		return r.suspended || s.rec.TakenOver || r.uses.Load() > 0 || len(r.commands.ids) > 0
	}
	return s.phase != client.Stopped || s.rec.OnExpire == settings.ExpireSuspend
}

// due returns why the sandbox expires now, or "". It needs m.mu.
func (s *Sandbox) due(now time.Time) string {
	switch {
	case s.kept(), s.cannotExpire():
	case s.rec.ExpiresAt != nil && !now.Before(*s.rec.ExpiresAt):
		return reasonLifetime
	case s.rec.IdleS > 0 && s.idle > seconds(s.rec.IdleS):
		return reasonIdle
	}
	return ""
}

func (s *Sandbox) expire(now time.Time) {
	var err error
	if s.record().OnExpire == settings.ExpireSuspend {
		err = s.suspendIfDue(now)
	} else if reason := s.stillDue(now); reason != "" {
		err = s.beginDelete("", reason)
	}
	if err != nil && s.life.Err() == nil {
		s.log.Error("cannot expire the sandbox", "error", err)
		// It is tried again, but not at every tick.
		select {
		case <-time.After(time.Minute):
		case <-s.life.Done():
		}
	}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.expiring = false
}

// stillDue looks again, as a call may have come in since the tick.
func (s *Sandbox) stillDue(now time.Time) string {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.due(now)
}

func (s *Sandbox) suspendIfDue(now time.Time) error {
	s.turn <- struct{}{}
	defer s.endTurn()
	reason := s.stillDue(now)
	if reason == "" || s.life.Err() != nil {
		return nil
	}
	s.log.Info("expired", "reason", reason)
	if s.running() != nil {
		if err := s.suspend(); err != nil {
			return err
		}
	}
	s.note(func(r *record) { r.dropSpentLifetime(now) }, func() { s.idle = 0 })
	return nil
}

// dropSpentLifetime keeps the sandbox from expiring as soon as it is resumed.
func (r *record) dropSpentLifetime(now time.Time) {
	if r.ExpiresAt != nil && !now.Before(*r.ExpiresAt) {
		r.ExpiresAt = nil
	}
}

// touch starts the idle time anew.
func (s *Sandbox) touch() {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.idle = 0
}

// SetLifetime sets when the sandbox expires, counted from now.
func (s *Sandbox) SetLifetime(ctx context.Context, req client.LifetimeRequest) error {
	action := keyword(req.OnExpire)
	if err := cmp.Or(s.notKeptFrom(ctx), checkSeconds("lifetime_s", req.LifetimeS), checkOnExpire(cmp.Or(action, settings.ExpireDelete))); err != nil {
		return err
	}
	return s.updateAnd(func(r *record) {
		r.ExpiresAt, r.OnExpire = deadline(req.LifetimeS), cmp.Or(action, r.OnExpire)
	}, func() { s.idle = 0 })
}

// deadline is on the wall clock, so a lifetime runs on while the host sleeps.
func deadline(lifetimeS int) *time.Time {
	if lifetimeS == 0 {
		return nil
	}
	return new(time.Now().Add(seconds(lifetimeS)).UTC().Round(time.Millisecond))
}
