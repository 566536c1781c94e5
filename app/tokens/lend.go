package tokens

import (
	"slices"
	"time"
)

// Lend makes an agent token for one sandbox alone. It is neither listed nor stored.
func (s *Store) Lend(name, sandboxID string) (secret string, revoke func()) {
	secret = newSecret()
	caller := newCaller(name, digest(secret), time.Now())
	caller.Only = sandboxID
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lent = append(s.lent, caller)
	return secret, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lent = slices.DeleteFunc(s.lent, func(c *Caller) bool { return c == caller })
		caller.revoke(errRevoked)
	}
}
