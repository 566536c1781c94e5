package folders

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

// pollEvery is how often all is looked at while the home cannot be watched.
const pollEvery = 5 * time.Second

const watchedEvents = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME |
	windows.FILE_NOTIFY_CHANGE_ATTRIBUTES | windows.FILE_NOTIFY_CHANGE_SIZE | windows.FILE_NOTIFY_CHANGE_LAST_WRITE

// newWatcher follows the whole home with one handle. One on a folder below would
// keep the user from renaming that folder's parents.
func newWatcher(home string) (*watcher, error) {
	dir, err := open(home, windows.FILE_LIST_DIRECTORY|windows.SYNCHRONIZE)
	if err != nil {
		return nil, err
	}
	w := emptyWatcher()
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
