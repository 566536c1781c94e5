package files

import (
	"errors"
	"io"
	"os"

	"belljar/guest/wire"
)

// AsUser runs f. The agent is the desktop user already.
func AsUser(f func() error) error { return f() }

const readFlags = os.O_RDONLY

func openFolder(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, wire.Errorf(wire.Invalid, "%s is not a folder.", path)
	}
	return os.Open(path)
}

func readAt(f *os.File, block []byte, offset int64) (int, error) {
	n, err := f.ReadAt(block, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func checkWritable(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return f.Close()
}

// syncFolder has nothing to do: NTFS journals a change of name.
func syncFolder(string) error { return nil }

// setDirect leaves the cache on, since Windows fixes that when a file is opened.
func setDirect(*os.File, bool) {}

func withBlock(use func(block []byte) error) error { return use(make([]byte, wire.MaxChunk)) }
