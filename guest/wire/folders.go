package wire

import (
	"encoding/binary"
	"fmt"
	"io"
)

// The calls about shared folders. Their paths use "/" and start at a Root,
// which starts at the desktop user's home.
const (
	OpFolderSpace  Op = "folder_space"  // nothing → Space
	OpFolderUnpack Op = "folder_unpack" // Unpack → nothing, then entries with content, a Response, and a Stamp for each entry
	OpFolderScan   Op = "folder_scan"   // Select → nothing, then entries
	OpFolderFetch  Op = "folder_fetch"  // Select → nothing, then one entry for each path; a file's or link's has content and a byte that is 1 if that is whole
	OpFolderWait   Op = "folder_wait"   // nothing → up to MaxTouched paths from the home, once something under a scanned folder has changed
)

// The folders of the home that reach the host.
const (
	SharedDir    = "Shared"
	DownloadsDir = "Downloads"
)

const (
	// MaxEntryPath is the longest path of an Entry, and the longest target of a link.
	MaxEntryPath = 3072
	// MaxTouched is the most paths that answer OpFolderWait. "" stands for all.
	MaxTouched = 1000
)

// Space is what is free on the disk that holds shared folders.
type Space struct {
	Bytes int64 `json:"bytes"`
	Files int64 `json:"files"`
}

// Unpack writes the copy of a folder.
type Unpack struct {
	Name     string `json:"name"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Update changes a copy that is there, and only where a file has the entry's
	// Stamp. Otherwise the copy appears whole or not at all.
	Update bool `json:"update,omitempty"`
	// Durable puts it on disk before the answer.
	Durable bool `json:"durable,omitempty"`
}

// Select names paths under Root. A scan covers all that is below each; "" is Root.
type Select struct {
	Root  string   `json:"root"`
	Paths []string `json:"paths"`
	// Bytes is the most content that a fetch sends.
	Bytes int64 `json:"bytes,omitempty"`
}

// EntryKind says what an Entry is.
type EntryKind byte

// The kinds of Entry.
const (
	EntryEnd EntryKind = iota // no more follow
	EntryFile
	EntryDir
	EntryLink // its content is its target
	EntryGone
	EntryUnreadable
	EntryTooLarge
	entryKinds
)

// Stamp changes whenever a file in the guest does, so that the guest hashes nothing.
type Stamp uint64

// The stamps that no file has.
const (
	StampUnknown Stamp = iota // it was changing, or was not written
	StampAbsent
	StampAny
	FirstStamp
)

// Entry describes one file. It is not JSON, as an emulated guest handles tens
// of thousands at a time.
type Entry struct {
	Kind     EntryKind
	Exec     bool
	Path     string
	Size     int64
	Stamp    Stamp
	UnixNano int64
}

const entryHeader = 28

// WriteEntry sends e, whose path must be no longer than MaxEntryPath.
func WriteEntry(w io.Writer, e Entry) error {
	b := make([]byte, 2, entryHeader+len(e.Path))
	if b[0] = byte(e.Kind); e.Exec {
		b[1] = 1
	}
	b = binary.BigEndian.AppendUint16(b, uint16(len(e.Path)))
	b = binary.BigEndian.AppendUint64(b, uint64(e.Size))
	b = binary.BigEndian.AppendUint64(b, uint64(e.Stamp))
	b = binary.BigEndian.AppendUint64(b, uint64(e.UnixNano))
	_, err := w.Write(append(b, e.Path...))
	return err
}

// ReadEntry reads what WriteEntry sent. The path may be anything.
func ReadEntry(r io.Reader) (Entry, error) {
	var h [entryHeader]byte
	if _, err := io.ReadFull(r, h[:]); err != nil {
		return Entry{}, err
	}
	e := Entry{
		Kind: EntryKind(h[0]), Exec: h[1] == 1, Size: int64(binary.BigEndian.Uint64(h[4:])),
		Stamp: Stamp(binary.BigEndian.Uint64(h[12:])), UnixNano: int64(binary.BigEndian.Uint64(h[20:])),
	}
	length := binary.BigEndian.Uint16(h[2:])
	if e.Kind >= entryKinds || e.Size < 0 || length > MaxEntryPath {
		return Entry{}, fmt.Errorf("%w: file entry %x", ErrProtocol, h)
	}
	path := make([]byte, length)
	_, err := io.ReadFull(r, path)
	e.Path = string(path)
	return e, err
}
