package mailbox

import (
	"bytes"
	"fmt"
	"io"
	"net"
)

// stream is one session. The box's mu guards its fields.
type stream struct {
	box     *Box
	session uint32
	// arrived came in letters, and waits for Read.
	arrived bytes.Buffer
	// pending is written but in no letter yet, so a busy stream has few, large letters.
	pending []byte
	// written and taken count the bytes of Write and Read. The peer has taken
	// confirmed of ours, and knows that we have taken reported of its own.
	written, confirmed, taken, reported uint64
	// news says that the peer has yet to hear that the stream opened or closed.
	news     bool
	closed   bool
	accepted bool
}

func (b *Box) newStream(session uint32) *stream {
	return &stream{box: b, session: session, news: true}
}

func (s *stream) Read(p []byte) (int, error) {
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	for s.arrived.Len() == 0 {
		if s.closed {
			return 0, io.EOF
		}
		s.box.changed.Wait()
	}
	n := copy(p, s.arrived.Next(len(p)))
	s.taken += uint64(n)
	if s.due() {
		s.box.changed.Broadcast()
	}
	return n, nil
}

func (s *stream) Write(p []byte) (n int, err error) {
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	for n < len(p) {
		if s.closed {
			return n, net.ErrClosed
		}
		fits := min(len(p)-n, maxData-len(s.pending), maxAhead-int(s.written-s.confirmed))
		if fits == 0 {
			s.box.changed.Wait()
			continue
		}
		s.pending = append(s.pending, p[n:n+fits]...)
		s.written += uint64(fits)
		n += fits
		s.box.changed.Broadcast()
	}
	return n, nil
}

// Close still sends what was written, unless the next stream opens first.
func (s *stream) Close() error {
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	s.shut()
	return nil
}

// shut needs the box's mu. Reads end with io.EOF.
func (s *stream) shut() {
	if !s.closed {
		s.closed, s.news = true, true
	}
	s.arrived = bytes.Buffer{}
	s.box.changed.Broadcast()
}

// due needs the box's mu. It says that the stream has something for the peer.
func (s *stream) due() bool {
	return s.news || len(s.pending) > 0 || s.taken-s.reported >= creditAfter
}

// deliver needs the box's mu. What came before the peer closed can still be read.
func (s *stream) deliver(l letter) error {
	switch {
	case s.closed:
		return nil
	case l.taken < s.confirmed || l.taken > s.written:
		return fmt.Errorf("%w: a receipt for %d of %d bytes", ErrAbuse, l.taken, s.written)
	case s.arrived.Len()+len(l.data) > maxAhead:
		return fmt.Errorf("%w: data comes more than %d MiB ahead of its reader", ErrAbuse, maxAhead>>20)
	}
	s.confirmed, s.closed = l.taken, l.closed
	s.arrived.Write(l.data)
	return nil
}
