package secrets

import (
	"context"
	"log/slog"

	"belljar/app/fault"
	"belljar/app/settings"
)

// Erase empties the store at path, which no daemon may have open, and takes its values out of the keychain.
func Erase(ctx context.Context, path string) error {
	// The defaults do, so that broken settings cannot stand in the way.
	defaults, err := settings.Open("")
	if err != nil {
		return err
	}
	s, err := Open(path, defaults, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return s.erase(ctx)
}

func (s *Store) erase(ctx context.Context) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if len(s.all()) > 0 {
		if err := s.replace(nil); err != nil {
			return err
		}
	}
	if s.sweep(ctx); len(s.stale) > 0 {
		return fault.New(fault.Unavailable, "Some of Belljar's secrets are still in the keychain.").WithHint("Unlock the keychain, and try again.")
	}
	return nil
}
