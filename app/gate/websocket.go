package gate

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net/http"
)

// The parts of a frame's first two bytes, from RFC 6455.
const (
	frameFinal    = 0x80
	frameReserved = 0x70
	frameOpcode   = 0x0f
	frameControl  = 0x08
	frameMasked   = 0x80

	maxShortFrame = 125
	length16      = 126
	length64      = 127
)

var errFrame = errors.New("a WebSocket frame that cannot be scrubbed")

func (s *scrubber) webSocket(res *http.Response) error {
	server, ok := res.Body.(io.ReadWriteCloser)
	if !ok || res.Header.Get("Sec-Websocket-Extensions") != "" {
		return errUnscrubbable
	}
	s.header(res.Header)
	res.Status = "" // The server's own words would be passed on.
	res.Body = &scrubbedFrames{ReadWriteCloser: server, from: bufio.NewReader(server), scrubbing: scrubbing{scrubber: s}}
	return nil
}

// scrubbedFrames scrubs each message from the server across its fragments. A long
// frame goes on as several, since its new length is not known in advance.
type scrubbedFrames struct {
	io.ReadWriteCloser
	from *bufio.Reader
	scrubbing

	first byte   // of the frame being read, whose opcode is cleared once sent
	left  uint64 // of its payload
	piece []byte
	ready []byte
}

func (f *scrubbedFrames) Read(p []byte) (int, error) {
	if len(f.ready) == 0 {
		if err := f.nextPiece(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}

func (f *scrubbedFrames) CloseWrite() error { return closeWrite(f.ReadWriteCloser) }

func (f *scrubbedFrames) nextPiece() error {
	const maxPiece = 64 << 10
	if f.left == 0 {
		if err := f.readHeader(); err != nil {
			return err
		}
	}
	f.piece = append(f.piece[:0], make([]byte, min(f.left, maxPiece))...)
	if _, err := io.ReadFull(f.from, f.piece); err != nil {
		return err
	}
	f.left -= uint64(len(f.piece))
	if f.first&frameControl != 0 {
		payload, _ := f.scrub(nil, f.piece, true)
		f.ready = frame(f.first, payload[:min(len(payload), maxShortFrame)])
		return nil
	}
	first := f.first
	if f.left > 0 {
		first &^= frameFinal
	}
	f.ready = frame(first, f.next(f.piece, first&frameFinal != 0))
	f.first &^= frameOpcode
	return nil
}

func (f *scrubbedFrames) readHeader() error {
	var head [2]byte
	if _, err := io.ReadFull(f.from, head[:]); err != nil {
		return err
	}
	f.first, f.left = head[0], uint64(head[1])
	if f.first&frameReserved != 0 || head[1]&frameMasked != 0 || f.first&frameControl != 0 && f.left > maxShortFrame {
		return errFrame
	}
	var length [8]byte
	var err error
	switch f.left {
	case length16:
		_, err = io.ReadFull(f.from, length[6:])
	case length64:
		_, err = io.ReadFull(f.from, length[:])
	default:
		return nil
	}
	f.left = binary.BigEndian.Uint64(length[:])
	return err
}

func frame(first byte, payload []byte) []byte {
	var head []byte
	switch n := len(payload); {
	case n <= maxShortFrame:
		head = []byte{first, byte(n)}
	case n <= math.MaxUint16:
		head = binary.BigEndian.AppendUint16([]byte{first, length16}, uint16(n))
	default:
		head = binary.BigEndian.AppendUint64([]byte{first, length64}, uint64(n))
	}
	return append(head, payload...)
}
