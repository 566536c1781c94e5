package sandbox

import (
	"context"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// alertPause is the least time between two events for one kind of alert.
const alertPause = 10 * time.Second

// alertGroup is the alerts of one kind that came since its last event.
type alertGroup struct {
	last  client.TimelineEvent
	count int
}

func (s *Sandbox) raise(alert client.TimelineEvent) {
	suspend := settings.SuspendOnAlert.In(s.m.settings.Latest()) && alert.Alert != client.AlertMemoryPressure
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	if group := s.alerts[alert.Alert]; group != nil {
		group.last, group.count = alert, group.count+1
	} else {
		s.publishAlerts(alertGroup{alert, 1})
	}
	if suspend && !s.holding && !s.rec.Held && !s.m.closed && s.life.Err() == nil {
		s.holding = true
		s.m.work.Go(func() { s.hold(alert) })
	}
}

// publishAlerts needs m.mu.
func (s *Sandbox) publishAlerts(group alertGroup) {
	s.m.events.Publish(client.Event{Type: client.EventAlert, Sandbox: new(s.view()), Alert: &group.last, Count: group.count}, tokens.IsOwner)
	next := &alertGroup{}
	s.alerts[group.last.Alert] = next
	time.AfterFunc(alertPause, func() {
		s.m.mu.Lock()
		defer s.m.mu.Unlock()
		delete(s.alerts, group.last.Alert)
		// Its event would bring a deleted sandbox back into clients' lists.
		if next.count > 0 && s.life.Err() == nil {
			s.publishAlerts(*next)
		}
	})
}

// hold suspends the sandbox until Release, or the agent would just resume it.
func (s *Sandbox) hold(alert client.TimelineEvent) {
	s.note(func(r *record) { r.Held = true }, func() {
		if s.holding = false; s.interrupt != nil {
			s.interrupt(fault.New(fault.Cancelled, "Sandbox %s raised an alert meanwhile, and is held for the owner.", s.rec.Name))
		}
	})
	s.noteLife("", "Held for the owner after an alert", alert.Summary)
	s.turn <- struct{}{}
	defer s.endTurn()
	r := s.running()
	if r == nil || !s.record().Held || s.life.Err() != nil {
		return
	}
	if err := s.pause(); err != nil && s.life.Err() == nil {
		// A guest that cannot be halted must not run on.
		s.shutDown(r, s.notHeld())
		s.stopped("It raised an alert, and could not be suspended.", nil)
	}
}

// Release lets a sandbox that was held after an alert run again. Only the owner
// may have it called.
func (s *Sandbox) Release() error {
	if !s.record().Held {
		return nil
	}
	return s.updateAnd((*record).release, func() { s.idle = 0 })
}

func (r *record) release() {
	r.Held = false
	r.dropSpentLifetime(time.Now())
}

// kept reports whether the sandbox is held, or is about to be. It needs m.mu.
func (s *Sandbox) kept() bool { return s.rec.Held || s.holding }

// notKeptFrom stops an agent from destroying what the owner has yet to look at.
func (s *Sandbox) notKeptFrom(ctx context.Context) error {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	if s.kept() && byAgent(ctx) {
		return fault.New(fault.Forbidden, "Sandbox %s is held for the owner after an alert.", s.rec.Name).
			WithHint("Only the owner can delete or change it, or wake it with `belljar resume %s`.", s.rec.Name)
	}
	return nil
}

func (s *Sandbox) notHeld() error {
	if r := s.record(); r.Held {
		return fault.New(fault.Forbidden, "Sandbox %s is suspended after an alert.", r.Name).
			WithHint("Only the owner can wake it, with `belljar resume %s`.", r.Name)
	}
	return nil
}
