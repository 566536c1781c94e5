package remember

import (
	"io"
	"os"
	"path/filepath"

	"belljar/app/fault"
	"belljar/app/home"
)

// A blob is this line, which holds the format's version, and then bytes that only
// a guest ever looks into.
const header = "belljar browser data 1\n"

const draftPattern = "*.draft"

// path takes the name of a profile, which is safe in a file's.
func (k *Keeper) path(profile string) string {
	return filepath.Join(k.dir, "profile-"+profile+".bin")
}

// openBlob returns the file at its content.
func openBlob(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	line := make([]byte, len(header))
	if _, err := io.ReadFull(file, line); err != nil || string(line) != header {
		file.Close()
		return nil, fault.New(fault.Invalid, "It is damaged, or from a newer version of Belljar.")
	}
	return file, nil
}

// draft is a blob that is being written.
type draft struct {
	file *os.File
	room int64
	// full is the error for more than room.
	full error
}

func newDraft(dir string, room int64, full error) (*draft, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, home.WriteFailure(err)
	}
	file, err := os.CreateTemp(dir, draftPattern)
	if err != nil {
		return nil, home.WriteFailure(err)
	}
	d := &draft{file: file, room: room + int64(len(header)), full: full}
	if _, err := io.WriteString(d, header); err != nil {
		d.discard()
		return nil, err
	}
	return d, nil
}

func (d *draft) Write(p []byte) (int, error) {
	if d.room -= int64(len(p)); d.room < 0 {
		return 0, d.full
	}
	n, err := d.file.Write(p)
	if err != nil {
		return n, home.WriteFailure(err)
	}
	return n, nil
}

// publish puts the draft in the place of the blob at path, in one step.
func (d *draft) publish(path string) error {
	err := d.file.Sync()
	if err == nil {
		err = d.file.Close()
	}
	if err == nil {
		err = home.Patiently(func() error { return os.Rename(d.file.Name(), path) })
	}
	if err != nil {
		return home.WriteFailure(err)
	}
	return nil
}

// discard does nothing once the draft is published.
func (d *draft) discard() {
	d.file.Close()
	_ = home.Remove(d.file.Name()) // If it stays, the next start removes it.
}
