package rfb

import (
	"encoding/binary"
	"fmt"
	"image"
	"io"
)

const (
	version      = "RFB 003.008\n"
	securityNone = 1
	desktopName  = "Belljar"
)

// pixelFormat is 32-bit true colour in the byte order of image.RGBA, so that
// pixels are sent as they lie in memory.
var pixelFormat = [16]byte{32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16}

// pixelFormatLength leaves out the padding at the end of a pixel format.
const pixelFormatLength = 13

func handshake(r io.Reader, w io.Writer, size image.Point) error {
	answer, err := exchange(r, w, []byte(version), len(version))
	if err != nil {
		return err
	}
	if string(answer) != version {
		return fmt.Errorf("%w: only version 3.8 is spoken", ErrProtocol)
	}
	if answer, err = exchange(r, w, []byte{1, securityNone}, 1); err != nil {
		return err
	}
	if answer[0] != securityNone {
		return fmt.Errorf("%w: security type %d was not offered", ErrProtocol, answer[0])
	}
	// The answer to "accepted" says whether to share the screen. It always is.
	if _, err = exchange(r, w, []byte{0, 0, 0, 0}, 1); err != nil {
		return err
	}
	_, err = w.Write(serverInit(size))
	return err
}

func exchange(r io.Reader, w io.Writer, message []byte, answerLength int) ([]byte, error) {
	if _, err := w.Write(message); err != nil {
		return nil, err
	}
	answer := make([]byte, answerLength)
	_, err := io.ReadFull(r, answer)
	return answer, err
}

func serverInit(size image.Point) []byte {
	message := append(appendPoint(nil, size), pixelFormat[:]...)
	message = binary.BigEndian.AppendUint32(message, uint32(len(desktopName)))
	return append(message, desktopName...)
}

func appendPoint(b []byte, p image.Point) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, uint16(p.X)), uint16(p.Y))
}

func readPoint(b []byte) image.Point {
	return image.Pt(int(binary.BigEndian.Uint16(b)), int(binary.BigEndian.Uint16(b[2:])))
}
