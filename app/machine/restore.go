package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/hypervisor"
)

func memoryLost(cause error) error {
	return fault.New(fault.GuestFailed, "The sandbox's saved memory cannot be restored.").
		WithCause(fmt.Errorf("%w: %w", ErrMemoryLost, cause))
}

// restore goes on from Config.Memory. A guest that comes back broken or silent
// counts as memory lost, like one that does not come back at all.
func (l *Launcher) restore(ctx context.Context, c Config, progress func(client.Progress)) (*Machine, error) {
	c.Log = cmp.Or(c.Log, l.opts.Log)
	bounded, cancel := context.WithTimeout(ctx, max(c.HangTimeout, defaultHangTimeout))
	defer cancel()
	report(progress, "Restoring the desktop", 50)
	s, err := c.readSaved()
	if err != nil {
		return nil, memoryLost(err)
	}
	m, err := l.powerOn(bounded, c, s.Secret)
	if err == nil {
		pictured := make(chan struct{})
		go func() {
			defer close(pictured)
			m.mirror.StartFrom(c.keptScreen(s))
		}()
		err = m.join(bounded, c)
		if <-pictured; err == nil && !c.Image.Headless {
			err = m.mirror.Sync(bounded)
		}
		if err == nil {
			return m, nil
		}
		m.Kill()
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, hypervisor.ErrNotRestored), m != nil && m.Err() != hostDiskFull:
		return nil, memoryLost(err)
	}
	return nil, InOwnWords(err)
}
