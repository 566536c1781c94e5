// Package recording keeps a sandbox's screen at full size, and plays it as an
// animated PNG.
//
// A recording is a folder of segments. Each starts with the whole screen and
// goes on with the parts that changed, so the oldest can be dropped.
package recording

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// magic starts a segment, and has the format's version.
	magic  = "belljar frames 1\n"
	suffix = ".frames"
)

// frameHeader comes before each frame's PNG.
type frameHeader struct {
	UnixMilli                 int64
	X, Y, Width, Height, Size uint32
}

// frame is a frame as found in a segment.
type frame struct {
	frameHeader
	png *io.SectionReader
}

// segment is a file of a recording.
type segment struct {
	path    string
	size    int64
	written time.Time
}

// segments lists a folder's, oldest first.
func segments(dir string) (list []segment) {
	entries, _ := os.ReadDir(dir) // There may be none.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), suffix) {
			list = append(list, segment{filepath.Join(dir, entry.Name()), info.Size(), info.ModTime()})
		}
	}
	return list
}

// Exists reports whether the folder holds a recording.
func Exists(dir string) bool { return len(segments(dir)) > 0 }

// Trim drops the oldest segments, until the rest are young enough and fit the size.
func Trim(dir string, size int64, tooOld time.Time) {
	list := segments(dir)
	for _, s := range list {
		size -= s.size
	}
	for _, s := range list {
		// One that is being played may not go on Windows, and goes the next time.
		if size < 0 || s.written.Before(tooOld) {
			_ = os.Remove(s.path)
			size += s.size
		}
	}
}

// readFrames lists a segment's frames, up to one that is not whole.
func readFrames(file io.ReaderAt, size int64) (frames []frame) {
	in := io.NewSectionReader(file, 0, size)
	start := make([]byte, len(magic))
	if _, err := io.ReadFull(in, start); err != nil || string(start) != magic {
		return nil
	}
	for {
		var h frameHeader
		if binary.Read(in, binary.BigEndian, &h) != nil {
			return frames
		}
		end, _ := in.Seek(int64(h.Size), io.SeekCurrent) // Only a seek to before the start fails.
		if end > size {
			return frames
		}
		frames = append(frames, frame{h, io.NewSectionReader(file, end-int64(h.Size), int64(h.Size))})
	}
}
