package agent

import (
	"context"
	"image"
	"time"

	"belljar/guest/wire"
)

// Screen is a source of pixels for one call of the screen protocol.
type Screen interface {
	// Capture appends the frames for all that has changed since the last call,
	// or for everything at the first, and returns where the pointer is.
	Capture(dst []byte) ([]byte, image.Point, error)
	// Changed receives when there may be something new to capture.
	Changed() <-chan struct{}
	// Lost closes if the display goes away.
	Lost() <-chan struct{}
	Close()
}

// worker is a Screen that knows how long the apps on it have run.
type worker interface{ Work() time.Duration }

// HandleScreen serves the screen protocol from what open returns.
func HandleScreen(s *Server, open func(context.Context) (Screen, error)) {
	keeper := &screenKeeper{open: open}
	Stream(s, wire.OpKeepScreen, keeper.keep)
	Stream(s, wire.OpScreen, func(c *Call, from wire.KeptScreen) error {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		requests := make(chan byte)
		go func() {
			defer cancel()
			defer c.Abandon()
			for b := make([]byte, 1); ; {
				if _, err := c.Read(b); err != nil {
					return
				}
				select {
				case requests <- b[0]:
				case <-ctx.Done():
					return
				}
			}
		}()
		screen, wasKept, err := keeper.take(ctx, from.Name)
		if err != nil {
			return err
		}
		defer screen.Close()
		if err := c.Answer(wasKept); err != nil {
			return err
		}
		return feed(ctx, c, screen, requests)
	})
}

func feed(ctx context.Context, c *Call, screen Screen, requests <-chan byte) error {
	var out []byte
	var changed <-chan struct{} // nil while the host knows that there is news
	for {
		select {
		case request := <-requests:
			frames, pointer, err := screen.Capture(out[:0])
			if err != nil {
				return err
			}
			synced := wire.Box{X: pointer.X, Y: pointer.Y}
			if w, ok := screen.(worker); ok && request == wire.AskWork {
				synced.Width, synced.Height = int(uint16(w.Work().Milliseconds())), 1
			}
			out = wire.AppendScreenFrame(frames, wire.FrameSynced, synced, nil)
			changed = screen.Changed()
		case <-changed:
			out = wire.AppendScreenFrame(out[:0], wire.FrameDirty, wire.Box{}, nil)
			changed = nil
		case <-screen.Lost():
			return wire.Errorf(wire.NotReady, "The display has gone.")
		case <-ctx.Done():
			return ctx.Err()
		}
		if _, err := c.Write(out); err != nil {
			return err
		}
	}
}
