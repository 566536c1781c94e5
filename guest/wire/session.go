package wire

import (
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/hashicorp/yamux"
)

// MuxWindowSize is the most that one call may have in flight in each direction, and
// so the most that its receiver buffers.
const MuxWindowSize = 2 << 20

// The parts of yamux's 12-byte header that Belljar looks at.
const (
	MuxHeaderSize = 12
	MuxData       = 0 // a frame type: the only one with a payload
	MuxWindow     = 1 // a frame type
)

// MuxHeader reads a yamux header's frame type, and the length of what follows it.
func MuxHeader(h []byte) (frameType byte, payload uint32) {
	if h[1] != MuxData {
		return h[1], 0
	}
	return MuxData, binary.BigEndian.Uint32(h[8:])
}

// Multiplex starts a session on a stream that has had its handshake.
//
// A yamux stream that one side has closed is reset a little later, which drops
// what the other has not read. So the side that answers a call waits for the
// caller to close, and the end of data is always marked by a frame or a length.
func Multiplex(conn io.ReadWriteCloser, host bool) (*yamux.Session, error) {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.MaxStreamWindowSize = MuxWindowSize
	config.StreamCloseTimeout = 30 * time.Second
	// A paused machine is silent for as long as it likes. The host has a
	// watchdog of its own, which knows about pauses.
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = math.MaxInt64 / 2
	conn = &joiner{ReadWriteCloser: conn}
	if host {
		return yamux.Client(conn, config)
	}
	return yamux.Server(conn, config)
}

// joiner sends a short frame in one write, where yamux makes two. Each write
// is an interrupt for the other side, which is most of a short call's time.
type joiner struct {
	io.ReadWriteCloser
	held    []byte
	payload bool // the next write is a payload
}

const joinUpTo = 16 << 10

func (j *joiner) Write(p []byte) (int, error) {
	if !j.payload && len(p) == MuxHeaderSize {
		_, n := MuxHeader(p)
		if j.payload = n > 0; j.payload && n <= joinUpTo {
			j.held = append(j.held[:0], p...)
			return len(p), nil
		}
		return j.ReadWriteCloser.Write(p)
	}
	j.payload = false
	if len(j.held) == 0 {
		return j.ReadWriteCloser.Write(p)
	}
	frame := append(j.held, p...) //nolint:gocritic // The buffer is kept below.
	j.held = frame[:0]
	_, err := j.ReadWriteCloser.Write(frame)
	return len(p), err
}
