package image

import (
	"context"
	"io"

	"belljar/app/client"
)

// NewMeter returns a writer that reports how much of total it has been given, and
// fails once ctx has ended. progress may be nil.
func NewMeter(ctx context.Context, step string, total int64, progress func(client.Progress)) io.Writer {
	return &meter{ctx: ctx, step: step, total: total, progress: progress}
}

type meter struct {
	ctx         context.Context
	step        string
	done, total int64
	progress    func(client.Progress)
}

func (m *meter) Write(p []byte) (int, error) {
	percent := func() int { return int(m.done * 99 / max(m.total, 1)) }
	first, before := m.done == 0, percent()
	if m.done += int64(len(p)); m.progress != nil && (first || percent() > before) {
		m.progress(client.Progress{Step: m.step, Percent: percent()})
	}
	return len(p), context.Cause(m.ctx)
}
