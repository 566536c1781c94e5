package timeline

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

var thumbnailName = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (t *Timeline) thumbnailDir() string { return filepath.Join(t.dir, "thumbnails") }

func (t *Timeline) thumbnailPath(name string) string {
	return filepath.Join(t.thumbnailDir(), name+".jpg")
}

// Thumbnail returns the JPEG that an entry names.
func (t *Timeline) Thumbnail(name string) ([]byte, error) {
	missing := fault.New(fault.NotFound, "The timeline has no thumbnail %.80q.", name).WithHint("It may have been trimmed.")
	if !thumbnailName.MatchString(name) {
		return nil, missing
	}
	data, err := os.ReadFile(t.thumbnailPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing
	}
	return data, err
}

// storeThumbnail names a picture by its hash, so entries that show the same share it.
func (t *Timeline) storeThumbnail(data []byte) (string, error) {
	name := digest(data)
	if _, err := os.Stat(t.thumbnailPath(name)); err == nil {
		return name, nil
	}
	if err := os.MkdirAll(t.thumbnailDir(), 0o700); err != nil {
		return "", err
	}
	if t.thumbnailBytes < 0 {
		t.thumbnailBytes = 0
		for _, size := range t.thumbnailSizes() {
			t.thumbnailBytes += size
		}
	}
	t.thumbnailBytes += int64(len(data))
	return name, home.WriteFile(t.thumbnailPath(name), data)
}

// thumbnailSizes is by path.
func (t *Timeline) thumbnailSizes() map[string]int64 {
	sizes := map[string]int64{}
	entries, _ := os.ReadDir(t.thumbnailDir()) // There may be none.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sizes[filepath.Join(t.thumbnailDir(), entry.Name())] = info.Size()
		}
	}
	return sizes
}

// trimThumbnails keeps those of the newest actions.
func (t *Timeline) trimThumbnails(limit int64) error {
	data, err := t.readChain(client.KindAction)
	if err != nil {
		return err
	}
	unwanted, kept := t.thumbnailSizes(), int64(0)
	for _, raw := range slices.Backward(slices.Collect(bytes.Lines(data))) {
		l, _ := parse(raw)
		path := t.thumbnailPath(l.Thumbnail)
		if l.Seq < t.head.ThumbnailsFrom {
			continue
		}
		if kept+unwanted[path] > limit*3/4 {
			t.head.ThumbnailsFrom = l.Seq + 1
			break
		}
		kept += unwanted[path]
		delete(unwanted, path)
	}
	if err := t.saveHead(); err != nil {
		return err
	}
	t.thumbnailBytes = kept
	for path := range unwanted {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
