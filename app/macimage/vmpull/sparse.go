package vmpull

import (
	"bytes"
	"errors"
	"os"
	"slices"
)

// holeBytes is the shortest run of zeros that is left unwritten.
const holeBytes = 64 << 10

var zeros [holeBytes]byte

// sparse is a disk file in which zeros take no room.
type sparse struct {
	*os.File
	// fresh says that it held nothing when it was opened.
	fresh bool
}

func openSparse(path string, size int64) (*sparse, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err = errors.Join(err, f.Truncate(size)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &sparse{f, info.Size() == 0}, nil
}

func (s *sparse) writerAt(offset int64) *sparseWriter { return &sparseWriter{disk: s, offset: offset} }

type sparseWriter struct {
	disk    *sparse
	offset  int64
	hasData bool
	there   [holeBytes]byte
}

func (w *sparseWriter) Write(p []byte) (int, error) {
	for block := range slices.Chunk(p, holeBytes) {
		// A corrupt layer may have left bytes where zeros belong.
		there := w.there[:len(block)]
		if !w.disk.fresh {
			if _, err := w.disk.ReadAt(there, w.offset); err != nil {
				return 0, err
			}
		}
		if !bytes.Equal(block, there) {
			if _, err := w.disk.WriteAt(block, w.offset); err != nil {
				return 0, err
			}
		}
		w.hasData = w.hasData || !bytes.Equal(block, zeros[:len(block)])
		w.offset += int64(len(block))
	}
	return len(p), nil
}
