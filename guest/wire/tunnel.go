package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// FrameClose follows a tunnel's FrameEnd once its sender has stopped reading too.
const FrameClose FrameKind = 32

// lingerLimit is how long a closed tunnel waits for the other side to read the rest.
const lingerLimit = 10 * time.Minute

// errReset is what reading or writing gives after the other side aborted.
var errReset = &net.OpError{Op: "tunnel", Net: "tcp", Err: syscall.ECONNRESET}

var past = time.Unix(1, 0)

// Tunnel carries one TCP connection on a call's stream, with its half-close
// and its reset. A stream that ends without FrameEnd is a reset, so a cut-off
// download never looks whole.
type Tunnel struct {
	// Traffic is called for each frame of data, either way. Replace it before the tunnel is used.
	Traffic func()

	stream net.Conn
	closed atomic.Bool
	done   chan struct{}

	deadlines sync.Mutex // orders SetDeadline with Close

	reading  sync.Mutex
	header   [HeaderSize]byte
	filled   int // of header, which a deadline may interrupt
	left     int // of the current frame
	ended    bool
	peerGone bool

	writing sync.Mutex
	sentEnd bool
	torn    bool // a write failed within a frame
	joined  []byte
}

// NewTunnel starts a tunnel on a stream.
func NewTunnel(stream net.Conn) *Tunnel {
	return &Tunnel{Traffic: func() {}, stream: stream, done: make(chan struct{})}
}

func (t *Tunnel) Read(p []byte) (int, error) {
	t.reading.Lock()
	defer t.reading.Unlock()
	if t.closed.Load() {
		return 0, net.ErrClosed
	}
	for t.left == 0 && !t.ended {
		if err := t.nextFrame(); err != nil {
			return 0, t.explain(err)
		}
	}
	if t.ended {
		return 0, io.EOF
	}
	n, err := t.stream.Read(p[:min(len(p), t.left)])
	t.left -= n
	return n, t.explain(err)
}

func (t *Tunnel) nextFrame() error {
	n, err := io.ReadFull(t.stream, t.header[t.filled:])
	if t.filled += n; err != nil {
		return err
	}
	return t.takeHeader()
}

func (t *Tunnel) takeHeader() error {
	t.filled = 0
	kind, n, err := ReadHeader(bytes.NewReader(t.header[:]), MaxChunk)
	switch {
	case err != nil:
		return err
	case kind == FrameData && !t.ended:
		t.left = n
		t.Traffic()
	case kind == FrameEnd && n == 0:
		t.ended = true
	case kind == FrameClose && n == 0 && t.ended:
		t.peerGone = true
	default:
		return fmt.Errorf("%w: frame kind %d in a tunnel", ErrProtocol, kind)
	}
	return nil
}

// ReadFrames is Read for bulk data. It takes all that has come, across frames, in
// one read of the stream, and returns the parts of p that are data. Each read
// must wait for a pause between two of the multiplexer's frames.
func (t *Tunnel) ReadFrames(p []byte) (data net.Buffers, err error) {
	t.reading.Lock()
	defer t.reading.Unlock()
	if t.ended {
		return nil, io.EOF
	}
	n, err := t.stream.Read(p)
	for p = p[:n]; len(p) > 0 && err == nil; p = p[n:] {
		if n = min(len(p), t.left); n > 0 {
			data, t.left = append(data, p[:n]), t.left-n
			continue
		}
		n = copy(t.header[t.filled:], p)
		if t.filled += n; t.filled == HeaderSize {
			err = t.takeHeader()
		}
	}
	return data, t.explain(err)
}

// AwaitClose blocks, once Read has returned io.EOF, until either side has closed.
func (t *Tunnel) AwaitClose() {
	t.reading.Lock()
	defer t.reading.Unlock()
	for t.ended && !t.peerGone && !t.closed.Load() {
		if t.nextFrame() != nil {
			return
		}
	}
}

func (t *Tunnel) Write(p []byte) (n int, err error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	if t.sentEnd || t.closed.Load() {
		return 0, net.ErrClosed
	}
	for chunk := range slices.Chunk(p, MaxChunk) {
		if err := t.send(FrameData, chunk); err != nil {
			return n, t.explain(err)
		}
		n += len(chunk)
		t.Traffic()
	}
	return n, nil
}

