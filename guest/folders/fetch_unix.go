//go:build unix

package folders

import (
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// tick is longer than a step of the clock that dates files. Within it, a file
// can change again and keep its stamp.
const tick = 15 * time.Millisecond

func (f *fetcher) send(name, rel string) error {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == unix.ELOOP { //nolint:errorlint // It comes straight from a system call.
		return f.sendLink(name, rel)
	}
	if err != nil {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	defer unix.Close(fd)
	e, err := f.settle(func() (wire.Entry, time.Time, error) {
		var st unix.Stat_t
		err := unix.Fstat(fd, &st)
		return describe(rel, &st), time.Unix(st.Ctim.Unix()), err
	})
	switch {
	case err != nil:
		return wire.WriteEntry(f.out, failure(rel, err))
	case e.Kind != wire.EntryFile:
		return wire.WriteEntry(f.out, wire.Entry{Kind: wire.EntryGone, Path: rel})
	}
	return f.sendContent(e, func(p []byte) (int, error) { return unix.Read(fd, p) })
}

func (f *fetcher) sendLink(name, rel string) error {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	n, err := unix.Readlink(name, f.block)
	if err != nil || n > wire.MaxEntryPath {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	e := wire.Entry{Kind: wire.EntryLink, Path: rel, Size: int64(n), Stamp: stampOf(&st)}
	return f.sendContent(e, func([]byte) (int, error) { return n, nil })
}
