package rfb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"io"
)

// The types of message that a client sends.
const (
	typeSetPixelFormat = 0
	typeSetEncodings   = 2
	typeUpdateRequest  = 3
	typeKeyEvent       = 4
	typePointerEvent   = 5
	typeCutText        = 6
)

const (
	encodingRaw          = 0
	encodingRRE          = 2
	encodingAlphaCursor  = 0x574d5664 // VMware's, the only cursor with soft edges that noVNC reads
	encodingDesktopSize  = -223
	encodingExtraButtons = -316 // ExtendedMouseButtons
)

const (
	maxEncodings = 256
	maxCutText   = 1 << 20
)

// setEncodings says which of the encodings that we use the client reads.
type setEncodings struct{ fills, cursor, extraButtons, resizes bool }

type updateRequest struct {
	incremental bool
	area        image.Rectangle
}

type keyEvent struct {
	down   bool
	keysym uint32
}

type pointerEvent struct {
	// buttons has a bit for each of the X11 buttons 1 to 9.
	buttons uint16
	at      image.Point
}

// ignored is a well-formed message that changes nothing.
type ignored struct{}

// parser reads a client's messages, in constant memory.
type parser struct {
	r            io.Reader
	extraButtons bool
	scratch      [4 * maxEncodings]byte
}

func (p *parser) read(n int) ([]byte, error) {
	_, err := io.ReadFull(p.r, p.scratch[:n])
	return p.scratch[:n], err
}

// next returns a value of one of the message types above.
func (p *parser) next() (any, error) {
	kind, err := p.read(1)
	if err != nil {
		return nil, err
	}
	switch kind[0] {
	case typeSetPixelFormat:
		return ignored{}, p.checkPixelFormat()
	case typeSetEncodings:
		return p.setEncodings()
	case typeUpdateRequest:
		return p.updateRequest()
	case typeKeyEvent:
		return p.keyEvent()
	case typePointerEvent:
		return p.pointerEvent()
	case typeCutText:
		return ignored{}, p.skipCutText()
	}
	return nil, fmt.Errorf("%w: unknown message type %d", ErrProtocol, kind[0])
}

func (p *parser) checkPixelFormat() error {
	b, err := p.read(3 + len(pixelFormat))
	if err == nil && !bytes.HasPrefix(b[3:], pixelFormat[:pixelFormatLength]) {
		return fmt.Errorf("%w: only 32-bit RGB pixels are sent", ErrProtocol)
	}
	return err
}

func (p *parser) setEncodings() (m setEncodings, err error) {
	b, err := p.read(3)
	if err != nil {
		return m, err
	}
	count := int(binary.BigEndian.Uint16(b[1:]))
	if count > maxEncodings {
		return m, fmt.Errorf("%w: %d encodings where %d is the most", ErrProtocol, count, maxEncodings)
	}
	if b, err = p.read(4 * count); err != nil {
		return m, err
	}
	for i := range count {
		switch int32(binary.BigEndian.Uint32(b[4*i:])) {
		case encodingRRE:
			m.fills = true
		case encodingAlphaCursor:
			m.cursor = true
		case encodingExtraButtons:
			m.extraButtons = true
		case encodingDesktopSize:
			m.resizes = true
		}
	}
	p.extraButtons = m.extraButtons
	return m, nil
}

func (p *parser) updateRequest() (updateRequest, error) {
	b, err := p.read(9)
	corner := readPoint(b[1:])
	area := image.Rectangle{Min: corner, Max: corner.Add(readPoint(b[5:]))}
	return updateRequest{incremental: b[0] != 0, area: area}, err
}

func (p *parser) keyEvent() (keyEvent, error) {
	b, err := p.read(7)
	return keyEvent{down: b[0] != 0, keysym: binary.BigEndian.Uint32(b[3:])}, err
}

func (p *parser) pointerEvent() (pointerEvent, error) {
	// With extra buttons, the top bit announces one more byte of them.
	const more = 0x80
	b, err := p.read(5)
	m := pointerEvent{buttons: uint16(b[0]), at: readPoint(b[1:])}
	if err == nil && p.extraButtons && m.buttons&more != 0 {
		b, err = p.read(1)
		m.buttons = m.buttons&^more | uint16(b[0]&0b11)<<7
	}
	return m, err
}

func (p *parser) skipCutText() error {
	b, err := p.read(7)
	if err != nil {
		return err
	}
	// The extended clipboard gives its length as a negative number.
	length := int64(int32(binary.BigEndian.Uint32(b[3:])))
	length = max(length, -length)
	if length > maxCutText {
		return fmt.Errorf("%w: %d bytes of clipboard where %d is the most", ErrProtocol, length, maxCutText)
	}
	_, err = io.CopyN(io.Discard, p.r, length)
	return err
}
