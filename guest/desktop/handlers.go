// Package desktop serves the calls that need a guest's desktop.
package desktop

import (
	"context"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// Display is a screen with its keyboard, mouse, windows and clipboard.
type Display[S agent.Screen] interface {
	Capture() (S, error)
	Input(context.Context, []wire.Input) error
	Windows() ([]wire.Window, error)
	ChangeWindow(context.Context, wire.WindowChange) error
	Clipboard(ctx context.Context, limit int64) (string, error)
	SetClipboard(text string) error
}

// Source gives a display.
type Source[D any] interface {
	// Await returns it once a stage is reached.
	Await(context.Context, wire.Stage) (D, error)
	// Display returns it, or says why it cannot be used.
	Display(context.Context) (D, error)
}

// Handle adds the calls that need the desktop to a server.
func Handle[S agent.Screen, D Display[S]](server *agent.Server, s Source[D], open func(context.Context, D, string) error) {
	agent.Command(server, wire.OpReady, func(ctx context.Context, stage wire.Stage) error {
		_, err := s.Await(ctx, stage)
		return err
	})
	agent.HandleScreen(server, func(ctx context.Context) (agent.Screen, error) {
		d, err := s.Display(ctx)
		if err != nil {
			return nil, err
		}
		return d.Capture()
	})
	query(s, server, wire.OpInput, func(ctx context.Context, d D, steps []wire.Input) (any, error) {
		return nil, d.Input(ctx, steps)
	})
	query(s, server, wire.OpWindows, func(_ context.Context, d D, _ struct{}) (any, error) {
		return d.Windows()
	})
	query(s, server, wire.OpWindow, func(ctx context.Context, d D, change wire.WindowChange) (any, error) {
		return nil, d.ChangeWindow(ctx, change)
	})
	query(s, server, wire.OpClipboard, func(ctx context.Context, d D, limit wire.Limit) (any, error) {
		text, err := d.Clipboard(ctx, limit.Bytes)
		return wire.Text{Text: text}, err
	})
	query(s, server, wire.OpSetClipboard, func(_ context.Context, d D, text wire.Text) (any, error) {
		return nil, d.SetClipboard(text.Text)
	})
	query(s, server, wire.OpOpen, func(ctx context.Context, d D, req wire.Open) (any, error) {
		return nil, open(ctx, d, req.Target)
	})
}

// query handles a call once there is a display.
func query[D, A any](s Source[D], server *agent.Server, op wire.Op, handle func(context.Context, D, A) (any, error)) {
	agent.Query(server, op, func(ctx context.Context, args A) (any, error) {
		d, err := s.Display(ctx)
		if err != nil {
			return nil, err
		}
		return handle(ctx, d, args)
	})
}
