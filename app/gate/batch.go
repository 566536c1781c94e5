package gate

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// batched joins the writes that come while an earlier one is under way. None
// waits for a timer, and under load they all become large.
type batched struct {
	net.Conn
	writes atomic.Int64
	closed chan struct{}
	once   sync.Once

	mu      sync.Mutex
	changed sync.Cond
	pending *[bulkSize]byte
	filled  int
	sending bool
	err     error
}

func newBatched(conn net.Conn) *batched {
	b := &batched{Conn: conn, closed: make(chan struct{})}
	b.changed.L = &b.mu
	return b
}

func (b *batched) Write(p []byte) (written int, err error) {
	b.writes.Add(1)
	b.mu.Lock()
	defer b.mu.Unlock()
	for written < len(p) && b.err == nil {
		if b.filled == bulkSize {
			b.changed.Wait()
			continue
		}
		if b.pending == nil {
			b.pending = bulkBuffers.Get().(*[bulkSize]byte)
		}
		n := copy(b.pending[b.filled:], p[written:])
		b.filled, written = b.filled+n, written+n
		if !b.sending {
			b.sending = true
			go b.send()
		}
	}
	return written, b.err
}

func (b *batched) send() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.pending != nil && b.err == nil {
		buffer, n := b.pending, b.filled
		b.pending, b.filled = nil, 0
		b.changed.Broadcast()
		b.mu.Unlock()
		_, err := b.Conn.Write(buffer[:n])
		bulkBuffers.Put(buffer)
		b.mu.Lock()
		b.err = err
	}
	b.sending = false
	b.changed.Broadcast()
}

func (b *batched) drain() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.sending {
		b.changed.Wait()
	}
}

func (b *batched) CloseWrite() error {
	b.drain()
	return closeWrite(b.Conn)
}

func (b *batched) Close() error {
	defer b.once.Do(func() { close(b.closed) })
	b.drain()
	return b.Conn.Close()
}

// SetWriteDeadline does nothing: it would cut off writes that were reported as done.
func (b *batched) SetWriteDeadline(time.Time) error { return nil }

func (b *batched) SetDeadline(at time.Time) error { return b.SetReadDeadline(at) }
