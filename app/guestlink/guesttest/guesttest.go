// Package guesttest joins a Link to a scripted guest over the real protocol, for
// tests of what the host does with a guest that misbehaves.
package guesttest

import (
	"context"
	"io"
	"net"
	"testing"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/guest/wire"
)

// Call is one call as the guest sees it.
type Call struct {
	net.Conn
	Request wire.Request
	// Raw is the stream below the multiplexer.
	Raw io.Writer
}

// Answer sends a Response with the result.
func (c Call) Answer(result any) { _ = wire.WriteResponse(c, result, nil) }

// Connect returns a link whose calls go to serve, each on its own goroutine.
func Connect(t testing.TB, serve func(Call)) *guestlink.Link {
	t.Helper()
	secret := []byte("secret")
	link := guestlink.New(func(context.Context) (io.ReadWriteCloser, error) {
		host, guest := net.Pipe()
		go run(guest, secret, serve)
		return host, nil
	}, secret)
	t.Cleanup(func() { link.Close(fault.New(fault.NotReady, "The test is over.")) })
	if _, err := link.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return link
}

func run(stream net.Conn, secret []byte, serve func(Call)) {
	conn, err := wire.Answer(stream, secret)
	if err != nil {
		return
	}
	session, err := wire.Multiplex(conn, false)
	for err == nil {
		var call net.Conn
		if call, err = session.Accept(); err != nil {
			return
		}
		go func() {
			defer call.Close()
			if req, err := wire.ReadRequest(call, wire.MaxMessage); err == nil {
				serve(Call{call, req, stream})
			}
		}()
	}
}
