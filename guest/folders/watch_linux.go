package folders

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// pollEvery is how soon a wait notices that the host has gone, and how often
// all is looked at while some folder cannot be watched.
const pollEvery = 5 * time.Second

const watchedEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB

// watcher leaves events in the kernel's queue until the host asks, so that a
// busy folder costs nothing more than a full queue.
type watcher struct {
	home string
	fd   int

	mu    sync.Mutex
	dirs  map[int32]string // from the home
	blind bool
}

func newWatcher(home string) (*watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	w := &watcher{home: home, fd: fd, dirs: map[int32]string{}}
	w.add("")
	w.add(wire.SharedDir)
	return w, nil
}

func (w *watcher) add(dir string) {
	mask := uint32(watchedEvents)
	if dir == "" { // Only the coming and going of its folders matters.
		mask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch wd, err := unix.InotifyAddWatch(w.fd, path.Join(w.home, dir), mask|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK); err {
	case nil:
		w.dirs[int32(wd)] = dir
	case unix.ENOSPC, unix.ENOMEM:
		w.blind = true
	}
}

func (w *watcher) wait(ctx context.Context, _ struct{}) ([]string, error) {
	for {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}}, int(pollEvery.Milliseconds()))
		if ready > 0 {
			time.Sleep(gather)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if touched := w.drain(); len(touched) > 0 {
			return touched, nil
		}
	}
}

func (w *watcher) drain() []string {
	touched := map[string]bool{}
	w.mu.Lock()
	for block := make([]byte, 64<<10); len(touched) <= wire.MaxTouched; {
		n, err := unix.Read(w.fd, block)
		if err != nil {
			break
		}
		w.parse(block[:n], touched)
	}
	if w.blind { // The scan that follows finds out whether it still is.
		w.blind, touched[""] = false, true
	}
	w.mu.Unlock()
	if touched[""] || touched[wire.SharedDir] {
		w.add(wire.SharedDir)
	}
	if touched[""] || len(touched) > wire.MaxTouched {
		return []string{""}
	}
	return slices.Collect(maps.Keys(touched))
}

func (w *watcher) parse(events []byte, touched map[string]bool) {
	for len(events) >= unix.SizeofInotifyEvent {
		wd, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		switch dir, known := w.dirs[wd]; {
		case mask&unix.IN_Q_OVERFLOW != 0:
			touched[""] = true
		case mask&unix.IN_IGNORED != 0:
			delete(w.dirs, wd)
		case known && (dir != "" || name == wire.SharedDir || name == wire.DownloadsDir):
			touched[path.Join(dir, name)] = true
		}
	}
}
