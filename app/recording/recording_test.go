package recording

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var whole, part = image.Rect(0, 0, 40, 30), image.Rect(5, 6, 12, 14)

func noise(r image.Rectangle, seed byte) *image.RGBA {
	picture := image.NewRGBA(r)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(picture.Pix)
	for i := 3; i < len(picture.Pix); i += 4 {
		picture.Pix[i] = 255
	}
	return picture
}

func newWriter(t *testing.T, size int64) *Writer {
	return &Writer{Dir: t.TempDir(), Limits: func() (int64, time.Time) { return size, time.Time{} }}
}

// play returns the file, and each frame's width, height, x, y and milliseconds.
func play(t *testing.T, dir string) (file []byte, frames [][5]uint32) {
	p, err := Open(dir)
	require.NoError(t, err)
	defer p.Close()
	var out bytes.Buffer
	require.NoError(t, p.Play(&out))
	for rest := out.Bytes()[len(pngSignature):]; len(rest) > 0; rest = rest[12+binary.BigEndian.Uint32(rest):] {
		var f [5]uint32
		if _, err := binary.Decode(rest[12:], binary.BigEndian, &f); err == nil && string(rest[4:8]) == "fcTL" {
			f[4] >>= 16
			frames = append(frames, f)
		}
	}
	return out.Bytes(), frames
}

func TestFramesKeepTheirPlaceAndPace(t *testing.T) {
	w, began := newWriter(t, 1<<20), time.Now()
	_, err := Open(w.Dir)
	require.ErrorIs(t, err, ErrEmpty)
	require.True(t, w.NeedsWhole())
	require.NoError(t, w.Add(noise(whole, 1), began))
	require.False(t, w.NeedsWhole())
	require.NoError(t, w.Add(noise(part, 2), began.Add(300*time.Millisecond)))
	require.NoError(t, w.Add(noise(part, 3), began.Add(time.Hour)))

	file, frames := play(t, w.Dir)
	require.Equal(t, [][5]uint32{{40, 30, 0, 0, 300}, {7, 8, 5, 6, 2000}, {7, 8, 5, 6, 2000}}, frames)
	still, err := png.Decode(bytes.NewReader(file))
	require.NoError(t, err)
	require.Equal(t, noise(whole, 1), still)

	// A crash costs one frame, and the next boot goes on.
	require.NoError(t, os.Truncate(w.path, w.size-1))
	require.NoError(t, (&Writer{Dir: w.Dir, Limits: w.Limits}).Add(noise(whole, 4), began))
	_, frames = play(t, w.Dir)
	require.Equal(t, []uint32{40, 7, 40}, []uint32{frames[0][0], frames[1][0], frames[2][0]})
}

func TestAScreenThatGrewFitsThePicture(t *testing.T) {
	w := newWriter(t, 1<<20)
	for _, r := range []image.Rectangle{whole, image.Rect(0, 0, 60, 20), part} {
		require.NoError(t, w.Add(noise(r, 1), time.Unix(0, 0)))
	}
	file, frames := play(t, w.Dir)
	require.Equal(t, [][5]uint32{{60, 30, 0, 0, 20}, {40, 30, 0, 0, 20}, {60, 20, 0, 0, 20}, {7, 8, 5, 6, 2000}}, frames)
	still, err := png.Decode(bytes.NewReader(file))
	require.NoError(t, err)
	require.Equal(t, Curtain(image.Rect(0, 0, 60, 30)), still)
}

func TestTheOldestFramesGoAndTheRestStillPlay(t *testing.T) {
	const limit = 80_000
	w := newWriter(t, limit)
	for i := range 1000 {
		r := part
		if w.NeedsWhole() {
			r = whole
		}
		require.NoError(t, w.Add(noise(r, byte(i)), time.Now()))
	}
	var size int64
	for _, s := range segments(w.Dir) {
		size += s.size
	}
	require.InDelta(t, limit*7/8, size, limit/8+500)
	_, frames := play(t, w.Dir)
	require.EqualValues(t, 40, frames[0][0])

	Trim(w.Dir, limit, time.Now().Add(time.Minute))
	require.False(t, Exists(w.Dir))
}

func FuzzPlay(f *testing.F) {
	header, _ := binary.Append([]byte(magic), binary.BigEndian, frameHeader{Size: 21})
	f.Add(append(header, pngSignature+"\x00\x00\x00\x01IDATx1234"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if frames := readFrames(bytes.NewReader(data), int64(len(data))); len(frames) > 0 {
			require.LessOrEqual(t, frames[0].png.Size(), int64(len(data)))
			_ = (&Player{frames: frames}).Play(io.Discard)
		}
	})
}
