package gate

import (
	"slices"
	"sync"
)

// Sent remembers the secrets that went out for one sandbox, as they were then. A
// host may repeat a value long after it was revoked or changed, so these are
// still scrubbed, though never swapped in. Only the owner's changes make it grow.
type Sent struct {
	mu      sync.Mutex
	secrets []Secret
}

func (s *Sent) add(used []Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range used {
		if !slices.Contains(s.secrets, secret) {
			s.secrets = append(s.secrets, secret)
		}
	}
}

// after returns granted and then all that were sent. A value that is granted
// anew thus turns into its live placeholder.
func (s *Sent) after(granted []Secret) []Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(granted, s.secrets)
}
