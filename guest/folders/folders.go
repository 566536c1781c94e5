// Package folders keeps the guest's copies of shared folders, and tells the
// host what happens to them and to Downloads. It judges and hashes nothing: the
// host trusts none of it.
package folders

import (
	"encoding/binary"
	"hash/fnv"
	"sync/atomic"
	"time"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// gather lets a burst of changes become one answer.
const gather = 200 * time.Millisecond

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

func stampFrom(fields ...int64) wire.Stamp {
	var room [40]byte
	b := room[:0]
	for _, n := range fields {
		b = binary.LittleEndian.AppendUint64(b, uint64(n))
	}
	h := fnv.New64a()
	_, _ = h.Write(b)
	return max(wire.Stamp(h.Sum64()), wire.FirstStamp)
}
