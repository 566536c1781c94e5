package rfb

import (
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"belljar/app/screen"
	"belljar/guest/wire"
)

// desk is a desktop that a test draws on and reads input from.
type desk struct {
	pixels  *image.RGBA
	changes chan screen.Update
	// busy, if set, holds up input until it is closed, as an agent's batch does.
	busy chan struct{}

	mu    sync.Mutex
	input []wire.Input
}

func newDesk() *desk {
	d := &desk{pixels: image.NewRGBA(image.Rect(0, 0, 300, 100)), changes: make(chan screen.Update, 1)}
	d.paint(d.pixels.Rect, color.White)
	return d
}

func (d *desk) paint(area image.Rectangle, c color.Color) {
	draw.Draw(d.pixels, area, image.NewUniform(c), image.Point{}, draw.Src)
	d.changes <- screen.Update{Rects: []image.Rectangle{area}}
}

func (d *desk) Size() (int, int) { return d.pixels.Rect.Dx(), d.pixels.Rect.Dy() }

func (d *desk) CopyRect(area image.Rectangle) *image.RGBA {
	part := image.NewRGBA(area)
	draw.Draw(part, area, d.pixels, area.Min, draw.Src)
	return part
}

func (d *desk) Next(ctx context.Context) (screen.Update, error) {
	select {
	case change := <-d.changes:
		return change, nil
	case <-ctx.Done():
		return screen.Update{}, ctx.Err()
	}
}

func (d *desk) Send(ctx context.Context, steps []wire.Input) error {
	if d.busy != nil {
		select {
		case <-d.busy:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.input = append(d.input, steps...)
	return nil
}

func (d *desk) received() []wire.Input {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.input)
}

// viewer is the client's side of a connection.
type viewer struct {
	t      *testing.T
	conn   net.Conn
	canvas canvas
	served chan error
	cancel context.CancelFunc
}

func connect(t *testing.T, d *desk, input Sink) *viewer {
	ours, theirs := net.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	v := &viewer{t: t, conn: ours, served: make(chan error, 1), cancel: cancel}
	go func() { v.served <- Serve(ctx, theirs, Desktop{Screen: d, Changes: d, Input: input}) }()
	t.Cleanup(func() { cancel(); _ = v.result() })

	require.Equal(t, "RFB 003.008\n", string(take(t, ours, 12)))
	v.send([]byte("RFB 003.008\n"))
	require.Equal(t, []byte{1, 1}, take(t, ours, 2))
	v.send([]byte{1})
	require.Equal(t, []byte{0, 0, 0, 0}, take(t, ours, 4))
	v.send([]byte{1})
	init := take(t, ours, 24+len(desktopName))
	v.canvas.pixels = image.NewRGBA(image.Rectangle{Max: readPoint(init)})
	v.send(append([]byte{typeSetPixelFormat, 0, 0, 0}, init[4:20]...))
	v.send(encodingsMessage(encodingRRE, encodingRaw, encodingAlphaCursor, encodingExtraButtons, encodingDesktopSize))
	return v
}

func (v *viewer) send(messages ...[]byte) {
	_, err := v.conn.Write(slices.Concat(messages...))
	require.NoError(v.t, err)
}

// result waits for Serve to return.
func (v *viewer) result() error {
	err := <-v.served
	v.served <- err
	return err
}

func (v *viewer) update(incremental bool) {
	synctest.Wait()
	v.send(requestMessage(incremental, v.canvas.pixels.Rect))
	v.canvas.readUpdate(v.t, v.conn)
}

func encodingsMessage(encodings ...int32) []byte {
	message, _ := binary.Append([]byte{typeSetEncodings, 0, 0, byte(len(encodings))}, binary.BigEndian, encodings)
	return message
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func requestMessage(incremental bool, area image.Rectangle) []byte {
	return appendPoint(appendPoint([]byte{typeUpdateRequest, flag(incremental)}, area.Min), area.Size())
}

func keyMessage(keysym uint32, down bool) []byte {
	return binary.BigEndian.AppendUint32([]byte{typeKeyEvent, flag(down), 0, 0}, keysym)
}

func pointerMessage(x, y int, buttons byte, more ...byte) []byte {
	return append(appendPoint([]byte{typePointerEvent, buttons}, image.Pt(x, y)), more...)
}

func take(t require.TestingT, r io.Reader, n int) []byte {
	data := make([]byte, n)
	_, err := io.ReadFull(r, data)
	require.NoError(t, err)
	return data
}

// canvas decodes updates as noVNC does.
type canvas struct {
	pixels       *image.RGBA
	cursor       []byte
	hot          image.Point
	extraButtons bool
	rawPixels    int
}

func (c *canvas) readUpdate(t require.TestingT, r io.Reader) {
	for range binary.BigEndian.Uint16(take(t, r, 4)[2:]) {
		header := take(t, r, 12)
		corner, size := readPoint(header), readPoint(header[4:])
		area := image.Rectangle{Min: corner, Max: corner.Add(size)}
		switch encoding := int32(binary.BigEndian.Uint32(header[8:])); encoding {
		case encodingRaw:
			c.rawPixels += size.X * size.Y
			part := &image.RGBA{Pix: take(t, r, 4*size.X*size.Y), Stride: 4 * size.X, Rect: area}
			draw.Draw(c.pixels, area, part, corner, draw.Src)
		case encodingRRE:
			fill := take(t, r, 8)
			require.Zero(t, binary.BigEndian.Uint32(fill))
			draw.Draw(c.pixels, area, image.NewUniform(color.RGBA{fill[4], fill[5], fill[6], 255}), corner, draw.Src)
		case encodingDesktopSize:
			c.pixels = image.NewRGBA(area)
		case encodingAlphaCursor:
			c.hot, c.cursor = corner, take(t, r, 2+4*size.X*size.Y)
		default:
			require.EqualValues(t, encodingExtraButtons, encoding)
			c.extraButtons = true
		}
	}
}
