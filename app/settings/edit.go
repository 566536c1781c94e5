package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"belljar/app/home"
)

// Set gives a setting a value, as a person types it, in the file at path.
// Comments, order and line ends stay as they are.
func Set(path, key, raw string) error {
	s, err := Find(key)
	if err != nil {
		return err
	}
	value, err := s.Parse(raw)
	if err != nil {
		return err
	}
	literal := fmt.Sprint(value)
	if word, ok := value.(string); ok {
		literal = strconv.Quote(word) // It is printable ASCII, which Go and TOML quote alike.
	}
	return edit(path, func(d *document) (string, error) { return d.set(s.Key, literal), nil })
}

// Unset removes a key from the file at path, even one that is no setting.
func Unset(path, key string) error {
	return edit(path, func(d *document) (string, error) {
		if e, ok := d.find(cleanKey(key)); ok {
			return d.without(e), nil
		}
		_, err := Find(key)
		return d.text, err
	})
}

// edit lets a bad value elsewhere in the file stand, or a file with two of them
// could not be mended one key at a time.
func edit(path string, change func(*document) (string, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	before, err := readFile(path)
	if err != nil {
		return err
	}
	d, err := parseDocument(before)
	if err != nil {
		return err
	}
	after, err := change(d)
	if err != nil || after == before {
		return err
	}
	if _, err := parseDocument(after); err != nil {
		return errLayout
	}
	// People link such files into a folder of their own.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return home.WriteFile(path, []byte(after))
}

func (d *document) set(key, literal string) string {
	if e, ok := d.find(key); ok {
		return d.text[:e.valueStart] + literal + d.text[e.end:]
	}
	table, line := tableOf(key), nameOf(key)+" = "+literal
	if d.text == "" {
		fresh := fmt.Sprintf("%s = %d\n", versionKey, formatVersion)
		d = &document{text: fresh, entries: []entry{{key: versionKey, end: len(fresh) - 1}}}
	}
	if sibling, ok := d.lastOf(table); ok {
		switch {
		case sibling.inline:
			return d.text[:sibling.end] + ", " + line + d.text[sibling.end:]
		case sibling.table != table:
			line = table + "." + line
		}
		return d.insert(d.lineEnd(sibling.end), line)
	}
	if table == "" {
		return d.insert(0, line)
	}
	for _, h := range d.headers {
		if h.table == table {
			return d.insert(d.lineEnd(h.start), line)
		}
	}
	return d.insert(len(d.text), "", "["+table+"]", line)
}

// lastOf finds the last entry that belongs to a table.
func (d *document) lastOf(table string) (last entry, ok bool) {
	for _, e := range d.entries {
		if tableOf(e.key) == table {
			last, ok = e, true
		}
	}
	return last, ok
}

// insert puts whole lines in at the start of a line or the end of the text.
func (d *document) insert(at int, lines ...string) string {
	newline := "\n"
	if strings.Contains(d.text, "\r\n") {
		newline = "\r\n"
	}
	before := d.text[:at]
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += newline
	}
	return before + strings.Join(lines, newline) + newline + d.text[at:]
}

// lineEnd is the start of the line after the one that holds offset.
func (d *document) lineEnd(offset int) int {
	if n := strings.IndexByte(d.text[offset:], '\n'); n >= 0 {
		return offset + n + 1
	}
	return len(d.text)
}

// without keeps a comment that shares the entry's line.
func (d *document) without(e entry) string {
	before, after := d.text[:e.start], strings.TrimLeft(d.text[e.end:], " \t")
	if e.inline {
		if rest, ok := strings.CutPrefix(after, ","); ok {
			return before + strings.TrimLeft(rest, " \t")
		}
		return strings.TrimSuffix(strings.TrimRight(before, " \t"), ",") + d.text[e.end:]
	}
	if strings.HasPrefix(after, "#") {
		return before + after
	}
	return strings.TrimRight(before, " \t") + d.text[d.lineEnd(e.end):]
}
