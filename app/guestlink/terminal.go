package guestlink

import (
	"context"
	"fmt"
	"io"
	"slices"

	"belljar/guest/wire"
)

// Terminal is a shell on a pseudo-terminal. One goroutine may read while
// others write.
type Terminal struct {
	call   *Call
	unread []byte
	exit   *wire.Exit
}

// Terminal starts the desktop user's shell.
func (l *Link) Terminal(ctx context.Context, req wire.Terminal) (*Terminal, error) {
	c, err := l.Begin(ctx, wire.OpTerminal, req, nil)
	if err != nil {
		return nil, err
	}
	return &Terminal{call: c}, nil
}

// Read returns the terminal's output, and io.EOF once the shell has ended.
func (t *Terminal) Read(p []byte) (int, error) {
	for len(t.unread) == 0 {
		if t.exit != nil {
			return 0, io.EOF
		}
		kind, payload, err := wire.ReadFrame(t.call, wire.MaxChunk)
		switch {
		case err != nil:
		case kind == wire.FrameData:
			t.unread = payload
		case kind == wire.FrameExit:
			t.exit = &wire.Exit{}
			err = wire.Decode(payload, t.exit)
		default:
			err = fmt.Errorf("%w: frame kind %d from a terminal", wire.ErrProtocol, kind)
		}
		if err != nil {
			return 0, t.call.Explain(err)
		}
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *Terminal) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, wire.MaxChunk) {
		if err := wire.WriteFrame(t.call, wire.FrameData, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Resize changes the terminal's size.
func (t *Terminal) Resize(size wire.Size) error {
	return wire.WriteJSON(t.call, wire.FrameResize, size)
}

// ExitCode is the shell's exit status, once Read has returned io.EOF.
func (t *Terminal) ExitCode() int {
	if t.exit == nil {
		return -1
	}
	return t.exit.Code
}

// Close hangs the terminal up.
func (t *Terminal) Close() error { return t.call.Close() }
