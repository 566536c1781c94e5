package folders

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

// tick is longer than a step of the clock that dates files. Within it, a file
// can change again and keep its stamp.
const tick = 35 * time.Millisecond

func (f *fetcher) send(name, rel string) error {
	file, err := open(name, windows.GENERIC_READ)
	if err != nil {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	defer file.Close()
	e, err := f.settle(func() (wire.Entry, time.Time, error) { return describe(file, rel) })
	switch {
	case err != nil:
		return wire.WriteEntry(f.out, failure(rel, err))
	case e.Kind == wire.EntryFile:
		return f.sendContent(e, file.Read)
	case e.Kind == wire.EntryDir:
		return wire.WriteEntry(f.out, wire.Entry{Kind: wire.EntryGone, Path: rel})
	}
	target, err := os.Readlink(name)
	if err != nil || len(target) > wire.MaxEntryPath {
		return wire.WriteEntry(f.out, wire.Entry{Kind: wire.EntryUnreadable, Path: rel})
	}
	e.Size = int64(len(target))
	return f.sendContent(e, strings.NewReader(filepath.ToSlash(target)).Read)
}
