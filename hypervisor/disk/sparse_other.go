//go:build !windows

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// makeSparse has nothing to do where every file can have holes.
func makeSparse(*os.File) error { return nil }

// nextData finds the first range from at onwards that is not a hole.
func nextData(f *os.File, at, size int64) (start, end int64, err error) {
	if start, err = f.Seek(at, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
		return size, size, nil
	}
	if err == nil {
		end, err = f.Seek(start, unix.SEEK_HOLE)
	}
	return start, end, err
}
