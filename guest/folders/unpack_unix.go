//go:build unix

package folders

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

const errDiskFull = unix.ENOSPC

// openShared makes ~/Shared root's and sticky, so that the user cannot move a
// read-only copy aside.
func (s *service) openShared() (*os.Root, error) {
	name := path.Join(s.Home, wire.SharedDir)
	if err := unix.Mkdir(name, 0o755); err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, err
	}
	fd, err := unix.Open(name, dirFlags, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	if err := errors.Join(unix.Fchown(fd, os.Geteuid(), s.GID), unix.Fchmod(fd, unix.S_ISVTX|0o775)); err != nil {
		return nil, err
	}
	return rootOf(dir)
}

// target is the copy that an unpacker writes.
type target struct {
	root int
	// dir is the open folder dirPath, which the next entry is likely to be in too.
	dir     int
	dirPath string
}

func (u *unpacker) open(shared *os.Root, name string) error {
	parent, err := shared.Open(".")
	if err != nil {
		return err
	}
	defer parent.Close()
	u.dir = -1
	if u.root, err = unix.Openat(int(parent.Fd()), name, dirFlags, 0); err != nil {
		return fmt.Errorf("Cannot open ~/%s/%s: %w", wire.SharedDir, name, err)
	}
	if err = u.checkOwner(); err != nil {
		u.close()
	}
	return err
}

func (u *unpacker) close() {
	u.leave()
	_ = unix.Close(u.root)
}

// checkOwner keeps root from following links in a folder that the user put there.
func (u *unpacker) checkOwner() error {
	var st unix.Stat_t
	err := unix.Fstat(u.root, &st)
	if err == nil && u.ReadOnly && (int(st.Uid) != os.Geteuid() || st.Mode&0o022 != 0) {
		return wire.Errorf(wire.Invalid, "~/%s/%s is no longer the read-only copy.", wire.SharedDir, u.Name)
	}
	return err
}

func (u *unpacker) leave() {
	if u.dir >= 0 {
		_ = unix.Close(u.dir)
		u.dir = -1
	}
}

func (u *unpacker) enter(dir string) (err error) {
	if u.dir >= 0 && dir == u.dirPath {
		return nil
	}
	u.leave()
	u.dirPath = dir
	u.dir, err = unix.Openat(u.root, dir, dirFlags, 0)
	return err
}

func (u *unpacker) place(e wire.Entry, content *io.LimitedReader) (wire.Stamp, error) {
	if err := u.enter(path.Dir(e.Path)); err != nil {
		return wire.StampUnknown, err
	}
	name := path.Base(e.Path)
	var err error
	switch {
	case e.Kind == wire.EntryDir:
		err = unix.Mkdirat(u.dir, name, 0o755)
	case e.Kind == wire.EntryGone:
		err = u.remove(name, e.Stamp)
	case u.Update:
		err = u.replace(name, e, content)
	default:
		err = u.create(name, e, content)
	}
	if err != nil {
		return wire.StampUnknown, err
	}
	return u.stamp(name), nil
}

func (u *unpacker) stamp(name string) wire.Stamp {
	var st unix.Stat_t
	if unix.Fstatat(u.dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return wire.StampAbsent
	}
	return stampOf(&st)
}

func (u *unpacker) remove(name string, expected wire.Stamp) error {
	if err := u.expect(name, expected); err != nil {
		return err
	}
	err := unix.Unlinkat(u.dir, name, 0)
	if errors.Is(err, errUnlinkFolder) {
		return unix.Unlinkat(u.dir, name, unix.AT_REMOVEDIR)
	}
	return err
}

func (u *unpacker) replace(name string, e wire.Entry, content *io.LimitedReader) error {
	temp := incomingName()
	err := u.create(temp, e, content)
	if err == nil {
		err = u.expect(name, e.Stamp)
	}
	if err == nil {
		err = unix.Renameat(u.dir, temp, u.dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(u.dir, temp, 0)
	}
	return err
}

// create gives a file the host's time, so that any later write alters its stamp.
func (u *unpacker) create(name string, e wire.Entry, content *io.LimitedReader) error {
	if e.Kind == wire.EntryLink {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target), u.dir, name)
	}
	mode := uint32(0o644)
	if e.Exec {
		mode = 0o755
	}
	fd, err := unix.Openat(u.dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(u.fill(fd, content), unix.Close(fd)); err != nil {
		return err
	}
	when := unix.NsecToTimespec(e.UnixNano)
	return unix.UtimesNanoAt(u.dir, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}

// fill writes straight from the stream's buffer.
func (u *unpacker) fill(fd int, content *io.LimitedReader) error {
	for content.N > 0 {
		block, err := u.in.Peek(int(min(content.N, int64(u.in.Size()))))
		if err != nil {
			return err
		}
		n, err := unix.Write(fd, block)
		if err != nil {
			return err
		}
		_, _ = u.in.Discard(n)
		content.N -= int64(n)
	}
	return nil
}
