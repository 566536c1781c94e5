package folders

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// noFollow refuses a link anywhere in a path. Through an inherited ACL, the user
	// might put one in a read-only copy, which root writes.
	noFollow        = unix.O_NOFOLLOW_ANY
	errUnlinkFolder = unix.EPERM
)

func blockSize(fs *unix.Statfs_t) int64 { return int64(fs.Bsize) }

// rootOf has to open the folder again by its name, which the user can give to another.
func rootOf(dir *os.File) (*os.Root, error) {
	root, err := os.OpenRoot(dir.Name())
	if err != nil {
		return nil, err
	}
	want, wantErr := dir.Stat()
	got, gotErr := root.Stat(".")
	if wantErr != nil || gotErr != nil || !os.SameFile(want, got) {
		return nil, errors.Join(errChanged, root.Close())
	}
	return root, nil
}

func (u *unpacker) flush() error {
	if err := unix.Sync(); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(u.root), unix.F_FULLFSYNC, 0)
	return err
}
