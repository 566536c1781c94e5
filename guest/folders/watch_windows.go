package folders

import (
	"context"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

const watchedEvents = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME |
	windows.FILE_NOTIFY_CHANGE_ATTRIBUTES | windows.FILE_NOTIFY_CHANGE_SIZE | windows.FILE_NOTIFY_CHANGE_LAST_WRITE

// watcher follows the whole home with one handle. One on a folder below would
// keep the user from renaming that folder's parents.
type watcher struct {
	news chan struct{}

	mu      sync.Mutex
	touched map[string]bool
}

func newWatcher(home string) (*watcher, error) {
	dir, err := open(home, windows.FILE_LIST_DIRECTORY|windows.SYNCHRONIZE)
	if err != nil {
		return nil, err
	}
	w := &watcher{news: make(chan struct{}, 1), touched: map[string]bool{}}
	go w.follow(dir)
	return w, nil
}

func (w *watcher) follow(dir *os.File) {
	room := make([]uint16, 32<<10)
	events := unsafe.Slice((*byte)(unsafe.Pointer(&room[0])), 2*len(room))
	for {
		var n uint32
		if err := windows.ReadDirectoryChanges(windows.Handle(dir.Fd()), &events[0], uint32(len(events)), true, watchedEvents, &n, nil, 0); err != nil {
			time.Sleep(pollEvery)
			n = 0
		}
		if n == 0 { // There was more than Windows keeps.
			w.note("")
			continue
		}
		// FILE_NOTIFY_INFORMATION: the offset of the next, the action, the name's length, the name.
		for at, next := uint32(0), uint32(1); next != 0; at += next {
			next = binary.LittleEndian.Uint32(events[at:])
			name := windows.UTF16ToString(room[(at+12)/2:][:binary.LittleEndian.Uint32(events[at+8:])/2])
			if name, wanted := relevant(filepath.ToSlash(name)); wanted {
				w.note(name)
			}
		}
	}
}

// relevant cuts a path off before a part that may be a short name, such as REPORT~1.DOC.
func relevant(name string) (string, bool) {
	top, rest, _ := strings.Cut(name, "/")
	if strings.EqualFold(top, "DOWNLO~1") {
		top = wire.DownloadsDir
	}
	for _, root := range []string{wire.SharedDir, wire.DownloadsDir} {
		if !strings.EqualFold(top, root) {
			continue
		}
		if before, _, short := strings.Cut(rest, "~"); short {
			rest = before[:max(strings.LastIndex(before, "/"), 0)]
		}
		return strings.TrimSuffix(root+"/"+rest, "/"), true
	}
	return "", false
}

func (w *watcher) note(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.touched) >= wire.MaxTouched {
		name = ""
	}
	w.touched[name] = true
	select {
	case w.news <- struct{}{}:
	default:
	}
}

func (w *watcher) wait(ctx context.Context, _ struct{}) ([]string, error) {
	for {
		if touched := w.drain(ctx); len(touched) > 0 {
			return touched, nil
		}
		select {
		case <-w.news:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (w *watcher) drain(ctx context.Context) []string {
	time.Sleep(gather)
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return nil
	}
	defer clear(w.touched)
	if w.touched[""] {
		return []string{""}
	}
	return slices.Collect(maps.Keys(w.touched))
}
