package sandbox

import (
	"context"

	"belljar/app/fault"
	"belljar/app/screen"
)

// Preview returns a JPEG of the screen, at most width pixels wide. It is no Use,
// so idle time runs on.
func (s *Sandbox) Preview(ctx context.Context, width int) ([]byte, error) {
	s.m.mu.Lock()
	if err := s.notUsable(); err != nil {
		s.m.mu.Unlock()
		return nil, err
	}
	mirror, headless := s.run.screen, s.run.machine.Headless()
	ctx, cancel := Within(ctx, s.run.usable)
	s.m.mu.Unlock()
	defer cancel()
	if headless {
		return nil, fault.New(fault.Unsupported, "This sandbox has no desktop.")
	}
	full, _ := mirror.Size()
	shot, err := mirror.Screenshot(ctx, screen.Options{Format: screen.JPEG, Scale: min(1, float64(width)/float64(full))})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return shot.Data, err
}
