package bench

import (
	"context"
	"errors"
	"time"

	"github.com/shirou/gopsutil/v4/process"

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
	memory, cpu, err := watchIdle(ctx, l.daemon)
	return []Result{under("idle_daemon_memory", "MB", memory, 80), under("idle_daemon_cpu", "% of a core", cpu, 1)}, err
}

// watchIdle adds up the processes' share of a core over idlePeriod, and their resident memory at its end.
func watchIdle(ctx context.Context, processes ...*process.Process) (memoryMB, cpuPercent float64, err error) {
	read := func() (busyS, residentMB float64) {
		for _, p := range processes {
			times, timesErr := p.TimesWithContext(ctx)
			memory, memoryErr := p.MemoryInfoWithContext(ctx)
			if err = errors.Join(err, timesErr, memoryErr); err == nil && memory.RSS == 0 {
				err = errors.New("a program ended while it was measured")
			}
			if err != nil {
				return 0, 0
			}
			busyS, residentMB = busyS+times.User+times.System, residentMB+float64(memory.RSS)/1e6
		}
		return busyS, residentMB
	}
	before, _ := read()
	err = errors.Join(err, pause.For(ctx, idlePeriod))
	after, memoryMB := read()
	return memoryMB, 100 * (after - before) / idlePeriod.Seconds(), err
}
