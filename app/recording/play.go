package recording

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	// A frame is shown for as long as it was, but a long wait is cut short.
	longestMS, shortestMS = 2000, 20
)

// ErrEmpty means that a recording has no frame.
var ErrEmpty = errors.New("the recording has no frame")

// Player is a recording as it was when it was opened.
type Player struct {
	files  []*os.File
	frames []frame
}

// Open returns a player, which must be closed, or ErrEmpty.
func Open(dir string) (*Player, error) {
	p := &Player{}
	for _, s := range segments(dir) {
		file, err := os.Open(s.path)
		if errors.Is(err, os.ErrNotExist) {
			continue // It was just trimmed.
		} else if err != nil {
			p.Close()
			return nil, err
		}
		p.files, p.frames = append(p.files, file), append(p.frames, readFrames(file, s.size)...)
	}
	if len(p.frames) == 0 {
		p.Close()
		return nil, ErrEmpty
	}
	p.frames = withRoom(p.frames)
	return p, nil
}

// Close lets go of the files.
func (p *Player) Close() {
	for _, file := range p.files {
		_ = file.Close() // It was only read.
	}
}

// Play writes an animated PNG that loops. Its first frame is the still picture.
func (p *Player) Play(w io.Writer) error {
	out := apng{Writer: bufio.NewWriter(w)}
	_, _ = out.WriteString(pngSignature)
	const depth, rgb = 8, 2
	out.chunk("IHDR", numbers(p.frames[0].Width, p.frames[0].Height), []byte{depth, rgb, 0, 0, 0})
	out.chunk("acTL", numbers(uint32(len(p.frames)), 0))
	for i, f := range p.frames {
		ms := int64(longestMS)
		if i+1 < len(p.frames) {
			ms = min(max(p.frames[i+1].UnixMilli-f.UnixMilli, shortestMS), longestMS)
		}
		// The delay is a fraction of two 16-bit numbers. Then: keep the frame, and draw it opaque.
		out.chunk("fcTL", out.next(), numbers(f.Width, f.Height, f.X, f.Y, uint32(ms)<<16|1000), []byte{0, 0})
		pixels, err := pixelData(f.png)
		if err != nil {
			return err
		}
		if i == 0 {
			out.chunk("IDAT", pixels)
		} else {
			out.chunk("fdAT", out.next(), pixels)
		}
		if _, err := out.Write(nil); err != nil {
			return err
		}
	}
	out.chunk("IEND")
	return out.Flush()
}

// pixelData joins a PNG's IDAT chunks.
func pixelData(png *io.SectionReader) (pixels []byte, err error) {
	data, err := io.ReadAll(io.NewSectionReader(png, int64(len(pngSignature)), png.Size()))
	const header, checksum = 8, 4
	for err == nil && len(data) > 0 {
		if len(data) < header+checksum || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-header-checksum) {
			return nil, errors.New("a frame of the recording is damaged")
		}
		end := header + int(binary.BigEndian.Uint32(data))
		if string(data[4:header]) == "IDAT" {
			pixels = append(pixels, data[header:end]...)
		}
		data = data[end+checksum:]
	}
	return pixels, err
}

// apng writes chunks. Its Writer keeps the first error.
type apng struct {
	*bufio.Writer
	sequence uint32
}

func (a *apng) next() []byte {
	a.sequence++
	return numbers(a.sequence - 1)
}

func (a *apng) chunk(kind string, parts ...[]byte) {
	body := append([]byte(kind), slices.Concat(parts...)...)
	for _, part := range [][]byte{numbers(uint32(len(body) - len(kind))), body, numbers(crc32.ChecksumIEEE(body))} {
		_, _ = a.Write(part)
	}
}

func numbers(values ...uint32) (data []byte) {
	for _, v := range values {
		data = binary.BigEndian.AppendUint32(data, v)
	}
	return data
}
