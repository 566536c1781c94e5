// Package agent serves the wire protocol inside a guest. It is the same on
// every guest OS, each of which adds its own handlers.
package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/guest/wire"
)

// retryGap is the pause before listening again when no host is there.
const retryGap = 20 * time.Millisecond

// Server answers the host's calls.
type Server struct {
	handlers map[wire.Op]func(*Call, []byte) error
	current  atomic.Pointer[yamux.Session]
	secret   atomic.Pointer[[]byte]
	// introduced is the latest stream that ServeIntroduced has greeted.
	introduced atomic.Pointer[io.ReadWriteCloser]
	// Disconnected, if set, runs after each session.
	Disconnected func()
}

// NewServer returns a server that knows the calls which need nothing of the OS.
func NewServer() *Server {
	s := &Server{handlers: map[wire.Op]func(*Call, []byte) error{}}
	Command(s, wire.OpPing, func(context.Context, struct{}) error { return nil })
	Stream(s, wire.OpSink, sink)
	Stream(s, wire.OpSource, source)
	return s
}

// Stream handles a call that goes on after its first answer. An error is sent
// to the host as a Response, if the protocol has room for one.
func Stream[A any](s *Server, op wire.Op, handle func(*Call, A) error) {
	s.handlers[op] = func(c *Call, raw []byte) error {
		var args A
		if err := wire.Decode(raw, &args); err != nil {
			return err
		}
		return handle(c, args)
	}
}

// Query handles a call with one answer. The context ends if the host gives up.
func Query[A, R any](s *Server, op wire.Op, handle func(context.Context, A) (R, error)) {
	Stream(s, op, func(c *Call, args A) error {
		result, err := handle(c.Context(), args)
		if err != nil {
			return err
		}
		return c.Answer(result)
	})
}

// Command handles a call that has no result.
func Command[A any](s *Server, op wire.Op, handle func(context.Context, A) error) {
	Query(s, op, func(ctx context.Context, args A) (any, error) { return nil, handle(ctx, args) })
}

// Serve answers one session after another, until accept fails.
func (s *Server) Serve(accept func() (io.ReadWriteCloser, error), secret []byte) error {
	s.secret.Store(&secret)
	for {
		stream, err := accept()
		if err != nil {
			return err
		}
		conn, err := wire.Answer(stream, *s.secret.Load())
		if err == nil {
			s.ServeSession(conn)
		}
		_ = stream.Close()
		if err != nil {
			time.Sleep(retryGap)
		}
	}
}

// ServeSession answers the calls on a stream that needs no handshake, or has had it.
func (s *Server) ServeSession(conn io.ReadWriteCloser) {
	session, err := wire.Multiplex(conn, false)
	if err != nil {
		log.Print(err)
		return
	}
	s.current.Store(session)
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			break
		}
		go s.call(stream)
	}
	_ = session.Close()
	if s.Disconnected != nil {
		s.Disconnected()
	}
}

func (s *Server) call(stream *yamux.Stream) {
	defer func() { _ = stream.Close() }()
	req, err := wire.ReadRequest(stream, wire.MaxMessage)
	if err != nil {
		return
	}
	c := &Call{stream: stream, expected: true}
	if err := s.dispatch(c, req); err != nil {
		if !c.expected {
			return // Closing early is the only way left to say so.
		}
		_ = wire.WriteResponse(stream, nil, describe(err))
	}
	<-c.Context().Done()
}

// dispatch keeps a fault in one call from ending the agent, and the machine with it.
func (s *Server) dispatch(c *Call, req wire.Request) (err error) {
	defer func() {
		if p := recover(); p != nil {
			log.Printf("%s: %v\n%s", req.Op, p, debug.Stack())
			err = wire.Errorf(wire.Failed, "The sandbox's agent failed at %s.", req.Op)
		}
	}()
	handle, ok := s.handlers[req.Op]
	if !ok {
		return wire.Errorf(wire.Unsupported, "This sandbox cannot do %q.", req.Op)
	}
	return handle(c, req.Args)
}

type errorKind struct {
	err  error
	kind wire.ErrorKind
}

var errorKinds = []errorKind{
	{fs.ErrNotExist, wire.NotFound},
	{fs.ErrPermission, wire.Denied},
	{syscall.EROFS, wire.Denied},
	{syscall.ENOSPC, wire.DiskFull},
	{syscall.EAGAIN, wire.Exhausted},
	{syscall.ENOMEM, wire.Exhausted},
	{syscall.E2BIG, wire.TooLarge},
	{syscall.EISDIR, wire.Invalid},
	{syscall.ENOTDIR, wire.Invalid},
	{fs.ErrExist, wire.Invalid},
	{syscall.ENAMETOOLONG, wire.Invalid},
	{syscall.ELOOP, wire.Invalid},
	{syscall.EINVAL, wire.Invalid},
	{syscall.ENOEXEC, wire.Invalid},
}

// describe sorts an error by the OS error in its chain.
func describe(err error) *wire.Error {
	if known, ok := errors.AsType[*wire.Error](err); ok {
		return known
	}
	described := &wire.Error{Kind: wire.Failed, Message: strings.TrimSuffix(err.Error(), ".") + "."}
	for _, k := range errorKinds {
		if errors.Is(err, k.err) {
			described.Kind = k.kind
			break
		}
	}
	return described
}
