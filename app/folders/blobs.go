package folders

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"belljar/app/home"
)

// flushers is how many files are put on disk at once, which lets the OS join their writes.
const flushers = 16

// blobs keeps contents by their hash. No name of a guest's choosing is on disk.
type blobs struct {
	dir string

	mu sync.Mutex
	// used is what dir takes up, once it has been swept. fresh has come since.
	used, fresh int64
	swept       bool
}

func (b *blobs) path(it item) string { return filepath.Join(b.dir, it.Hash) }

// onDisk is what a file of this size is taken to take up.
func onDisk(size int64) int64 { return (size/4096 + 1) * 4096 }

func (b *blobs) put(kind itemKind, content io.Reader) (item, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return item{}, err
	}
	temp, err := os.CreateTemp(b.dir, "part-")
	if err != nil {
		return item{}, err
	}
	d := newDigest()
	_, err = io.Copy(io.MultiWriter(temp, d), content)
	it := d.item(kind)
	if err = errors.Join(err, temp.Close()); err != nil || b.has(it) {
		return it, errors.Join(err, os.Remove(temp.Name()))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used, b.fresh = b.used+onDisk(it.Size), b.fresh+onDisk(it.Size)
	return it, os.Rename(temp.Name(), b.path(it))
}

func (b *blobs) has(it item) bool {
	info, err := os.Stat(b.path(it))
	return err == nil && info.Mode().IsRegular() && info.Size() == it.Size
}

// flush makes contents outlast a power cut.
func (b *blobs) flush(items []item) error {
	var group errgroup.Group
	group.SetLimit(flushers)
	for _, it := range items {
		group.Go(func() error {
			f, err := os.OpenFile(b.path(it), os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(f.Sync(), f.Close())
		})
	}
	return group.Wait()
}

var errDamaged = errors.New("Belljar's copy of it is damaged")

// copyTo fails unless the content is still exactly the item's.
func (b *blobs) copyTo(w io.Writer, it item) error {
	f, err := os.Open(b.path(it))
	if err != nil {
		return errDamaged
	}
	defer f.Close()
	d := newDigest()
	if _, err := io.Copy(io.MultiWriter(w, d), f); err != nil {
		return err
	}
	if d.item(it.Kind).Hash != it.Hash {
		return errDamaged
	}
	return nil
}

// sweep removes all but keep. Nothing may be put meanwhile.
func (b *blobs) sweep(keep map[string]bool) {
	entries, _ := os.ReadDir(b.dir)
	var used int64
	for _, entry := range entries {
		if !keep[entry.Name()] {
			_ = os.Remove(filepath.Join(b.dir, entry.Name()))
		} else if info, err := entry.Info(); err == nil {
			used += onDisk(info.Size())
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used, b.fresh, b.swept = used, 0, true
}

// usage says how much is used, and whether a sweep is worth its cost.
func (b *blobs) usage() (used int64, untidy bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used, !b.swept || b.fresh > max(16<<20, b.used/4)
}

// store is home.WriteJSON without indents, which would double a large record.
func store(path string, v any) error {
	data, err := json.Marshal(v)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = home.WriteFile(path, data)
	}
	if err != nil {
		return home.WriteFailure(err)
	}
	return nil
}
