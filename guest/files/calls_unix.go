//go:build unix

package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// readFlags keep a file that was swapped for a pipe or a terminal from holding the agent.
const readFlags = os.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

func openFolder(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

// readAt reads once: a second direct read would not start on a page.
func readAt(f *os.File, block []byte, offset int64) (int, error) {
	return unix.Pread(int(f.Fd()), block, offset)
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// withBlock calls use with a buffer that is aligned as direct transfers need.
func withBlock(use func(block []byte) error) error {
	block, err := unix.Mmap(-1, 0, wire.MaxChunk, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(block) }()
	return use(block)
}
