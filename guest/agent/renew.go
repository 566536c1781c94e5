package agent

import (
	"context"

	"belljar/guest/wire"
)

// HandleCopies adds the calls of a guest that can be saved and restored.
func (s *Server) HandleCopies(flush func(), reseed func(entropy []byte) error) {
	Command(s, wire.OpFlush, func(context.Context, struct{}) error {
		flush()
		return nil
	})
	Command(s, wire.OpRenew, func(_ context.Context, r wire.Renewal) error {
		if len(r.Secret) == 0 {
			return wire.Errorf(wire.Invalid, "The new secret is empty.")
		}
		if err := reseed(r.Entropy); err != nil {
			return err
		}
		s.secret.Store(&r.Secret)
		return nil
	})
}
