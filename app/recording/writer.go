package recording

import (
	"encoding/binary"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"belljar/app/screen"
)

const (
	// parts is how many segments fill a recording.
	parts = 8
	// segmentTime lets old frames go even while a sandbox goes on.
	segmentTime = 24 * time.Hour
)

// Writer adds frames to a recording. One goroutine may use it.
type Writer struct {
	Dir string
	// Limits returns the recording's largest size, and the time before which no frame is kept.
	Limits func() (size int64, tooOld time.Time)

	// path is the open segment. It is empty if the next frame must start one.
	path  string
	size  int64
	began time.Time
}

// NeedsWhole reports whether the next frame must be the whole screen.
func (w *Writer) NeedsWhole() bool {
	if size, _ := w.Limits(); w.size >= size/parts || time.Since(w.began) > segmentTime {
		w.path = ""
	}
	return w.path == ""
}

// Add stores a part of the screen, at the picture's bounds.
func (w *Writer) Add(picture *image.RGBA, at time.Time) error {
	var data []byte
	if w.path == "" {
		if err := w.beginSegment(); err != nil {
			return err
		}
		data = []byte(magic)
	}
	png, r := screen.EncodePNG(picture), picture.Rect
	h := frameHeader{at.UnixMilli(), uint32(r.Min.X), uint32(r.Min.Y), uint32(r.Dx()), uint32(r.Dy()), uint32(len(png))}
	data, _ = binary.Append(data, binary.BigEndian, h) // Its size is fixed.
	data = append(data, png...)

	file, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer file.Close()
		_, err = file.Write(data)
	}
	if w.size += int64(len(data)); err != nil {
		w.path = ""
	}
	return err
}

func (w *Writer) beginSegment() error {
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return err
	}
	number := 0
	if list := segments(w.Dir); len(list) > 0 {
		number, _ = strconv.Atoi(strings.TrimSuffix(filepath.Base(list[len(list)-1].path), suffix))
	}
	size, tooOld := w.Limits()
	Trim(w.Dir, size-size/parts, tooOld)
	w.path, w.size, w.began = filepath.Join(w.Dir, fmt.Sprintf("%09d%s", number+1, suffix)), 0, time.Now()
	return nil
}
