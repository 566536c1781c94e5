package guestlink

import (
	"fmt"
	"io"
	"time"

	"belljar/guest/wire"
)

// maxFramesPerSecond is far above what any honest guest sends. A faster one is
// read more slowly, which bounds the host's work.
const maxFramesPerSecond = 50_000

// sentry checks yamux's framing before yamux sees it. Yamux starts a goroutine
// for each ping and skips a payload of any size, and a guest could abuse both.
type sentry struct {
	in   io.Reader
	link *Link

	header  [wire.MuxHeaderSize]byte
	filled  int    // bytes of header seen
	payload uint32 // bytes still to come before the next header

	frames int
	since  time.Time
}

func newSentry(in io.Reader, link *Link) *sentry { return &sentry{in: in, link: link} }

func (s *sentry) Read(p []byte) (int, error) {
	n, err := s.in.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		skip := min(int(s.payload), len(rest))
		s.payload -= uint32(skip)
		used := copy(s.header[s.filled:], rest[skip:])
		rest = rest[skip+used:]
		if s.filled += used; s.filled < len(s.header) {
			break
		}
		if bad := s.admit(); bad != nil {
			return 0, s.link.Violated(bad)
		}
	}
	return n, err
}

func (s *sentry) admit() error {
	frameType, payload := wire.MuxHeader(s.header[:])
	if s.header[0] != 0 || frameType > wire.MuxWindow || payload > wire.MuxWindowSize {
		return fmt.Errorf("%w: stream header %x", wire.ErrProtocol, s.header)
	}
	s.filled, s.payload = 0, payload

	const slice = 20 // pauses come often and are short
	if s.frames++; s.frames == maxFramesPerSecond/slice {
		time.Sleep(time.Until(s.since.Add(time.Second / slice)))
		s.frames, s.since = 0, time.Now()
	}
	return nil
}
