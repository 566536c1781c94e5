package screen

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"image"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"
)

const (
	bandRows      = 32
	deflateLevel  = 2
	adlerModulus  = 65521
	filterSub     = 1
	filterUp      = 2
	pngSignature  = "\x89PNG\r\n\x1a\n"
	zlibHeader    = "\x78\x01"
	deflateEnd    = "\x03\x00" // an empty final block
	chunkOverhead = 12
)

// bandedPNG encodes an opaque image as horizontal bands that do not refer to
// one another. After a small change only the bands that it touched are encoded
// again, and after a large one all the cores share the work.
type bandedPNG struct {
	bands []band
	file  []byte // nil while a band is stale
}

type band struct {
	chunk  []byte // a whole IDAT chunk; nil while stale
	adler  uint32 // of the filtered rows
	length int
}

// bandCoder is the working memory for one band.
type bandCoder struct {
	rows    []byte
	out     bytes.Buffer
	deflate *flate.Writer
}

var coders = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, deflateLevel) // Only a wrong level fails.
	return &bandCoder{deflate: w}
}}

// EncodePNG returns an opaque picture as a PNG of 8-bit RGB.
func EncodePNG(img *image.RGBA) []byte { return new(bandedPNG).encode(img) }

// invalidate marks rows as changed. r counts from the top of the image.
func (p *bandedPNG) invalidate(r image.Rectangle) {
	p.file = nil
	for i := r.Min.Y / bandRows; i < len(p.bands) && i*bandRows < r.Max.Y; i++ {
		p.bands[i].chunk = nil
	}
}

// encode returns img as a PNG file, which the caller must not change. Each
// call must pass an image of the same size.
func (p *bandedPNG) encode(img *image.RGBA) []byte {
	if p.file != nil {
		return p.file
	}
	if p.bands == nil {
		p.bands = make([]band, (img.Rect.Dy()+bandRows-1)/bandRows)
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i := range p.bands {
		if p.bands[i].chunk == nil {
			group.Go(func() error {
				top := img.Rect.Min.Y + i*bandRows
				p.bands[i] = encodeBand(img, top, min(top+bandRows, img.Rect.Max.Y))
				return nil
			})
		}
	}
	_ = group.Wait()
	p.file = p.assemble(img.Rect.Size())
	return p.file
}

func (p *bandedPNG) assemble(size image.Point) []byte {
	total := 128
	for _, b := range p.bands {
		total += len(b.chunk)
	}
	header := binary.BigEndian.AppendUint32(nil, uint32(size.X))
	header = binary.BigEndian.AppendUint32(header, uint32(size.Y))
	header = append(header, 8, 2, 0, 0, 0) // 8-bit RGB, not interlaced

	file := append(make([]byte, 0, total), pngSignature...)
	file = appendChunk(file, "IHDR", header)
	file = appendChunk(file, "IDAT", []byte(zlibHeader))
	adler := uint32(1)
	for _, b := range p.bands {
		file = append(file, b.chunk...)
		adler = joinAdler(adler, b.adler, b.length)
	}
	file = appendChunk(file, "IDAT", binary.BigEndian.AppendUint32([]byte(deflateEnd), adler))
	return appendChunk(file, "IEND", nil)
}

func encodeBand(img *image.RGBA, top, bottom int) band {
	c, _ := coders.Get().(*bandCoder)
	defer coders.Put(c)
	width := img.Rect.Dx()
	// Each pixel is stored with four bytes, of which the next overwrites one.
	length := (bottom - top) * (1 + 3*width)
	if cap(c.rows) <= length {
		c.rows = make([]byte, length+1)
	}
	rows := c.rows[:length+1]
	for y := top; y < bottom; y++ {
		out, row := rows[(y-top)*(1+3*width):], img.Pix[img.PixOffset(img.Rect.Min.X, y):][:4*width]
		if y == top {
			out[0] = filterSub
			copy(out[1:], row[:3])
			subtract(out[4:], row[4:], row)
		} else {
			out[0] = filterUp
			subtract(out[1:], row, img.Pix[img.PixOffset(img.Rect.Min.X, y-1):])
		}
	}
	c.out.Reset()
	c.deflate.Reset(&c.out)
	_, _ = c.deflate.Write(rows[:length]) // A bytes.Buffer takes everything.
	_ = c.deflate.Flush()
	chunk := appendChunk(make([]byte, 0, c.out.Len()+chunkOverhead), "IDAT", c.out.Bytes())
	return band{chunk: chunk, adler: adler32.Checksum(rows[:length]), length: length}
}

// subtract writes the red, green and blue of each pixel of row less those of base.
func subtract(out, row, base []byte) {
	const high = 0x80808080
	for len(row) >= 4 && len(base) >= 4 && len(out) >= 4 {
		a, b := binary.LittleEndian.Uint32(row), binary.LittleEndian.Uint32(base)
		// Four subtractions in one, with no borrow between the bytes.
		binary.LittleEndian.PutUint32(out, ((a|high)-(b&^high))^((a^^b)&high))
		out, row, base = out[3:], row[4:], base[4:]
	}
}

// joinAdler is the checksum of two pieces, from theirs and the second's length.
func joinAdler(first, second uint32, length int) uint32 {
	a1, b1, a2, b2 := uint64(first&0xffff), uint64(first>>16), uint64(second&0xffff), uint64(second>>16)
	carried := a1 + adlerModulus - 1
	return uint32((b1+b2+uint64(length)*carried)%adlerModulus<<16 | (carried+a2)%adlerModulus)
}

func appendChunk(file []byte, kind string, data []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(data)))
	at := len(file)
	file = append(append(file, kind...), data...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[at:]))
}
