//go:build !darwin

package desktop

import (
	"context"
	"time"

	"belljar/guest/agent"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// Handle adds the session's calls to a server.
func (s *Session) Handle(server *agent.Server, runner *process.Runner) {
	server.Disconnected = func() { go s.release() }
	Handle(server, s, func(ctx context.Context, d *display, target string) error { return open(ctx, d, runner, target) })
}

// release lets go of every key and button, for when the host cannot.
func (s *Session) release() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if d, err := s.Await(ctx, wire.StageDisplay); err == nil {
		_ = d.Input(context.Background(), []wire.Input{{Kind: wire.InputRelease}})
	}
}
