package sandbox

import (
	"cmp"
	"context"
	"fmt"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// SetScreen changes the size of a running sandbox's screen, and leaves its programs open.
func (s *Sandbox) SetScreen(ctx context.Context, size client.Screen) error {
	if err := checkScreen(size, s.m.settings.Latest()); err != nil {
		return err
	}
	return s.unlessBooting(ctx, func() error {
		if err := s.notKeptFrom(ctx); err != nil {
			return err
		}
		return s.setScreen(size)
	})
}

func checkScreen(size client.Screen, config *settings.Config) error {
	return cmp.Or(checkScreenSide("screen.width", size.Width, config), checkScreenSide("screen.height", size.Height, config))
}

func (r record) screen() client.Screen {
	return client.Screen{Width: r.ScreenWidth, Height: r.ScreenHeight}
}

// setScreen needs the turn. Its error is a conflict if only a restart can give the size.
func (s *Sandbox) setScreen(size client.Screen) error {
	ctx, cancel := context.WithTimeoutCause(s.life, controlTimeout, errScreenUnchanged)
	defer cancel()
	use, err := s.Use(ctx)
	if err != nil {
		return err
	}
	defer use.Close()
	mirror, name := use.Machine.Screen(), s.record().Name
	hasSize := func() bool {
		width, height := mirror.Size()
		return width == size.Width && height == size.Height
	}
	if hasSize() && s.record().screen() == size {
		return nil
	}
	if err = use.Machine.Guest().SetScreenSize(use.Context(), size.Width, size.Height); err == nil {
		err = mirror.Sync(use.Context())
	}
	switch err = use.Explain(err); {
	case fault.Is(err, fault.TooLarge):
		return fault.New(fault.Conflict, "%s", fault.From(err).Detail).
			WithHint("`belljar resize %s --screen %dx%d` restarts it with that size.", name, size.Width, size.Height)
	case fault.Is(err, fault.Unsupported):
		return fault.New(fault.Unsupported, "The screen of sandbox %s cannot change its size while it runs.", name).
			WithHint("Only a Linux desktop's can. If an older Belljar started this one, restart it.")
	case err != nil:
		return err
	case !hasSize():
		return errScreenUnchanged
	}
	mirror.NoteInput()
	s.recordScreen(use.run, size)
	s.noteLife(s.asker, fmt.Sprintf("Changed the screen to %d by %d", size.Width, size.Height), "")
	return nil
}

var errScreenUnchanged = fault.New(fault.GuestFailed, "The sandbox's screen did not take the new size.").WithHint("Try again, or restart the sandbox.")

// recordScreen keeps the record and the machine agreed, or saved memory would be refused.
func (s *Sandbox) recordScreen(r *run, size client.Screen) {
	r.machine.NoteScreen(size)
	if s.record().screen() != size {
		s.note(func(rec *record) { rec.ScreenWidth, rec.ScreenHeight = size.Width, size.Height }, func() {})
	}
}
