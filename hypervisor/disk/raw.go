// Package disk makes the disk files that back ends attach.
package disk

import (
	"errors"
	"os"
)

// EnsureRaw makes a sparse raw disk of at least the given size. A disk that is
// already there keeps its content, and is never shrunk.
func EnsureRaw(path string, bytes int64) (err error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil || info.Size() >= bytes {
		return err
	}
	if err := makeSparse(f); err != nil {
		return err
	}
	return f.Truncate(bytes)
}
