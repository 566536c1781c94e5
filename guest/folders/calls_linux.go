package folders

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	noFollow        = unix.O_NOFOLLOW
	errUnlinkFolder = unix.EISDIR
)

func blockSize(fs *unix.Statfs_t) int64 { return fs.Bsize }

func rootOf(dir *os.File) (*os.Root, error) {
	return os.OpenRoot(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()))
}

func (u *unpacker) flush() error { return unix.Syncfs(u.root) }
