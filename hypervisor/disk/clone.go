package disk

import (
	"context"
	"errors"
	"os"
)

// Clone gives a new, private file the content of another. On APFS that takes
// no time and no room; elsewhere it is a sparse copy. After an error there is
// no new file.
func Clone(ctx context.Context, from, to string) error {
	if err := cloneFile(from, to); errors.Is(err, errors.ErrUnsupported) {
		return CopySparse(ctx, from, to)
	} else if err != nil {
		return err
	}
	// A clone has the mode of its source, which may be read-only.
	if err := errors.Join(os.Chmod(to, 0o600), Flush(to)); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	return nil
}

// Flush waits until a file that another has written is on the disk.
func Flush(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
