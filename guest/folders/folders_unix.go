//go:build unix

package folders

import (
	"context"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

func (s *service) space(context.Context, struct{}) (wire.Space, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(s.Home, &fs)
	space := wire.Space{Bytes: int64(fs.Bavail) * blockSize(&fs), Files: int64(fs.Ffree)}
	if fs.Files == 0 { // It makes inodes as it needs them.
		space.Files = space.Bytes
	}
	return space, err
}

const dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | noFollow | unix.O_CLOEXEC

// describe takes a device, pipe or socket for nothing at all.
func describe(path string, st *unix.Stat_t) wire.Entry {
	e := wire.Entry{Path: path, Size: st.Size, Stamp: stampOf(st)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind, e.Exec = wire.EntryFile, st.Mode&0o100 != 0
	case unix.S_IFLNK:
		e.Kind = wire.EntryLink
	case unix.S_IFDIR:
		e.Kind = wire.EntryDir
	default:
		e.Kind = wire.EntryGone
	}
	return e
}

// failure is the entry of a path that could not be looked at.
func failure(path string, err error) wire.Entry {
	if err == unix.ENOENT || err == unix.ENOTDIR { //nolint:errorlint // It comes straight from a system call.
		return wire.Entry{Kind: wire.EntryGone, Path: path}
	}
	return wire.Entry{Kind: wire.EntryUnreadable, Path: path}
}

func stampOf(st *unix.Stat_t) wire.Stamp {
	return stampFrom(st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino), int64(st.Mode))
}
