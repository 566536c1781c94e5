package sandbox

// Start says what a boot began from. The zero value is a guest in which none of
// the sandbox's programs run yet: a cold boot, or a start from a warm template.
type Start struct {
	// Memory says that the guest's programs went on from saved memory: the
	// sandbox's own after a suspend, or else a checkpoint's.
	Memory bool
	// Copy says that the guest's disk is not the one that the sandbox last had:
	// this is a fork's first boot, or a rollback.
	Copy bool
	// Launched is set once the sandbox's command or sidecars may have been started.
	Launched bool
}

func (s *Sandbox) setStart(start Start) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.start = start
}

// Start says what the latest boot began from. It is set before the Booted hooks run.
func (s *Sandbox) Start() Start {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return s.start
}
