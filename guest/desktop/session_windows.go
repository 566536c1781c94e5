package desktop

import (
	"context"
	"time"

	"belljar/guest/win32"
	"belljar/guest/wire"
)

type display = win32.Display

// Session is the desktop that Windows has started for the user.
type Session struct{ display *display }

// Start must come before any other use of the desktop.
func Start() *Session { return &Session{win32.Open()} }

// Await returns the display once a stage is reached.
func (s *Session) Await(ctx context.Context, stage wire.Stage) (*win32.Display, error) {
	for {
		err := s.display.Check()
		if err == nil && stage == wire.StageDesktop && !s.display.HasTaskbar() {
			err = wire.Errorf(wire.NotReady, "Windows has not drawn its taskbar.")
		}
		if err == nil {
			return s.display, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// Display returns the display, or says why it cannot be used.
func (s *Session) Display(context.Context) (*win32.Display, error) {
	return s.display, s.display.Check()
}
