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

func checkWritable(path string) error {
	return unix.Faccessat2(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// setDirect turns the page cache off or on for f. Filling the cache is most of
// the cost of a large transfer. Where this is refused, the cache stays on.
func setDirect(f *os.File, direct bool) {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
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
