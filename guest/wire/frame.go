package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ErrProtocol marks bytes that break the protocol.
var ErrProtocol = errors.New("protocol error")

// FrameKind says what a frame holds. A frame is its kind, a big-endian 32-bit
// length and that many bytes.
type FrameKind byte

// The kinds of frame.
const (
	FrameMessage FrameKind = iota + 1 // a Request or Response
	FrameData                         // standard output, a terminal's bytes or part of a file
	FrameStderr                       // standard error
	FrameExit                         // an Exit
	FrameResize                       // a Size
	FrameEnd                          // the file is complete
)

const (
	// HeaderSize is the length of a frame's header: its kind, three zeros and
	// the payload's length. Eight keep payloads aligned. Without AVX, as in an
	// emulated guest, Go copies unaligned memory a byte at a time.
	HeaderSize = 8
	// MaxChunk is the most that a frame of output or file data holds.
	MaxChunk = 1 << 20
	// MaxMessage is the most that any frame holds.
	MaxMessage = 64 << 20
)

// PutHeader fills in the header of a frame whose payload is frame[HeaderSize:].
func PutHeader(frame []byte, kind FrameKind) { appendHeader(frame[:0], kind, len(frame)-HeaderSize) }

func appendHeader(dst []byte, kind FrameKind, length int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, byte(kind), 0, 0, 0), uint32(length))
}

// WriteFrame sends one frame with a single write.
func WriteFrame(w io.Writer, kind FrameKind, payload []byte) error {
	frame := append(make([]byte, HeaderSize, HeaderSize+len(payload)), payload...)
	PutHeader(frame, kind)
	_, err := w.Write(frame)
	return err
}

// WriteJSON sends v as one frame.
func WriteJSON(w io.Writer, kind FrameKind, v any) error {
	payload, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return WriteFrame(w, kind, payload)
}

// ReadHeader reads a frame's header, refusing a payload longer than limit.
func ReadHeader(r io.Reader, limit int) (FrameKind, int, error) {
	var h [HeaderSize]byte
	if _, err := io.ReadFull(r, h[:]); err != nil {
		return 0, 0, err
	}
	// Bytes that should be zero make it a length past every limit.
	n := binary.BigEndian.Uint64(h[:]) << 8 >> 8
	if n > uint64(max(limit, 0)) {
		return 0, 0, fmt.Errorf("%w: a frame of %d bytes where %d is the most", ErrProtocol, n, limit)
	}
	return FrameKind(h[0]), int(n), nil
}

// ReadFrame reads one frame of at most limit bytes.
func ReadFrame(r io.Reader, limit int) (FrameKind, []byte, error) {
	kind, n, err := ReadHeader(r, limit)
	if err != nil {
		return 0, nil, err
	}
	payload := make([]byte, n)
	_, err = io.ReadFull(r, payload)
	return kind, payload, err
}

// Decode parses JSON from the other side. A nil v ignores it.
func Decode(data []byte, v any) error {
	if v == nil || len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	return nil
}

func readMessage(r io.Reader, limit int, v any) error {
	kind, payload, err := ReadFrame(r, limit)
	if err != nil {
		return err
	}
	if kind != FrameMessage || len(payload) == 0 {
		return fmt.Errorf("%w: frame kind %d where a message was due", ErrProtocol, kind)
	}
	return Decode(payload, v)
}

func encode(v any) (json.RawMessage, error) {
	if v == nil {
		return nil, nil
	}
	return json.Marshal(v)
}

// WriteRequest opens a call.
func WriteRequest(w io.Writer, op Op, args any) error {
	raw, err := encode(args)
	if err != nil {
		return err
	}
	return WriteJSON(w, FrameMessage, Request{Op: op, Args: raw})
}

// ReadRequest reads what WriteRequest sent.
func ReadRequest(r io.Reader, limit int) (Request, error) {
	var req Request
	err := readMessage(r, limit, &req)
	return req, err
}

// WriteResponse answers a call with result, or with failure if that is set.
func WriteResponse(w io.Writer, result any, failure *Error) error {
	if failure != nil {
		return WriteJSON(w, FrameMessage, Response{Error: failure})
	}
	raw, err := encode(result)
	if err != nil {
		return err
	}
	return WriteJSON(w, FrameMessage, Response{Result: raw})
}

// ReadResponse decodes an answer into result, or returns its *Error.
func ReadResponse(r io.Reader, limit int, result any) error {
	var resp Response
	if err := readMessage(r, limit, &resp); err != nil {
		return err
	}
	if resp.Error != nil {
		return resp.Error
	}
	return Decode(resp.Result, result)
}
