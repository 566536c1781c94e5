// Package folders keeps the guest's copies of shared folders, and tells the
// host what happens to them and to Downloads. It judges and hashes nothing: the
// host trusts none of it.
package folders

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// Options say whose folders are served.
type Options struct {
	Home string
	// AsUser runs a function with the rights of the home's user, whose group is GID.
	AsUser func(func() error) error
	GID    int
	// Sync puts all that was written on disk.
	Sync func()
}

type service struct {
	Options
	watcher *watcher
	// due is true while a writeOut waits for its time.
	due atomic.Bool
}

// writeOutDelay keeps a write-out from slowing the call that is likely to follow.
const writeOutDelay = 2 * time.Second

// writeOut soon puts on disk what the host has seen. After a crash, a file that
// came back empty would look like a change, and replace the version that is held.
func (s *service) writeOut() {
	if s.due.Swap(true) {
		return
	}
	time.AfterFunc(writeOutDelay, func() {
		s.due.Store(false)
		s.Sync()
	})
}

// Handle adds the calls about folders to a server.
func Handle(server *agent.Server, options Options) error {
	w, err := newWatcher(options.Home)
	if err != nil {
		return err
	}
	s := &service{Options: options, watcher: w}
	agent.Query(server, wire.OpFolderSpace, s.space)
	agent.Stream(server, wire.OpFolderUnpack, s.unpack)
	agent.Stream(server, wire.OpFolderScan, s.scan)
	agent.Stream(server, wire.OpFolderFetch, s.fetch)
	agent.Query(server, wire.OpFolderWait, w.wait)
	return nil
}

func (s *service) space(context.Context, struct{}) (wire.Space, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(s.Home, &fs)
	space := wire.Space{Bytes: int64(fs.Bavail) * fs.Bsize, Files: int64(fs.Ffree)}
	if fs.Files == 0 { // It makes inodes as it needs them.
		space.Files = space.Bytes
	}
	return space, err
}

const dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

func stampOf(st *unix.Stat_t) wire.Stamp {
	var room [40]byte
	b := room[:0]
	for _, n := range [...]int64{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), int64(st.Ino), int64(st.Mode)} {
		b = binary.LittleEndian.AppendUint64(b, uint64(n))
	}
	h := fnv.New64a()
	_, _ = h.Write(b)
	return max(wire.Stamp(h.Sum64()), wire.FirstStamp)
}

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
