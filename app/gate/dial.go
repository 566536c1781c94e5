package gate

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	connectTime = 20 * time.Second
	// nextAddressAfter is from RFC 8305: a dead address costs little.
	nextAddressAfter = 250 * time.Millisecond
	maxAddresses     = 32
	// earlyLife is short of when servers close a connection that says nothing.
	earlyLife = 4 * time.Second
)

// attempt is the dial that is made before the guest has spoken, since in some
// protocols the server speaks first.
type attempt struct {
	server *stream
	err    error
	at     time.Time
}

func (c *conn) likelyScheme() string {
	if c.port == 80 {
		return "http"
	}
	return "https"
}

func (c *conn) connectEarly(w way, err error) *attempt {
	// Proxies take plain HTTP as requests, and many refuse a tunnel to its port.
	if err == nil && w.proxy != nil && c.likelyScheme() == "http" {
		return new(attempt)
	}
	a := &attempt{err: err}
	if err == nil {
		a.server, a.err = c.connect(c.ctx, w)
	}
	a.at = time.Now()
	c.early.Store(a)
	return a
}

// dial hands out the early attempt once. After that it plans afresh, so a new
// answer from the resolver is checked again and a new network is followed.
func (c *conn) dial(ctx context.Context, scheme string) (*stream, error) {
	if a := c.early.Swap(nil); a != nil && time.Since(a.at) < earlyLife {
		return a.server, a.err
	} else if a != nil && a.server != nil {
		_ = a.server.Close()
	}
	w, err := c.plan(ctx, scheme)
	if err != nil {
		return nil, err
	}
	return c.connect(ctx, w)
}

// dialOnce is dial for a connection that has only one server, however long the
// guest took to speak.
func (c *conn) dialOnce() (*stream, error) {
	if a := c.early.Swap(nil); a != nil {
		return a.server, a.err
	}
	return c.dial(c.ctx, c.likelyScheme())
}

func (c *conn) connect(ctx context.Context, w way) (*stream, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	if w.proxy != nil {
		return c.tunnelThrough(ctx, w)
	}
	server, err := c.firstToAnswer(ctx, w.addrs[:min(len(w.addrs), maxAddresses)], uint16(w.target.Port))
	if err != nil {
		return nil, &outage{"it does not accept a connection"}
	}
	return &stream{Conn: server}, nil
}

// firstToAnswer tries each address once the one before has failed or is slow.
func (c *conn) firstToAnswer(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan net.Conn)
	try := func(addr netip.Addr) {
		server, err := c.socket(ctx, netip.AddrPortFrom(addr.Unmap(), port).String())
		select {
		case results <- server:
		case <-ctx.Done():
			if err == nil {
				_ = server.Close()
			}
		}
	}
	for pending := 0; len(addrs) > 0 || pending > 0; {
		if len(addrs) > 0 {
			go try(addrs[0])
			addrs, pending = addrs[1:], pending+1
		}
		select {
		case server := <-results:
			if pending--; server != nil {
				return server, nil
			}
		case <-time.After(nextAddressAfter):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, errors.New("no address answered")
}

// socket is the one place where the gate connects to anything.
func (c *conn) socket(ctx context.Context, address string) (net.Conn, error) {
	server, err := c.options.Dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &tied{server, context.AfterFunc(c.ctx, func() { _ = server.Close() })}, nil
}

// tied is a socket that closes with the guest's connection at the latest.
type tied struct {
	net.Conn
	untie func() bool
}

func (t *tied) Close() error {
	t.untie()
	return t.Conn.Close()
}

func (t *tied) CloseWrite() error { return closeWrite(t.Conn) }
