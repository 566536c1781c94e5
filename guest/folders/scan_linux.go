package folders

import (
	"bufio"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// scan lists files, and from then on watches the folders that it met.
func (s *service) scan(c *agent.Call, req wire.Select) error {
	c.Context() // So that writes fail once the host has had enough.
	if err := c.Answer(nil); err != nil {
		return err
	}
	sc := scanner{out: bufio.NewWriterSize(c, 64<<10), root: req.Root, watcher: s.watcher}
	return s.AsUser(func() error {
		for _, p := range req.Paths {
			if err := sc.visit(unix.AT_FDCWD, path.Join(s.Home, req.Root, p), p); err != nil {
				return err
			}
		}
		return finish(sc.out)
	})
}

func finish(out *bufio.Writer) error {
	if err := wire.WriteEntry(out, wire.Entry{}); err != nil {
		return err
	}
	return out.Flush()
}

type scanner struct {
	out     *bufio.Writer
	root    string
	watcher *watcher
}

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
