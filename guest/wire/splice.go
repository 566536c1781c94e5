package wire

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// passBuffers spare an idle connection a large buffer of its own.
var passBuffers = sync.Pool{New: func() any { return new([MaxChunk]byte) }}

// windowBuffers take all that the other side can have sent, in one read.
var windowBuffers = sync.Pool{New: func() any { return new([MuxWindowSize]byte) }}

// Reset closes a connection so that its other end sees a failure.
func Reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

// Splice carries a connection through a tunnel, and closes both when it has ended.
func Splice(conn *net.TCPConn, tunnel *Tunnel) {
	defer conn.Close()
	abort := func() {
		tunnel.Abort()
		Reset(conn)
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

// deliver copies what the other side sends, and holds a large buffer only during a burst.
func deliver(to net.Conn, from *Tunnel) (err error) {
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

func deliverBurst(to net.Conn, from *Tunnel) (err error) {
	const lull = 100 * time.Millisecond
	large, _ := windowBuffers.Get().(*[MuxWindowSize]byte)
	defer windowBuffers.Put(large)
	for err == nil {
		if err = from.SetReadDeadline(time.Now().Add(lull)); err == nil {
			_, err = deliverOnce(to, from, large[:])
		}
	}
	// After an end the other direction may go on for any time.
	if cleared := from.SetReadDeadline(time.Time{}); errors.Is(err, os.ErrDeadlineExceeded) {
		return cleared
	}
	return err
}

func deliverOnce(to net.Conn, from *Tunnel, buffer []byte) (int64, error) {
	data, readErr := from.ReadFrames(buffer)
	n, err := data.WriteTo(to)
	return n, cmp.Or(err, readErr)
}

// pass copies with a small buffer, and with a large one while that keeps filling.
// It reads to just behind a frame's header, so that each frame is one write.
func pass(to *Tunnel, from io.Reader) error {
	small := make([]byte, HeaderSize+4096)
	var large *[MaxChunk]byte
	for buf := small; ; {
		n, err := from.Read(buf[HeaderSize:])
		if n > 0 {
			if err := to.writeInPlace(buf[:HeaderSize+n]); err != nil {
				return err
			}
		}
		switch busy := HeaderSize+n >= len(small); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case busy && large == nil:
			large, _ = passBuffers.Get().(*[MaxChunk]byte)
			buf = large[:]
		case !busy && large != nil:
			passBuffers.Put(large)
			buf, large = small, nil
		}
	}
}
