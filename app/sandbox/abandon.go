package sandbox

const reasonAbandoned = "The program that made it has gone."

// Abandon deletes the sandbox in the background, once the owner is not driving it.
// One that is held stays, for the owner to look at.
func (s *Sandbox) Abandon() {
	go func() {
		view, changed := s.Watch()
		for ; view.TakenOver; view, changed = s.Watch() {
			select {
			case <-changed:
			case <-s.life.Done():
				return
			}
		}
		s.m.mu.Lock()
		kept := s.kept()
		s.m.mu.Unlock()
		if kept {
			return
		}
		if err := s.beginDelete("", reasonAbandoned); err != nil && s.life.Err() == nil {
			s.log.Error("cannot delete an abandoned sandbox", "error", err)
		}
	}()
}
