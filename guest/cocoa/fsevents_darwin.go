package cocoa

import (
	"errors"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

var services struct {
	FSEventStreamCreate           func(allocator ref, callback, context uintptr, paths ref, since uint64, latency float64, flags uint32) ref
	FSEventStreamSetDispatchQueue func(stream, queue ref)
	FSEventStreamStart            func(ref) bool
}

// WatchFiles calls note with each path that changes in or below the folders, for as
// long as the process lasts. An empty path says that any may have.
func WatchFiles(folders []string, note func(path string)) error {
	if err := errors.Join(loadBasics(), bind(framework("CoreServices"), &services)); err != nil {
		return err
	}
	const sinceNow, latency, noDefer, eachFile, dropped = ^uint64(0), 0.05, 0x2, 0x10, 0x1 | 0x2 | 0x4
	var paths []ref
	for _, folder := range folders {
		paths = append(paths, text(folder))
	}
	callback := purego.NewCallback(func(_, _ uintptr, count int, paths **byte, flags *uint32, _ uintptr) {
		for i, path := range unsafe.Slice(paths, count) {
			if unsafe.Slice(flags, count)[i]&dropped != 0 {
				path = nil
			}
			note(unix.BytePtrToString(path))
		}
	})
	stream := services.FSEventStreamCreate(0, callback, 0, cf.CFArrayCreate(0, paths, len(paths), 0), sinceNow, latency, noDefer|eachFile)
	if stream != 0 {
		services.FSEventStreamSetDispatchQueue(stream, libc.NewQueue("folders", 0))
	}
	if stream == 0 || !services.FSEventStreamStart(stream) {
		return errors.New("macOS will not report changes of files")
	}
	return nil
}
