package rfb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"image"
	"image/draw"

	"belljar/app/screen"
)

// On loopback, compressing costs both sides more than copying does. So plain
// areas, which are most of a desktop, go as fills, and the rest goes raw. Tiles
// are wide because noVNC draws raw pixels a row at a time.
const (
	tileWidth  = 128
	tileHeight = 32
	pixelSize  = 4
)

// piece is one rectangle of an update: its header, data, then any pixels.
type piece struct {
	area     image.Rectangle
	encoding int32
	data     []byte
	pixels   *image.RGBA
}

func rawPiece(source *image.RGBA, area image.Rectangle) piece {
	return piece{area: area, encoding: encodingRaw, pixels: source}
}

// fillPiece is RRE with a background and no rectangles on it.
func fillPiece(colour []byte, area image.Rectangle) piece {
	return piece{area: area, encoding: encodingRRE, data: append([]byte{0, 0, 0, 0}, colour...)}
}

func cursorPiece(cursor *screen.Cursor) piece {
	const withAlpha = 1
	box := cursor.Image.Bounds()
	// noVNC takes colours that are not premultiplied.
	straight := image.NewNRGBA(box)
	draw.Draw(straight, box, cursor.Image, box.Min, draw.Src)
	return piece{
		area:     image.Rectangle{Min: cursor.Hot, Max: cursor.Hot.Add(box.Size())},
		encoding: encodingAlphaCursor,
		data:     append([]byte{withAlpha, 0}, straight.Pix...),
	}
}

// split cuts an image into tiles, and joins like neighbours in each band.
func split(source *image.RGBA) []piece {
	var pieces []piece
	all := source.Rect
	for y := all.Min.Y; y < all.Max.Y; y += tileHeight {
		for x := all.Min.X; x < all.Max.X; x += tileWidth {
			next := tilePiece(source, image.Rect(x, y, x+tileWidth, y+tileHeight).Intersect(all))
			if last := len(pieces) - 1; x > all.Min.X && bytes.Equal(pieces[last].data, next.data) {
				pieces[last].area = pieces[last].area.Union(next.area)
			} else {
				pieces = append(pieces, next)
			}
		}
	}
	return pieces
}

func tilePiece(source *image.RGBA, tile image.Rectangle) piece {
	first := row(source, tile, tile.Min.Y)
	// A row is of one colour if it equals itself moved by a pixel.
	plain := bytes.Equal(first[pixelSize:], first[:len(first)-pixelSize])
	for y := tile.Min.Y + 1; plain && y < tile.Max.Y; y++ {
		plain = bytes.Equal(row(source, tile, y), first)
	}
	if plain {
		return fillPiece(first[:pixelSize], tile)
	}
	return rawPiece(source, tile)
}

func row(source *image.RGBA, area image.Rectangle, y int) []byte {
	return source.Pix[source.PixOffset(area.Min.X, y):][:area.Dx()*pixelSize]
}

// writeUpdate sends a FramebufferUpdate. A bufio.Writer keeps its first error
// for Flush.
func writeUpdate(w *bufio.Writer, pieces []piece) error {
	_, _ = w.Write(binary.BigEndian.AppendUint16([]byte{0, 0}, uint16(len(pieces))))
	for _, p := range pieces {
		header := appendPoint(appendPoint(w.AvailableBuffer(), p.area.Min), p.area.Size())
		_, _ = w.Write(binary.BigEndian.AppendUint32(header, uint32(p.encoding)))
		_, _ = w.Write(p.data)
		for y := p.area.Min.Y; p.pixels != nil && y < p.area.Max.Y; y++ {
			_, _ = w.Write(row(p.pixels, p.area, y))
		}
	}
	return w.Flush()
}
