package connect

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"belljar/app/fault"
	"belljar/app/home"
)

const backupSuffix = ".belljar-backup"

// configFile is a client's settings file, as it was read.
type configFile struct {
	path    string
	missing bool
	raw     []byte
	mode    fs.FileMode

	text     string
	bom      string
	encoding encoding.Encoding
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": encoding.Nop,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

func readConfig(path string) (*configFile, error) {
	f := &configFile{path: path, mode: 0o600, encoding: encoding.Nop}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.missing = true
		return f, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	}
	f.mode = info.Mode().Perm()
	if f.raw, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	for bom, e := range byteOrderMarks {
		if bytes.HasPrefix(f.raw, []byte(bom)) {
			f.bom, f.encoding = bom, e
		}
	}
	f.text, err = f.encoding.NewDecoder().String(string(f.raw[len(f.bom):]))
	return f, err
}

// change is a new text for a file.
type change struct {
	*configFile
	to string
}

// planChange returns nil if edit leaves the file as it is.
func planChange(path string, edit func(text string) (string, error)) (*change, error) {
	f, err := readConfig(path)
	if err != nil {
		return nil, leftAlone(path, err)
	}
	text, err := edit(f.text)
	switch {
	case err != nil:
		return nil, leftAlone(path, err)
	case text == f.text:
		return nil, nil
	case f.mode&0o200 == 0:
		return nil, leftAlone(path, errors.New("it is read-only"))
	}
	return &change{f, text}, nil
}

// apply returns the path of the backup, which a missing file does not get.
func (c *change) apply() (backup string, err error) {
	if backup, err = c.write(); err != nil {
		return "", leftAlone(c.path, err)
	}
	return backup, nil
}

func (c *change) write() (backup string, err error) {
	encoded, encodeErr := c.encoding.NewEncoder().String(c.to)
	target, linkErr := followLinks(c.path)
	if err := cmp.Or(encodeErr, linkErr); err != nil {
		return "", err
	}
	if c.missing {
		err = os.MkdirAll(filepath.Dir(target), 0o700)
	} else {
		backup = c.path + backupSuffix
		err = home.WriteFile(backup, c.raw)
	}
	if err != nil {
		return "", err
	}
	// Some clients write the file as they run.
	if now, _ := os.ReadFile(target); !bytes.Equal(now, c.raw) {
		return "", errors.New("another program has just changed it")
	}
	return backup, home.Patiently(func() error { return atomicwriter.WriteFile(target, []byte(c.bom+encoded), c.mode) })
}

// followLinks is filepath.EvalSymlinks for a file that may not be there yet.
func followLinks(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	link, err := os.Readlink(path)
	if err != nil {
		return path, nil
	}
	if filepath.IsAbs(link) {
		return followLinks(link)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	return followLinks(filepath.Join(dir, link))
}

func leftAlone(path string, reason error) error {
	if e, ok := errors.AsType[*fs.PathError](reason); ok {
		reason = e.Err
	}
	return fault.New(fault.Invalid, "%s was left alone: %v.", path, reason).WithHint("Mend that, or move the file away, and try again.")
}
