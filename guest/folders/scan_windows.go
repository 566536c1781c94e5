package folders

import (
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

// walk lists a path and all that is below it.
func (sc *scanner) walk(name, rel string) error {
	// Windows would find a file under a spelling that it had before a rename.
	var found windows.Win32finddata
	if search, err := windows.FindFirstFile(windows.StringToUTF16Ptr(`\\?\`+filepath.Clean(name)), &found); err == nil {
		_ = windows.FindClose(search)
		if rel != "" && windows.UTF16ToString(found.FileName[:]) != path.Base(rel) {
			return nil
		}
	}
	return sc.visit(name, rel)
}

func (sc *scanner) visit(name, rel string) error {
	e := look(name, rel)
	if e.Kind == wire.EntryGone {
		return nil
	}
	if err := wire.WriteEntry(sc.out, e); err != nil || e.Kind != wire.EntryDir {
		return err
	}
	children, err := os.ReadDir(name)
	whole := err == nil
	for _, child := range children {
		if below := path.Join(rel, child.Name()); len(below) > wire.MaxEntryPath {
			whole = false
		} else if err := sc.visit(filepath.Join(name, child.Name()), below); err != nil {
			return err
		}
	}
	if !whole {
		return wire.WriteEntry(sc.out, wire.Entry{Kind: wire.EntryUnreadable, Path: rel})
	}
	return nil
}
