package gate

import (
	"errors"
	"net"
	"slices"
	"sync"
)

const (
	// Each write to the guest costs it an interrupt, so bulk data goes in large ones.
	bulkSize = 256 << 10
	// An idle connection holds only a small buffer.
	idleSize = 16 << 10
)

var bulkBuffers = sync.Pool{New: func() any { return new([bulkSize]byte) }}

// stream is a connection whose next bytes can be looked at before they are read.
type stream struct {
	net.Conn
	head []byte
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.head) == 0 {
		return s.Conn.Read(p)
	}
	n := copy(p, s.head)
	if s.head = s.head[n:]; len(s.head) == 0 {
		s.head = nil
	}
	return n, nil
}

// peekMore adds to head whatever comes next.
func (s *stream) peekMore() error {
	s.head = slices.Grow(s.head, 4<<10)
	n, err := s.Conn.Read(s.head[len(s.head):cap(s.head)])
	if s.head = s.head[:len(s.head)+n]; n > 0 {
		return nil
	}
	return err
}

func (s *stream) CloseWrite() error { return closeWrite(s.Conn) }

func closeWrite(conn any) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
