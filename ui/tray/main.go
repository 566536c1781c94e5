package tray

import "context"

// ShowMain opens the main window, or brings it to the front. It does not block.
func (t *Tray) ShowMain(ctx context.Context) { t.Do(ctx, Command{Verb: ShowMain}) }

// StandIn says whether the desktop lacks a tray. While it does, the main window
// is open, and closing it asks to quit.
func (t *Tray) StandIn(ctx context.Context, noTray bool) {
	t.update(func(s *state) { s.standsIn = noTray })
	if noTray {
		t.ShowMain(ctx)
	}
}
