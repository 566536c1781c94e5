package polled

import "sync"

// Stirrer tells a camera of input. Its zero value is ready.
type Stirrer struct {
	mu      sync.Mutex
	stirred chan struct{}
}

// Stir says that the screen is likely to change.
func (s *Stirrer) Stir() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stirred != nil {
		close(s.stirred)
		s.stirred = nil
	}
}

// Stirred returns a channel that closes at the next Stir.
func (s *Stirrer) Stirred() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stirred == nil {
		s.stirred = make(chan struct{})
	}
	return s.stirred
}
