package tray

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"maps"
	"slices"
	"time"

	"belljar/app/client"
)

const (
	glanceEvery = time.Second
	// mostGlances bounds the work of one round, however many sandboxes there are.
	mostGlances = 3
	// thumbnailWidth is enough for a screen of double density.
	thumbnailWidth = 480
	// drivingFor is how long after its last step somebody still counts as driving.
	drivingFor = time.Minute
)

// glance is what the main window last saw of a sandbox that no event tells.
type glance struct {
	asked   time.Time
	pending bool

	jpeg    []byte
	picture image.Image
	// headless is set for a sandbox without a desktop.
	headless bool
	progress *client.Progress
	// step is the last that anybody did in it, as of the timeline's entry seq.
	step client.TimelineEvent
	seq  int64
}

// glanceAround looks at the sandboxes on show that have waited longest. It needs mu.
func (m *Main) glanceAround() {
	if m.topic != SandboxesTopic {
		return
	}
	m.tray.mu.Lock()
	sandboxes := slices.Clone(m.tray.state.sandboxes)
	m.tray.mu.Unlock()
	maps.DeleteFunc(m.glances, func(id string, _ *glance) bool {
		return !slices.ContainsFunc(sandboxes, func(s client.Sandbox) bool { return s.ID == id })
	})
	sandboxes = slices.DeleteFunc(sandboxes, func(s client.Sandbox) bool {
		g := m.glanceAt(s.ID)
		return !active(s) || g.pending || time.Since(g.asked) < glanceEvery || m.sandbox != "" && m.sandbox != s.ID
	})
	slices.SortStableFunc(sandboxes, func(a, b client.Sandbox) int { return m.glances[a.ID].asked.Compare(m.glances[b.ID].asked) })
	for _, sandbox := range sandboxes[:min(mostGlances, len(sandboxes))] {
		g := m.glances[sandbox.ID]
		g.asked = time.Now()
		next := *g
		g.pending = true
		go func() {
			ctx, cancel := context.WithTimeout(m.open, answerTimeout)
			defer cancel()
			_ = m.tray.call(ctx, func(c *client.Client) error { return next.take(ctx, c, sandbox) }) // What was last seen stands.
			m.change(func() { *g = next })
		}()
	}
}

// glanceAt needs mu.
func (m *Main) glanceAt(id string) *glance {
	if m.glances[id] == nil {
		m.glances[id] = &glance{}
	}
	return m.glances[id]
}

// take uses only calls that neither count as use of the sandbox nor enter its timeline.
func (g *glance) take(ctx context.Context, c *client.Client, sandbox client.Sandbox) error {
	if g.progress = nil; sandbox.Phase != client.Ready {
		now, err := c.Get(ctx, sandbox.ID)
		if err == nil {
			g.progress = now.Progress
		}
		return err
	}
	steps := client.TimelineQuery{After: g.seq, Newest: true, Limit: 1, Kinds: []string{client.KindAction, client.KindExec}}
	if page, err := c.Timeline(ctx, sandbox.ID, steps); err == nil {
		if g.seq = page.LastSeq; len(page.Events) > 0 {
			g.step = page.Events[0]
		}
	}
	data, err := c.Preview(ctx, sandbox.ID, thumbnailWidth)
	if g.headless = client.IsCode(err, client.CodeUnsupported); err != nil || bytes.Equal(data, g.jpeg) {
		return err
	}
	// Another machine may send a small file that stands for a huge picture.
	if size, err := jpeg.DecodeConfig(bytes.NewReader(data)); err != nil || size.Width > thumbnailWidth || size.Height > 8*thumbnailWidth {
		return err
	}
	picture, err := jpeg.Decode(bytes.NewReader(data))
	if err == nil {
		g.jpeg, g.picture = data, picture
	}
	return err
}

// driver says who is driving a sandbox that runs.
func (g *glance) driver(now time.Time) string {
	who, driving := "The agent "+quote(g.step.Actor), "is driving"
	switch g.step.Actor {
	case "":
		return "Nobody is driving"
	case "owner":
		who, driving = "You", "are driving"
	case "agent":
		who = "An agent"
	case "built-in agent":
		who = "The built-in agent"
	}
	if now.Sub(g.step.Time) < drivingFor {
		return who + " " + driving
	}
	return "Nobody is driving. " + who + " last acted at " + clock(g.step.Time, now)
}
