package wsb

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/disk"

	"belljar/guest/mailbox"
)

// A mapped folder has no quota, so the back end measures it. The protocol never
// has more than 16 MiB or 64 files in either.
const (
	maxFolderBytes = 64 << 20
	maxFolderFiles = 512
	// minFreeBytes catches what no measuring finds, such as a deleted file that
	// the guest goes on writing.
	minFreeBytes = 256 << 20
	// maxBlind is how many looks in a row may fail to measure the same thing.
	maxBlind = 20
)

var errVolumeFull = errors.New("the mailbox's volume is nearly full")

// quota measures a mailbox.
type quota struct {
	dir string
	// blind counts the looks at which each path could not be measured.
	blind map[string]int
}

// check covers the host's letters too: a guest that keeps them open keeps them there.
func (q *quota) check() error {
	blind := map[string]int{}
	for _, folder := range []string{mailbox.Out, filepath.Join(mailbox.In, mailbox.Letters)} {
		err := measure(filepath.Join(q.dir, folder), func(path string, err error) error {
			if blind[path] = q.blind[path] + 1; blind[path] > maxBlind {
				return err
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%w: %s: %w", mailbox.ErrAbuse, folder, err)
		}
	}
	q.blind = blind
	if volume, err := disk.Usage(q.dir); err == nil && volume.Free < minFreeBytes {
		return errVolumeFull
	}
	return nil
}

// measure fails if a folder holds too much, or anything but plain files.
func measure(folder string, unmeasured func(path string, err error) error) error {
	dir, err := os.Open(folder)
	if err != nil {
		return unmeasured(folder, err)
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxFolderFiles + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return unmeasured(folder, err)
	}
	if len(entries) > maxFolderFiles {
		return fmt.Errorf("more than %d files", maxFolderFiles)
	}
	paths := []string{folder} // On NTFS a folder can have content too.
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%.80q is not a plain file", entry.Name())
		}
		paths = append(paths, folder+string(filepath.Separator)+entry.Name())
	}
	var total int64
	for _, path := range paths {
		size, err := occupied(path)
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || path == folder) {
			if err := unmeasured(path, err); err != nil {
				return err
			}
		}
		if total += min(size, maxFolderBytes+1); total > maxFolderBytes {
			return fmt.Errorf("more than %d MiB", maxFolderBytes>>20)
		}
	}
	return nil
}
