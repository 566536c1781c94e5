package wire

import (
	"encoding/binary"
	"fmt"
	"image"
)

// The screen protocol. The host pulls: for each byte that it sends, the guest
// sends what has changed since the last time and then FrameSynced. After that
// it sends FrameDirty, once, as soon as there is more. So a screen that nobody
// watches costs nothing. Each payload starts with a Box.
const (
	FrameScreenSize FrameKind = iota + 16 // the screen's bounds; comes first, and when they change
	FramePixels                           // a part of the screen, then its rows as B, G, R, unused
	FrameCursor                           // the pointer's hot spot and size, then rows as B, G, R, A, premultiplied
	FrameSynced                           // the pointer's position; see AskWork for its size
	FrameDirty
)

// AskWork is the byte that also asks how long the desktop's apps have run. A guest that
// knows gives FrameSynced a height of 1, and as its width the milliseconds, which wrap.
const AskWork = 1

// Limits of the screen protocol.
const (
	MaxScreenSide = 4096
	MaxCursorSide = 256
	// BoxSize is the length of an encoded Box.
	BoxSize = 8
)

// Box is a position and a size, sent as four big-endian 16-bit numbers.
type Box struct{ X, Y, Width, Height int }

// BoxOf returns the Box with the corners of r.
func BoxOf(r image.Rectangle) Box { return Box{r.Min.X, r.Min.Y, r.Dx(), r.Dy()} }

// Rect is the inverse of BoxOf.
func (b Box) Rect() image.Rectangle { return image.Rect(b.X, b.Y, b.X+b.Width, b.Y+b.Height) }

// AppendScreenFrame appends one frame of the screen protocol to dst.
func AppendScreenFrame(dst []byte, kind FrameKind, box Box, pixels []byte) []byte {
	at := len(dst)
	dst = append(dst, make([]byte, HeaderSize)...)
	for _, n := range [...]int{box.X, box.Y, box.Width, box.Height} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(n))
	}
	dst = append(dst, pixels...)
	PutHeader(dst[at:], kind)
	return dst
}

// ParseScreenFrame splits a payload, and checks that the pixels fill the box.
func ParseScreenFrame(kind FrameKind, payload []byte) (Box, []byte, error) {
	if len(payload) < BoxSize {
		return Box{}, nil, fmt.Errorf("%w: a screen frame of %d bytes", ErrProtocol, len(payload))
	}
	field := func(i int) int { return int(binary.BigEndian.Uint16(payload[2*i:])) }
	box, pixels := Box{field(0), field(1), field(2), field(3)}, payload[BoxSize:]
	var want int64
	if kind == FramePixels || kind == FrameCursor {
		want = 4 * int64(box.Width) * int64(box.Height)
	}
	if int64(len(pixels)) != want {
		return Box{}, nil, fmt.Errorf("%w: %d bytes of pixels where %d were due", ErrProtocol, len(pixels), want)
	}
	return box, pixels, nil
}
