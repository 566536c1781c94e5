package folders

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io/fs"
	"iter"
	"runtime"
	"strings"

	"belljar/guest/wire"
)

type itemKind string

const (
	absent   itemKind = ""
	kindFile itemKind = "file"
	kindDir  itemKind = "dir"
	kindLink itemKind = "link" // Its content is its target.
)

var wireKinds = map[itemKind]wire.EntryKind{absent: wire.EntryGone, kindFile: wire.EntryFile, kindDir: wire.EntryDir, kindLink: wire.EntryLink}

// item is one version of what is at a path. The host made its hash.
type item struct {
	Kind itemKind `json:"kind,omitzero"`
	Hash string   `json:"hash,omitzero"`
	Size int64    `json:"size,omitzero"`
	Exec bool     `json:"exec,omitzero"`
	// Program says that its content is machine code, whatever its name.
	Program bool `json:"program,omitzero"`

	// Missing is why the content of a guest's file is not on the host.
	Missing string `json:"missing,omitzero"`

	// The rest are known only for the host's files.
	Mode fs.FileMode `json:"mode,omitzero"`
	// UnixNano is set only if any later write is sure to change it.
	UnixNano int64 `json:"unix_nano,omitzero"`
	// Secret says that some or all of it is kept from the guest.
	Secret bool `json:"secret,omitzero"`
}

// sameContent leaves Exec out, which not every host's disk keeps.
func (a item) sameContent(b item) bool {
	return a.Kind == b.Kind && a.Hash == b.Hash && a.Missing == b.Missing
}

func (a item) same(b item) bool { return a.sameContent(b) && a.Exec == b.Exec }

// reviewed is the item as a review sees it: folders come and go with their files.
func (a item) reviewed() item {
	if a.Kind == kindDir {
		return item{}
	}
	return a
}

const headSize = 1024

// digest learns what an item says of the content that is written to it.
type digest struct {
	hash hash.Hash
	head []byte
	size int64
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) Write(p []byte) (int, error) {
	d.head = append(d.head, p[:min(len(p), headSize-len(d.head))]...)
	d.size += int64(len(p))
	return d.hash.Write(p)
}

var programMagic = []string{"\x7fELF", "MZ", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe", "book\x00\x00\x00\x00mark"}

func (d *digest) item(kind itemKind) item {
	it := item{Kind: kind, Hash: hex.EncodeToString(d.hash.Sum(nil)), Size: d.size}
	for _, magic := range programMagic {
		it.Program = it.Program || bytes.HasPrefix(d.head, []byte(magic)) && bytes.IndexByte(d.head, 0) >= 0
	}
	return it
}

// parent is path.Dir for paths that need not be clean. That of a top-level name is "".
func parent(p string) string { return p[:max(strings.LastIndexByte(p, '/'), 0)] }

// prefixes yields "a", "a/b" and "a/b/c".
func prefixes(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(p) {
			if p[i] == '/' && !yield(p[:i]) {
				return
			}
		}
		yield(p)
	}
}

// covered reports whether p, or a folder above it, is in the set. "" covers all.
func covered(set map[string]bool, p string) bool {
	for prefix := range prefixes(p) {
		if set[prefix] {
			return true
		}
	}
	return set[""]
}

// hostKeepsExec is false where files have no bit that makes them programs.
const hostKeepsExec = runtime.GOOS != "windows"

// untouched reports whether a host's file is sure to be the item still.
func (a item) untouched(info fs.FileInfo) bool {
	return a.UnixNano != 0 && a.UnixNano == info.ModTime().UnixNano() && a.Size == info.Size() && a.Mode == info.Mode()
}
