package timeline

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"belljar/app/fault"
	"belljar/app/home"
)

// Open returns the timeline in dir, whose head is at headPath. Neither need exist.
func Open(dir, headPath string, options Options) *Timeline {
	t := &Timeline{Options: options, dir: dir, headPath: headPath, changed: make(chan struct{}), waiting: map[string]*backlog{}, thumbnailBytes: -1}
	var err error
	t.head, err = readHead(headPath)
	switch {
	case errors.Is(err, home.ErrNewer):
		t.unusable = fault.New(fault.Unsupported, "The timeline cannot be used: %v.", err).WithHint("Update Belljar.")
	case err != nil && (len(t.chainNames()) > 0 || !errors.Is(err, fs.ErrNotExist)):
		t.rebuildHead()
	case t.head.Open:
		t.recoverFromCrash()
	}
	t.lastSeq = t.head.LastSeq
	return t
}

// rebuildHead lets a timeline go on, but never verify again.
func (t *Timeline) rebuildHead() {
	t.head.Damage = []string{fmt.Sprintf("The head was missing or damaged on %s, so nothing vouches for the entries before then.", today())}
	t.unsaved = true
	for _, name := range t.chainNames() {
		data, _ := t.readChain(name) // Verify reports it.
		c := &chain{Bytes: int64(len(data))}
		t.head.Chains[name] = c
		for raw := range bytes.Lines(data) {
			if l, ok := parse(raw); ok && isMarker(raw) {
				c.Hash, c.Markers = l.Hash, append(c.Markers, digest(raw))
			} else if ok {
				t.advance(c, l)
			}
		}
	}
}

// recoverFromCrash takes in what was appended after the head was last saved.
func (t *Timeline) recoverFromCrash() {
	t.unsaved = true
	for _, name := range t.chainNames() {
		data, err := t.readChain(name)
		if c := t.head.Chains[name]; err == nil && c == nil {
			t.head.Chains[name] = &chain{}
		}
		if err == nil {
			t.recoverChain(name, data)
		}
	}
}

func (t *Timeline) recoverChain(name string, data []byte) {
	c := t.head.Chains[name]
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	reached := c.Hash == ""
	for raw := range bytes.Lines(whole) {
		if seqOf(raw) < c.LastSeq {
			continue
		}
		l, ok := parse(raw)
		if ok && reached && l.Prev == c.Hash && sealed(raw, l.Hash) {
			t.advance(c, l)
			t.head.Notes = remark(t.head.Notes, fmt.Sprintf("After a crash on or before %s, entries that the head did not have yet were taken in.", today()))
		}
		reached = reached || l.Hash == c.Hash
	}
	// Half a line is a crash's doing only if it follows all that the head knows of.
	if c.Bytes = int64(len(data)); reached && len(whole) < len(data) && os.Truncate(t.chainPath(name), int64(len(whole))) == nil {
		c.Bytes = int64(len(whole))
		t.head.Notes = remark(t.head.Notes, fmt.Sprintf("A crash cut short the write that followed entry %d in %s.", c.LastSeq, name+chainSuffix))
	}
}

// advance makes l the last entry of its chain.
func (t *Timeline) advance(c *chain, l line) {
	c.Hash, c.LastSeq = l.Hash, l.Seq
	if c.Oldest.IsZero() || l.Time.Before(c.Oldest) {
		c.Oldest = l.Time
	}
	t.head.LastSeq = max(t.head.LastSeq, l.Seq)
}

func today() string { return time.Now().Format(time.DateOnly) }