// writeInPlace is Write for one frame, whose data follows room for its header.
func (t *Tunnel) writeInPlace(frame []byte) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	switch {
	case t.sentEnd || t.closed.Load():
		return net.ErrClosed
	case t.torn:
		return errReset
	}
	appendHeader(frame[:0], FrameData, len(frame)-HeaderSize)
	_, err := t.stream.Write(frame)
	t.torn = err != nil
	t.Traffic()
	return t.explain(err)
}

// send needs t.writing.
func (t *Tunnel) send(kind FrameKind, payload []byte) error {
	if t.torn {
		return errReset
	}
	t.joined = appendHeader(t.joined[:0], kind, len(payload))
	// A copy costs less than a second write, up to a TLS record and a little more.
	if len(payload) <= 2*joinUpTo {
		t.joined, payload = append(t.joined, payload...), nil
	}
	_, err := t.stream.Write(t.joined)
	if err == nil && payload != nil {
		_, err = t.stream.Write(payload)
	}
	t.torn = err != nil
	return err
}

// CloseWrite tells the other side that no more data follows.
func (t *Tunnel) CloseWrite() error {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.explain(t.sendEnd())
}

func (t *Tunnel) sendEnd() error {
	if t.sentEnd {
		return nil
	}
	t.sentEnd = true
	return t.send(FrameEnd, nil)
}

// Close ends reads and writes at once. What was written still arrives, unless a
// Write was under way.
func (t *Tunnel) Close() error {
	if t.interrupt() {
		go t.linger()
	}
	return nil
}

// Abort ends the tunnel so that the other side sees a reset.
func (t *Tunnel) Abort() {
	if t.interrupt() {
		go t.release()
	}
}

// Done closes once the tunnel has let go of its stream.
func (t *Tunnel) Done() <-chan struct{} { return t.done }

func (t *Tunnel) interrupt() bool {
	t.deadlines.Lock()
	defer t.deadlines.Unlock()
	if t.closed.Swap(true) {
		return false
	}
	_ = t.stream.SetDeadline(past)
	return true
}

// linger keeps the stream open until the other side has read to its end, since
// a closed one is soon reset.
func (t *Tunnel) linger() {
	defer t.release()
	t.writing.Lock()
	defer t.writing.Unlock()
	t.reading.Lock()
	defer t.reading.Unlock()
	_ = t.stream.SetDeadline(time.Now().Add(lingerLimit))
	err := errors.Join(t.sendEnd(), t.send(FrameClose, nil))
	for err == nil && !t.peerGone {
		if _, err = io.CopyN(io.Discard, t.stream, int64(t.left)); err == nil {
			t.left = 0
			err = t.nextFrame()
		}
	}
}

func (t *Tunnel) release() {
	_ = t.stream.Close()
	close(t.done)
}

func (t *Tunnel) explain(err error) error {
	timeout, isNetError := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return nil
	case t.closed.Load():
		return net.ErrClosed
	case isNetError && timeout.Timeout():
		return os.ErrDeadlineExceeded
	}
	return errReset
}

func (t *Tunnel) setDeadline(set func(time.Time) error, at time.Time) error {
	t.deadlines.Lock()
	defer t.deadlines.Unlock()
	if t.closed.Load() {
		return net.ErrClosed
	}
	return set(at)
}

// SetDeadline is as for any net.Conn, but no write works after one has timed out.
func (t *Tunnel) SetDeadline(at time.Time) error { return t.setDeadline(t.stream.SetDeadline, at) }

// SetReadDeadline is as for any net.Conn.
func (t *Tunnel) SetReadDeadline(at time.Time) error {
	return t.setDeadline(t.stream.SetReadDeadline, at)
}

// SetWriteDeadline is as for SetDeadline.
func (t *Tunnel) SetWriteDeadline(at time.Time) error {
	return t.setDeadline(t.stream.SetWriteDeadline, at)
}

// LocalAddr names no real address.
func (*Tunnel) LocalAddr() net.Addr { return tunnelAddr{} }

// RemoteAddr names no real address.
func (*Tunnel) RemoteAddr() net.Addr { return tunnelAddr{} }

type tunnelAddr struct{}

func (tunnelAddr) Network() string { return "tunnel" }
func (tunnelAddr) String() string  { return "guest" }
