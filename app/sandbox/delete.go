package sandbox

import (
	"context"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

// Delete returns when the sandbox's process and files are gone. It also cancels
// a boot. Once begun, it goes on even if ctx ends.
func (s *Sandbox) Delete(ctx context.Context) error {
	if err := s.notKeptFrom(ctx); err != nil {
		return err
	}
	if err := s.beginDelete(actorOf(ctx), reasonDeleted); err != nil {
		return err
	}
	select {
	case <-s.gone:
		return s.goneErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Sandbox) beginDelete(actor, reason string) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	switch {
	case s.deleting:
		return nil
	case s.life.Err() != nil:
		return s.ended()
	}
	if s.record().Persistent {
		if err := s.removeRecord(); err != nil {
			return err
		}
	}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.deleting = true
	s.end(fault.New(fault.Cancelled, "Sandbox %s is gone. %s", s.rec.Name, reason))
	s.m.work.Go(func() { s.destroy(actor, reason) })
	return nil
}

func (s *Sandbox) destroy(actor, reason string) {
	s.turn <- struct{}{}
	defer s.endTurn()
	if r := s.running(); r != nil {
		s.beforeStop(r, s.ended())
		r.machine.Kill()
	}
	s.lastWords()
	if err := home.RemoveAll(s.dir()); err != nil {
		s.log.Error("cannot remove the sandbox's files", "error", err)
		s.goneErr = home.WriteFailure(err).WithHint("The sandbox has stopped. Belljar removes its files when it next starts.")
	}
	s.m.capacity.release(s.id)
	s.log.Info("deleted", "reason", reason)
	s.noteLife(actor, "Deleted", reason)
	s.afterDelete()

	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	delete(s.m.sandboxes, s.id)
	if !s.rec.Failed {
		s.rec.StopReason = reason
	}
	s.rec.Saved = nil
	s.run, s.phase, s.progress = nil, client.Stopped, nil
	s.announce(client.EventDeleted)
	close(s.gone)
}

// quit ends the sandbox along with the daemon.
func (s *Sandbox) quit() {
	if !s.record().Persistent {
		_ = s.beginDelete("", reasonWentAlong) // Only a record can fail to go, and it has none.
	}
	s.saving.Lock()
	s.end(errQuitting)
	deleting := s.deleting
	s.saving.Unlock()
	if deleting {
		<-s.gone
		return
	}
	s.turn <- struct{}{}
	defer s.endTurn()
	if r := s.running(); r != nil && !s.saveToQuit(r) {
		s.shutDown(r, errQuitting)
	}
	if v := s.View(); v.Phase != client.Stopped && !v.Saved {
		s.stopped(reasonQuit, nil)
	}
}
