package guestlink

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/hashicorp/yamux"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// MaxCalls is the most calls that may be open to one guest, unless LimitCalls says otherwise.
const MaxCalls = 128

const (
	// shortAnswer caps an answer that holds no list and no content.
	shortAnswer = 64 << 10
	// maxErrorRunes caps the guest's own words in an error.
	maxErrorRunes = 500
)

// Call is an open call. Its reads and writes fail once its context ends.
type Call struct {
	link    *Link
	ctx     context.Context
	stream  *yamux.Stream
	detach  func() bool
	release sync.Once
}

// LimitCalls sets how many calls may be open. It must come before Connect.
func (l *Link) LimitCalls(n int) { l.calls = make(chan struct{}, n) }

// begin sends a request, and leaves the answer to be read.
func (l *Link) begin(ctx context.Context, op wire.Op, args any) (*Call, error) {
	// The watchdog, a takeover, a shutdown and changed files must get through however busy the guest is.
	// Connections have a limit of their own.
	counted := op != wire.OpPing && op != wire.OpConfigure && op != wire.OpShutdown && op != wire.OpScreen && op != wire.OpProtectWait && op != wire.OpFreeze &&
		op != wire.OpFolderWait && op != wire.OpFolderScan && op != wire.OpFolderFetch && op != wire.OpConnect
	if counted {
		select {
		case l.calls <- struct{}{}:
		default:
			return nil, fault.New(fault.Unavailable, "The sandbox already has %d commands, terminals and transfers open.", cap(l.calls)).
				WithHint("Let some finish, or raise limits.guest_calls and restart the sandbox.")
		}
	}
	c := &Call{link: l, ctx: ctx}
	if !counted {
		c.release.Do(func() {})
	}
	var err error
	if c.stream, err = l.openStream(ctx); err != nil {
		c.release.Do(func() { <-l.calls })
		return nil, l.explain(ctx, err)
	}
	c.detach = context.AfterFunc(ctx, c.abort)
	if err := wire.WriteRequest(c, op, args); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (l *Link) openStream(ctx context.Context) (*yamux.Stream, error) {
	l.mu.Lock()
	session := l.session
	l.mu.Unlock()
	if session == nil {
		return nil, yamux.ErrSessionShutdown
	}
	return unlessDone(ctx, session.OpenStream, func(s *yamux.Stream) { _ = s.Close() })
}

// unlessDone runs f, but returns as soon as ctx ends, leaving f's result to
// undo. Yamux's writes take no context, and block while a guest does not read.
func unlessDone[T any](ctx context.Context, f func() (T, error), undo func(T)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var none T
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	done := make(chan result)
	go func() {
		value, err := f()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil {
				undo(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Begin makes a call that goes on after its first answer.
func (l *Link) Begin(ctx context.Context, op wire.Op, args, result any) (*Call, error) {
	c, err := l.begin(ctx, op, args)
	if err != nil {
		return nil, err
	}
	if err := c.answer(shortAnswer, result); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// do makes a call that has one answer, of at most limit bytes.
func (l *Link) do(ctx context.Context, op wire.Op, args, result any, limit int) error {
	c, err := l.begin(ctx, op, args)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	return c.answer(min(limit, wire.MaxMessage), result)
}

func (c *Call) answer(limit int, result any) error {
	return c.Explain(wire.ReadResponse(c, limit, result))
}

// Read never returns io.EOF, since the end of a call's data is always marked.
func (c *Call) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	return n, c.Explain(err)
}

// Write sends p. If it fails, p may still be read, and must not be used again.
func (c *Call) Write(p []byte) (int, error) {
	n, err := unlessDone(c.ctx, func() (int, error) { return c.stream.Write(p) }, func(int) {})
	return n, c.Explain(err)
}

// Close ends the call, which tells the guest to stop work on it.
func (c *Call) Close() error {
	if c.detach() {
		c.abort()
	}
	return nil
}

func (c *Call) abort() {
	_ = c.stream.SetDeadline(time.Unix(1, 0))
	c.release.Do(func() { <-c.link.calls })
	go func() { _ = c.stream.Close() }()
}

// Explain puts a failure of the call into plain words.
func (c *Call) Explain(err error) error { return c.link.explain(c.ctx, err) }

func (l *Link) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if reported, ok := errors.AsType[*wire.Error](err); ok {
		return translate(reported)
	}
	if errors.Is(err, wire.ErrProtocol) {
		return l.Violated(err)
	}
	if ctx.Err() == nil && l.broken() {
		// The machine's end, which says more, is usually a moment away.
		select {
		case <-l.life.Done():
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	if reason := l.Err(); reason != nil {
		return reason
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fault.New(fault.GuestFailed, "The sandbox broke off in the middle of the request.").
		WithHint("Try again. If it keeps happening, restart the sandbox.").WithCause(err)
}

func (l *Link) broken() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.session != nil && l.session.IsClosed()
}

// translate gives a guest's error a code and a remedy. The guest picks among
// harmless codes only, so that it cannot pose as the daemon's own checks.
func translate(e *wire.Error) *fault.Error {
	code, hint := fault.GuestFailed, ""
	switch e.Kind {
	case wire.Invalid:
		code = fault.Invalid
	case wire.NotFound:
		code = fault.NotFound
	case wire.Denied:
		code, hint = fault.Forbidden, "The desktop user can write in its home folder (~) and in /tmp."
	case wire.TooLarge:
		code = fault.TooLarge
	case wire.DiskFull:
		code, hint = fault.NoCapacity, "Delete files in the sandbox, or give it a larger disk_gb."
	case wire.Exhausted:
		hint = "Restart the sandbox."
	case wire.NotReady:
		code, hint = fault.NotReady, "Try again in a few seconds."
	case wire.Unsupported:
		code = fault.Unsupported
	case wire.Failed:
	}
	words := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, e.Message)
	return fault.New(code, "%.*s", maxErrorRunes, words).WithHint("%s", hint)
}
