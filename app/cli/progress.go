package cli

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"belljar/app/client"
)

// meter shows progress: as a bar on a terminal, and otherwise as a line a step.
// It shows nothing until the first report.
type meter struct {
	app  *app
	step atomic.Value // string

	mu   sync.Mutex
	bars *mpb.Progress
	bar  *mpb.Bar
}

func (m *meter) report(p client.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed := m.step.Swap(p.Step) != p.Step
	if m.app.json || !isTerminal(m.app.stderr) {
		if changed {
			m.app.note("[%3d%%] %s", p.Percent, p.Step)
		}
		return
	}
	if m.bar == nil {
		m.bars = mpb.New(mpb.WithOutput(m.app.stderr), mpb.WithWidth(24))
		m.bar = m.bars.AddBar(100, mpb.AppendDecorators(
			decor.Percentage(decor.WC{W: 5}),
			decor.Elapsed(decor.ET_STYLE_GO, decor.WC{W: 7}),
			decor.Any(func(decor.Statistics) string { return "  " + plain(m.step.Load().(string)) }),
		))
	}
	// A full bar would finish, and stay on the screen.
	m.bar.SetCurrent(int64(min(p.Percent, 99)))
}

// clear takes the bar off the screen.
func (m *meter) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bar != nil {
		m.bar.Abort(true)
		m.bars.Wait()
		m.bar = nil
	}
}

// waitReady shows a sandbox's progress until it is ready.
func (a *app) waitReady(ctx context.Context, t target) (*client.Sandbox, error) {
	m := meter{app: a}
	defer m.clear()
	return t.WaitReady(ctx, t.ref, m.report)
}

// changeFunc is a call that changes a sandbox, and may boot it.
type changeFunc func(c *client.Client, ctx context.Context, ref string) (*client.Sandbox, error)

// withProgress shows a sandbox's progress for as long as change takes.
func (a *app) withProgress(ctx context.Context, t target, change changeFunc) (*client.Sandbox, error) {
	sandbox, err := t.Get(ctx, t.ref)
	if err != nil {
		return nil, err
	}
	events, err := t.Events(ctx)
	if err != nil {
		return nil, err
	}
	m := meter{app: a}
	var watching sync.WaitGroup
	watching.Go(func() {
		for event, err := events.Next(); err == nil; event, err = events.Next() {
			if s := event.Sandbox; s != nil && s.ID == sandbox.ID && s.Progress != nil {
				m.report(*s.Progress)
			}
		}
	})
	defer m.clear()
	defer watching.Wait()
	defer events.Close()
	return change(t.Client, ctx, sandbox.ID)
}
