package agent

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"belljar/guest/wire"
)

// relayBuffers spare an idle connection a large buffer of its own.
var relayBuffers = sync.Pool{New: func() any { return new([BulkBuffer / 2]byte) }}

// windowBuffers take all that the host can have sent, in one read.
var windowBuffers = sync.Pool{New: func() any { return new([wire.MuxWindowSize]byte) }}

// Relay carries a program's connection to the host's gate, and returns when it has ended.
func (s *Server) Relay(conn *net.TCPConn, to wire.Dial) {
	defer conn.Close()
	tunnel, err := s.dial(to)
	if err != nil {
		_ = conn.SetLinger(0)
		return
	}
	abort := func() {
		tunnel.Abort()
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
	// Once both directions have ended, the tunnel is closed from this side.
	var directions sync.WaitGroup
	directions.Add(2)
	go func() {
		defer directions.Done()
		err := pass(tunnel, conn)
		if err == nil {
			err = tunnel.CloseWrite()
		}
		if err != nil && !errors.Is(err, net.ErrClosed) {
			abort()
		}
	}()
	go func() {
		directions.Wait()
		_ = tunnel.Close()
	}()
	if err := deliver(conn, tunnel); err != nil {
		abort()
	}
	_ = conn.CloseWrite()
	directions.Done()
	tunnel.AwaitClose()
	_ = tunnel.Close()
}

// Dial opens a connection to the host's gate for the agent itself.
func (s *Server) Dial(to wire.Dial) (net.Conn, error) {
	tunnel, err := s.dial(to)
	if err != nil {
		return nil, err
	}
	return tunnel, nil
}

func (s *Server) dial(to wire.Dial) (*wire.Tunnel, error) {
	session := s.current.Load()
	if session == nil {
		return nil, net.ErrClosed
	}
	stream, err := session.OpenStream()
	if err != nil {
		return nil, err
	}
	if err := wire.WriteRequest(stream, wire.OpDial, to); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return wire.NewTunnel(stream), nil
}

// deliver copies what the host sends, and holds a large buffer only during a burst.
func deliver(to net.Conn, from *wire.Tunnel) (err error) {
	for small := make([]byte, 8<<10); err == nil; {
		var n int64
		if n, err = deliverOnce(to, from, small); err == nil && n > int64(len(small)/2) {
			err = deliverBurst(to, from)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func deliverBurst(to net.Conn, from *wire.Tunnel) (err error) {
	const lull = 100 * time.Millisecond
	large, _ := windowBuffers.Get().(*[wire.MuxWindowSize]byte)
	defer windowBuffers.Put(large)
	for err == nil {
		if err = from.SetReadDeadline(time.Now().Add(lull)); err == nil {
			_, err = deliverOnce(to, from, large[:])
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return from.SetReadDeadline(time.Time{})
	}
	return err
}

func deliverOnce(to net.Conn, from *wire.Tunnel, buffer []byte) (int64, error) {
	data, readErr := from.ReadFrames(buffer)
	n, err := data.WriteTo(to)
	return n, cmp.Or(err, readErr)
}

// pass copies with a small buffer, and with a large one while that keeps filling.
func pass(to io.Writer, from io.Reader) error {
	small := make([]byte, 4096)
	var large *[BulkBuffer / 2]byte
	for buf := small; ; {
		n, err := from.Read(buf)
		if n > 0 {
			if _, err := to.Write(buf[:n]); err != nil {
				return err
			}
		}
		switch busy := n >= len(small); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case busy && large == nil:
			large, _ = relayBuffers.Get().(*[BulkBuffer / 2]byte)
			buf = large[:]
		case !busy && large != nil:
			relayBuffers.Put(large)
			buf, large = small, nil
		}
	}
}
