package desktop

import (
	"context"
	"image"
	"time"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// Xvfb cannot outgrow the size that it starts at. So it starts at least this large,
// which takes 16 MiB, and is shrunk before anything is drawn.
const roomWidth, roomHeight = 2560, 1600

// layoutPatience is how long a change of size waits for the panel.
const layoutPatience = 10 * time.Second

// HandleSize adds the call that changes the screen's size to a server.
func (s *Session) HandleSize(server *agent.Server) {
	query(s, server, wire.OpScreenSize, func(ctx context.Context, d *display, to wire.ScreenSize) (any, error) {
		if to.Width > s.room.X || to.Height > s.room.Y {
			return nil, wire.Errorf(wire.TooLarge, "While it runs, this sandbox's screen can grow to %d by %d at most.", s.room.X, s.room.Y)
		}
		size := image.Pt(to.Width, to.Height)
		if err := d.Resize(size); err != nil {
			return nil, err
		}
		s.size.Store(&size)
		ctx, cancel := context.WithTimeout(ctx, layoutPatience)
		defer cancel()
		hangWallpaper(ctx)
		poll(ctx, func() bool { return d.PanelFits(ctx, size) })
		return nil, nil
	})
}
