package flatten

import (
	"archive/tar"
	"fmt"
	"path"
	"strings"
	"time"
)

type kind uint8

const (
	absent   kind = iota
	implied       // a folder known only from the names below it
	folder        // a folder that has had its own entry
	file          // anything else
	promised      // a hard link that is not written yet
)

// node is a name that the layers read so far have spoken of.
type node struct {
	children map[string]*node
	kind     kind
	// layer gave it its kind. Layers below deleted have no say in it, and layers
	// below emptied none in its children.
	layer, deleted, emptied int32
}

func (n *node) child(name string) *node {
	if n.children[name] == nil {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		n.children[strings.Clone(name)] = new(node)
	}
	return n.children[name]
}

func (n *node) find(name string) *node {
	for part := range strings.SplitSeq(name, "/") {
		if n = n.children[part]; n == nil {
			break
		}
	}
	return n
}

// place records an entry, and reports whether it is a part of the flattened tree.
func (f *flattener) place(h *tar.Header) (shown bool, err error) {
	if h.Name == "." {
		return false, nil
	}
	dir, base := path.Split(h.Name)
	parent, err := f.enter(dir)
	if parent == nil {
		return false, err
	}
	if base == opaque {
		parent.emptied = max(parent.emptied, f.layer)
		return false, nil
	}
	if name, ok := strings.CutPrefix(base, whiteout); ok {
		if name == "" || name == "." || name == ".." {
			return false, refused("the whiteout %.200q leads out of its folder", h.Name)
		}
		n := parent.child(name)
		n.deleted = max(n.deleted, f.layer)
		return false, nil
	}
	n, wanted := parent.child(base), file
	if h.Typeflag == tar.TypeDir {
		wanted = folder
	}
	wasFolder := n.kind == implied || n.kind == folder
	switch {
	case n.deleted > f.layer:
		return false, nil
	case n.kind == absent, n.kind == implied && wanted == folder:
	case n.layer > f.layer:
		if wasFolder && wanted != folder { // This file had replaced any folder below it.
			n.deleted = f.layer
		}
		return false, nil
	case wasFolder != (wanted == folder) || n.kind == promised:
		return false, refused("a layer holds %.200q twice, as different things", h.Name)
	case wanted == file:
		// A root disk cannot write over a file, so the first of the two is set aside.
		err = f.write(&tar.Header{Typeflag: tar.TypeLink, Name: fmt.Sprintf("lost+found/#%d", f.names), Linkname: h.Name}, nil)
	}
	n.kind, n.layer = wanted, f.layer
	return true, err
}

// enter returns the node of a folder, whose name is empty or ends in a slash. It
// writes the folders that are new, and returns nil if an upper layer hides this one.
func (f *flattener) enter(dir string) (*node, error) {
	n := f.root
	for rest := dir; n.emptied <= f.layer; {
		part, after, more := strings.Cut(rest, "/")
		if !more {
			return n, nil
		}
		if strings.HasPrefix(part, whiteout) {
			break
		}
		name := dir[:len(dir)-len(after)-1]
		switch n, rest = n.child(part), after; {
		case n.deleted > f.layer, n.kind >= file && n.layer > f.layer:
			return nil, nil
		case n.kind >= file:
			return nil, refused("a layer writes below %.200q, which is a link or a file, and so may lead out of its root", name)
		case n.kind == absent:
			n.kind, n.layer = implied, f.layer
			if err := f.charge(0); err != nil {
				return nil, err
			}
			if err := f.write(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755, ModTime: time.Unix(0, 0)}, nil); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}
