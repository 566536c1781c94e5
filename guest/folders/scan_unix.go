//go:build unix

package folders

import (
	"os"
	"path"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// walk lists a path and all that is below it.
func (sc *scanner) walk(name, rel string) error { return sc.visit(unix.AT_FDCWD, name, rel) }

func (sc *scanner) visit(parent int, name, rel string) error {
	var st unix.Stat_t
	err := unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	e := describe(rel, &st)
	if err != nil {
		e = failure(rel, err)
	}
	if e.Kind == wire.EntryGone {
		return nil
	}
	if err := wire.WriteEntry(sc.out, e); err != nil || e.Kind != wire.EntryDir {
		return err
	}
	return sc.descend(parent, name, rel)
}

func (sc *scanner) descend(parent int, name, rel string) error {
	fd, err := unix.Openat(parent, name, dirFlags, 0)
	if err != nil {
		return wire.WriteEntry(sc.out, failure(rel, err))
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	// Watching starts before reading, so that no change falls in between.
	sc.watcher.add(path.Join(sc.root, rel))
	children, err := dir.Readdirnames(0)
	whole := err == nil
	prefix := ""
	if rel != "" {
		prefix = rel + "/"
	}
	for _, child := range children {
		if len(prefix)+len(child) > wire.MaxEntryPath {
			whole = false
		} else if err := sc.visit(fd, child, prefix+child); err != nil {
			return err
		}
	}
	if !whole {
		return wire.WriteEntry(sc.out, wire.Entry{Kind: wire.EntryUnreadable, Path: rel})
	}
	return nil
}
