package guestlink

import (
	"context"
	"io"
	"maps"
	"time"

	"belljar/guest/wire"
)

// Ping returns once the agent has answered.
func (l *Link) Ping(ctx context.Context) error {
	return l.do(ctx, wire.OpPing, nil, nil, shortAnswer)
}

// Configure sets the guest's clock and, unless env is nil, its variables.
func (l *Link) Configure(ctx context.Context, env map[string]string) error {
	if env != nil {
		l.env.Store(nil)
	}
	// A slow delivery leaves the clock behind by as much, so that is tried again.
	for tries := 1; ; tries++ {
		sent := time.Now()
		err := l.do(ctx, wire.OpConfigure, wire.Configure{UnixNano: sent.UnixNano(), Env: env}, nil, shortAnswer)
		if err == nil && env != nil {
			l.env.Store(new(maps.Clone(env)))
		}
		if err != nil || tries == 3 || time.Since(sent) < 500*time.Millisecond {
			return err
		}
	}
}

// SetEnv is Configure, unless the guest has these variables already.
func (l *Link) SetEnv(ctx context.Context, env map[string]string) error {
	if has := l.env.Load(); has != nil && maps.Equal(*has, env) {
		return nil
	}
	return l.Configure(ctx, env)
}

// Forget has the next SetEnv and SetNetwork tell the guest all, whatever it was told before.
func (l *Link) Forget() {
	l.env.Store(nil)
	l.network.Store(nil)
}

// Await returns once the guest has reached a stage of its start-up.
func (l *Link) Await(ctx context.Context, stage wire.Stage) error {
	return l.do(ctx, wire.OpReady, stage, nil, shortAnswer)
}

// Adapters names the guest's network interfaces that are up, loopback aside.
func (l *Link) Adapters(ctx context.Context) ([]string, error) {
	var names []string
	err := l.do(ctx, wire.OpAdapters, nil, &names, shortAnswer)
	return names, err
}

// Shutdown asks the guest to end its programs, flush its disk and power off.
func (l *Link) Shutdown(ctx context.Context) error {
	return l.do(ctx, wire.OpShutdown, nil, nil, shortAnswer)
}

// Sink sends the guest n bytes that it throws away, to measure the stream.
func (l *Link) Sink(ctx context.Context, n int64) error {
	c, err := l.Begin(ctx, wire.OpSink, wire.Limit{Bytes: n}, nil)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	for block := make([]byte, bulkBuffer); n > 0; n -= bulkBuffer {
		if _, err := c.Write(block[:min(n, bulkBuffer)]); err != nil {
			return err
		}
	}
	return c.answer(shortAnswer, nil)
}

// Source has the guest send n bytes, and throws them away.
func (l *Link) Source(ctx context.Context, n int64) error {
	c, err := l.Begin(ctx, wire.OpSource, wire.Limit{Bytes: n}, nil)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	_, err = (&content{call: c, left: n}).WriteTo(io.Discard)
	return err
}
