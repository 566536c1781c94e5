package gate

import (
	"errors"
	"io"
	"net"
	"sync"
)

// passRaw carries a protocol that the gate does not know.
func (c *conn) passRaw() {
	server, err := c.dialOnce()
	if err != nil {
		c.abort()
		return
	}
	defer c.watch(func() {
		if c.decide().PerRequest {
			c.end(onlyHTTP)
		}
	})()
	var from io.Reader = c.guest
	if !c.isHostPort() {
		from = &notWeb{c: c}
	}
	c.splice(c.spotting(from, c.secrets()), server)
}

// notWeb cuts a connection that turns out to be TLS or HTTP after all, whose
// name would otherwise go unchecked.
type notWeb struct {
	c *conn
	opening
}

func (w *notWeb) Read(p []byte) (int, error) {
	n, err := w.c.guest.Read(p)
	if is := w.feed(p[:n]); is == speaksTLS || is == speaksHTTP {
		w.c.drop(w.c.host, "it began as another protocol and went on as TLS or HTTP")
		return 0, net.ErrClosed
	}
	return n, err
}

// splice copies both ways until both have ended. An end is passed on as an
// end, and a failure as a reset.
func (c *conn) splice(fromGuest io.Reader, server *stream) {
	var both sync.WaitGroup
	both.Go(func() {
		// If the server takes no more, its last words or its reset are still to be read.
		if relay(server, fromGuest) == nil {
			_ = server.CloseWrite()
		}
	})
	if relay(c.guest, server) != nil || c.guest.CloseWrite() != nil {
		c.abort()
	}
	both.Wait()
}

// relay holds a large buffer only while reads keep filling the small one.
func relay(to io.Writer, from io.Reader) error {
	small := make([]byte, idleSize)
	for {
		n, err := move(to, from, small)
		if n == idleSize && err == nil {
			bulk := bulkBuffers.Get().(*[bulkSize]byte)
			for n >= idleSize && err == nil {
				n, err = move(to, from, bulk[:])
			}
			bulkBuffers.Put(bulk)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func move(to io.Writer, from io.Reader, buffer []byte) (int, error) {
	n, err := from.Read(buffer)
	if n > 0 {
		if _, err := to.Write(buffer[:n]); err != nil {
			return n, err
		}
	}
	return n, err
}
