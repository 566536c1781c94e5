package folders

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"

	"belljar/guest/win32"
	"belljar/guest/wire"
)

const errDiskFull = windows.ERROR_DISK_FULL

func (s *service) openShared() (*os.Root, error) {
	dir := filepath.Join(s.Home, wire.SharedDir)
	_ = os.Mkdir(dir, 0o755) // Opening it tells whether it is there.
	return os.OpenRoot(dir)
}

// target is the copy that an unpacker writes. A read-only one's files can only be
// marked, since the user is an administrator. The host takes no changes from it.
type target struct{ root string }

func (u *unpacker) open(shared *os.Root, name string) error {
	u.root = filepath.Join(shared.Name(), name)
	return nil
}

func (*unpacker) close() {}

func (u *unpacker) flush() error {
	win32.Flush(filepath.Dir(filepath.Dir(u.root)))
	return nil
}

func (u *unpacker) place(e wire.Entry, content *io.LimitedReader) (wire.Stamp, error) {
	local, err := filepath.Localize(e.Path)
	if err != nil {
		return wire.StampUnknown, wire.Errorf(wire.Invalid, "Windows has no such name as %q.", e.Path)
	}
	name := filepath.Join(u.root, local)
	switch {
	case e.Kind == wire.EntryDir:
		err = os.Mkdir(name, 0o755)
	case e.Kind == wire.EntryGone:
		if err = u.expect(name, e.Stamp); err == nil {
			err = os.Remove(name)
		}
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

func (*unpacker) stamp(name string) wire.Stamp {
	if e := look(name, ""); e.Kind != wire.EntryGone {
		return e.Stamp
	}
	return wire.StampAbsent
}

func (u *unpacker) replace(name string, e wire.Entry, content *io.LimitedReader) error {
	temp := filepath.Join(filepath.Dir(name), incomingName())
	err := u.create(temp, e, content)
	if err == nil {
		err = u.expect(name, e.Stamp)
	}
	if err == nil && u.ReadOnly {
		_ = os.Chmod(name, 0o644) // The mark would stop the rename. There may be no file.
	}
	if err == nil {
		err = os.Rename(temp, name)
	}
	if err != nil {
		_ = os.Remove(temp)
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
		return os.Symlink(string(target), name)
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f, content, content.N)
	when := time.Unix(0, e.UnixNano)
	if err = errors.Join(err, f.Close(), os.Chtimes(name, when, when)); err == nil && u.ReadOnly {
		err = os.Chmod(name, 0o444)
	}
	return err
}
