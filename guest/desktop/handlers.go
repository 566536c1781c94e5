// Package desktop serves the calls that need a guest's desktop.
package desktop

import (
	"context"
	"time"

	"belljar/guest/agent"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// Handle adds the calls that need the desktop to a server.
func (s *Session) Handle(server *agent.Server, runner *process.Runner) {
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
	query(s, server, wire.OpInput, func(ctx context.Context, d *display, steps []wire.Input) (any, error) {
		return nil, d.Input(ctx, steps)
	})
	query(s, server, wire.OpWindows, func(_ context.Context, d *display, _ struct{}) (any, error) {
		return d.Windows()
	})
	query(s, server, wire.OpWindow, func(ctx context.Context, d *display, change wire.WindowChange) (any, error) {
		return nil, d.ChangeWindow(ctx, change)
	})
	query(s, server, wire.OpClipboard, func(ctx context.Context, d *display, limit wire.Limit) (any, error) {
		text, err := d.Clipboard(ctx, limit.Bytes)
		return wire.Text{Text: text}, err
	})
	query(s, server, wire.OpSetClipboard, func(_ context.Context, d *display, text wire.Text) (any, error) {
		return nil, d.SetClipboard(text.Text)
	})
	query(s, server, wire.OpOpen, func(ctx context.Context, d *display, req wire.Open) (any, error) {
		return nil, open(ctx, d, runner, req.Target)
	})
}

// query handles a call once there is a display.
func query[A any](s *Session, server *agent.Server, op wire.Op, handle func(context.Context, *display, A) (any, error)) {
	agent.Query(server, op, func(ctx context.Context, args A) (any, error) {
		d, err := s.Display(ctx)
		if err != nil {
			return nil, err
		}
		return handle(ctx, d, args)
	})
}

// Release lets go of every key and button, for when the host cannot.
func (s *Session) Release() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if d, err := s.Await(ctx, wire.StageDisplay); err == nil {
		_ = d.Input(context.Background(), []wire.Input{{Kind: wire.InputRelease}})
	}
}
