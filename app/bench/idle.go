package bench

import (
	"context"
	"errors"
	"time"

	"belljar/app/client"
	"belljar/app/pause"
)

const idlePeriod = 30 * time.Second

// measureIdle leaves the daemon alone with its sandbox, after a screenshot.
func measureIdle(ctx context.Context, l *lab) ([]Result, error) {
	l.say("Watching the idle daemon", 90)
	if _, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{}); err != nil {
		return nil, err
	}
	before, err := l.daemon.TimesWithContext(ctx)
	if err := errors.Join(err, pause.For(ctx, idlePeriod)); err != nil {
		return nil, err
	}
	after, cpuErr := l.daemon.TimesWithContext(ctx)
	memory, memoryErr := l.memoryMB(ctx)
	if err := errors.Join(cpuErr, memoryErr); err != nil {
		return nil, err
	}
	busy := after.User + after.System - before.User - before.System
	return []Result{
		under("idle_daemon_memory", "MB", memory, 80),
		under("idle_daemon_cpu", "% of a core", 100*busy/idlePeriod.Seconds(), 1),
	}, nil
}
